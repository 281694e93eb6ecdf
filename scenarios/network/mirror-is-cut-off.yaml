description: The mirror loses the source, and then the target, each for longer than its lease and its time-outs.
source:
  topics:
    orders: { partitions: 3, records: 300 }
steps:
  - produce: { topic: orders, rate: 100/s }
  - start: mirror
  - wait: caught-up
  - network: { cluster: source, partitioned: true }
  - wait: { written: 500 }
  - heal
  - wait: caught-up
  - network: { cluster: target, partitioned: true }
  - wait: { written: 500 }
  - heal
  - stop: producers
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
