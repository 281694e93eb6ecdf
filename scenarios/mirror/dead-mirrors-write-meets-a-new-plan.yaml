description: >
  A dead mirror's write is held up until its successor has made another plan, for a log that was compacted meanwhile.
  It must not pass for the successor's own: the partition fails, and `resync` repairs it.
source:
  topics:
    prices: { records: 20, writes: { keys: 20 }, settings: { cleanup.policy: compact } }
  groups:
    cache: { topics: [prices] }
steps:
  - start: first
  - wait: caught-up
  - fault: { cluster: target, request: produce, of: first, effect: hold-request, signal: kill }
  - produce: { topic: prices, records: 1 }
  - wait: fired
  - produce: { topic: prices, records: 100 }
  - compact: prices
  - fault: { cluster: target, request: produce, of: second, effect: hold-request }
  - start: second
  - wait: fired
  - release: first
  - wait: { state: { topic: prices, is: failed, saying: [resync] } }
  - heal
  - stop: second
  - resync: prices
  - catch_up
  - translate: prices
  - promote: { accept: [translated-offsets] }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
