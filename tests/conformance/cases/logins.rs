//! SASL, and the SCRAM credentials behind it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use super::steps::with;
use crate::link::Link;
use crate::run::Run;
use crate::sides::{PASSWORD, STRANGER};

pub fn logins(run: &mut Run) {
    let mut plaintext = Link::open(&run.side.plaintext);
    run.send_on(&mut plaintext, "SaslHandshake", json!({"Mechanism": "PLAIN"}));
    run.send_on(&mut plaintext, "SaslAuthenticate", json!({}));
    run.send_on(&mut Link::open(&run.side.sasl), "Metadata", json!({}));
    run.send_on(&mut Link::open(&run.side.sasl), "SaslHandshake", json!({"Mechanism": "PIGEON"}));
    run.send_on(&mut Link::open(&run.side.sasl), "SaslHandshake", json!({"Mechanism": "PLAIN"}));
    for (mechanism, message) in [
        ("PLAIN", format!("\0{STRANGER}\0{PASSWORD}")),
        ("PLAIN", format!("\0{STRANGER}\0wrong")),
        ("SCRAM-SHA-256", "n,,n=nobody,r=nonce".into()),
    ] {
        let mut link = Link::open(&run.side.sasl);
        link.ask("SaslHandshake", 1, &json!({"Mechanism": mechanism}));
        run.send_on(&mut link, "SaslAuthenticate", json!({"AuthBytes": message}));
        run.send_on(&mut link, "Metadata", json!({"Topics": []}));
    }
}

pub fn bearer_tokens(run: &mut Run) {
    for expiry in [4_000_000_000_i64, 1] {
        let parts = [json!({"alg": "none"}), json!({"sub": STRANGER, "exp": expiry})];
        let [header, claims] = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let mut link = Link::open(&run.side.sasl);
        link.ask("SaslHandshake", 1, &json!({"Mechanism": "OAUTHBEARER"}));
        let token = json!({"AuthBytes": format!("n,,\x01auth=Bearer {header}.{claims}.\x01\x01")});
        if run.send_on(&mut link, "SaslAuthenticate", token)["AuthBytes"] != "" {
            let refusal = run.send_on(&mut link, "SaslAuthenticate", json!({"AuthBytes": "\x01"}));
            // Clients read this message, so here its wording is compared.
            run.keep("SaslAuthenticate", json!({}), json!({"Wording": refusal["ErrorMessage"]}));
        }
    }
}

pub fn scram_credentials(run: &mut Run) {
    let (user, absent) = (run.name("user"), run.name("absent"));
    let good = json!({"Name": user, "Mechanism": 1, "Iterations": 4096, "Salt": "salt", "SaltedPassword": "x".repeat(32)});
    for request in [
        json!({"Upsertions": [good]}),
        json!({"Upsertions": [with(&good, json!({"Mechanism": 2, "Iterations": 8192}))]}),
        json!({"Upsertions": [with(&good, json!({"Mechanism": 9}))]}),
        json!({"Upsertions": [with(&good, json!({"Iterations": 1}))]}),
        json!({"Upsertions": [with(&good, json!({"Iterations": 99999}))]}),
        json!({"Upsertions": [with(&good, json!({"Name": ""}))]}),
        json!({"Upsertions": [good, good]}),
        json!({"Deletions": [{"Name": absent, "Mechanism": 1}]}),
        json!({"Deletions": [{"Name": user, "Mechanism": 1}]}),
    ] {
        run.send("AlterUserScramCredentials", request);
        run.send("DescribeUserScramCredentials", json!({"Users": [{"Name": user}, {"Name": absent}]}));
    }
    run.send("DescribeUserScramCredentials", json!({"Users": [{"Name": user}, {"Name": user}]}));
    run.list("DescribeUserScramCredentials", json!({"Users": null}), "Results");
}
