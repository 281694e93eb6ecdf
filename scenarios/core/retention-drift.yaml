description: >
  The source's log starts above 0 and keeps moving. Its records are older than the target's default retention,
  which would erase them on arrival.
source:
  topics:
    orders:
      partitions: 3
      start_offset: 70000
      records: 3000
      writes: { age: 2h }
      settings: { retention.ms: 604800000 }
  groups:
    billing: { topics: [orders], consumed: 80% }
target:
  settings: { log.retention.ms: 3600000 }
link: { topics: orders }
steps:
  - trim: { topic: orders, oldest: 10% }
  - produce: { topic: orders, rate: 500/s }
  - start: mirror
  - repeat:
      times: 3
      steps:
        - wait: { more: 200 }
        - trim: { topic: orders, oldest: 10% }
  - consume: { group: billing }
  - wait: { more: 100 }
  - stop: producers
  - promote: orders
  - inspect: { cluster: target, topic: orders, settings: { retention.ms: 604800000 } }
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 300 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
