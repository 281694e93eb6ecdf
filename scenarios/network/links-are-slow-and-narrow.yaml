description: Both clusters are far away, behind little bandwidth. The mirror is killed with writes in flight.
source:
  topics:
    orders: { partitions: 3, records: 1500, writes: { size: 500B, batch: 50 } }
steps:
  - network: { cluster: source, latency: 40ms, bandwidth: 1MB/s }
  - network: { cluster: target, latency: 40ms, bandwidth: 1MB/s }
  - produce: { topic: orders, rate: 200/s }
  - start: mirror
  - wait: caught-up
  - wait: { more: 100 }
  - kill: mirror
  - start: mirror
  - stop: producers
  - wait: caught-up
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
