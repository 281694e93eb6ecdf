description: A mirror is frozen with a write on its way. Another takes over, and then the first wakes and goes on.
source:
  topics:
    orders: { partitions: 3, records: 300 }
steps:
  - produce: { topic: orders, rate: 300/s }
  - start: sleeper
  - wait: caught-up
  - fault: { cluster: target, request: produce, of: sleeper, effect: hold-request, signal: freeze }
  - wait: fired
  - start: relief
  - wait: { more: 300 }
  - heal
  - thaw: sleeper
  - wait: { more: 300 }
  - stop: relief
  - wait: { more: 100 }
  - stop: producers
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
