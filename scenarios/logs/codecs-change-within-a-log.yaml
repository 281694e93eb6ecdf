description: One log holds every codec, in batches large and small, and the target's brokers would recompress.
source:
  topics:
    orders: { partitions: 2, records: 100 }
target:
  settings: { compression.type: gzip }
steps:
  - produce: { topic: orders, records: 100, writes: { codec: gzip, batch: 1 } }
  - produce: { topic: orders, records: 2000, writes: { codec: snappy, batch: 1000, size: 500B } }
  - produce: { topic: orders, records: 100, writes: { codec: lz4, batch: 3 } }
  - produce: { topic: orders, records: 2000, writes: { codec: zstd, batch: 1000, size: 500B } }
  - produce: { topic: orders, records: 100, writes: { codec: snappy, batch: 2 } }
  - catch_up
  - verify: orders
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
