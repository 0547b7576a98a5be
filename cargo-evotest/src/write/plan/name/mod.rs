//! Names a test for what it calls and what comes of that, in the words of the public API.

mod claim;

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use super::case::{Expectation, PlannedCase};
use super::columns::plain_cell;
use super::group::Behaviour;
use super::outcome::CallOutcome;
use super::planner::Planner;
use super::theme::Theme;
use super::{kind, phrase};
use crate::model::catalog::{Op, OpId};
use crate::project::api::{Function, Ty, TyHead};

/// The most words of a diagram's label, or of a panic's message, that a name takes.
const QUOTED_WORDS: usize = 9;

struct Namer<'a> {
    planner: &'a Planner<'a>,
    behaviour: &'a Behaviour,
    cases: Vec<&'a PlannedCase>,
    op: &'a Op,
    function: Option<&'a Function>,
}

/// For each behaviour, the names that it may have, the best first. No two start with the same.
pub fn names(
    planner: &Planner<'_>,
    behaviours: &[Behaviour],
    cases: &BTreeMap<usize, PlannedCase>,
) -> Vec<Vec<String>> {
    let mut taken = BTreeSet::new();
    let mut all = Vec::new();
    for behaviour in behaviours {
        let op = &planner.catalog[behaviour.subject];
        let namer = Namer {
            planner,
            behaviour,
            cases: behaviour
                .cases
                .iter()
                .map(|number| &cases[number])
                .collect(),
            op,
            function: planner.function_of(behaviour.subject),
        };
        let is_like = |it: &&Behaviour| {
            planner.catalog[it.subject].name == op.name && it.outcome == behaviour.outcome
        };
        let mut options = namer.options(behaviours.iter().filter(is_like).count() == 1);
        let free = options.iter().position(|name| taken.insert(name.clone()));
        options.drain(..free.unwrap_or_default());
        all.push(options);
    }
    all
}

fn joined(words: &[String]) -> String {
    words.join("_")
}

fn first_words(text: &str) -> String {
    let words = phrase::words(text);
    joined(&words[..words.len().min(QUOTED_WORDS)])
}

/// What users call a type.
fn type_words(planner: &Planner<'_>, ty: &Ty) -> String {
    if ty
        .pointee()
        .is_some_and(|it| matches!(it.head, TyHead::Param(_)))
    {
        return "reference".to_owned();
    }
    let ty = ty.peeled();
    match planner.api.imports.get(ty.name()) {
        Some(import) => first_words(import.path.rsplit("::").next().unwrap_or_default()),
        None if ty.name().is_empty() && matches!(ty.head, TyHead::Slice) => "slice".to_owned(),
        None if matches!(ty.head, TyHead::Array) => "array".to_owned(),
        None if ty.name().is_empty() => first_words(&ty.to_string()),
        None => first_words(ty.short_name()),
    }
}

