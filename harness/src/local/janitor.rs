//! Ends processes and removes their folder, however this process ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Two shells in a pipeline that starts at this process. The kernel closes the pipe when we end, even by
/// SIGKILL, so no signal handler is needed. The first shell then kills its process group, which holds the
/// adopted processes, and the second removes the folder.
#[derive(Debug)]
pub(super) struct Janitor {
    folder: PathBuf,
    leader: Child,
    sweeper: Child,
}

impl Janitor {
    pub(super) fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("cutover-kafka-").tempdir()?;
        let shell = |script: &str| {
            let mut shell = Command::new("sh");
            shell.args(["-c", script]).process_group(0).stderr(Stdio::null());
            shell
        };
        let mut leader =
            shell("read _; kill -KILL 0").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        // A dying broker can still create a file, hence the second try.
        let sweeper = shell(r#"read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }"#)
            .arg(folder.path())
            .stdin(leader.stdout.take().expect("it is piped"))
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self { folder: folder.keep(), leader, sweeper })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn adopt(&self, command: &mut Command) {
        command.process_group(self.leader.id() as i32);
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes the leader's standard input.
        let _ = self.leader.wait();
        let _ = self.sweeper.wait();
    }
}
