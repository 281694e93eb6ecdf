description: 24 SIGKILLs at the steps of three promotions, while the topics that are left take live traffic.
source:
  topics:
    orders: { partitions: 2, start_offset: 100, records: 200 }
    payments: { partitions: 2, records: 200, writes: { transactions: { records: 20, aborted: 30% } } }
    prices: { records: 200, writes: { keys: 30 }, settings: { cleanup.policy: compact } }
    clicks: { records: 200 }
  groups:
    billing: { topics: [orders, payments, prices, clicks], consumed: 60% }
link: { offsets: identical }
steps:
  - produce: { topic: clicks, rate: 100/s }
  - start: mirror
  - killed: { step: { promote: orders }, at: quiet }
  - killed: { step: { promote: orders }, at: seal }
  - killed: { step: { promote: orders }, at: verify }
  - killed: { step: { promote: orders }, at: groups }
  - killed: { step: { promote: orders }, at: commit }
  - killed: { step: { promote: orders }, at: settings }
  - killed: { step: { promote: orders }, at: acls }
  - killed: { step: { promote: orders }, at: done }
  - promote: orders
  - killed: { step: { promote: payments }, at: quiet }
  - killed: { step: { promote: payments }, at: seal }
  - killed: { step: { promote: payments }, at: verify }
  - killed: { step: { promote: payments }, at: groups }
  - killed: { step: { promote: payments }, at: commit }
  - killed: { step: { promote: payments }, at: settings }
  - killed: { step: { promote: payments }, at: acls }
  - killed: { step: { promote: payments }, at: done }
  - promote: payments
  - killed: { step: { promote: prices }, at: quiet }
  - killed: { step: { promote: prices }, at: seal }
  - killed: { step: { promote: prices }, at: verify }
  - killed: { step: { promote: prices }, at: groups }
  - killed: { step: { promote: prices }, at: commit }
  - killed: { step: { promote: prices }, at: settings }
  - killed: { step: { promote: prices }, at: acls }
  - killed: { step: { promote: prices }, at: done }
  - promote: prices
  - stop: producers
  - promote: clicks
  - move: { group: billing }
  - consume: { group: billing, cluster: target }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
