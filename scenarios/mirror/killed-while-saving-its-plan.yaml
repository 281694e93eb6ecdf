description: The mirror is killed around writes of its own state, on a topic whose holes keep changing the offset map.
source:
  topics:
    orders: { partitions: 2, records: 100, writes: { transactions: { records: 10, aborted: 30% } } }
  groups:
    billing: { topics: [orders], consumed: 80% }
steps:
  - produce: { topic: orders, rate: 100/s }
  - start: mirror
  - wait: caught-up
  - fault: { cluster: target, request: state, skip: 1, effect: lose-reply, signal: kill }
  - wait: fired
  - start: mirror
  - wait: { more: 30 }
  - fault: { cluster: target, request: state, skip: 2, effect: lose-request, signal: kill }
  - wait: fired
  - start: mirror
  - stop: producers
  - wait: caught-up
  - translate: orders
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
