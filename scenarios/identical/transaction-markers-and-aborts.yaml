description: A sink keeps its offsets outside Kafka, so every marker and aborted record must keep its place.
source:
  topics:
    orders:
      partitions: 2
      start_offset: 900
      records: 120
      writes: { transactions: { records: 10, aborted: 35%, producers: 2 } }
  groups:
    billing: { topics: [orders], consumed: 50% }
link: { offsets: identical }
steps:
  - reported: { step: check, saying: [kind:markers] }
  - start: mirror
  - produce: { topic: orders, records: 200 }
  - verify: orders
  - translate: orders
  - promote: orders
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 40 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
