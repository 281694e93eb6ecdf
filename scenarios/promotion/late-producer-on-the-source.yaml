description: Records reach the source after promotion. They are reported, and never copied in among the target's own.
source:
  topics:
    orders: { records: 100 }
    refunds: { records: 10 }
steps:
  - start: mirror
  - promote: orders
  - produce: { topic: orders, cluster: target, records: 20 }
  - produce: { topic: orders, records: 7, stray: true }
  - kill: mirror
  - start: mirror
  - produce: { topic: refunds, records: 10 }
  - wait: { copied: refunds }
  - wait: { state: { topic: orders, is: promoted, saying: [late from:100 to:107] } }
  - inspect: { cluster: target, topic: orders, end: 120 }
  - promote: refunds
  - refused: { step: finish, saying: [late-records] }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
