description: A log starts in format v0, goes on in v1 and ends in v2, each plain and compressed.
source:
  topics:
    archive: { partitions: 2 }
  groups:
    audit: { topics: [archive] }
steps:
  - produce: { topic: archive, records: 40, writes: { format: v0 } }
  - produce: { topic: archive, records: 40, writes: { format: v0, codec: gzip, batch: 10 } }
  - produce: { topic: archive, records: 40, writes: { format: v1 } }
  - produce: { topic: archive, records: 40, writes: { format: v1, codec: snappy, batch: 10 } }
  - produce: { topic: archive, records: 40, writes: { format: v1, codec: lz4, batch: 10 } }
  - produce: { topic: archive, records: 40 }
  - commit: { group: audit, consumed: 55% }
  - catch_up
  - verify: archive
  - promote: archive
  - move: { group: audit }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
