description: 32 SIGKILLs while twenty million offsets of filler are written, under live traffic.
source:
  topics:
    orders: { start_offset: 20000000, records: 500 }
  groups:
    billing: { topics: [orders], consumed: 60% }
steps:
  - produce: { topic: orders, rate: 50/s }
  - repeat:
      times: 16
      steps:
        - fault: { cluster: target, request: produce, skip: 4, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: produce, skip: 3, effect: lose-request, signal: kill }
        - start: mirror
        - wait: fired
  - start: mirror
  - wait: caught-up
  - stop: producers
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
