description: A compacted topic is written in transactions. The cleaner leaves empty batches and bare markers behind.
source:
  topics:
    ledger:
      records: 200
      writes: { keys: 15, tombstones: 10%, transactions: { records: 10, aborted: 30%, producers: 2 } }
      settings: { cleanup.policy: compact }
  groups:
    audit: { topics: [ledger], consumed: 95% }
steps:
  - compact: ledger
  - start: mirror
  - produce: { topic: ledger, records: 60 }
  - promote: { accept: [translated-offsets] }
  - move: { group: audit }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
