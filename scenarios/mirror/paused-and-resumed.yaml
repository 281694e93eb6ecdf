description: A paused topic takes no records, also across a restart, and goes on where it was.
source:
  topics:
    orders: { records: 100 }
    refunds: { records: 100 }
steps:
  - start: mirror
  - wait: caught-up
  - pause: orders
  - produce: { topic: orders, records: 100 }
  - kill: mirror
  - start: mirror
  - produce: { topic: refunds, records: 100 }
  - wait: { copied: refunds }
  - wait: { state: { topic: orders, is: paused } }
  - inspect: { cluster: target, topic: orders, end: 100 }
  - resume: orders
  - promote: {}
expect: [zero-loss, no-duplicates, ordering, offset-parity]
