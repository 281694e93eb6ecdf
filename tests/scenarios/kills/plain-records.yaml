description: 48 SIGKILLs while a plain topic takes live traffic and its log start moves.
source:
  topics:
    orders: { partitions: 6, start_offset: 5000, records: 6000, writes: { codec: lz4, headers: plain } }
  groups:
    billing: { topics: [orders] }
steps:
  - produce: { topic: orders, rate: 400/s }
  - repeat:
      times: 12
      steps:
        - fault: { cluster: target, request: produce, skip: 2, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: produce, skip: 1, effect: lose-request, signal: kill }
        - start: mirror
        - wait: fired
        - fault: { cluster: target, request: state, skip: 2, effect: lose-reply, signal: kill }
        - start: mirror
        - wait: fired
        - start: mirror
        - wait: { more: 500 }
        - trim: { topic: orders, oldest: 1% }
        - kill: mirror
  - start: mirror
  - stop: producers
  - commit: { group: billing, consumed: 63% }
  - promote: orders
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
