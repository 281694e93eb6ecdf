description: >
  A transaction hangs while the mirror is killed and restarted. `check` names it. Once it is aborted the records
  behind it are copied, and its own never are.
source:
  topics:
    orders: { partitions: 2, records: 100 }
  groups:
    billing: { topics: [orders] }
steps:
  - produce: { topic: orders, records: 10, transaction: hanging }
  - produce: { topic: orders, records: 100 }
  - start: mirror
  - wait: caught-up
  - reported: { step: check, saying: [open-transaction] }
  - kill: mirror
  - start: mirror
  - abort_transaction: hanging
  - commit: { group: billing, consumed: 75% }
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
