description: >
  Three producers interleave transactions, and some abort. The holes are closed, so promotion needs the operator's
  consent, and the group and every offset translate exactly.
source:
  topics:
    orders:
      partitions: 2
      start_offset: 500
      records: 300
      writes: { transactions: { records: 12, aborted: 40%, producers: 3 } }
  groups:
    billing: { topics: [orders], consumed: 55% }
steps:
  - reported: { step: check, saying: [kind:holes] }
  - start: mirror
  - produce: { topic: orders, records: 100 }
  - wait: caught-up
  - translate: orders
  - refused: { step: { verify: orders }, saying: [translated-offsets] }
  - refused: { step: { promote: orders }, saying: [translated-offsets] }
  - verify: { accept: [translated-offsets] }
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 20, writes: {} }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
