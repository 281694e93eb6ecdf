description: Headers repeat a key, and hold a null value and an empty one. Small batches make the mirror merge them.
source:
  topics:
    orders: { records: 300, writes: { headers: awkward, tombstones: 20%, keys: 0, batch: 2 } }
steps:
  - catch_up
  - verify: orders
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
