description: Promotion gets SIGKILL at the start of each of its steps in turn, and is run again each time.
source:
  topics:
    orders:
      partitions: 2
      start_offset: 100
      records: 200
      settings: { retention.ms: 999999999 }
  groups:
    billing: { topics: [orders], consumed: 60% }
steps:
  - start: mirror
  - killed: { step: { promote: orders }, at: quiet }
  - produce: { topic: orders, records: 20 }
  - killed: { step: { promote: orders }, at: seal }
  - killed: { step: { promote: orders }, at: verify }
  - killed: { step: { promote: orders }, at: groups }
  - killed: { step: { promote: orders }, at: commit }
  - killed: { step: { promote: orders }, at: settings }
  - killed: { step: { promote: orders }, at: acls }
  - killed: { step: { promote: orders }, at: done }
  - promote: orders
  - wait: { state: { topic: orders, is: promoted } }
  - inspect: { cluster: target, topic: orders, settings: { retention.ms: 999999999 } }
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, records: 20 }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
