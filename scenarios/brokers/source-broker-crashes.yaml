description: A source broker gets SIGKILL under live traffic, and the mirror too while it is down.
source:
  brokers: 3
  topics:
    orders: { partitions: 6, records: 600 }
  groups:
    billing: { topics: [orders], consumed: 60% }
steps:
  - produce: { topic: orders, rate: 200/s }
  - start: mirror
  - wait: caught-up
  - crash_broker: { cluster: source, broker: 1 }
  - wait: { written: 200 }
  - wait: caught-up
  - kill: mirror
  - start: mirror
  - restart_broker: { cluster: source, broker: 1 }
  - stop: producers
  - promote: orders
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
