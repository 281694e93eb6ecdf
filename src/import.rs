//! `cutover import`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use cutover_migrator::import::{self, Imported, Left};
use cutover_migrator::{Error, Result};

use crate::cli::{Exit, Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// An mm2.properties, a Lenses K2K pipeline, or a ClusterLink resource
    file: PathBuf,
    /// Which one, if the file has several: 'A->B' for MirrorMaker, or a ClusterLink's name
    #[arg(long)]
    flow: Option<String>,
    /// Write link.yaml and the clusters' properties files into this folder, in place of printing the link
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, out: Output) -> Outcome {
    let mut imported = import::import(&args.file, args.flow.as_deref())?;
    if args.output.is_none() {
        let reason = "it may hold secrets, so it is not printed. `--output DIR` writes it";
        let unwritten = imported
            .client_files
            .keys()
            .map(|name| Left { setting: name.clone(), reason: reason.to_owned() });
        imported.left.extend(unwritten);
    }
    let link = imported.link.to_yaml()? + &left(&imported);
    let text = match &args.output {
        None => link,
        Some(folder) => {
            let mut files = std::mem::take(&mut imported.client_files);
            files.insert("link.yaml".to_owned(), link);
            let files: Vec<_> = files.into_iter().map(|(name, text)| (folder.join(name), text)).collect();
            write(folder, &files)?;
            files.iter().map(|(path, _)| format!("Wrote {}\n", path.display())).collect::<String>()
                + &left(&imported)
        }
    };
    out.report(&imported, |_| text);
    Ok(Exit::Done)
}

/// As comments, so that the list stays with the link file.
fn left(imported: &Imported) -> String {
    let lines = imported.left.iter().map(|left| format!("# - {}: {}", left.setting, left.reason));
    // A line break in a key must not end the comment.
    let lines: String =
        lines.map(|line| line.replace(|c: char| c.is_control() || c.is_whitespace(), " ") + "\n").collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n# Not carried over from {}, or different now:\n{lines}", imported.format)
    }
}

fn write(folder: &Path, files: &[(PathBuf, String)]) -> Result<()> {
    let refuse = |path: &Path, cause: std::io::Error| {
        Error::Input(format!("cannot write {}: {cause}", path.display()))
    };
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(Error::Input(format!(
            "{} exists already. Choose another folder; nothing was written",
            path.display()
        )));
    }
    fs::create_dir_all(folder).map_err(|cause| refuse(folder, cause))?;
    for (path, text) in files {
        let mut options = File::options();
        #[cfg(unix)]
        if path.extension().is_some_and(|extension| extension == "properties") {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let file = options.write(true).create_new(true).open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| refuse(path, cause))?;
    }
    Ok(())
}
