description: Leaders move on both sides, and the coordinator of the mirror's lease, while records and markers flow.
source:
  brokers: 3
  topics:
    orders: { partitions: 3, records: 150, writes: { transactions: { records: 15, aborted: 20% } } }
  groups:
    billing: { topics: [orders], consumed: 60% }
target: { brokers: 3 }
link: { offsets: identical }
steps:
  - produce: { topic: orders, rate: 60/s }
  - start: mirror
  - wait: caught-up
  - repeat:
      times: 2
      steps:
        - move_leaders: { cluster: target, topic: orders }
        - move_leaders: { cluster: source, topic: orders }
        - move_coordinators: target
        - wait: { more: 30 }
  - move_coordinators: source
  - stop: producers
  - promote: orders
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
