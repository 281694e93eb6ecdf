description: A write of a dead mirror reaches the broker after its successor has written the same records and more.
source:
  topics:
    orders: { partitions: 2, records: 200 }
steps:
  - start: mirror
  - wait: caught-up
  - fault: { cluster: target, request: produce, effect: hold-request, signal: kill }
  - produce: { topic: orders, records: 100 }
  - wait: fired
  - produce: { topic: orders, records: 100 }
  - start: mirror
  - wait: caught-up
  - heal
  - produce: { topic: orders, records: 100 }
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
