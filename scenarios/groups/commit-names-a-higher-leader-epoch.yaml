description: The group's commits carry leader epochs that the target has not reached, which would stall its consumers.
source:
  brokers: 3
  topics:
    orders: { partitions: 3, records: 90 }
  groups:
    billing: { topics: [orders] }
steps:
  - move_leaders: { topic: orders }
  - move_leaders: { topic: orders }
  - produce: { topic: orders, records: 90 }
  - consume: { group: billing }
  - produce: { topic: orders, records: 90 }
  - catch_up
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
