//! The flags of every command that acts on a link.

use std::path::PathBuf;

use cutover_migrator::link::{OffsetsMode, Pattern};
use cutover_migrator::{Link, LinkConfig, Result};

/// A flag overrides the same field of the link file.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Link", about = None, long_about = None)]
pub struct LinkArgs {
    /// A link file (YAML). The flags below override it
    #[arg(long, value_name = "FILE")]
    link: Option<PathBuf>,
    /// The cluster to copy from
    #[arg(long, value_name = "HOST:PORT")]
    source: Option<String>,
    /// The cluster to copy to
    #[arg(long, value_name = "HOST:PORT")]
    target: Option<String>,
    /// A Kafka client properties file for the source
    #[arg(long, value_name = "FILE")]
    source_config: Option<PathBuf>,
    /// A Kafka client properties file for the target
    #[arg(long, value_name = "FILE")]
    target_config: Option<PathBuf>,
    /// The topics to move, matched as whole names [default: all that are not internal]
    #[arg(long, value_name = "REGEX")]
    topics: Option<Pattern>,
    /// The groups to move, matched as whole names [default: all that are not internal]
    #[arg(long, value_name = "REGEX")]
    groups: Option<Pattern>,
    /// The link's name, under which its state is kept on the target [default: default]
    #[arg(long, value_name = "LINK")]
    name: Option<String>,
    /// auto, identical or translated [default: auto]
    #[arg(long, value_name = "MODE")]
    offsets: Option<OffsetsMode>,
}

impl LinkArgs {
    /// Whether any flag names a cluster, for a command that also works without a link.
    pub fn is_given(&self) -> bool {
        [&self.link, &self.source_config, &self.target_config].iter().any(|path| path.is_some())
            || self.source.is_some()
            || self.target.is_some()
    }

    pub fn config(&self) -> Result<LinkConfig> {
        let mut config = self.link.as_deref().map(LinkConfig::load).transpose()?.unwrap_or_default();
        let flags = self.clone();
        config.source.address = flags.source.or(config.source.address);
        config.target.address = flags.target.or(config.target.address);
        config.source.config = flags.source_config.or(config.source.config);
        config.target.config = flags.target_config.or(config.target.config);
        config.topics.include = flags.topics.map_or(config.topics.include, |pattern| vec![pattern]);
        config.groups.include = flags.groups.map_or(config.groups.include, |pattern| vec![pattern]);
        config.name = flags.name.unwrap_or(config.name);
        config.offsets = flags.offsets.unwrap_or(config.offsets);
        Ok(config)
    }

    pub async fn connect(&self) -> Result<Link> {
        Link::connect(self.config()?).await
    }
}
