//! A SASL session ends after `connections.max.reauth.ms`, unless the client logs in again.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use fakebroker::Cluster;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};

use crate::raw::Raw;

const DAY: Duration = Duration::from_secs(86_400);

fn cluster(longest: Duration) -> Cluster {
    let builder = Cluster::builder().user("app", "secret");
    let cluster =
        builder.config("connections.max.reauth.ms", longest.as_millis().to_string()).start().unwrap();
    cluster.create_topic("t").unwrap();
    cluster
}

/// Gives the session's lifetime.
fn log_in(raw: &mut Raw, mechanism: &'static str, token: &str) -> Duration {
    raw.call(&SaslHandshakeRequest::default().with_mechanism(mechanism.into()), 1).unwrap();
    let request = SaslAuthenticateRequest::default().with_auth_bytes(token.to_owned().into());
    let response = raw.call(&request, 2).unwrap();
    assert_eq!(response.error_code, 0);
    Duration::from_millis(response.session_lifetime_ms as u64)
}

#[test]
fn an_expired_session_is_good_only_for_logging_in_again() {
    let cluster = cluster(DAY);
    let [mut diligent, mut idle] = [(); 2].map(|()| Raw::connect(&cluster));
    for raw in [&mut diligent, &mut idle] {
        assert_eq!(log_in(raw, "PLAIN", "\0app\0secret"), DAY);
        assert_eq!(raw.produce(&[0], b"v"), Some(vec![0]));
    }
    cluster.advance_timeouts(2 * DAY);
    log_in(&mut diligent, "PLAIN", "\0app\0secret");
    assert_eq!((diligent.produce(&[0], b"v"), idle.produce(&[0], b"v")), (Some(vec![0]), None));
}

#[test]
fn a_session_does_not_outlast_its_token() {
    let expiry = (SystemTime::UNIX_EPOCH.elapsed().unwrap() + 2 * DAY).as_secs();
    let claims = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"app","exp":{expiry}}}"#));
    let token = format!("n,,\x01auth=Bearer e30.{claims}.\x01\x01");
    for cluster in [Duration::ZERO, 10 * DAY].map(cluster) {
        assert!((DAY..3 * DAY).contains(&log_in(&mut Raw::connect(&cluster), "OAUTHBEARER", &token)));
    }
}

#[test]
fn by_default_a_password_session_never_ends() {
    let cluster = cluster(Duration::ZERO);
    let mut raw = Raw::connect(&cluster);
    assert_eq!(log_in(&mut raw, "PLAIN", "\0app\0secret"), Duration::ZERO);
    cluster.advance_timeouts(100 * DAY);
    assert_eq!(raw.produce(&[0], b"v"), Some(vec![0]));
}
