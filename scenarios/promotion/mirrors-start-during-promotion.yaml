description: Mirrors start, freeze and die while promotion runs.
source:
  topics:
    orders: { partitions: 4, records: 400 }
  groups:
    billing: { topics: [orders], consumed: 60% }
steps:
  - start: first
  - wait: caught-up
  - produce: { topic: orders, records: 400 }
  - together:
      - [{ promote: orders }]
      - [{ start: second }, { freeze: first }, { wait: caught-up }, { start: third }, { kill: second }]
  - produce: { topic: orders, cluster: target, records: 40 }
  - thaw: first
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
