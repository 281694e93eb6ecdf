description: Under live traffic, one target broker after another gets SIGKILL and comes back.
source:
  topics:
    orders: { partitions: 6, start_offset: 300, records: 600 }
    payments: { partitions: 3, records: 90, writes: { transactions: { records: 30, aborted: 20% } } }
  groups:
    billing: { topics: [orders, payments], consumed: 60% }
target: { brokers: 3 }
steps:
  - produce: { topic: orders, rate: 200/s }
  - produce: { topic: payments, rate: 30/s }
  - start: mirror
  - wait: caught-up
  - crash_broker: { cluster: target, broker: 0 }
  - wait: { written: 100 }
  - wait: caught-up
  - restart_broker: { cluster: target, broker: 0 }
  - crash_broker: { cluster: target, broker: 1 }
  - wait: { written: 100 }
  - wait: caught-up
  - restart_broker: { cluster: target, broker: 1 }
  - stop: producers
  - promote: { accept: [translated-offsets] }
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
except: { payments: [offset-parity] }
