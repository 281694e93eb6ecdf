description: A broker appends a marker every time it is asked, so one whose reply was lost must not be sent again.
source:
  topics:
    orders: { partitions: 2, records: 200, writes: { transactions: { records: 10, aborted: 30% } } }
link: { offsets: identical }
steps:
  - fault: { cluster: target, request: markers, skip: 1, times: 2, effect: lose-reply }
  - fault: { cluster: target, request: markers, skip: 1, effect: lose-request }
  - start: mirror
  - wait: fired
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
