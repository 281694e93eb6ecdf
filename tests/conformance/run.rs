//! One pass of a case over one broker: it sends the requests, and keeps the replies for comparison.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::decode;
use crate::link::{Link, PATIENCE};
use crate::schema::Message;
use crate::sides::{STRANGER, Side};
use crate::transcript::{Exchange, error_codes};

/// Coordinators that are still loading, and a transaction whose markers are still on their way. Clients retry
/// these, and whether they appear is a matter of timing.
const PASSING_ERRORS: [i64; 3] = [14, 15, 51];

/// Requests that a real broker answers before it has heard of their effect from the controller.
const THROUGH_THE_CONTROLLER: &[&str] = &[
    "AlterClientQuotas",
    "AlterConfigs",
    "AlterPartitionReassignments",
    "AlterUserScramCredentials",
    "CreateAcls",
    "CreatePartitions",
    "CreateTopics",
    "DeleteAcls",
    "DeleteTopics",
    "IncrementalAlterConfigs",
];

pub struct Run<'a> {
    pub side: &'a Side,
    prefix: String,
    versions: HashMap<&'static str, i16>,
    /// The APIs under test that a user without rights has not tried yet.
    untried: Vec<&'static str>,
    link: Link,
    ids: HashMap<String, u128>,
    barriers: u32,
    pub exchanges: Vec<Exchange>,
}

/// A request that the broker may hold, on a connection of its own.
pub struct Pending(Link, &'static str, Value);

impl<'a> Run<'a> {
    /// The APIs in `subjects` are spoken `age` versions below their newest, and all others in their newest.
    pub fn new(side: &'a Side, prefix: String, subjects: &[&'static str], age: i16) -> Self {
        let aged = |api| {
            let range = Message::request(api).versions();
            (api, (range.end() - age).max(*range.start()))
        };
        Self {
            side,
            prefix,
            versions: subjects.iter().copied().map(aged).collect(),
            untried: subjects.to_vec(),
            link: Link::open(&side.plaintext),
            ids: HashMap::new(),
            barriers: 0,
            exchanges: Vec::new(),
        }
    }

    /// A name that no other run uses.
    pub fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.prefix)
    }

    pub fn version(&self, api: &str) -> i16 {
        self.versions.get(api).copied().unwrap_or_else(|| *Message::request(api).versions().end())
    }

    pub fn at_most(&mut self, api: &'static str, version: i16) {
        self.versions.insert(api, self.version(api).min(version));
    }

    /// Sends a request and keeps the reply. The first of each API under test is also sent by a user with no rights.
    pub fn send(&mut self, api: &'static str, body: Value) -> Value {
        if self.untried.contains(&api) {
            self.untried.retain(|other| *other != api);
            self.send_on(&mut self.side.log_in(STRANGER), api, body.clone());
        }
        let reply = self.ask(api, &body);
        self.keep(api, body, reply)
    }

    pub fn send_on(&mut self, link: &mut Link, api: &'static str, body: Value) -> Value {
        link.write(api, self.version(api), &body, &self.ids);
        let reply = link.read(api, self.version(api));
        self.keep(api, body, reply)
    }

    /// Sends a request that lists the whole cluster, and keeps only this run's entries of the reply's `list`.
    pub fn list(&mut self, api: &'static str, body: Value, list: &str) {
        self.send(api, body);
        let own = self.name("");
        if let Some(entries) = self.exchanges.last_mut().unwrap().reply[list].as_array_mut() {
            entries.retain(|entry| entry.to_string().contains(&own));
        }
    }

    /// Sends a request that has no reply.
    pub fn post(&mut self, api: &str, body: Value) {
        self.link.write(api, self.version(api), &body, &self.ids);
    }

    pub fn begin(&mut self, api: &'static str, body: Value) -> Pending {
        let mut link = Link::open(&self.side.plaintext);
        link.write(api, self.version(api), &body, &self.ids);
        Pending(link, api, body)
    }

    pub fn finish(&mut self, Pending(mut link, api, body): Pending) -> Value {
        let reply = link.read(api, self.version(api));
        self.keep(api, body, reply)
    }

    /// Repeats a request until its reply shows that something has happened. No reply is kept.
    pub fn until(&mut self, api: &'static str, body: Value, done: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let reply = self.exchange(api, &body);
            if done(&reply) {
                return reply;
            }
            assert!(Instant::now() < deadline, "{} still answers {api} {body} with {reply}", self.side);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Sends a request without keeping the reply.
    pub fn ask(&mut self, api: &'static str, body: &Value) -> Value {
        if !self.side.is_real() {
            return self.exchange(api, body);
        }
        let is_final = |reply: &Value| !error_codes(reply).iter().any(|code| PASSING_ERRORS.contains(code));
        let reply = self.until(api, body.clone(), is_final);
        if THROUGH_THE_CONTROLLER.contains(&api) {
            // A change shows in parts. Once a second later change shows, all of the first one does.
            self.barrier();
            self.barrier();
        }
        reply
    }

    /// Remembers a topic's id, so that requests can use it.
    pub fn learn(&mut self, topic: &str) {
        let request = json!({"Topics": [{"Name": topic}], "AllowAutoTopicCreation": false});
        let reply = self.link.ask("Metadata", 12, &request);
        self.know_id(topic, decode::id(reply["Topics"][0]["TopicId"].as_str().unwrap()));
    }

    /// Lets requests write `name` for `id`.
    pub fn know_id(&mut self, name: &str, id: u128) {
        self.ids.insert(name.into(), id);
    }

    /// Adds to what is compared.
    pub fn keep(&mut self, api: &'static str, request: Value, reply: Value) -> Value {
        self.exchanges.push(Exchange { api, version: self.version(api), request, reply: reply.clone() });
        reply
    }

    fn exchange(&mut self, api: &str, body: &Value) -> Value {
        self.link.write(api, self.version(api), body, &self.ids);
        let reply = self.link.read(api, self.version(api));
        if reply["Closed"] == true {
            self.link = Link::open(&self.side.plaintext);
        }
        reply
    }

    /// Changes a quota that nobody uses, and waits until the broker shows the change.
    fn barrier(&mut self) {
        self.barriers += 1;
        let (client, rate) = (format!("barrier.{}", self.prefix), f64::from(self.barriers));
        let change = json!({"Entries": [{"Entity": [{"EntityType": "client-id", "EntityName": client}],
            "Ops": [{"Key": "producer_byte_rate", "Value": rate}]}]});
        self.exchange("AlterClientQuotas", &change);
        let query = json!({"Components": [{"EntityType": "client-id", "Match": client}]});
        self.until("DescribeClientQuotas", query, |reply| reply["Entries"][0]["Values"][0]["Value"] == rate);
    }
}
