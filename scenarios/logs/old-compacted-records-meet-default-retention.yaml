description: >
  A compacted topic's records are far older than any retention. The mirror dies just after it creates the copy,
  which must not have the target's default retention even then.
source:
  topics:
    prices:
      records: 300
      writes: { age: 400d }
      settings: { cleanup.policy: compact }
steps:
  - fault: { cluster: target, request: produce, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - inspect: { cluster: target, topic: prices, settings: { retention.ms: -1 } }
  - start: mirror
  - promote: prices
  - inspect: { cluster: target, topic: prices, settings: { cleanup.policy: compact } }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
