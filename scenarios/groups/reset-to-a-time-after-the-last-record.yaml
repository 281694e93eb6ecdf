description: A reset goes to the record of its time, and to the end, not the start, when there is none.
source:
  topics:
    orders: { partitions: 2, start_offset: 300, records: 200, writes: { timestamps: rising } }
  groups:
    billing: { topics: [orders], consumed: 50% }
steps:
  - catch_up
  - promote: orders
  - move: { group: billing }
  - reset: { group: billing, topic: orders, to: 20% }
  - reset: { group: billing, topic: orders, to: 100% }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
