description: The source's log starts in the middle of a compressed batch. The records before the start stay behind.
source:
  topics:
    orders: { partitions: 2, records: 400, writes: { codec: zstd } }
  groups:
    billing: { topics: [orders] }
steps:
  - trim: { topic: orders, oldest: 33% }
  - commit: { group: billing, consumed: 1% }
  - catch_up
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
