description: The mirror dies with a plan for records that the cleaner then removes. The plan cannot be finished as made.
source:
  topics:
    prices:
      partitions: 2
      records: 200
      writes: { keys: 20 }
      settings: { cleanup.policy: compact }
  groups:
    cache: { topics: [prices] }
steps:
  - start: mirror
  - wait: caught-up
  - fault: { cluster: target, request: produce, effect: lose-request, signal: kill }
  - produce: { topic: prices, records: 300 }
  - wait: fired
  - produce: { topic: prices, records: 30 }
  - compact: prices
  - commit: { group: cache, consumed: 93% }
  - start: mirror
  - wait: caught-up
  - translate: prices
  - promote: { accept: [translated-offsets] }
  - move: { group: cache }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
