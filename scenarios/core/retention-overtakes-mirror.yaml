description: >
  Retention passes a mirror that is down. The exact lost range is reported, and promotion is refused until the
  operator accepts the loss.
source:
  topics:
    orders: { partitions: 3, start_offset: 1000, records: 900 }
  groups:
    billing: { topics: [orders] }
link: { topics: orders }
steps:
  - start: mirror
  - wait: caught-up
  - stop: mirror
  - produce: { topic: orders, records: 2100 }
  - trim: { topic: orders, oldest: 60%, overtake: true }
  - commit: { group: billing, consumed: 50% }
  - start: mirror
  - wait: caught-up
  - status
  - refused: { step: { promote: orders }, saying: [lost-records] }
  - promote: { topics: [orders], accept: [lost-records] }
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 300 }
  - consume: { group: billing, cluster: target }
expect: [lost-range-reported, zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
