description: >
  Two mirrors share a link, and one is killed just as promotion begins. The other rejoins while the topic is being
  sealed, and must still let go of it.
source:
  topics:
    orders: { partitions: 4, records: 100 }
steps:
  - start: survivor
  - wait: caught-up
  - start: doomed
  - produce: { topic: orders, rate: 100/s }
  - wait: { more: 300 }
  - stop: producers
  - wait: caught-up
  - kill: doomed
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
