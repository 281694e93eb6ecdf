description: Promotion is refused while the source still takes records, and the mirror goes on.
source:
  topics:
    orders: { partitions: 2, records: 100 }
steps:
  - produce: { topic: orders, rate: 200/s }
  - start: mirror
  - wait: caught-up
  - refused: { step: { promote: { quiet_period: 2s, timeout: 3s } }, saying: [producer] }
  - wait: { more: 50 }
  - stop: producers
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
