//! Runs git on a repository, and checks out a commit with its submodules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::project::cargo::output_of;
use crate::util::files::write_file;

/// Disables git settings that omit files, run a program, write beside the user's index, or change line endings.
const OVERRIDES: [&str; 6] = [
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=",
    "core.autocrlf=false",
    "submodule.recurse=false",
];

/// The variables by which git tells a hook where its repository is. They may hold relative paths.
const LOCATION_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
];

/// The mode of a submodule in a tree.
const GITLINK: &str = "160000";

pub struct Repository {
    /// The root folder of the user's working tree.
    pub top: PathBuf,
    git_dir: PathBuf,
}

/// A git command for the repository around `folder`, whatever repository the environment names.
pub fn git_in(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder);
    for name in LOCATION_VARIABLES {
        git.env_remove(name);
    }
    git
}

pub fn text_of(git: &mut Command) -> Result<String> {
    let output = output_of(git)?;
    Ok(String::from_utf8_lossy(&output)
        .trim_end_matches('\n')
        .to_owned())
}

/// Runs a git command that prints paths with `-z`, and returns them.
pub fn paths_of(git: &mut Command) -> Result<Vec<PathBuf>> {
    let listing = text_of(git)?;
    Ok(listing.split_terminator('\0').map(PathBuf::from).collect())
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        Self::found_by(|| git_in(folder))
    }

    pub fn found_by(git: impl Fn() -> Command) -> Result<Self> {
        Ok(Self {
            top: text_of(git().args(["rev-parse", "--show-toplevel"]))?.into(),
            git_dir: text_of(git().args(["rev-parse", "--absolute-git-dir"]))?.into(),
        })
    }

    pub fn git(&self, work_tree: &Path) -> Command {
        let mut git = git_in(&self.top);
        git.arg("--git-dir").arg(&self.git_dir);
        git.arg("--work-tree").arg(work_tree);
        git
    }

    /// A git command that uses our own index file, and overrides the user's settings that would interfere.
    fn git_with_index(&self, work_tree: &Path, index: &Path) -> Command {
        let mut git = self.git(work_tree);
        git.args(OVERRIDES.iter().flat_map(|it| ["-c", it]));
        git.env("GIT_INDEX_FILE", index);
        git
    }

    /// Checks out `commit` into `tree`. Returns the path, relative to the root, of every file in the commit or in the
    /// working tree that git does not ignore.
    pub fn check_out(&self, commit: &str, tree: &Path, index: &Path) -> Result<BTreeSet<PathBuf>> {
        for folder in [tree].into_iter().chain(index.parent()) {
            fs::create_dir_all(folder)?;
        }
        output_of(
            self.git_with_index(tree, index)
                .args(["read-tree", "--reset", "-u", commit]),
        )?;
        self.follow_line_endings(tree, index)?;

        let listing = ["ls-files", "-z", "--others", "--exclude-standard"];
        let added = paths_of(self.git_with_index(&self.top, index).args(listing))?;
        let mut files = BTreeSet::from_iter(added);
        let entries = text_of(self.git(&self.top).args(["ls-tree", "-r", "-z", commit]))?;
        let entries = entries.split('\0').filter_map(|it| it.split_once('\t'));
        for (entry, path) in entries {
            let [GITLINK, _, commit] = Vec::from_iter(entry.split(' '))[..] else {
                files.insert(path.into());
                continue;
            };
            // A submodule that the user has not checked out stays empty here too.
            if self.top.join(path).join(".git").exists() {
                let submodule = Self::around(&self.top.join(path))?;
                let index = index.with_file_name("submodules").join(path).join("index");
                let inner = submodule
                    .check_out(commit, &tree.join(path), &index)
                    .with_context(|| {
                        format!("the submodule `{path}` lacks {commit}; run `git fetch` in it")
                    })?;
                files.extend(inner.iter().map(|it| Path::new(path).join(it)));
            }
        }
        Ok(files)
    }

    /// Gives each checked-out file the line endings of the user's file, which a commit may not record.
    fn follow_line_endings(&self, tree: &Path, index: &Path) -> Result<()> {
        let setting = ["config", "--type=bool-or-str", "core.autocrlf"];
        let converts_all = text_of(self.git(&self.top).args(setting)).is_ok_and(|it| it != "false");
        let listing = ["ls-files", "-z", "--eol"];
        let entries = text_of(self.git_with_index(&self.top, index).args(listing))?;
        for (entry, path) in entries.split('\0').filter_map(|it| it.split_once('\t')) {
            let [
                "i/lf",
                found @ ("w/lf" | "w/crlf" | "w/mixed"),
                attribute,
                ..,
            ] = Vec::from_iter(entry.split_whitespace())[..]
            else {
                continue;
            };
            if attribute == "attr/-text" || attribute == "attr/" && !converts_all {
                continue;
            }
            let copy = tree.join(path);
            let (Ok(old), Ok(own)) = (fs::read(&copy), fs::read(self.top.join(path))) else {
                continue;
            };
            let new = if with_endings(&old, b"\n") == with_endings(&own, b"\n") {
                own
            } else if found == "w/crlf" {
                with_endings(&old, b"\r\n")
            } else {
                with_endings(&old, b"\n")
            };
            if new != old {
                write_file(&copy, new)?;
            }
        }
        Ok(())
    }
}

fn with_endings(text: &[u8], ending: &[u8]) -> Vec<u8> {
    let mut changed = Vec::new();
    for line in text.split_inclusive(|&it| it == b'\n') {
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(bare) => changed.extend([bare, ending].concat()),
            None => changed.extend(line),
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_gets_the_ending_but_for_a_last_one_that_has_none() {
        assert_eq!(with_endings(b"a\r\nb\nc", b"\r\n"), b"a\r\nb\r\nc");
        assert_eq!(with_endings(b"a\r\nb\n", b"\n"), b"a\nb\n");
    }
}
