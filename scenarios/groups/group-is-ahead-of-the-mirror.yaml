description: A group has read what the mirror has not copied. A sync never puts it past the target's end.
source:
  topics:
    orders: { partitions: 2, records: 100 }
  groups:
    billing: { topics: [orders] }
steps:
  - catch_up
  - produce: { topic: orders, records: 100 }
  - commit: { group: billing, consumed: 90% }
  - sync_groups
  - together:
      - [{ move: { group: billing } }]
      - [{ start: mirror }]
  - promote: orders
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
