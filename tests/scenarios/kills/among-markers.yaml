description: 32 SIGKILLs while live transactions are copied with identical offsets.
source:
  topics:
    orders: { partitions: 2, records: 200, writes: { transactions: { records: 20, aborted: 30%, producers: 2 } } }
  groups:
    billing: { topics: [orders] }
link: { offsets: identical }
steps:
  - produce: { topic: orders, rate: 30/s }
  - repeat:
      times: 8
      steps:
        - fault: { cluster: target, request: markers, skip: 2, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: markers, skip: 1, effect: lose-request, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: produce, skip: 3, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - start: mirror
        - wait: { more: 100 }
        - kill: mirror
  - start: mirror
  - stop: producers
  - commit: { group: billing, consumed: 63% }
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
