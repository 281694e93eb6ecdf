description: >
  No write of the mirror's own state gets through, and then it dies. Records behind a hole must have waited for their
  plan, or the successor would map them wrongly.
source:
  topics:
    orders: { records: 50, writes: { transactions: { records: 10, aborted: 30% } } }
    refunds: { records: 1 }
  groups:
    billing: { topics: [orders] }
steps:
  - start: first
  - wait: caught-up
  - fault: { cluster: target, request: state, of: first, times: 1000, effect: lose-request, optional: true }
  - produce: { topic: orders, records: 100 }
  - produce: { topic: refunds, records: 20, rate: 50/s }
  - wait: { written: 15 }
  - kill: first
  - commit: { group: billing, consumed: 90% }
  - start: second
  - stop: producers
  - wait: caught-up
  - translate: orders
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
