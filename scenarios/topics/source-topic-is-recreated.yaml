description: The source topic is deleted, made again and refilled past the old offset. The two histories never mix.
source:
  topics:
    orders: { records: 100 }
    refunds: { records: 100 }
steps:
  - catch_up
  - delete_topic: { topic: orders }
  - create_topic: { topic: orders, with: { records: 250 } }
  - start: mirror
  - wait: { state: { topic: orders, is: failed, saying: [deleted, resync] } }
  - produce: { topic: refunds, records: 50 }
  - wait: { copied: refunds }
  - inspect: { cluster: target, topic: orders, end: 100 }
  - refused: { step: { promote: orders } }
  - resync: orders
  - wait: caught-up
  - promote: {}
expect: [zero-loss, no-duplicates, ordering, offset-parity]
