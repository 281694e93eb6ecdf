description: The source stamps records with LogAppendTime. The copy keeps those times, not the producers' or its own.
source:
  topics:
    clicks:
      partitions: 2
      records: 400
      writes: { age: 5h, codec: gzip, batch: 30 }
      settings: { message.timestamp.type: LogAppendTime }
steps:
  - start: mirror
  - produce: { topic: clicks, records: 100, writes: { age: 5h } }
  - verify: clicks
  - promote: clicks
  - inspect: { cluster: target, topic: clicks, settings: { message.timestamp.type: LogAppendTime } }
  - produce: { topic: clicks, cluster: target, records: 20 }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
