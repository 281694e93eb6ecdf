//! Runs the commands of docs/runbook.md as they are printed, between the cluster with mutual TLS and the one with
//! SCRAM, in both directions. The test plays the administrator and the applications.

use std::collections::BTreeSet;
use std::process::{Child, Command, Stdio};

use cutover_wire::acl::Operation::{Alter, Read, Write};
use cutover_wire::acl::{Acl, Resource};

use crate::Pair;
use crate::pair::{End, consume, eventually, printed, produce};

const RUNBOOK: &str = include_str!("../../docs/runbook.md");
const TOPICS: [&str; 2] = ["orders", "payments"];

/// The code blocks of one language in `text`.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

struct Move<'a> {
    pair: &'a Pair,
    mirrors: Vec<Child>,
    done: &'a mut BTreeSet<&'static str>,
}

impl Move<'_> {
    /// Runs one code block of the section whose heading starts with `heading`.
    fn step(&mut self, heading: &str, block: usize) {
        let section = RUNBOOK.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        for line in blocks(section, "sh")[block].lines() {
            let mut shell = Command::new("sh");
            let command = line.trim_end_matches(" &").replacen("cutover", "exec \"$0\"", 1);
            shell.current_dir(&self.pair.folder).args(["-c", &command, env!("CARGO_BIN_EXE_cutover")]);
            if line.ends_with('&') {
                self.mirrors.push(shell.env("CUTOVER_LOG", "warn").stdout(Stdio::null()).spawn().unwrap());
            } else {
                let output = shell.output().unwrap();
                assert!(output.status.success(), "{line}\n{}", printed(&output));
            }
            self.done.insert(line);
        }
    }

    fn stop_mirrors(&mut self) {
        for mut mirror in self.mirrors.drain(..) {
            let _ = nix::sys::signal::kill(
                nix::unistd::Pid::from_raw(mirror.id() as i32),
                nix::sys::signal::SIGTERM,
            );
            let _ = mirror.wait();
        }
    }

    async fn write(&self, end: &End, topic: &str, value: &str) -> cutover_wire::Result<i64> {
        produce(&end.client("checkout").await, topic, 0, [value]).await
    }

    /// Up to a verified mirror, from two empty clusters.
    async fn begin(&mut self) {
        let (pair, source, target) = (self.pair, &self.pair.source, &self.pair.target);
        for end in [source, target] {
            clear(end).await;
        }
        let mut acls = vec![Acl::allow(&source.principal("billing"), Read, Resource::group("billing"))];
        for topic in TOPICS {
            source.create(topic, 2, &[]).await;
            source.fill(topic, 0, 100).await;
            acls.extend(
                [("billing", Read), ("checkout", Write)]
                    .map(|(user, may)| Acl::allow(&source.principal(user), may, Resource::topic(topic))),
            );
        }
        // `check` does not ask for the fence's permission, as the runbook says.
        acls.push(Acl::allow(&source.principal("mover"), Alter, Resource::cluster()));
        source.admin.create_acls(&acls).await.unwrap();
        source.admin.delete_records([(cutover_wire::TopicPartition::new("orders", 0), 30)]).await;
        source.commit("billing", "orders", 60).await;

        let mut link = blocks(RUNBOOK, "yaml")[0].to_owned();
        for user in ["billing", "checkout"] {
            link = link.replace(
                &format!("User:CN={user}: User:{user}"),
                &format!("{}: {}", source.principal(user), target.principal(user)),
            );
        }
        pair.write("link.yaml", link + "sync: {quotas: false}\n");
        pair.write("old.properties", source.properties("mover"));
        pair.write("new.properties", target.properties("mover"));
        pair.grant_what_check_names("link.yaml").await;
        self.step("2.", 0);
        self.step("3.", 0);
        self.write(source, "orders", "while mirroring").await.unwrap();
        self.step("3.", 1);
    }

    async fn cut_over(&mut self) {
        let (source, target) = (&self.pair.source, &self.pair.target);
        assert!(self.write(target, "orders", "too early").await.unwrap_err().is_denied());
        self.step("4.", 0);
        assert!(self.write(source, "orders", "too late").await.unwrap_err().is_denied());
        assert_eq!(self.write(target, "orders", "moved").await.unwrap(), 101);
        self.step("4.", 1);
        source.commit("billing", "orders", 100).await;
        self.step("5.", 0);
        let from = target.committed("billing", "orders").await.unwrap();
        let read = consume(&target.client("billing").await, "orders", 0, from).await.unwrap();
        assert_eq!(read, [(100, "while mirroring".to_owned()), (101, "moved".to_owned())]);
    }

    async fn finish(&mut self) {
        self.step("6.", 0);
        assert!(
            std::fs::read_to_string(self.pair.folder.path().join("topics.yaml"))
                .unwrap()
                .contains("topicName: payments")
        );
        self.stop_mirrors();
        self.step("7.", 0);
        assert_eq!(self.pair.target.overrides("orders").await["remote.storage.enable"], "true");
        assert_eq!(self.pair.target.partitions("_cutover-shop-state").await, None);
    }

    async fn undo(&mut self) {
        let (source, target) = (&self.pair.source, &self.pair.target);
        self.step("Undoing", 0);
        self.write(target, "orders", "while going back").await.unwrap();
        target.commit("billing", "orders", 102).await;
        self.step("Undoing", 1);
        assert_eq!(self.write(source, "orders", "home").await.unwrap(), 103);
        let from = source.committed("billing", "orders").await.unwrap();
        let read = consume(&source.client("billing").await, "orders", 0, from).await.unwrap();
        assert_eq!(read, [(102, "while going back".to_owned()), (103, "home".to_owned())]);
        self.stop_mirrors();
        self.step("Undoing", 2);
        assert_ne!(source.overrides("orders").await.get("retention.ms").map(String::as_str), Some("-1"));
    }
}

