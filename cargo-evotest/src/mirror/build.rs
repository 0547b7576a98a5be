//! Compiles the mirror, and steps down whatever the compiler refuses until the rest builds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use evotest_runtime::model::{Body, DOC_VARIABLE, Level, MODEL_FILE_VARIABLE, SETUP_FILE_VARIABLE};
use evotest_runtime::wire::Wire;

use super::{Addition, Mirror};
use crate::cargo::diagnostic::{Compiled, Complaint, compile};
use crate::cargo::invocation::Invocation;
use crate::cargo::support::Support;
use crate::files::write_file;
use crate::source::SiteId;

/// Each round of errors hides those of the compiler's later passes, so several may be needed.
const ROUNDS: usize = 12;

/// A crate with a longer function is not optimized, since LLVM's time for that grows with the square of the length.
const OPTIMIZED_LINES: usize = 2000;

/// The checks of a diagram do not compile at this site.
#[derive(Debug)]
pub struct Unfit(pub SiteId, pub Box<Complaint>);

impl std::fmt::Display for Unfit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.1.message)
    }
}

impl std::error::Error for Unfit {}

/// The code that is compiled together with the probed crate.
pub trait Guest {
    /// Writes its files, and says where they are tied in.
    fn install(&mut self) -> Result<Vec<Addition>>;

    /// Gives up the part that `error` is about. False if it is about none.
    fn withdraw(&mut self, error: &Complaint) -> bool;
}

impl Guest for () {
    fn install(&mut self) -> Result<Vec<Addition>> {
        Ok(Vec::new())
    }

    fn withdraw(&mut self, _: &Complaint) -> bool {
        false
    }
}

impl Mirror {
    /// rustdoc's JSON for the crate, in which each function's docs name its site.
    pub fn document(&mut self, call: &Invocation, support: &Support) -> Result<Vec<u8>> {
        let mut rustdoc = call.rustdoc();
        rustdoc
            .args(["--document-private-items", "--document-hidden-items"])
            .env(DOC_VARIABLE, "1");
        Ok(self
            .compile_in_rounds(&mut rustdoc, support, "", &mut ())?
            .stdout)
    }

    /// Builds the worker, and gives the bodies that it has probes in.
    pub fn build_worker(
        &mut self,
        call: &Invocation,
        support: &Support,
        harness: &mut dyn Guest,
    ) -> Result<(PathBuf, Vec<Body>)> {
        let mut rustc = call.replay(&call.rustc, &[]);
        let is_long = self
            .sites
            .iter()
            .any(|it| it.site.lines.clone().count() > OPTIMIZED_LINES);
        rustc.arg(if is_long {
            "-Copt-level=0"
        } else {
            "-Copt-level=1"
        });
        rustc.args([
            "--crate-type=bin",
            "-Cdebug-assertions=on",
            "-Coverflow-checks=on",
        ]);
        rustc.arg(format!(
            "-Cincremental={}",
            self.folder.with_file_name("incremental").display()
        ));
        self.build(rustc, support, ("worker", "#![no_main]"), harness)
    }

    /// Builds the crate with the probes of the worker whose `setup` is given, and no harness. `arguments` say as what.
    pub fn build_again(
        &mut self,
        call: &Invocation,
        support: &Support,
        setup: &Path,
        arguments: &[&str],
    ) -> Result<PathBuf> {
        for input in call
            .inputs()?
            .iter()
            .filter(|input| input.is_file() && !self.copy_of(input).exists())
        {
            write_file(&self.copy_of(input), fs::read(input)?)?;
        }
        let mut rustc = call.replay(&call.rustc, &[]);
        rustc.args(arguments).env(SETUP_FILE_VARIABLE, setup);
        Ok(self.build(rustc, support, ("again", ""), &mut ())?.0)
    }

    fn build(
        &mut self,
        mut rustc: Command,
        support: &Support,
        (name, preamble): (&str, &str),
        guest: &mut dyn Guest,
    ) -> Result<(PathBuf, Vec<Body>)> {
        let output = self.folder.join(name);
        rustc
            .args(["--cap-lints=allow", "-Cembed-bitcode=no", "-o"])
            .arg(&output)
            .env(MODEL_FILE_VARIABLE, self.model_file());
        self.compile_in_rounds(&mut rustc, support, preamble, guest)?;
        let bytes = fs::read(self.model_file())?;
        let mut rest = &bytes[..];
        Ok((
            output,
            std::iter::from_fn(|| Body::get(&mut rest)).collect(),
        ))
    }

    fn model_file(&self) -> PathBuf {
        self.folder.join("model")
    }

    fn compile_in_rounds(
        &mut self,
        compiler: &mut Command,
        support: &Support,
        preamble: &str,
        guest: &mut dyn Guest,
    ) -> Result<Compiled> {
        support.link(compiler);
        compiler.arg(self.copy_of(&self.root_file));
        for round in 1.. {
            self.annotate(preamble, &guest.install()?)?;
            write_file(&self.model_file(), [])?;
            let compiled = compile(compiler)?;
            if compiled.succeeded {
                return Ok(compiled);
            }
            let ours: Vec<&Complaint> = compiled
                .errors()
                .filter(|error| !guest.withdraw(error))
                .collect();
            let progressed = ours.len() < compiled.errors().count();
            if round == ROUNDS || !(self.step_down(&ours, !progressed)? || progressed) {
                bail!(
                    "the crate does not compile with probes; please report this:\n\n{}",
                    compiled.explain()
                );
            }
        }
        unreachable!("the last round ends the loop")
    }

    /// Lowers the level of each site that an error points to. False if there is none to lower.
    /// With `or_guess`, errors that point to no site are put down to those in macro calls.
    fn step_down(&mut self, errors: &[&Complaint], or_guess: bool) -> Result<bool, Unfit> {
        let mut blamed: BTreeMap<usize, &Complaint> = BTreeMap::new();
        for error in errors {
            let site = error.places.iter().find_map(|(file, line)| {
                let file = self.original_of(file)?;
                self.sites.iter().rposition(|it| {
                    it.level.is_some() && it.file == file && it.site.lines.contains(line)
                })
            });
            site.into_iter()
                .for_each(|site| _ = blamed.entry(site).or_insert(error));
        }
        let guessing = blamed.is_empty() && or_guess;
        if let Some(error) = errors.first().filter(|_| guessing) {
            let suspects = self
                .sites
                .iter()
                .enumerate()
                .filter(|(_, it)| it.level.is_some() && it.site.in_macro_call);
            blamed.extend(suspects.map(|(site, _)| (site, *error)));
        }
        for (&site, &error) in &blamed {
            let (probed, message) = (&mut self.sites[site], &error.message);
            let refused = guessing
                || message.starts_with("no rules expected")
                || message.starts_with("expected ");
            probed.level = Level::ALL
                .into_iter()
                .find(|&lower| Some(lower) > probed.level && !refused);
            probed.trouble = Some(message.clone());
            if !probed.checks.is_empty() && probed.level.is_none_or(|level| level == Level::Entry) {
                return Err(Unfit(SiteId::new(site), Box::new(error.clone())));
            }
        }
        Ok(!blamed.is_empty())
    }
}
