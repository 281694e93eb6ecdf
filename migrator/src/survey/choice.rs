//! Which of a link's topics a survey looks at.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::cluster::Commits;

use super::Surveyed;
use crate::{Error, Result};

pub(crate) enum Choice<'a> {
    /// Those that have one of these names on either cluster, or all if there are no names. Each must be in the link.
    Named(&'a [String]),
    /// Those that are copied from one of these source topics.
    CopiedFrom(BTreeSet<&'a str>),
}

impl<'a> Choice<'a> {
    pub const ALL: Self = Self::Named(&[]);

    /// The topics in which some group has a commit on the source.
    pub fn read_by(groups: &'a BTreeMap<String, Commits>) -> Self {
        Self::CopiedFrom(groups.values().flat_map(BTreeMap::keys).map(|name| &*name.topic).collect())
    }

    pub(super) fn apply(self, link: &str, topics: &mut BTreeMap<String, Surveyed>) -> Result<()> {
        match self {
            Self::Named([]) => {}
            Self::CopiedFrom(sources) => {
                topics
                    .retain(|_, topic| topic.sources.iter().any(|source| sources.contains(source.as_str())));
            }
            Self::Named(names) => {
                let sources = topics
                    .iter()
                    .flat_map(|(name, topic)| topic.sources.iter().map(move |source| (source, name)));
                // A target's name comes last, and so wins over a source of the same name.
                let targets: BTreeMap<_, _> = sources.chain(topics.keys().map(|name| (name, name))).collect();
                let target = |name| {
                    targets.get(name).map(|&target| target.clone()).ok_or_else(|| {
                        Error::Refused(format!(
                            "topic {name} is not in the link named {link}. Check its spelling; `cutover status` lists the \
                             link's topics"
                        ))
                    })
                };
                let chosen: BTreeSet<_> = names.iter().map(target).collect::<Result<_>>()?;
                topics.retain(|name, _| chosen.contains(name));
            }
        }
        Ok(())
    }
}
