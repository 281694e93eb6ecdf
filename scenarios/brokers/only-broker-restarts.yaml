description: Each cluster's only broker crashes and comes back, so that for a while there is none.
source:
  topics:
    orders: { partitions: 2, records: 200 }
steps:
  - produce: { topic: orders, rate: 100/s }
  - start: mirror
  - wait: caught-up
  - crash_broker: { cluster: target }
  - wait: { written: 100 }
  - restart_broker: { cluster: target }
  - wait: caught-up
  - crash_broker: { cluster: source }
  - restart_broker: { cluster: source }
  - wait: { written: 100 }
  - stop: producers
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
