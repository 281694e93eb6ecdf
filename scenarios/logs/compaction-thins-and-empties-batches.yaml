description: The cleaner has removed the last records of some batches, and all of others. The copy advances and ends.
source:
  topics:
    prices:
      partitions: 2
      records: 600
      writes: { keys: 40, tombstones: 10%, batch: 15, codec: lz4 }
      settings: { cleanup.policy: compact }
  groups:
    cache: { topics: [prices], consumed: 90% }
steps:
  - produce: { topic: prices, records: 60 }
  - compact: prices
  - catch_up
  - translate: prices
  - verify: { accept: [translated-offsets] }
  - promote: { accept: [translated-offsets] }
  - inspect: { cluster: target, topic: prices, settings: { cleanup.policy: compact } }
  - move: { group: cache }
  - produce: { topic: prices, cluster: target, records: 20 }
  - consume: { group: cache, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
