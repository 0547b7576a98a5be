//! Runs git to copy a revision and to list ignored files. The user's files, index and stash are only read.

mod checkout;
mod export;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::util::usage_error::UsageError;
use checkout::Repository;
pub use export::Export;

pub struct Revision {
    /// The revision's name, as the user gave it.
    pub name: String,
    pub commit: String,
    repository: Repository,
    /// The workspace's path within the repository.
    prefix: PathBuf,
}

impl Revision {
    pub fn find(workspace: &Path, name: &str) -> Result<Self> {
        let repository = repository_of(workspace).map_err(|error| {
            UsageError(format!(
                "`diff` needs git and a repository; run `git init` and commit first ({error:#})"
            ))
        })?;
        let rev_parse = |arguments: &[&str]| {
            let mut git = repository.git(&repository.top);
            checkout::text_of(git.current_dir(workspace).arg("rev-parse").args(arguments))
        };
        let commit = format!("{name}^{{commit}}");
        let Ok(commit) = rev_parse(&["--verify", "--quiet", "--end-of-options", &commit]) else {
            let advice = match rev_parse(&["--is-shallow-repository"])?.as_str() {
                "true" => {
                    "the clone is shallow, so run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
                }
                _ => {
                    "`git branch --all` shows the names; a remote one may need `git fetch` and `origin/`"
                }
            };
            bail!(UsageError(format!(
                "git knows no revision `{name}`: {advice}"
            )));
        };
        Ok(Self {
            name: name.to_owned(),
            commit,
            prefix: rev_parse(&["--show-prefix"])?.into(),
            repository,
        })
    }

    /// Copies the revision into `folder`. Unchanged files keep their timestamps, so cargo need not rebuild them.
    pub fn export(&self, folder: &Path) -> Result<Export> {
        Export::new(&self.repository, &self.prefix, &self.commit, folder)
            .with_context(|| format!("cannot copy `{}`", self.name))
    }
}

/// Lists the git-ignored files and folders of the whole repository around `folder`, each relative to `folder`.
pub fn ignored_paths(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut git = checkout::git_in(folder);
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z", "--others"]);
    git.args(["--ignored", "--exclude-standard", "--directory", "--", ":/"]);
    checkout::paths_of(&mut git)
}

/// Finds the repository that holds the workspace. A git hook sets `GIT_DIR` without `GIT_WORK_TREE`, and git then takes
/// any working directory for the root. So the variables are used only if they name the working tree too, or if no
/// repository surrounds the workspace.
fn repository_of(workspace: &Path) -> Result<Repository> {
    let named = || Repository::found_by(|| Command::new("git"));
    if env::var_os("GIT_WORK_TREE").is_some()
        && let Ok(repository) = named()
        && workspace
            .canonicalize()?
            .starts_with(repository.top.canonicalize()?)
    {
        return Ok(repository);
    }
    Repository::around(workspace).or_else(|error| match env::var_os("GIT_DIR") {
        Some(_) => named(),
        None => Err(error),
    })
}
