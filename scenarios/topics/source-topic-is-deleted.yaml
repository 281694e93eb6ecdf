description: The source topic is deleted while it is mirrored. The target keeps its data, and failover works.
source:
  topics:
    orders: { partitions: 2, records: 200 }
steps:
  - start: mirror
  - wait: caught-up
  - delete_topic: { topic: orders }
  - failover: orders
  - produce: { topic: orders, cluster: target, records: 20 }
expect: [zero-loss, no-duplicates, ordering]
