description: A topic with null keys was made compacted afterwards. A compacted target would refuse those records.
source:
  topics:
    events: { records: 200, writes: { keys: 0 } }
steps:
  - alter_topic: { topic: events, settings: { cleanup.policy: compact } }
  - produce: { topic: events, records: 100, writes: {} }
  - start: mirror
  - promote: events
  - inspect: { cluster: target, topic: events, settings: { cleanup.policy: compact } }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
