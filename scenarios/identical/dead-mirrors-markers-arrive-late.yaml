description: >
  Markers of a dead mirror reach the broker after its successor has written them. The partition fails before any
  record is misplaced, and `resync` repairs it.
source:
  topics:
    orders: { records: 10, writes: { transactions: { records: 10 } } }
link: { offsets: identical }
steps:
  - fault: { cluster: target, request: markers, effect: hold-request, signal: kill }
  - start: mirror
  - wait: fired
  - catch_up
  - inspect: { cluster: target, topic: orders, end: 11 }
  - heal
  - inspect: { cluster: target, topic: orders, end: 12 }
  - produce: { topic: orders, records: 10 }
  - refused: { step: catch_up, saying: [marker, resync] }
  - inspect: { cluster: target, topic: orders, end: 12 }
  - refused: { step: { promote: orders } }
  - resync: orders
  - catch_up
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
