description: >
  Records are stamped a month ago, ten years ahead and -1. The target's brokers allow an hour either way.
source:
  topics:
    orders:
      records: 100
      writes: { age: 30d }
      settings: { retention.ms: -1, message.timestamp.after.max.ms: 9223372036854775807 }
target:
  settings: { log.message.timestamp.before.max.ms: 3600000, log.message.timestamp.after.max.ms: 3600000 }
steps:
  - produce: { topic: orders, records: 50, writes: { timestamps: future } }
  - produce: { topic: orders, records: 50, writes: { timestamps: missing } }
  - produce: { topic: orders, records: 50, writes: {} }
  - catch_up
  - verify: orders
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
