description: >
  An unclean election drops records that were copied, and others take their offsets. The topic stops, and `resync`
  copies the new history.
source:
  topics:
    orders: { records: 100, writes: { batch: 10 } }
steps:
  - catch_up
  - truncate: { topic: orders, newest: 30% }
  - produce: { topic: orders, records: 80 }
  - refused: { step: catch_up, saying: [source-truncated, resync] }
  - inspect: { cluster: target, topic: orders, end: 100 }
  - resync: orders
  - catch_up
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
