description: Records far above the target's default size limit, and above a fetch's, lie between small ones.
source:
  topics:
    scans: { records: 20, settings: { max.message.bytes: 30000000 } }
steps:
  - produce: { topic: scans, records: 2, writes: { size: 12MB } }
  - produce: { topic: scans, records: 20 }
  - fault: { cluster: target, request: produce, skip: 1, effect: lose-reply }
  - start: mirror
  - promote: scans
  - inspect: { cluster: target, topic: scans, settings: { max.message.bytes: 30000000 } }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
