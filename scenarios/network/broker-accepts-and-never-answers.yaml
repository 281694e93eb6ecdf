description: A broker takes the connection and says nothing. The command ends with a time-out that names it.
source:
  topics:
    orders: { records: 100 }
steps:
  - network: { cluster: target, of: operator, partitioned: true }
  - unreachable: { step: catch_up, saying: [target cluster broker 127.0.0.1 answer] }
  - heal
  - catch_up
  - promote: orders
expect: [zero-loss, no-duplicates, ordering, offset-parity]
