description: Two topics merge into one while the mirror is killed. Each keeps its own order, and a drained group is exact.
source:
  topics:
    orders-eu: { partitions: 2, start_offset: 70, records: 300, becomes: orders }
    orders-us: { partitions: 3, records: 300, becomes: orders }
  groups:
    billing: { topics: [orders-eu, orders-us] }
link:
  routes: [{ match: orders-.*, to: orders }]
steps:
  - produce: { topic: orders-eu, rate: 200/s }
  - produce: { topic: orders-us, rate: 200/s }
  - fault: { cluster: target, request: produce, skip: 5, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - start: mirror
  - wait: { more: 200 }
  - stop: producers
  - commit: { group: billing, consumed: 100% }
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 30 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
