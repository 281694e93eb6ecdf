description: 40 SIGKILLs while live transactions are copied, and their holes closed.
source:
  topics:
    orders: { partitions: 3, records: 300, writes: { transactions: { records: 30, aborted: 30%, producers: 2 } } }
  groups:
    billing: { topics: [orders] }
steps:
  - produce: { topic: orders, rate: 60/s }
  - repeat:
      times: 10
      steps:
        - fault: { cluster: target, request: produce, skip: 1, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: produce, skip: 1, effect: lose-request, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: state, skip: 3, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - start: mirror
        - wait: { more: 100 }
        - kill: mirror
  - start: mirror
  - stop: producers
  - commit: { group: billing, consumed: 63% }
  - wait: caught-up
  - translate: orders
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
