description: >
  Week-old records go to a distant target, in batches above the size limit that promotion restores. The mirror is
  killed with one in flight. A replica that missed them all catches up after promotion, and then leads.
source:
  topics:
    orders: { records: 2400, writes: { size: 8KB, batch: 20, age: 7d }, settings: { retention.ms: -1 } }
  groups:
    billing: { topics: [orders], consumed: 60% }
target: { brokers: 3 }
steps:
  - network: { cluster: target, latency: 50ms }
  - fault: { cluster: target, request: produce, topic: orders, skip: 2, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - crash_broker: { cluster: target, broker: 2 }
  - start: mirror
  - wait: caught-up
  - heal
  - promote: orders
  - restart_broker: { cluster: target, broker: 2 }
  - repeat:
      times: 3
      steps:
        - move_leaders: { cluster: target, topic: orders }
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
