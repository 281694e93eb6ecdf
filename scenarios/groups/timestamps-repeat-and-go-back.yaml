description: Equal and unordered timestamps surround the commits, so no lookup by time could find them.
source:
  topics:
    equal: { start_offset: 50, records: 200, writes: { timestamps: equal } }
    unordered: { start_offset: 50, records: 200, writes: { timestamps: unordered } }
  groups:
    billing: { topics: [equal, unordered], consumed: 47% }
link: { offsets: translated }
steps:
  - catch_up
  - promote: {}
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, groups-resume-exactly]
