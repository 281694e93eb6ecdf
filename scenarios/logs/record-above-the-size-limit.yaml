description: >
  One record is above the size limit of both topics, because the source's was lowered afterwards. `check` says so,
  and it is copied all the same.
source:
  topics:
    scans: { partitions: 2, records: 20, settings: { max.message.bytes: 5000000 } }
steps:
  - produce: { topic: scans, partition: 0, records: 1, writes: { size: 3MB } }
  - alter_topic: { topic: scans, settings: { max.message.bytes: 100000 } }
  - reported: { step: check, saying: [oversized-record] }
  - produce: { topic: scans, records: 20 }
  - catch_up
  - promote: scans
  - inspect: { cluster: target, topic: scans, settings: { max.message.bytes: 100000 } }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
