description: >
  A mirror on another machine is cut off from the target, so it never learns of the promotion. It reads late records
  from the source, and then gets the target back. It must not write them.
source:
  topics:
    orders: { partitions: 2, records: 200 }
    refunds: { records: 10 }
steps:
  - start: elsewhere
  - wait: caught-up
  - network: { cluster: target, of: elsewhere, partitioned: true }
  - promote: orders
  - produce: { topic: orders, cluster: target, records: 20 }
  - produce: { topic: orders, records: 20, stray: true }
  - heal
  - produce: { topic: refunds, records: 10 }
  - wait: { copied: refunds }
  - inspect: { cluster: target, topic: orders, end: 110 }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
