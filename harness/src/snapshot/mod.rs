//! The shape of real clusters, as a scenario that rehearses their move.
//!
//! It changes nothing on either cluster, and no key, value, header, address or credential reaches the result.

mod acls;
mod sample;
mod scale;
mod settings;
mod shape;
mod steps;
mod survey;

use cutover_migrator::catalog::{Catalog, Exclusion};
use cutover_migrator::link::Endpoint;
use cutover_migrator::{Error, Link, LinkConfig, Result};
use cutover_wire::Cluster;
pub use scale::Scale;
use scale::Shrinkage;
use survey::Survey;

use crate::checker::Check;
use crate::scenario::{ClusterShape, Scenario, Side};

/// A scenario, and what it could not hold.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The clusters' shape, the link without its addresses, and the steps of a move.
    pub scenario: Scenario,
    /// How far it is shrunk, and what is left out, a sentence each.
    pub notes: Vec<String>,
}

impl Snapshot {
    /// Reads the clusters of a link. Without a target, the scenario's is empty. Without `scale`, volumes and
    /// start offsets shrink to what rehearses in seconds.
    pub async fn take(config: &LinkConfig, scale: Option<Scale>) -> Result<Self> {
        config.validate()?;
        let connect_target = async {
            if config.target == Endpoint::default() {
                Ok(None)
            } else {
                config.target.connect("target").await.map(Some)
            }
        };
        let (source, target) = tokio::try_join!(config.source.connect("source"), connect_target)?;
        let catalog = Catalog::new(config, &*source.metadata().await?);
        // A topic that is excluded, or that has no route, is kept: the next link file may want it.
        let left = catalog
            .excluded
            .iter()
            .filter(|(_, why)| !matches!(why, Exclusion::NotIncluded | Exclusion::Reserved));
        let names =
            catalog.sources().map(|topic| topic.name.to_string()).chain(left.map(|(name, _)| name.clone()));
        let names = Vec::from_iter(names);
        if names.is_empty() {
            let message = "source cluster: the link matches no topic. A pattern matches whole names, and only topics \
                           that we may describe";
            return Err(Error::Refused(message.into()));
        }

        let link = target.clone().and_then(|target| Link::new(config.clone(), source.clone(), target).ok());
        let survey_target = async {
            let Some(link) = &link else { return Ok(None) };
            let wanted = Vec::from_iter(names.iter().chain(catalog.topics.keys()).cloned());
            Ok(Some((survey_target(link, wanted).await?, link.target_defaults().await?)))
        };
        let (from, to) = tokio::try_join!(Survey::of_source(&source, &names, config), survey_target)?;

        let shrinkage = Shrinkage::new(scale, &from);
        let mut notes = vec![shrinkage.to_string()];
        let mut scenario = Scenario {
            name: format!("snapshot-{}", config.name),
            description: from.to_string(),
            source: shape::cluster(&from, &settings::defaults_of(&from), &shrinkage, &mut notes),
            target: match &to {
                Some((to, defaults)) => shape::cluster(to, defaults, &shrinkage, &mut notes),
                None if target.is_some() => ClusterShape { same_as_source: true, ..ClusterShape::default() },
                None => ClusterShape { brokers: shape::brokers(&from), ..ClusterShape::default() },
            },
            expect: Some(vec![
                Check::ZeroLoss,
                Check::NoDuplicates,
                Check::Ordering,
                Check::GroupsResumeExactly,
            ]),
            ..Scenario::default()
        };
        // The target must be able to hold as many replicas as the real one.
        if let Some((to, _)) = &to {
            scenario.target.brokers =
                scenario.target.brokers.max(shape::brokers(&from).map(|most| most.min(to.brokers)));
        }
        let refusals = acls::Refusals::new(link.as_ref());
        let clusters: [(Side, Option<&Cluster>); 2] =
            [(Side::Source, Some(&source)), (Side::Target, link.as_ref().map(|it| &it.target))];
        for (side, cluster) in clusters {
            let Some(cluster) = cluster else { continue };
            let (shape, topics) = match side {
                Side::Source => (&mut scenario.source, names.clone()),
                Side::Target => (&mut scenario.target, catalog.topics.keys().cloned().collect()),
            };
            shape.acls = acls::of(cluster, side, &topics, &refusals, &mut notes).await?;
        }
        scenario.steps = steps::of(&scenario, &from, &catalog, &shrinkage, config);
        Ok(Self { scenario: scenario.with_link(config), notes })
    }

    /// The scenario file, with the notes as its opening comment.
    pub fn to_yaml(&self) -> Result<String> {
        let comment =
            |note: &String| format!("# {}\n", note.replace(|c: char| c != ' ' && !c.is_ascii_graphic(), "?"));
        Ok(self.notes.iter().map(comment).collect::<String>() + &self.scenario.to_yaml()?)
    }
}

/// What the link itself has put on the target is left out, since a rehearsal starts from the beginning.
async fn survey_target(link: &Link, mut names: Vec<String>) -> Result<Survey> {
    let begun = match link.begun_topics().await {
        Err(Error::Cluster(error)) if error.is_denied() => Default::default(),
        begun => begun?,
    };
    names.retain(|name| !begun.contains(name));
    Survey::of_target(&link.target, &names, &link.config).await
}
