description: The cleaner has left holes all through the log, and makes more while the mirror is down.
source:
  topics:
    prices:
      partitions: 2
      records: 1000
      writes: { keys: 60, tombstones: 10%, batch: 25 }
      settings: { cleanup.policy: compact }
  groups:
    cache: { topics: [prices], consumed: 90% }
link: { offsets: identical }
steps:
  - compact: prices
  - catch_up
  - produce: { topic: prices, records: 400 }
  - compact: prices
  - start: mirror
  - promote: prices
  - move: { group: cache }
  - consume: { group: cache, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