impl Namer<'_> {
    /// `is_only` if no other test has its subject and its outcome.
    fn options(&self, is_only: bool) -> Vec<String> {
        let mut name = self.plain_name(is_only);
        if !name.is_ascii() || !name.starts_with(char::is_alphabetic) {
            name = joined(&phrase::words(&name));
        }
        if !name.starts_with(char::is_alphabetic) {
            name.insert_str(0, "call_");
        }
        let gate = &self.behaviour.gate;
        if let Some(op) = self.behaviour.situation {
            name += &format!("_{}", self.situation(op));
        }
        if gate.needs_64_bits && !is_only {
            name += "_on_64_bits";
        }
        let mut qualifiers = Vec::new();
        qualifiers.extend(self.panic_message());
        if self.behaviour.outcome == CallOutcome::Panic
            && name.ends_with("_panics")
            && let Some(cause) = self.degenerate_argument()
        {
            name += &format!("_{cause}");
        }
        qualifiers.extend(
            gate.on
                .iter()
                .rev()
                .map(|it| format!("with_{}", first_words(it))),
        );
        qualifiers.extend(
            gate.off
                .iter()
                .map(|it| format!("without_{}", first_words(it))),
        );
        qualifiers.extend(self.cases[0].situation.map(|it| self.situation(it)));
        for param in self.op.params.iter().rev() {
            let ty = self.planner.catalog[param.ty].ty.peeled();
            qualifiers.push(format!("for_{}", first_words(&ty.to_string())));
        }
        qualifiers.retain(|it| !it.ends_with('_') && !name.ends_with(it));
        qualifiers.extend((2..100).map(|number| number.to_string()));
        let qualified = qualifiers.iter().map(|it| format!("{name}_{it}"));
        std::iter::once(name.clone()).chain(qualified).collect()
    }

    fn plain_name(&self, is_only: bool) -> String {
        if let CallOutcome::Titled(title) = &self.behaviour.outcome {
            return joined(&phrase::words(title));
        }
        if self.behaviour.theme == Theme::Sequence {
            let owner = self.owner().unwrap_or_default();
            let calls = |name| {
                self.cases
                    .iter()
                    .flat_map(|it| &it.signature)
                    .any(|&op| self.planner.catalog[op].call.is_method(name))
            };
            return if calls("next") && calls("next_back") {
                format!("{owner}_can_be_read_from_both_ends")
            } else {
                format!("{owner}_stays_consistent_across_calls")
            };
        }
        let subject = self.subject();
        if let Some(mut input) = self.behaviour.theme.words().map(str::to_owned) {
            if self.behaviour.theme == Theme::Irregular {
                input = self
                    .input_kinds()
                    .map_or(input, |it| format!("unusual_{it}"));
            }
            return match self.shared_situation() {
                Some(op) => format!("{subject}_{}_handles_{input}", self.situation(op)),
                None => format!("{subject}_handles_{input}"),
            };
        }
        // The docs' words are for the plain call.
        if self.behaviour.situation.is_some()
            && self.behaviour.outcome == CallOutcome::Success(None)
        {
            return subject;
        }
        if let Some(name) = self.conversion() {
            return name;
        }
        // `wrap_wraps_text` says its verb twice.
        let claim = self.claim(is_only);
        let verb = subject.rsplit('_').next().unwrap_or_default();
        match claim.strip_prefix(&format!("{}_", phrase::third_person(verb))) {
            Some(rest) => format!("{subject}_{rest}"),
            None => format!("{subject}_{claim}"),
        }
    }

    fn method(&self, op: OpId) -> String {
        first_words(self.planner.function_of(op).map_or("change", |it| &it.name))
    }

    /// A builder's step sets an option, and any other call is an event.
    fn situation(&self, id: OpId) -> String {
        let is_option = self.planner.catalog[id].is_builder_step();
        let joint = if is_option { "with" } else { "after" };
        let method = self.method(id);
        format!("{joint}_{}", method.trim_start_matches("with_"))
    }

    /// The call with which all its cases end their set-up.
    fn shared_situation(&self) -> Option<OpId> {
        let first = self.cases[0].situation;
        first.filter(|_| self.cases.iter().all(|case| case.situation == first))
    }

    /// Whether all its cases format with a width.
    fn only_pads(&self) -> bool {
        let pads = |case: &&PlannedCase| self.planner.catalog[case.subject].pads();
        self.cases.iter().all(pads)
    }

    /// The first words of the message that the test expects, without the numbers of the case.
    fn panic_message(&self) -> Option<String> {
        let Expectation::Panics(message) = &self.behaviour.expectation else {
            return None;
        };
        let clauses = message.split([':', ',', '(']).filter(|it| !it.is_empty());
        let clause = clauses.max_by_key(|it| it.split_whitespace().count())?;
        let mut words = phrase::words(clause);
        words.retain(|word| !word.starts_with(|it: char| it.is_ascii_digit()));
        (1..=QUOTED_WORDS)
            .contains(&words.len())
            .then(|| format!("with_{}", joined(&words)))
    }

    /// The one argument of its call that is empty or zero, as in `for_zero_capacity`.
    fn degenerate_argument(&self) -> Option<String> {
        let is_own = |name: &String| self.op.params.iter().any(|it| it.name == *name);
        let named = self.cases[0].labels.iter().filter(|(_, name)| is_own(name));
        let mut causes = named.filter_map(|(code, name)| {
            let innermost = match &code.operands[..] {
                [only] => only,
                _ => code,
            };
            match plain_cell(innermost).canonical().as_str() {
                "0" => Some(format!("for_zero_{name}")),
                "\"\"" => Some(format!("for_empty_{name}")),
                _ => None,
            }
        });
        causes.next().filter(|_| causes.next().is_none())
    }

    fn input_kinds(&self) -> Option<String> {
        kind::words(&self.cases.iter().filter_map(|case| case.input).collect())
    }

    fn of_trait(&self) -> &str {
        let of_trait = self
            .function
            .and_then(|function| function.of_trait.as_ref());
        of_trait.map_or("", Ty::std_name)
    }

    /// What `of` gives for the functions of all its cases, or `otherwise` if that differs.
    fn common(&self, otherwise: &str, of: impl Fn(&Function) -> Option<&Ty>) -> Option<String> {
        let words = |case: &&PlannedCase| {
            let function = self.planner.function_of(case.subject)?;
            Some(type_words(self.planner, of(function)?))
        };
        let first = words(&self.cases[0])?;
        let is_same = self
            .cases
            .iter()
            .all(|case| words(case).as_ref() == Some(&first));
        Some(if is_same { first } else { otherwise.to_owned() })
    }

    fn owner(&self) -> Option<String> {
        self.common("number", |function| function.owner.as_ref())
    }

    /// The function, with its type unless no other function of the crate has its name.
    fn subject(&self) -> String {
        let Some(function) = self.function else {
            return self.op.name.clone();
        };
        let method = match self.of_trait() {
            "FromStr" => "parse".to_owned(),
            of_trait if function.name == "fmt" => of_trait.to_snake_case(),
            _ => function.name.to_snake_case(),
        };
        let is_namesake = |it: &&Function| it.is_local && it.name == function.name;
        let is_unique = self
            .planner
            .api
            .functions
            .iter()
            .filter(is_namesake)
            .count()
            == 1;
        let is_informative = is_unique && function.of_trait.is_none() && function.has_receiver();
        match self.owner() {
            Some(owner) if !is_informative && !owner.is_empty() && owner != method => {
                format!("{owner}_{method}")
            }
            _ => method,
        }
    }

    /// The whole name of a test of one of std's conversions that succeeds.
    fn conversion(&self) -> Option<String> {
        if !matches!(self.behaviour.outcome, CallOutcome::Success(_)) {
            return None;
        }
        let owner = self.owner()?;
        let other = || self.common("other_types", |it| it.of_trait.as_ref()?.args.first());
        let is_error = self
            .planner
            .api
            .implements(self.function?.owner.as_ref()?, "std::error::Error");
        Some(match self.of_trait() {
            "From" | "TryFrom" if owner == "number" => format!("{}_converts_to_numbers", other()?),
            "From" | "TryFrom" => format!("{owner}_converts_from_{}", other()?),
            "Into" | "TryInto" => format!("{owner}_converts_into_{}", other()?),
            "FromStr" => format!("{owner}_parses_from_text"),
            "Display" if self.only_pads() => format!("{owner}_display_pads_to_a_width"),
            "Display" if is_error => format!("{owner}_displays_its_message"),
            "Display" => format!("{owner}_displays_as_text"),
            "Debug" => format!("{owner}_formats_for_debugging"),
            _ if self.function?.name == "fmt" => {
                format!("{owner}_formats_as_{}", self.of_trait().to_snake_case())
            }
            _ => return None,
        })
    }
}
