description: >
  The data is three days old, so the target forgets its producer at every sweep and would take a repeat. A reply is
  held until DescribeProducers shows that it has, and later the mirror is killed in the same state.
source:
  topics:
    archive: { records: 300, writes: { age: 3d } }
steps:
  - fault: { cluster: target, request: produce, effect: hold-reply }
  - start: mirror
  - wait: fired
  - wait: { forgotten: archive }
  - network: { cluster: target, partitioned: true }
  - fault: { cluster: target, request: produce, effect: lose-reply, signal: kill }
  - produce: { topic: archive, records: 100 }
  - heal
  - wait: fired
  - wait: { forgotten: archive }
  - start: mirror
  - produce: { topic: archive, records: 100 }
  - promote: archive
expect: [zero-loss, no-duplicates, ordering, offset-parity]
