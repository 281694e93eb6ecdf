description: A mirror is started after promotion, and the source has late records. It must leave the topic alone.
source:
  topics:
    orders: { records: 100 }
    refunds: { records: 10 }
steps:
  - catch_up
  - promote: orders
  - produce: { topic: orders, records: 20, stray: true }
  - produce: { topic: refunds, records: 10 }
  - catch_up
  - inspect: { cluster: target, topic: orders, end: 100 }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
