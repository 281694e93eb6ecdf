description: >
  The source has no ACLs and the target enforces them. `check` names what is missing. The applications cannot
  write to the target before promotion, and work under their own principals after it.
source:
  topics:
    orders: { partitions: 3, start_offset: 100, records: 1500 }
  groups:
    billing: { topics: [orders], consumed: 60% }
target:
  acls: []
link:
  topics: orders
  groups: billing
  applications:
    - { principal: User:shop, writes: [orders] }
    - { principal: User:billing, reads: [orders], groups: [billing] }
steps:
  - refused:
      step: check
      saying:
        - principal:User:mirror operation:Create orders
        - principal:User:mirror operation:Write orders
        - principal:User:mirror operation:Read kind:Group billing
        - principal:User:shop operation:Write orders
        - principal:User:billing operation:Read orders
  - inspect: { cluster: target, topic: orders, absent: true }
  - grant:
      cluster: target
      acls:
        - principal: User:mirror
          allow: [Create, Read, Write, Delete, Alter, DescribeConfigs, AlterConfigs]
          topics: [orders, _cutover-*]
        - { principal: User:mirror, allow: [Read], groups: [billing, _cutover-*] }
        - { principal: User:mirror, allow: [Alter, DescribeConfigs], cluster: true }
  - check
  - produce: { topic: orders, rate: 300/s }
  - start: mirror
  - wait: caught-up
  - refused:
      step: { produce: { topic: orders, cluster: target, user: shop, records: 1 } }
      saying: [authorization]
  - stop: producers
  - promote: orders
  - move: { group: billing }
  - produce: { topic: orders, cluster: target, user: shop, records: 300 }
  - consume: { group: billing, cluster: target, user: billing }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
