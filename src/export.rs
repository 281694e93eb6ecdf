//! `cutover export`.

use cutover_migrator::export::{self, MapRun, Operator};
use cutover_migrator::{Link, Result, yaml};

use crate::cli::{Exit, LinkArgs, Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Promoted topics, as KafkaTopic resources of Confluent for Kubernetes
    Confluent {
        /// The namespace of the resources
        #[arg(long)]
        namespace: String,
        /// The KafkaRestClass that reaches the cluster
        #[arg(long, value_name = "[NAMESPACE/]NAME")]
        rest_class: Option<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// Promoted topics, as KafkaTopic resources of Strimzi
    Strimzi {
        /// The namespace of the resources
        #[arg(long)]
        namespace: String,
        /// The name of the Kafka resource
        #[arg(long, value_name = "NAME")]
        cluster: String,
        /// The version of kafka.strimzi.io that the operator serves
        #[arg(long, default_value = "v1", value_parser = ["v1", "v1beta2"])]
        api_version: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// The offset map, as CSV
    Offsets(Scope),
}

#[derive(clap::Args)]
struct Scope {
    /// Source or target names [default: every topic of the link]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    #[command(flatten)]
    link: LinkArgs,
}

impl Scope {
    async fn connect(&self) -> Result<Link> {
        Link::target_only(self.link.config()?).await
    }
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let (operator, namespace, scope) = match args.what {
        What::Offsets(scope) => return offsets(scope, out).await,
        What::Confluent { namespace, rest_class, scope } => {
            (Operator::Confluent { rest_class }, namespace, scope)
        }
        What::Strimzi { namespace, cluster, api_version, scope } => {
            (Operator::Strimzi { cluster, api_version }, namespace, scope)
        }
    };
    let resources =
        export::topic_resources(&scope.connect().await?, &scope.names, &operator, &namespace).await?;
    if out.is_json() {
        out.json(&serde_json::json!({ "apiVersion": "v1", "kind": "List", "items": resources }));
    } else {
        out.text(resources.iter().map(yaml::to_string).collect::<Result<Vec<_>>>()?.join("---\n"));
    }
    Ok(Exit::Done)
}

/// Printed as it is read, since a map can have millions of runs.
async fn offsets(scope: Scope, out: Output) -> Outcome {
    let json = out.is_json();
    let mut opening = Some(if json {
        "["
    } else {
        "source_topic,partition,source_offset,target_topic,target_offset,length"
    });
    let mut first = true;
    let mut line = |run: &MapRun<'_>| match json {
        true => format!("{}{}\n", if std::mem::take(&mut first) { ' ' } else { ',' }, serde_json::json!(run)),
        // A topic's name holds neither commas nor quotes.
        false => format!(
            "{},{},{},{},{},{}\n",
            run.source_topic,
            run.partition,
            run.source_offset,
            run.target_topic,
            run.target_offset,
            run.length
        ),
    };
    export::offset_map(&scope.connect().await?, &scope.names, |runs| {
        opening.take().into_iter().for_each(|text| out.text(text));
        if !runs.is_empty() {
            out.text(runs.iter().map(&mut line).collect::<String>());
        }
    })
    .await?;
    opening.into_iter().chain(json.then_some("]")).for_each(|text| out.text(text));
    Ok(Exit::Done)
}
