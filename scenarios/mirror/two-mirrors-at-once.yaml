description: Two mirrors start together and share the link. A third joins, and one dies.
source:
  topics:
    orders: { partitions: 6, start_offset: 200, records: 1200 }
    payments: { partitions: 2, records: 100, writes: { transactions: { records: 20, aborted: 20% } } }
  groups:
    billing: { topics: [orders, payments], consumed: 60% }
steps:
  - produce: { topic: orders, rate: 300/s }
  - produce: { topic: payments, rate: 60/s }
  - start: first
  - start: second
  - wait: caught-up
  - start: third
  - wait: { more: 400 }
  - kill: first
  - wait: { more: 200 }
  - stop: producers
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
except: { payments: [offset-parity] }
