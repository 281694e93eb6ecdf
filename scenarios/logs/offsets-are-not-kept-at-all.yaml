description: With translated offsets the copy starts at 0. A sink that keeps its own offsets has them translated.
source:
  topics:
    orders: { partitions: 2, start_offset: 123456, records: 300 }
  groups:
    billing: { topics: [orders], consumed: 40% }
link: { offsets: translated }
steps:
  - start: mirror
  - wait: caught-up
  - inspect: { cluster: target, topic: orders, end: 150 }
  - trim: { topic: orders, oldest: 20% }
  - translate: orders
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
