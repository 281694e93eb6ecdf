description: >
  A stranger's record lands just before a write of the mirror, which has a backlog. The answer's offset gives it away,
  so that one record is misplaced and no more follow it.
source:
  topics:
    # Records too large to be merged, so that each is a write of its own.
    orders: { records: 1, writes: { size: 2200KB, batch: 1, age: 3d }, settings: { max.message.bytes: 3000000 } }
    refunds: { records: 1 }
steps:
  - start: mirror
  - wait: caught-up
  - fault: { cluster: target, request: produce, topic: orders, effect: hold-request }
  - produce: { topic: orders, records: 5 }
  - wait: fired
  - produce: { topic: orders, cluster: target, records: 1, stray: true, writes: {} }
  - heal
  - produce: { topic: refunds, records: 50, rate: 50/s }
  - wait: { written: 40 }
  - wait: { copied: refunds }
  - wait: { state: { topic: orders, is: failed, saying: [resync] } }
  - inspect: { cluster: target, topic: orders, end: 3 }
  - resync: orders
  - stop: producers
  - wait: caught-up
  - promote: {}
expect: [zero-loss, no-duplicates, ordering, offset-parity]
