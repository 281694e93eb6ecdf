description: >
  Promotion fences the source, and is killed before and after it does. A producer that was forgotten can then write
  only to the target, under the ACLs that came along.
source:
  acls:
    - { principal: User:mirror, allow: [All], topics: ['*', _cutover-*], groups: ['*', _cutover-*], cluster: true }
    - { principal: User:shop, allow: [Write], topics: [orders] }
  topics:
    orders: { partitions: 2, records: 100 }
target:
  acls:
    - { principal: User:mirror, allow: [All], topics: ['*', _cutover-*], groups: ['*', _cutover-*], cluster: true }
steps:
  - start: mirror
  - killed: { step: { promote: { fence: true } }, at: catch-up }
  - killed: { step: { promote: { fence: true } }, at: fence }
  - produce: { topic: orders, user: shop, records: 10 }
  - killed: { step: { promote: { fence: true } }, at: quiet }
  - promote: { fence: true }
  - refused: { step: { produce: { topic: orders, user: shop, records: 1 } }, saying: [authorization] }
  - produce: { topic: orders, cluster: target, user: shop, records: 10 }
expect: [zero-loss, no-duplicates, ordering, offset-parity]
