//! A program's flags and subcommands, as its help lists them.
//!
//! Each release of clap, and most other parsers, make that text from their definition in much the same layout.

use crate::util::regex::regex;

#[derive(Clone, Debug, Default)]
pub struct Help {
    pub flags: Vec<Flag>,
    /// The name and the summary of each subcommand.
    pub commands: Vec<(String, String)>,
    /// The example values that the help gives for positional arguments.
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flag {
    /// The flag's long name, or its short one if it has no other.
    pub name: String,
    /// The subcommand that the flag belongs to.
    pub command: Option<String>,
    /// The name that the help uses for the flag's value, if it takes one.
    pub placeholder: Option<String>,
    /// The value must follow a `=`.
    pub needs_equals: bool,
    /// The values that the help lists, quotes or gives as the default.
    pub values: Vec<String>,
    pub summary: String,
}

impl Flag {
    /// Whether the argument parser handles this flag by itself, so that it runs no code of the crate.
    fn is_built_in(&self) -> bool {
        ["--help", "--version"].contains(&self.name.as_str())
    }

    /// The command-line words that pass this flag, with `value` if it takes one.
    pub fn words(&self, value: &str) -> Vec<String> {
        match &self.placeholder {
            None => vec![self.name.clone()],
            Some(_) if self.needs_equals || value.starts_with('-') && self.name.len() > 2 => {
                vec![format!("{}={value}", self.name)]
            }
            Some(_) => vec![self.name.clone(), value.to_owned()],
        }
    }

    /// Whether the command-line argument `word` passes this flag.
    pub fn is_in(&self, word: &str) -> bool {
        word.split('=').next() == Some(&self.name)
    }
}

impl Help {
    /// Adds what a help says. `command` is the subcommand that gave it.
    pub fn read(&mut self, help: &str, command: Option<&str>) {
        let help = regex!("\x1b\\[[0-9;]*m").replace_all(help, "");
        let mut lists_commands = false;
        let mut flag: Option<Flag> = None;
        for line in help.lines().filter(|it| !it.trim().is_empty()) {
            let is_heading = !line.starts_with(' ');
            let next = flag_on(line, command);
            if is_heading || next.is_some() {
                self.add(std::mem::replace(&mut flag, next));
            }
            if is_heading {
                lists_commands = line.to_lowercase().contains("commands:");
            } else if lists_commands && command.is_none() {
                self.add_command(line);
            }
            match &mut flag {
                Some(flag) => describe(flag, line),
                None => add_new(&mut self.values, values_on(line)),
            }
        }
        self.add(flag);
    }

    fn add(&mut self, flag: Option<Flag>) {
        let Some(flag) = flag.filter(|it| !it.is_built_in()) else {
            return;
        };
        let is_same = |it: &&mut Flag| {
            it.name == flag.name && (it.command.is_none() || it.command == flag.command)
        };
        match self.flags.iter_mut().find(is_same) {
            Some(known) => add_new(&mut known.values, flag.values),
            None => self.flags.push(flag),
        }
    }

    fn add_command(&mut self, line: &str) {
        if let Some(found) =
            regex!(r"^ {1,4}([a-z][\w-]*)(?:,\s+\S+)*(?:\s\s+(.*))?$").captures(line)
            && &found[1] != "help"
            && self.commands.iter().all(|(name, _)| *name != found[1])
        {
            let summary = found.get(2).map_or("", |it| it.as_str());
            self.commands
                .push((found[1].to_owned(), summary.to_owned()));
        }
    }
}

fn add_new(known: &mut Vec<String>, values: Vec<String>) {
    for value in values {
        if !known.contains(&value) {
            known.push(value);
        }
    }
}

/// The flag whose entry in the help starts on this line. Lines of description are indented further.
fn flag_on(line: &str, command: Option<&str>) -> Option<Flag> {
    let pattern =
        regex!(r"^ {1,8}(-\w\b)?,? ?(--[\w-]+)?(?:\.\.\.)?(\[?=| )?(\[?<[^>]+>|[A-Z_]{2,}\b)?");
    let found = pattern.captures(line)?;
    Some(Flag {
        name: found.get(2).or(found.get(1))?.as_str().to_owned(),
        command: command.map(str::to_owned),
        placeholder: found.get(4).map(|it| it.as_str().to_lowercase()),
        needs_equals: found.get(3).is_some_and(|it| it.as_str().ends_with('=')),
        ..Flag::default()
    })
}

fn describe(flag: &mut Flag, line: &str) {
    let text = line.trim();
    if flag.summary.is_empty() {
        let own = if text.starts_with('-') {
            text.split_once("  ").unwrap_or_default().1
        } else {
            text
        };
        own.trim().clone_into(&mut flag.summary);
    }
    add_new(&mut flag.values, values_on(line));
}

fn values_on(line: &str) -> Vec<String> {
    let mut values = Vec::new();
    for list in regex!(r"\[(?:possible values|default): ([^\]]*)").captures_iter(line) {
        values.extend(
            list[1]
                .split(", ")
                .map(|it| it.trim_matches(['"', ',']).to_owned()),
        );
    }
    let single =
        regex!(r#"^\s+- ([\w-]+)(?::|$)|--[\w-]+=([^\s,<\]]+)|\B['"`]([^\s'"`]{1,12})['"`]"#);
    for found in single.captures_iter(line) {
        values.extend(
            found
                .iter()
                .skip(1)
                .flatten()
                .map(|it| it.as_str().to_owned()),
        );
    }
    // Single letters around a sign stand for numbers, as in `a..b`.
    for found in regex!(r"\b[a-zA-Z]([:.=-]+)[a-zA-Z]\b").captures_iter(line) {
        values.push(format!("1{}3", &found[1]));
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "Counts things

Usage: tally [OPTIONS] <RANGE> [COMMAND]

Commands:
  sum   Adds the cells up
  help  Print this message

Arguments:
  <RANGE>  Such as a..b

Options:
  -q                   Prints nothing
  -c, --column <N>     The column [default: 1]
      --color[=<WHEN>]
          When to use colors, or 'auto'

          Possible values:
          - never: Not at all
  -h, --help           Print help
";

    #[test]
    fn a_help_gives_its_flags_with_their_values_and_its_commands() {
        let mut usage = Help::default();
        usage.read(HELP, None);
        let passed: Vec<String> = usage
            .flags
            .iter()
            .map(|it| it.words("x").join(" "))
            .collect();
        assert_eq!(passed, ["-q", "--column x", "--color=x"]);
        assert_eq!(usage.flags[0].summary, "Prints nothing");
        assert_eq!(usage.flags[1].values, ["1"]);
        assert_eq!(usage.flags[2].values, ["auto", "never"]);
        assert_eq!(
            usage.commands,
            [("sum".to_owned(), "Adds the cells up".to_owned())]
        );
        assert_eq!(usage.values, ["1..3"]);
    }
}
