description: The source's retention is a broker setting. The copy gets it as an override, or its old records would go.
source:
  settings: { log.retention.ms: 7776000000 }
  topics:
    orders: { records: 200, writes: { age: 30d } }
steps:
  - catch_up
  - promote: orders
  - inspect: { cluster: target, topic: orders, settings: { retention.ms: 7776000000 } }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
