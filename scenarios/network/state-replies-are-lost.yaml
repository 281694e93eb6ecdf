description: The mirror cannot tell whether its own plans and commits were stored.
source:
  topics:
    orders: { partitions: 2, records: 200, writes: { transactions: { records: 10, aborted: 30% } } }
  groups:
    billing: { topics: [orders], consumed: 70% }
steps:
  - produce: { topic: orders, rate: 100/s }
  - fault: { cluster: target, request: state, skip: 2, times: 3, effect: lose-reply }
  - fault: { cluster: target, request: state, skip: 3, times: 2, effect: lose-request }
  - fault: { cluster: target, request: offset-commit, times: 2, effect: lose-reply }
  - start: mirror
  - wait: { synced: billing }
  - commit: { group: billing, consumed: 90% }
  - wait: fired
  - stop: producers
  - wait: caught-up
  - translate: orders
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
