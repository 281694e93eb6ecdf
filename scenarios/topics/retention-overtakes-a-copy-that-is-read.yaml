description: >
  Retention passes the mirror while a group reads the copy. Filling up to the new start would erase the only copy of
  what it has not read, so the topic stops until the operator chooses.
source:
  topics:
    orders: { records: 100 }
  groups:
    billing: { topics: [orders], consumed: 50% }
steps:
  - catch_up
  - move: { group: billing }
  - produce: { topic: orders, records: 300 }
  - trim: { topic: orders, oldest: 50%, overtake: true }
  - start: mirror
  - wait: { state: { topic: orders, is: failed, saying: [lost-records] } }
  - inspect: { cluster: target, topic: orders, end: 100 }
  - resume: { accept: [lost-records] }
  - wait: caught-up
  - status
  - consume: { group: billing, cluster: target }
  - promote: { accept: [lost-records, translated-offsets] }
expect: [lost-range-reported, zero-loss, no-duplicates, ordering, groups-resume-exactly]
