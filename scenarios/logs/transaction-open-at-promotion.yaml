description: >
  A transaction stays open with plain records behind it. Nothing past it is copied, and promotion is refused, until
  it commits.
source:
  topics:
    orders: { records: 100 }
link: { offsets: identical }
steps:
  - produce: { topic: orders, records: 10, transaction: slow }
  - produce: { topic: orders, records: 50 }
  - start: mirror
  - wait: caught-up
  - inspect: { cluster: target, topic: orders, end: 100 }
  - refused: { step: { promote: { timeout: 3s } }, saying: [transaction] }
  - commit_transaction: slow
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
