//! An unpacked Kafka release.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// A folder whose `libs/` holds the jars of one Kafka release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    libs: PathBuf,
    version: String,
    jvm_options: &'static [&'static str],
}

const QUICK_START: &[&str] = &["-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"];
const FULL_SPEED: &[&str] = &["-Xms1g", "-Xmx2g", "-XX:+UseParallelGC", "-XX:-UsePerfData"];

impl Distribution {
    /// The distribution in `home`: an unpacked release, or the folder that `ci/fetch-kafka` prints.
    pub fn at(home: impl AsRef<Path>) -> io::Result<Self> {
        let libs = std::path::absolute(home.as_ref().join("libs"))?;
        let version = fs::read_dir(&libs).into_iter().flatten().flatten().find_map(|jar| {
            let name = jar.file_name().into_string().ok()?;
            Some(name.strip_prefix("kafka-clients-")?.strip_suffix(".jar")?.to_owned())
        });
        let version = version.ok_or_else(|| {
            let home = home.as_ref().display();
            let message = format!(
                "{home} is not a Kafka distribution: it has no libs/kafka-clients-*.jar. \
                 Name an unpacked Kafka release, or the folder that `ci/fetch-kafka 4.4.0` prints"
            );
            io::Error::new(io::ErrorKind::NotFound, message)
        })?;
        Ok(Self { libs, version, jvm_options: QUICK_START })
    }

    /// The distribution that `KAFKA_HOME` names.
    pub fn from_env() -> io::Result<Self> {
        let unset = "KAFKA_HOME is not set. Try: export KAFKA_HOME=$(ci/fetch-kafka 4.4.0)";
        Self::at(env::var_os("KAFKA_HOME").ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, unset))?)
    }

    /// The same, run in JVMs that are set for throughput, as a benchmark needs.
    pub fn at_full_speed(self) -> Self {
        Self { jvm_options: FULL_SPEED, ..self }
    }

    /// The release, such as `4.4.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Whether it has one of Kafka's own jars, such as `connect-mirror`.
    pub(crate) fn has_library(&self, name: &str) -> bool {
        self.libs.join(format!("{name}-{}.jar", self.version)).exists()
    }

    /// The first number of the release.
    pub fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// A command that runs a main class of this release, by default in a small JVM that starts quickly.
    pub fn java(&self, class: &str) -> Command {
        let java = env::var_os("JAVA_HOME").map_or("java".into(), |home| Path::new(&home).join("bin/java"));
        let mut command = Command::new(java);
        command
            .args(self.jvm_options)
            .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
            .arg("-cp")
            .arg(self.libs.join("*"))
            .arg(class);
        command
    }
}
