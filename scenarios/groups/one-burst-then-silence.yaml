description: Twelve partitions are copied in one burst and then stay idle. Every one's commit is translated.
source:
  topics:
    orders: { partitions: 12, records: 1200, writes: { transactions: { records: 120 } } }
  groups:
    billing: { topics: [orders], consumed: 45% }
steps:
  - start: mirror
  - wait: caught-up
  - wait: { synced: billing }
  - commit: { group: billing, consumed: 85% }
  - wait: { synced: billing }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
