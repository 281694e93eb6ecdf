//! TLS and mutual TLS, against OpenSSL through librdkafka.

use fakebroker::{Acl, Cluster, Listener, Operation, Resource, Tls};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::librdkafka::{config, send, stored};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key, in PEM.
    fn issue(&self, name: &str) -> (String, String) {
        let (mut params, key) =
            (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
        params.distinguished_name.push(DnType::CommonName, name);
        (params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }
}

#[test]
fn a_login_works_over_tls() {
    let authority = Authority::new();
    let (chain, key) = authority.issue("broker");
    let listener =
        Listener::named("SASL_SSL").sasl().tls(Tls::new(chain.as_bytes(), key.as_bytes()).unwrap());
    let cluster = Cluster::builder().user("app", "secret").listener(listener).start().unwrap();
    let mut config =
        config(&cluster, &[("security.protocol", "SASL_SSL"), ("ssl.ca.pem", &authority.0.pem())]);
    config.set("sasl.mechanism", "PLAIN").set("sasl.username", "app").set("sasl.password", "secret");
    send(&config.create().unwrap(), "t", &["a"]);
    assert_eq!(stored(&cluster, "t"), ["a"]);
}

#[test]
fn a_client_certificate_names_the_principal_and_a_strangers_is_refused() {
    let authority = Authority::new();
    let (chain, key) = authority.issue("broker");
    let tls = Tls::mutual(chain.as_bytes(), key.as_bytes(), authority.0.pem().as_bytes()).unwrap();
    let cluster =
        Cluster::builder().enforce_acls().listener(Listener::named("SSL").tls(tls)).start().unwrap();
    cluster.create_topic("t").unwrap();
    cluster.add_acl(Acl::allow("User:CN=app", Operation::Write, Resource::Topic("t")));
    let clients = [
        (&authority, "app", "allowed", "60000"),
        (&authority, "other", "denied", "60000"),
        (&Authority::new(), "app", "forged", "1000"),
    ];
    for (issuer, name, value, timeout) in clients {
        let (certificate, key) = issuer.issue(name);
        let mut config =
            config(&cluster, &[("security.protocol", "SSL"), ("ssl.ca.pem", &authority.0.pem())]);
        config
            .set("ssl.certificate.pem", certificate)
            .set("ssl.key.pem", key)
            .set("message.timeout.ms", timeout);
        send(&config.create().unwrap(), "t", &[value]);
    }
    assert_eq!(stored(&cluster, "t"), ["allowed"]);
}
