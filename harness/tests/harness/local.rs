use std::net::TcpStream;

use cutover_harness::local::{Distribution, LocalKafka, SASL_LISTENER};

#[test]
fn a_folder_without_jars_is_refused_with_the_fix() {
    let folder = tempfile::tempdir().unwrap();
    let error = Distribution::at(folder.path()).unwrap_err().to_string();
    assert!(error.contains("not a Kafka distribution") && error.contains("fetch-kafka"), "{error}");
}

#[test]
#[ignore = "needs KAFKA_HOME"]
fn a_broker_is_killed_restarted_and_leaves_nothing_behind() {
    let distribution = Distribution::from_env().unwrap();
    let kafka = LocalKafka::builder(&distribution).authorizer().plain_user("app", "secret").start().unwrap();
    let (address, folder) = (kafka.bootstrap_of(SASL_LISTENER), kafka.folder().to_owned());

    kafka.kill(0).unwrap();
    assert!(TcpStream::connect(&address).is_err());
    kafka.restart(0).unwrap();
    assert!(TcpStream::connect(&address).is_ok());

    drop(kafka);
    assert!(TcpStream::connect(&address).is_err());
    assert!(!folder.exists());
}
