description: >
  A compacted topic holds batches far above its size limit, as a promoted copy of old records from afar can. The cleaner
  still gets through them, and so does the mirror.
source:
  topics:
    prices:
      records: 6
      writes: { size: 4MB, keys: 2 }
      settings: { cleanup.policy: compact, max.message.bytes: 8000000 }
steps:
  - alter_topic: { topic: prices, settings: { max.message.bytes: 1048588 } }
  - compact: prices
  - catch_up
  - promote: { accept: [translated-offsets] }
expect: [zero-loss, no-duplicates, ordering]
