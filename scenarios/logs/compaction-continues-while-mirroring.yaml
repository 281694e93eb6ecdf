description: Both cleaners work under live traffic, and remove different records. `verify` compares the live keys.
source:
  topics:
    prices:
      partitions: 2
      records: 1000
      writes: { keys: 50, tombstones: 15% }
      settings: { cleanup.policy: compact }
  groups:
    cache: { topics: [prices] }
steps:
  - produce: { topic: prices, rate: 300/s }
  - start: mirror
  - repeat:
      times: 3
      steps:
        - wait: { more: 150 }
        - compact: prices
  - stop: producers
  - commit: { group: cache, consumed: 97% }
  - verify: { accept: [translated-offsets] }
  - promote: { accept: [translated-offsets] }
  - move: { group: cache }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
