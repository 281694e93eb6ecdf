description: The mirror is killed with markers unanswered, and again with markers that never arrived.
source:
  topics:
    orders: { partitions: 2, records: 200, writes: { transactions: { records: 10, aborted: 30% } } }
  groups:
    billing: { topics: [orders], consumed: 70% }
link: { offsets: identical }
steps:
  - fault: { cluster: target, request: markers, skip: 2, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - fault: { cluster: target, request: markers, skip: 2, effect: lose-request, signal: kill }
  - start: mirror
  - wait: fired
  - start: mirror
  - promote: orders
  - move: { group: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
