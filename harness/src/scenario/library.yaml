# The faults that `--faults` lays over a scenario, just before its producers stop.
# Each finds $mirror running and $topic being written, and leaves a mirror of that name running.

mirror-killed:
  description: The mirror gets SIGKILL, and is started again.
  steps:
    - wait: { more: 100 }
    - kill: $mirror
    - start: $mirror

mirror-killed-mid-write:
  description: The mirror gets SIGKILL after the target has stored a write, and before the reply.
  steps:
    - fault: { cluster: target, request: produce, of: $mirror, effect: lose-reply, signal: kill }
    - wait: fired
    - start: $mirror

mirror-frozen:
  description: The mirror is frozen with a write on its way, and wakes after another has taken over.
  steps:
    - fault: { cluster: target, request: produce, of: $mirror, effect: hold-request, signal: freeze }
    - wait: fired
    - start: relief
    - wait: { written: 100 }
    - wait: caught-up
    - heal
    - thaw: $mirror
    - wait: { more: 100 }
    - stop: relief

second-mirror:
  description: A second mirror joins, and dies.
  steps:
    - start: second
    - wait: { written: 600 }
    - wait: caught-up
    - kill: second

replies-lost:
  description: Replies to writes and reads are lost, or cut off halfway.
  steps:
    - fault: { cluster: target, request: produce, times: 2, effect: lose-reply }
    - fault: { cluster: target, request: produce, skip: 1, effect: cut-reply }
    - fault: { cluster: source, request: fetch, times: 2, effect: cut-reply }
    - wait: fired

slow-network:
  description: Both clusters are 40 ms away, behind 5 MB/s a connection.
  steps:
    - network: { cluster: source, latency: 40ms, bandwidth: 5MB/s }
    - network: { cluster: target, latency: 40ms, bandwidth: 5MB/s }

source-cut-off:
  description: The mirror cannot reach the source for five seconds.
  steps:
    - stop: producers
    - network: { cluster: source, partitioned: true }
    - produce: { topic: $topic, rate: 200/s, writes: {} }
    - wait: { written: 1000 }
    - heal

target-cut-off:
  description: The mirror cannot reach the target for five seconds.
  steps:
    - stop: producers
    - network: { cluster: target, partitioned: true }
    - produce: { topic: $topic, rate: 200/s, writes: {} }
    - wait: { written: 1000 }
    - heal

source-broker-crash:
  description: A broker of the source gets SIGKILL, and comes back.
  steps:
    - crash_broker: { cluster: source }
    - restart_broker: { cluster: source }

target-broker-crash:
  description: A broker of the target gets SIGKILL, and comes back.
  steps:
    - crash_broker: { cluster: target }
    - wait: { written: 100 }
    - restart_broker: { cluster: target }

leaders-move:
  description: The partitions of one target topic get other leaders, and its groups other coordinators.
  steps:
    - move_leaders: { cluster: target, topic: $copy }
    - move_coordinators: target

promotion-killed:
  description: Promotion gets SIGKILL at three of its steps, and is run again each time.
  kills_promotion_at: [seal, commit, settings]