impl Drop for Move<'_> {
    fn drop(&mut self) {
        self.stop_mirrors();
    }
}

/// Removes what an earlier round left.
async fn clear(end: &End) {
    let ours = |name: &str| TOPICS.contains(&name) || name.starts_with("_cutover-shop");
    let topics = end
        .admin
        .metadata()
        .await
        .unwrap()
        .topics
        .keys()
        .filter(|name| ours(name))
        .map(|name| name.to_string())
        .collect::<Vec<_>>();
    end.admin.delete_topics(&topics).await.unwrap();
    eventually("the group is gone", async || {
        end.admin.delete_groups(["billing".to_owned()]).await["billing"].is_ok()
    })
    .await;
    let users = ["mover", "billing", "checkout"].map(|user| end.principal(user));
    let acls = end.admin.acls().await.unwrap().unwrap().into_iter();
    let acls = acls.filter(|acl| {
        ours(&acl.resource.name) || users.contains(&acl.principal) || acl.principal.ends_with("mover")
    });
    end.admin.delete_acls(&Vec::from_iter(acls)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn every_command_of_the_runbook_works_in_both_directions() {
    let (mut pair, mut done) = (Pair::real().await, BTreeSet::new());
    for last_resort in ["Giving up", "If the old cluster is lost"] {
        let mut steps = Move { pair: &pair, mirrors: Vec::new(), done: &mut done };
        steps.begin().await;
        steps.cut_over().await;
        steps.finish().await;

        steps.begin().await;
        pair.grant_what_check_names("link.yaml --reverse").await;
        steps.step("3.", 2);
        steps.cut_over().await;
        steps.undo().await;

        steps.begin().await;
        steps.stop_mirrors();
        steps.step(last_resort, 0);
        assert_ne!(pair.target.overrides("orders").await.get("retention.ms").map(String::as_str), Some("-1"));
        drop(steps);
        std::mem::swap(&mut pair.source, &mut pair.target);
    }
    assert_eq!(done, blocks(RUNBOOK, "sh").into_iter().flat_map(str::lines).collect());
}
