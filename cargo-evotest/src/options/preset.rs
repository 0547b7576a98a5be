//! Flags that were not typed: those of the config file, and those that a bundle was made with. A typed flag beats both.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use toml::{Spanned, Value};

use super::Options;
use crate::files;
use crate::usage::Usage;

const FILE: &str = ".cargo/evotest.toml";
/// The flags that the config may set. None of them writes a file or lifts the sandbox.
const KEYS: &str = "function skip all private fill-gaps seed time max-evals algorithm criterion path-order minimizer \
                    redundancy statechart activity fail-under deny-findings features all-features no-default-features jobs";
/// The flags that decide what is tested, and so go into a bundle.
const BUNDLED: &str = "function skip all private fill-gaps criterion statechart activity package workspace exclude \
                       features all-features no-default-features";
const VERSION: i64 = 1;

/// The values of each flag, by its name without dashes in front. That of a switch is `true` or `false`.
pub type Flags = BTreeMap<String, Vec<String>>;

pub struct CommandLine {
    words: Vec<OsString>,
    matches: ArgMatches,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

fn words(name: &str, values: &[String]) -> Vec<OsString> {
    let is_switch = Options::command()
        .get_arguments()
        .any(|it| it.get_long() == Some(name) && !it.get_action().takes_values());
    let word = |value: &String| match value.as_str() {
        "true" if is_switch => Some(format!("--{name}")),
        "false" if is_switch => None,
        _ => Some(format!("--{name}={value}")),
    };
    values.iter().filter_map(word).map(OsString::from).collect()
}

/// The first line of a message of clap's, and the values that it offers.
fn cause(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let lines = text
        .trim_start_matches("error: ")
        .lines()
        .take_while(|line| !line.is_empty());
    lines.map(str::trim).collect::<Vec<&str>>().join(" ")
}

impl CommandLine {
    /// Exits with status 2 on bad usage.
    pub fn read() -> Self {
        // Cargo passes the subcommand's name first.
        let words = std::env::args_os()
            .enumerate()
            .filter(|(index, word)| *index != 1 || word != "evotest");
        let words: Vec<OsString> = words.map(|(_, word)| word).collect();
        Self {
            matches: Options::command().get_matches_from(&words),
            words,
        }
    }

    pub fn options(&self) -> Result<Options> {
        let options = Options::from_arg_matches(&self.matches)?;
        options.check()?;
        Ok(options)
    }

    fn values(&self, name: &str) -> Option<Vec<String>> {
        let id = self
            .matches
            .ids()
            .map(clap::Id::as_str)
            .find(|id| id.replace('_', "-") == name)?;
        let values = self
            .matches
            .get_raw(id)
            .filter(|_| self.matches.value_source(id) == Some(ValueSource::CommandLine))?;
        Some(
            values
                .map(|value| value.to_string_lossy().into_owned())
                .collect(),
        )
    }

    pub fn bundled(&self) -> Flags {
        BUNDLED
            .split_whitespace()
            .filter_map(|name| Some((name.to_owned(), self.values(name)?)))
            .collect()
    }

    /// Adds those of `flags` that are not set yet.
    fn add<'a>(
        &mut self,
        flags: impl Iterator<Item = (&'a String, &'a Vec<String>)>,
    ) -> Result<(), Usage> {
        let new: Vec<OsString> = flags
            .filter(|(name, _)| self.values(name).is_none())
            .flat_map(|(name, values)| words(name, values))
            .collect();
        self.words.splice(1..1, new);
        self.matches = Options::command()
            .try_get_matches_from(&self.words)
            .map_err(|error| Usage(cause(&error)))?;
        Ok(())
    }

    pub fn add_bundled(&mut self, flags: &Flags) -> Result<(), Usage> {
        self.add(flags.iter().filter(|(name, _)| is_among(BUNDLED, name)))
    }

    /// `root` is the workspace's.
    pub fn add_config(&mut self, root: &Path) -> Result<()> {
        let text = files::read(&root.join(FILE))?.unwrap_or_default();
        Ok(self.add(config(text.trim_start_matches('\u{feff}'))?.iter())?)
    }
}

fn config(text: &str) -> Result<Flags> {
    let at = |offset: usize, cause: &str| {
        Usage(format!(
            "{FILE}:{}: {cause}",
            text[..offset].matches('\n').count() + 1
        ))
    };
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text)
        .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
    let mut flags = Flags::new();
    for (key, value) in table {
        let (name, start) = (key.get_ref().replace('_', "-"), key.span().start);
        if name == "version" {
            if !matches!(value, Value::Integer(1..=VERSION)) {
                bail!(at(
                    start,
                    &format!("format {value} needs a later cargo-evotest")
                ));
            }
            continue;
        }
        if !is_among(KEYS, &name) {
            let hint = crate::usage::nearest(&name, KEYS.split_whitespace());
            bail!(at(start, &format!("unknown key `{}`{hint}", key.get_ref())));
        }
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let values: Vec<String> = value.as_array().map_or_else(
            || vec![text(&value)],
            |items| items.iter().map(text).collect(),
        );
        let alone = [OsString::new()].into_iter().chain(words(&name, &values));
        Options::command()
            .try_get_matches_from(alone)
            .map_err(|error| at(start, &cause(&error)))?;
        flags.insert(name, values);
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_config_is_refused_at_its_line() {
        let cases = [
            (
                "seed = 1\n\nmax-eval = 5\n",
                ":3: unknown key `max-eval`; did you mean `max-evals`?",
            ),
            ("no-sandbox = true\n", ":1: unknown key"),
            ("\r\ntime = 5\r\n", ":2: invalid value '5' for '--time"),
            ("all = 1\n", ":1: unexpected value '1'"),
            ("seed = \n", ":1: "),
            ("version = 2\n", ":1: format 2 needs a later"),
        ];
        for (text, cause) in cases {
            let error = config(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
