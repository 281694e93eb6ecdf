description: Writes and reads lose their replies, get them after the time-out, or get half of them.
source:
  topics:
    orders: { partitions: 3, records: 600 }
steps:
  - produce: { topic: orders, rate: 300/s }
  - fault: { cluster: target, request: produce, skip: 1, times: 3, effect: lose-reply }
  - fault: { cluster: target, request: produce, skip: 2, times: 2, effect: cut-reply }
  - fault: { cluster: target, request: produce, skip: 2, effect: { late-reply: 5s } }
  - fault: { cluster: target, request: produce, skip: 2, times: 2, effect: lose-request }
  - fault: { cluster: source, request: fetch, skip: 1, times: 2, effect: cut-reply }
  - fault: { cluster: source, request: fetch, skip: 3, times: 2, effect: lose-reply }
  - start: mirror
  - wait: fired
  - stop: producers
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
