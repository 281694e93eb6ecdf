description: While the mirror runs, a topic gets more partitions and another is created. Both are followed.
source:
  topics:
    orders: { partitions: 2, records: 200 }
  groups:
    billing: { topics: [orders, refunds] }
steps:
  - start: mirror
  - wait: caught-up
  - alter_topic: { topic: orders, partitions: 5 }
  - create_topic: { topic: refunds, with: { partitions: 2, start_offset: 40, records: 100 } }
  - produce: { topic: orders, records: 200 }
  - commit: { group: billing, consumed: 50% }
  - wait: caught-up
  - promote: {}
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
