description: >
  Both topics exist on the target already. The one with fewer partitions is grown. The one with more is refused
  before anything is written to it, because its keys would move.
source:
  topics:
    orders: { partitions: 6, records: 1800 }
    refunds: { partitions: 2, records: 200 }
  groups:
    billing: { topics: [orders, refunds], consumed: 60% }
target:
  topics:
    orders: { partitions: 2 }
    refunds: { partitions: 4 }
steps:
  - refused: { step: check, saying: [more-partitions refunds key, fewer-partitions orders] }
  - refused: { step: catch_up, saying: [refunds key] }
  - inspect: { cluster: target, topic: refunds, partitions: 4, end: 0 }
  - inspect: { cluster: target, topic: orders, partitions: 6 }
  - delete_topic: { cluster: target, topic: refunds }
  - produce: { topic: orders, rate: 300/s }
  - start: mirror
  - wait: caught-up
  - stop: producers
  - promote: {}
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 300 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
