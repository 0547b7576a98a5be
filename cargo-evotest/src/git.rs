//! Copies a revision of the user's repository into a folder of ours. Their files, index and stash are only read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::cargo::output_of;
use crate::files::{self, write_file};
use crate::usage::Usage;

/// Settings of the user's that would leave files out, run a program, or write beside their index.
const OVERRIDES: [&str; 5] = [
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=",
    "submodule.recurse=false",
];

pub struct Revision {
    /// As the user gave it.
    pub name: String,
    pub commit: String,
    /// The top folder of the repository, and the way from there to the workspace.
    top: PathBuf,
    prefix: PathBuf,
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder);
    git
}

fn rev_parse(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = output_of(git(folder).arg("rev-parse").args(arguments))?;
    Ok(String::from_utf8(output)?.trim_end_matches('\n').to_owned())
}

impl Revision {
    pub fn find(workspace: &Path, name: &str) -> Result<Self> {
        let top = rev_parse(workspace, &["--show-toplevel"]).map_err(|error| {
            Usage(format!(
                "`diff` needs git and a repository; run `git init` and commit first ({error:#})"
            ))
        })?;
        let commit = format!("{name}^{{commit}}");
        let Ok(commit) = rev_parse(
            workspace,
            &["--verify", "--quiet", "--end-of-options", &commit],
        ) else {
            let advice = match rev_parse(workspace, &["--is-shallow-repository"])?.as_str() {
                "true" => {
                    "the clone is shallow, so run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
                }
                _ => {
                    "`git branch --all` shows the names; a remote one may need `git fetch` and `origin/`"
                }
            };
            bail!(Usage(format!("git knows no revision `{name}`: {advice}")));
        };
        Ok(Self {
            name: name.to_owned(),
            commit,
            top: top.into(),
            prefix: rev_parse(workspace, &["--show-prefix"])?.into(),
        })
    }

    /// Gives the manifest of the workspace in the copy. Files that are as before keep their times, so cargo need not
    /// build them again.
    pub fn export(&self, folder: &Path) -> Result<PathBuf> {
        let tree = folder.join("tree");
        let root = tree.join(&self.prefix);
        let lock = root.join("Cargo.lock");
        fs::create_dir_all(&tree)?;
        _ = fs::remove_file(&lock);
        let mut command = git(&self.top);
        command.args(OVERRIDES.iter().flat_map(|it| ["-c", it]));
        command
            .env("GIT_INDEX_FILE", folder.join("index"))
            .arg("--work-tree")
            .arg(&tree);
        output_of(command.args(["read-tree", "--reset", "-u", &self.commit]))
            .with_context(|| format!("cannot copy `{}`", self.name))?;

        let manifest = root.join("Cargo.toml");
        let Some(text) = files::read(&manifest)? else {
            bail!(Usage(format!(
                "`{}` has no {}; choose a later revision",
                self.name,
                self.prefix.join("Cargo.toml").display()
            )));
        };
        // Or cargo would look for a workspace in the user's tree, which is around the copy.
        let table: toml::Table = text
            .trim_start_matches('\u{feff}')
            .parse()
            .unwrap_or_default();
        if !table.contains_key("workspace") {
            write_file(&manifest, text + "\n[workspace]\n")?;
        }
        // With no lock of its own, it gets the same dependencies.
        if !lock.exists()
            && let Some(text) = files::read(&self.top.join(&self.prefix).join("Cargo.lock"))?
        {
            write_file(&lock, text)?;
        }
        Ok(manifest)
    }
}
