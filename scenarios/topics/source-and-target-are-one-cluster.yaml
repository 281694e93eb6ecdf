description: Two addresses lead to the same cluster. The link is refused before any write.
source:
  topics:
    orders: { records: 100 }
target: { same_as_source: true }
steps:
  - refused: { step: check, saying: [same cluster] }
  - refused: { step: catch_up, saying: [same cluster] }
  - inspect: { cluster: source, topic: orders, end: 100 }
expect: []
