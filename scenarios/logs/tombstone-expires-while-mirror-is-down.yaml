description: >
  Keys are deleted, and their tombstones cleaned away, while the mirror is down. Those keys live on in the copy,
  which blocks promotion until it is resynced.
source:
  topics:
    prices:
      records: 100
      writes: { keys: 10 }
      settings: { cleanup.policy: compact, delete.retention.ms: 100 }
steps:
  - reported: { step: check, saying: [tombstone] }
  - catch_up
  - produce: { topic: prices, records: 100, writes: { keys: 10, tombstones: 100% } }
  - compact: prices
  - catch_up
  - refused: { step: { verify: { accept: [translated-offsets] } }, saying: [live-only-on-target] }
  - refused: { step: { promote: { accept: [translated-offsets] } }, saying: [resync] }
  - resync: prices
  - catch_up
  - promote: { accept: [translated-offsets] }
expect: [zero-loss, no-duplicates, ordering]
