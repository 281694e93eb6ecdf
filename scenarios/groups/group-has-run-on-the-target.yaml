description: A group has started on the target by itself and is ahead. No restart or sync rewinds it.
source:
  topics:
    orders: { partitions: 2, records: 200 }
  groups:
    billing: { topics: [orders], consumed: 30% }
steps:
  - start: mirror
  - wait: caught-up
  - wait: { synced: billing }
  - consume: { group: billing, cluster: target }
  - kill: mirror
  - commit: { group: billing, consumed: 40% }
  - start: mirror
  - produce: { topic: orders, records: 20 }
  - wait: caught-up
  - sync_groups
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
