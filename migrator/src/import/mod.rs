//! Turns another tool's configuration into a link, and lists what does not carry over.
//!
//! Credentials go into properties files of their own. Neither the link nor the list ever holds a value of theirs.

mod cluster_link;
mod k2k;
mod mm2;
mod node;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use cutover_wire::Properties;
use serde::Serialize;

use crate::link::{Endpoint, Pattern};
use crate::{Error, LinkConfig, Result, yaml};
use node::Node;

const NOT_NEEDED: &str = "Cutover has no such setting";

/// What another tool's configuration comes to.
#[derive(Default, Serialize)]
pub struct Imported {
    /// The kind of file that was read.
    pub format: &'static str,
    /// The link. Its `config` paths name files of `client_files`.
    pub link: LinkConfig,
    /// What does not carry over, or behaves differently now.
    pub left: Vec<Left>,
    /// The text of each client properties file, by name. It may hold secrets.
    #[serde(skip)]
    pub client_files: BTreeMap<String, String>,
}

/// One setting that needs the operator's attention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Left {
    /// Its name in the file that was read.
    pub setting: String,
    /// What became of it, and what to do.
    pub reason: String,
}

/// Reads an `mm2.properties`, a Lenses K2K pipeline or a `ClusterLink` resource. `flow` chooses among several in
/// one file: `A->B` for MirrorMaker, or a resource's name.
pub fn import(path: &Path, flow: Option<&str>) -> Result<Imported> {
    from_text(&yaml::read(path)?, path, flow)
}

fn from_text(text: &str, path: &Path, flow: Option<&str>) -> Result<Imported> {
    let origin = path.display().to_string();
    let imported = match Properties::parse(text, path).ok().filter(|file| file.raw("clusters").is_some()) {
        Some(file) => mm2::read(&file, flow),
        None => {
            let mut documents: Vec<Node> = yaml::parse_documents(text, &origin)?;
            if documents.iter().any(cluster_link::is_one) {
                cluster_link::read(documents, flow)
            } else if let Some(pipeline) = documents.pop_if(|document| document.has("replication")) {
                k2k::read(pipeline)
            } else {
                Err("expected an mm2.properties (with `clusters`), a K2K pipeline (with `replication`) or a `kind: ClusterLink`".to_owned())
            }
        }
    };
    imported.map_err(|cause| Error::Input(format!("{origin}: {cause}")))
}

impl Imported {
    fn leave(&mut self, setting: impl ToString, reason: impl ToString) {
        self.left.push(Left { setting: setting.to_string(), reason: reason.to_string() });
    }

    fn name(&mut self, name: &str) {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
        let plain = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        if !plain.is_empty() {
            self.link.name = plain;
        }
        if !name.is_ascii() {
            self.leave(
                "name",
                "it becomes part of topic names, which keep only its ASCII letters and digits",
            );
        }
    }

    /// Splits a client's settings into an address for the link, and a file of their own for the rest.
    fn endpoint(&mut self, side: &str, mut settings: BTreeMap<String, String>) -> Endpoint {
        let address =
            settings.get("bootstrap.servers").and_then(|list| cutover_wire::parse_bootstrap(list).ok());
        match (&address, settings.get("bootstrap.servers")) {
            (None, Some(reference)) if reference.starts_with("${") => {}
            (None, _) => self.leave(
                format!("the {side}'s address"),
                format!("the file gives none as HOST:PORT. Add it under `{side}`"),
            ),
            (Some(_), _) => _ = settings.remove("bootstrap.servers"),
        }
        let plain = settings
            .get("security.protocol")
            .is_some_and(|protocol| protocol.eq_ignore_ascii_case("plaintext"));
        settings
            .retain(|key, value| if key == "bootstrap.servers" { value.starts_with("${") } else { !plain });
        let config = (!settings.is_empty()).then(|| {
            let text = cutover_wire::write_properties(
                settings.iter().map(|(key, value)| (key.as_str(), value.as_str())),
            );
            self.client_files.insert(format!("{side}.properties"), text);
            format!("{side}.properties").into()
        });
        Endpoint { address: address.map(|list| list.join(",")), config }
    }
}

/// Whether a client's setting says where the cluster is, or how to log in to it.
fn is_connection(key: &str) -> bool {
    ["bootstrap.servers", "security.protocol"].contains(&key)
        || key.starts_with("sasl.")
        || key.starts_with("ssl.")
}

/// A pattern that cannot be carried over fails the import: without it, other topics would move.
fn pattern(setting: &str, text: &str) -> Result<Pattern, String> {
    text.parse().map_err(|cause| format!("{setting}: {cause}"))
}
