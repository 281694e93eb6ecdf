description: >
  A marker of a dead mirror reaches the broker after its successor has looked at the log, and just before that one's
  own. The partition fails before any record is misplaced, and `resync` repairs it.
source:
  topics:
    orders: { records: 10, writes: { transactions: { records: 10 } } }
link: { offsets: identical }
steps:
  - fault: { cluster: target, request: markers, of: first, effect: hold-request, signal: kill }
  - start: first
  - wait: fired
  - produce: { topic: orders, records: 10 }
  - fault: { cluster: target, request: markers, of: second, effect: hold-request }
  - start: second
  - wait: fired
  - release: first
  - inspect: { cluster: target, topic: orders, end: 11 }
  - heal
  - wait: { state: { topic: orders, is: failed, saying: [marker resync] } }
  - inspect: { cluster: target, topic: orders, end: 12 }
  - refused: { step: { promote: orders } }
  - resync: orders
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
