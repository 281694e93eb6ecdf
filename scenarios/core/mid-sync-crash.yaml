description: >
  The mirror gets SIGKILL three times under live traffic: in the backfill with a write unanswered, with a write
  that never arrived, and at no moment in particular.
source:
  topics:
    orders: { partitions: 6, start_offset: 5000, records: 12000, writes: { size: 300B, headers: plain } }
  groups:
    billing: { topics: [orders], consumed: 60% }
link: { topics: orders }
steps:
  - produce: { topic: orders, rate: 500/s }
  - fault: { cluster: target, request: produce, skip: 2, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - start: mirror
  - wait: { mirrored: 90% }
  - fault: { cluster: target, request: produce, effect: lose-request, signal: kill }
  - wait: fired
  - start: mirror
  - wait: { more: 200 }
  - kill: mirror
  - start: mirror
  - stop: producers
  - promote: orders
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 600 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
