description: Markers carry the target's clock, so a broker's lookup by time finds the first of them. A reset is exact.
source:
  topics:
    orders:
      partitions: 2
      records: 200
      writes: { age: 6h, timestamps: rising, transactions: { records: 20, aborted: 20% } }
  groups:
    billing: { topics: [orders], consumed: 100% }
link: { offsets: identical }
steps:
  - catch_up
  - promote: orders
  - move: { group: billing }
  - reset: { group: billing, topic: orders, to: 65% }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
