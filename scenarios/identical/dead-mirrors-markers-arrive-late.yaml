description: A marker of a dead mirror reaches the broker after its successor has written its own. It is shut out.
source:
  topics:
    orders: { records: 10, writes: { transactions: { records: 10 } } }
link: { offsets: identical }
steps:
  - fault: { cluster: target, request: markers, effect: hold-request, signal: kill }
  - start: mirror
  - wait: fired
  - catch_up
  - heal
  - produce: { topic: orders, records: 10 }
  - catch_up
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
