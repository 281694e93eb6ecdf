description: 32 SIGKILLs while a compacted topic takes live traffic, and is cleaned when the mirror is down.
source:
  topics:
    prices:
      partitions: 2
      records: 1000
      writes: { keys: 2000, tombstones: 10% }
      settings: { cleanup.policy: compact }
  groups:
    cache: { topics: [prices] }
steps:
  - produce: { topic: prices, rate: 100/s }
  - repeat:
      times: 8
      steps:
        - fault: { cluster: target, request: produce, skip: 1, effect: lose-request, signal: kill }
        - start: mirror
        - wait: fired
        - compact: prices
        - fault: { cluster: target, request: produce, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: state, skip: 2, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - start: mirror
        - wait: { more: 100 }
        - kill: mirror
  - start: mirror
  - stop: producers
  - commit: { group: cache, consumed: 88% }
  - promote: { accept: [translated-offsets] }
  - move: { group: cache }
  - consume: { group: cache, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
