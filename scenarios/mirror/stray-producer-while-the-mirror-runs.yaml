description: Someone writes to the copy under live traffic. That topic fails, the other goes on, and `resync` repairs it.
source:
  topics:
    orders: { records: 100 }
    refunds: { records: 100 }
steps:
  - produce: { topic: orders, rate: 100/s }
  - start: mirror
  - wait: caught-up
  - produce: { topic: orders, cluster: target, records: 1, stray: true }
  - wait: { state: { topic: orders, is: failed, saying: [resync] } }
  - produce: { topic: refunds, records: 100 }
  - wait: { copied: refunds }
  - resync: orders
  - wait: caught-up
  - stop: producers
  - promote: {}
expect: [zero-loss, no-duplicates, ordering, offset-parity]
