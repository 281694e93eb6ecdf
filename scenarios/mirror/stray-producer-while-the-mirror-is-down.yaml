description: >
  Someone writes three records to the copy while the mirror is down. That partition fails, the other goes on, and
  `resync` repairs it.
source:
  topics:
    orders: { partitions: 2, records: 200 }
steps:
  - catch_up
  - produce: { topic: orders, cluster: target, partition: 0, records: 3, stray: true }
  - produce: { topic: orders, records: 6 }
  - refused: { step: catch_up, saying: [partition 0, resync] }
  - inspect: { cluster: target, topic: orders, end: 103 }
  - refused: { step: { verify: orders } }
  - refused: { step: { promote: orders } }
  - resync: orders
  - catch_up
  - verify: orders
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
