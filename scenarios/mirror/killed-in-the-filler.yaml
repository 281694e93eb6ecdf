description: The mirror is killed in the middle of the filler, and again as it deletes it. No consumer sees any.
source:
  topics:
    orders: { start_offset: 400000, records: 200 }
steps:
  - fault: { cluster: target, request: produce, skip: 2, effect: lose-reply, signal: kill }
  - start: mirror
  - wait: fired
  - fault: { cluster: target, request: delete-records, effect: lose-request, signal: kill }
  - start: mirror
  - wait: fired
  - start: mirror
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
