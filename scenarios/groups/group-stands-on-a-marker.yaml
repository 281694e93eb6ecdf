description: One group stands on the marker that ends the log, and another has read past it.
source:
  topics:
    orders: { partitions: 2, records: 100, writes: { transactions: { records: 10 } } }
  groups:
    billing: { topics: [orders], consumed: 100% }
    shipping: { topics: [orders] }
steps:
  - consume: { group: shipping }
  - start: mirror
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
  - move: { group: shipping }
  - produce: { topic: orders, cluster: target, records: 10, writes: {} }
  - consume: { group: billing, cluster: target }
  - consume: { group: shipping, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
