//! Link files and imports, where no cluster is needed.

use std::process::Command;

use cutover_migrator::{LinkConfig, yaml};
use tempfile::TempDir;

use crate::pair::printed;

fn cutover(folder: &TempDir, arguments: &str) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_cutover"))
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    (output.status.code(), printed(&output))
}

#[test]
fn a_typo_gives_the_file_the_line_and_the_expected_form() {
    let (folder, mut all) = (TempDir::new().unwrap(), String::new());
    for typo in [
        "topcis: a",
        "offsets: same",
        "lease: 10",
        "rate_limit: fast",
        "topics: '*'",
        "topics: orders, payments",
        "topics: []",
        "topics:",
        "topics: {include: a, exlude: b}",
        "target: localhost",
        "target: {address: 'b:1', password: hunter2}",
        "routes:\n  - {match: a, to: b, prefix: c}",
        "routes:\n  - match: a\n    to: b c",
        "per_topic:\n  a:\n    retention: {time: 1 week of sundays}",
        "per_topic:\n  a: {replication_factor: 0}",
        "applications:\n  - reads: [a]",
        "create_topics: perhaps",
        "name: twice",
        "groups: [a",
    ] {
        std::fs::write(folder.path().join("link.yaml"), format!("name: shop\n{typo}\n")).unwrap();
        let (code, text) = cutover(&folder, "check --link link.yaml");
        assert!(
            code == Some(2) && text.starts_with("error: link.yaml:") && !text.contains("hunter2"),
            "{typo}\n{text}"
        );
        all += &format!("{typo}\n{text}\n");
    }
    insta::assert_snapshot!(all);
}

#[test]
fn an_empty_link_file_does_not_mean_every_topic() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("link.yaml"), "# nothing yet\n").unwrap();
    assert_eq!(
        cutover(&folder, "check --link link.yaml"),
        (Some(2), "error: link.yaml: the file is empty\n".into())
    );
}

#[test]
fn a_properties_file_taken_for_another_kind_shows_no_secret() {
    let folder = TempDir::new().unwrap();
    for text in [
        "sasl.password=hunter2\nsasl.username=u\n",
        "sasl.password: hunter2\n",
        "sasl.password=hunter2\nb: c\n",
    ] {
        std::fs::write(folder.path().join("client.properties"), text).unwrap();
        for arguments in ["check --link client.properties", "import client.properties"] {
            let (code, text) = cutover(&folder, arguments);
            assert!(code == Some(2) && !text.contains("hunter2"), "{text}");
        }
    }
}

#[test]
fn a_link_saved_on_windows_reads_the_same() {
    let (folder, clean) =
        (TempDir::new().unwrap(), "source: a:1\noffsets: identical\ntopics: [a, b]\nlease: 90s\n");
    let saved = format!(
        "\u{feff}{}",
        clean.replace("identical", "Identical").replace("90s", "1m 30s").replace('\n', " \r\n")
    );
    std::fs::write(folder.path().join("link.yaml"), saved).unwrap();
    assert_eq!(
        LinkConfig::load(&folder.path().join("link.yaml")).unwrap(),
        yaml::parse(clean, "clean").unwrap()
    );
}

#[test]
fn the_manuals_link_files_are_valid_and_survive_being_written() {
    let blocks = Vec::from_iter(include_str!("../../docs/link-file.md").split("```yaml\n").skip(1));
    assert!(!blocks.is_empty());
    for block in blocks {
        let link: LinkConfig = yaml::parse(block.split("```").next().unwrap(), "docs/link-file.md").unwrap();
        assert_eq!(yaml::parse::<LinkConfig>(&link.to_yaml().unwrap(), "written").unwrap(), link);
    }
}

#[test]
fn import_writes_secrets_to_a_private_file_only_and_overwrites_nothing() {
    let folder = TempDir::new().unwrap();
    let mm2 = "clusters=a,b\na->b.enabled=true\na.bootstrap.servers=a:1\nb.bootstrap.servers=b:1\n\
               b.security.protocol=SASL_PLAINTEXT\nb.sasl.jaas.config=x.PlainLoginModule required username=u password=hunter2;";
    std::fs::write(folder.path().join("mm2.properties"), mm2).unwrap();
    for arguments in
        ["import mm2.properties", "import mm2.properties --json", "import mm2.properties --output out"]
    {
        let (code, text) = cutover(&folder, arguments);
        assert!(code == Some(0) && !text.contains("hunter2"), "{text}");
    }
    let target = LinkConfig::load(&folder.path().join("out/link.yaml")).unwrap().target;
    let client =
        cutover_wire::ClientConfig::load("target", target.address.as_deref(), target.config.as_deref())
            .unwrap();
    assert_eq!(client.security.principal().as_deref(), Some("User:u"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&target.config.unwrap().metadata().unwrap()) & 0o777,
        0o600
    );
    assert_eq!(cutover(&folder, "import mm2.properties --output out").0, Some(2));
}
