description: >
  One empty topic starts and ends at 1000 with a group there, and another at 0 with a group at 0. Both commits
  arrive, and neither lies outside its log.
source:
  topics:
    drained: { partitions: 2, start_offset: 1000 }
    unused: { partitions: 2 }
  groups:
    billing: { topics: [drained, unused], consumed: 100% }
steps:
  - start: mirror
  - wait: { synced: billing }
  - promote: {}
  - move: { group: billing }
  - produce: { topic: drained, cluster: target, records: 10 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
