//! Every way of logging in, and of getting it wrong, against real listeners.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use cutover_migrator::link::Endpoint;
use cutover_wire::{Cluster, Route};

use crate::Pair;
use crate::certificates::Authority;
use crate::pair::printed;
use crate::real::{CLUSTERS, PASSWORD};

async fn connect(pair: &Pair, address: &str, properties: &str) -> cutover_migrator::Result<Cluster> {
    Endpoint { address: Some(address.to_owned()), config: Some(pair.write("client.properties", properties)) }
        .connect("test")
        .await
}

fn tool(pair: &Pair, line: &str) {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(&pair.folder).output().unwrap();
    assert!(output.status.success(), "{line}\n{}", printed(&output));
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn key_stores_made_by_keytool_and_openssl_log_in() {
    let pair = Pair::real().await;
    pair.write("ca.pem", CLUSTERS.authority.pem());
    let (certificate, key) = CLUSTERS.authority.issue("mover", &[]);
    pair.write("both.pem", format!("{key}{certificate}").replace('\n', "\r\n"));
    pair.write("me.pem", certificate);
    pair.write("me.key", key);
    for line in [
        "openssl pkcs12 -export -in me.pem -inkey me.key -certfile ca.pem -name me -passout pass:outer1 -out openssl.p12",
        "openssl pkcs12 -export -in me.pem -inkey me.key -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1 -passout pass:outer1 -out old.p12",
        "openssl pkcs8 -topk8 -in me.key -passout pass:inner1 -out sealed.key",
        "openssl ec -in me.key -out sec1.key",
        "keytool -importkeystore -srckeystore openssl.p12 -srcstorepass outer1 -destkeystore keytool.p12 -deststorepass outer1",
        "keytool -importkeystore -srckeystore openssl.p12 -srcstorepass outer1 -srcalias me -destkeystore me.jks -deststoretype JKS -deststorepass outer1 -destkeypass inner1",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass trust1",
        "keytool -importcert -noprompt -file ca.pem -keystore really-p12.jks -storepass trust1",
    ] {
        tool(&pair, line);
    }
    let trust = [
        "ssl.truststore.location=trust.jks\nssl.truststore.password=trust1",
        "ssl.truststore.location=trust.jks",
        "ssl.truststore.location=really-p12.jks\nssl.truststore.password=trust1",
        "ssl.ca.location=ca.pem",
    ];
    let identities = [
        "ssl.keystore.location=openssl.p12\nssl.keystore.password=outer1",
        "ssl.keystore.location=old.p12\nssl.keystore.password=outer1",
        "ssl.keystore.location=keytool.p12\nssl.keystore.password=outer1",
        "ssl.keystore.location=me.jks\nssl.keystore.password=outer1\nssl.key.password=inner1",
        "ssl.keystore.type=PEM\nssl.keystore.location=both.pem",
        "ssl.certificate.location=me.pem\nssl.key.location=sealed.key\nssl.key.password=inner1",
        "ssl.certificate.location=me.pem\nssl.key.location=sec1.key",
    ];
    for (trust, identity) in trust.iter().cycle().zip(identities) {
        let properties = format!("security.protocol=SSL\n{trust}\n{identity}");
        let cluster = connect(&pair, &pair.source.address, &properties)
            .await
            .unwrap_or_else(|error| panic!("{properties}\n{error}"));
        assert_eq!(cluster.config().security.principal().as_deref(), Some("User:CN=mover"));
        if identity.contains("password") {
            let error =
                connect(&pair, &pair.source.address, &properties.replace("er1", "er2")).await.unwrap_err();
            assert!(error.exit_code() == 2 && error.to_string().contains("password"), "{error}");
        }
    }
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn turning_the_host_name_check_off_still_verifies_the_chain() {
    let (pair, address) = (Pair::real().await, CLUSTERS.tls.bootstrap_of("MISNAMED"));
    pair.write("ca.pem", CLUSTERS.authority.pem());
    pair.write("other.pem", Authority::new("test authority").pem());
    let attempt = async |rest: &str| {
        connect(&pair, &address, &format!("security.protocol=SSL\n{rest}"))
            .await
            .map_err(|error| error.to_string())
    };
    assert!(attempt("ssl.ca.location=ca.pem").await.unwrap_err().contains("the host name does not match"));
    attempt("ssl.ca.location=ca.pem\nssl.endpoint.identification.algorithm=").await.unwrap();
    for trust in ["ssl.ca.location=other.pem", ""] {
        let refusal = attempt(&format!("{trust}\nssl.endpoint.identification.algorithm=")).await.unwrap_err();
        assert!(refusal.contains("no authority that we trust"), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn each_wrong_login_is_named_and_shows_no_secret() {
    let pair = Pair::real().await;
    let (scram, open) = (pair.target.properties("mover"), CLUSTERS.sasl.bootstrap());
    connect(&pair, &pair.target.address, &scram.replace("SHA-512", "SHA-256")).await.unwrap();
    let (secure, brief) = (&pair.target.address, &CLUSTERS.sasl.bootstrap_of("BRIEF"));
    let tls_only = scram.replace("SASL_SSL", "SSL");
    for (address, properties, expected) in [
        (secure, scram.replace("#1", "#2"), "Check the password of user mover"),
        (
            secure,
            scram.replace("SCRAM-SHA-512", "PLAIN"),
            "Set sasl.mechanism to one that it does: SCRAM-SHA-",
        ),
        (secure, tls_only.clone(), "security.protocol=SASL_SSL"),
        (secure, String::new(), "this listener uses TLS"),
        (brief, String::new(), "expects a SASL login"),
        (&open, scram.clone(), "Check that this listener uses TLS"),
        (&open, scram.replace("SASL_SSL", "SASL_PLAINTEXT"), "takes no SASL login"),
        (&pair.source.address, tls_only, "client certificate"),
    ] {
        pair.write("client.properties", properties);
        let arguments = format!(
            "check --log-level trace --source {} --target {address} --target-config client.properties",
            CLUSTERS.tls.bootstrap()
        );
        let output = pair.command(&arguments).output().unwrap();
        let text = printed(&output);
        assert!(
            output.status.code() == Some(3) && text.contains(expected) && !text.contains(&PASSWORD[..7]),
            "{expected}\n{text}"
        );
    }
}

/// Uses the cluster for longer than one session lasts. A broker cuts a connection whose session has run out.
async fn outlast_a_session(cluster: &Cluster) {
    let (started, impatient) = (Instant::now(), cluster.clone().with_retry_timeout(Duration::ZERO));
    let first = cluster.connection(Route::Any).await.unwrap();
    while started.elapsed() < Duration::from_secs(5) {
        impatient.metadata().await.unwrap();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert!(!first.is_usable());
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn a_plain_session_is_renewed_before_it_runs_out() {
    let properties = "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=mover\nsasl.password=plain-secret";
    outlast_a_session(
        &connect(&Pair::real().await, &CLUSTERS.sasl.bootstrap_of("BRIEF"), properties).await.unwrap(),
    )
    .await;
}

/// A token of the kind that a broker takes when it has no provider to ask.
fn token(seconds: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    let claims = serde_json::json!({ "sub": "mover", "iat": now - 100, "exp": now + seconds }).to_string();
    format!(
        "{}.{}.",
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        BASE64_URL_SAFE_NO_PAD.encode(claims)
    )
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn oauth_tokens_are_given_read_or_fetched_and_refreshed() {
    let (pair, address) = (Pair::real().await, CLUSTERS.sasl.bootstrap_of("BRIEF"));
    let attempt = async |rest: &str| {
        connect(
            &pair,
            &address,
            &format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n{rest}"),
        )
        .await
    };
    attempt(&format!("sasl.oauthbearer.token={}\nsasl.oauthbearer.extensions=pool=a", token(600)))
        .await
        .unwrap();
    attempt(&format!(
        "sasl.oauthbearer.token.endpoint.url=file://{}",
        pair.write("token", token(600) + "\n").display()
    ))
    .await
    .unwrap();
    let expired = token(-50);
    let refusal = attempt(&format!("sasl.oauthbearer.token={expired}")).await.unwrap_err();
    assert!(refusal.exit_code() == 3 && !refusal.to_string().contains(&expired), "{refusal}");

    let (provider, issued) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, count) = (format!("http://{}/token", provider.server_addr()), issued.clone());
    std::thread::spawn(move || {
        for mut request in provider.incoming_requests() {
            let known = request
                .headers()
                .iter()
                .any(|header| header.value == format!("Basic {}", BASE64_STANDARD.encode("mover:s3cret")));
            let form = std::io::read_to_string(request.as_reader()).unwrap();
            let answer = match known && form == "grant_type=client_credentials&scope=kafka" {
                true => tiny_http::Response::from_string(
                    serde_json::json!({ "access_token": token(5), "expires_in": 4 }).to_string(),
                ),
                false => tiny_http::Response::from_string("{}").with_status_code(401),
            };
            count.fetch_add(1, Ordering::Relaxed);
            request.respond(answer).unwrap();
        }
    });
    let properties = format!(
        "sasl.oauthbearer.token.endpoint.url={url}\nsasl.jaas.config=org.apache.kafka.common.security.oauthbearer.\
         OAuthBearerLoginModule required clientId=mover clientSecret=s3cret scope=kafka;"
    );
    outlast_a_session(&attempt(&properties).await.unwrap()).await;
    assert!(issued.load(Ordering::Relaxed) >= 2);
    assert!(
        attempt(&properties.replace("s3cret", "wrong")).await.unwrap_err().to_string().contains("HTTP 401")
    );
}
