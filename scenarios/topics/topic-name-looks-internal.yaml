description: A topic that starts with two underscores moves if the link names it. `check` explains what stays.
source:
  topics:
    __audit: { records: 100 }
    __scratch: { records: 100, stays: true }
    orders: { records: 100 }
link:
  topics: [__audit, .*]
steps:
  - reported: { step: check, saying: [excluded __scratch] }
  - catch_up
  - promote: {}
  - inspect: { cluster: target, topic: __scratch, absent: true }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
