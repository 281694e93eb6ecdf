description: A move is begun while the group has a member on the source. It waits, and takes the last commit.
source:
  topics:
    orders: { partitions: 3, records: 300 }
  groups:
    billing: { topics: [orders], consumed: 10% }
steps:
  - produce: { topic: orders, rate: 200/s }
  - consume: { group: billing, background: true }
  - start: mirror
  - wait: { written: 400 }
  - together:
      - [{ move: { group: billing } }]
      - [{ wait: { written: 200 } }, { stop: consumers }]
  - consume: { group: billing, cluster: target, background: true }
  - wait: { written: 200 }
  - stop: producers
  - promote: orders
  - produce: { topic: orders, cluster: target, records: 30 }
  - stop: consumers
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
