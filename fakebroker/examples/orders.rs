//! Seeds a cluster, adds a fault and stops a broker.

use fakebroker::{ApiKey, Cluster, Fault, Record, Topic};

fn main() -> fakebroker::Result<()> {
    let cluster = Cluster::builder().brokers(3).start()?;
    cluster.create_topic(Topic::new("orders").partitions(6))?;
    cluster.append("orders", 0, [Record::new("two pizzas").key("alice")])?;
    cluster.commit_offset("billing", "orders", 0, 1)?;

    // The next write to the topic lands, and its producer never hears so.
    let lost = cluster.inject(Fault::lose_reply().api(ApiKey::Produce).topic("orders").times(1));
    cluster.stop_broker(1)?;

    println!("run the code under test with bootstrap.servers={}", cluster.bootstrap());

    assert_eq!(cluster.records("orders", 0)?.len(), 1);
    assert_eq!(lost.fired(), 0);
    Ok(())
}

#[test]
fn the_example_runs() -> fakebroker::Result<()> {
    main()
}
