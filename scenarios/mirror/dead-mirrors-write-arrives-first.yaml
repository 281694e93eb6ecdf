description: >
  A write of a dead mirror reaches the broker after its successor has looked at the log, and before that one's own
  write of the same records and more.
source:
  topics:
    orders: { records: 100 }
steps:
  - start: first
  - wait: caught-up
  - fault: { cluster: target, request: produce, of: first, effect: hold-request, signal: kill }
  - produce: { topic: orders, records: 50 }
  - wait: fired
  - produce: { topic: orders, records: 50 }
  - fault: { cluster: target, request: produce, of: second, effect: hold-request }
  - start: second
  - wait: fired
  - heal
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
