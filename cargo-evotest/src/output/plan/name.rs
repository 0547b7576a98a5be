//! Names a test for what it calls and what comes of that, in the words of the public API.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use super::variables::noun;
use super::{Behaviour, Case, Expectation, Outcome, Planner, Situation, Theme, kind, phrase};
use crate::api::Function;
use crate::api::ty::{Head, Ty};
use crate::catalog::{Op, OpId};

/// The most words of a diagram's label, or of a panic's message, that a name takes.
const QUOTED_WORDS: usize = 9;
/// A name takes only so many words from the docs that it is no longer.
const NAME_LIMIT: usize = 80;
/// What the methods of std's traits do, for those that have no docs of their own.
const TRAIT_METHODS: &[(&str, &str)] = &[
    ("from_iter", "collects all items"),
    ("extend", "adds all items"),
    ("into_iter next", "yields the items in order"),
    ("next_back", "yields the items from the end"),
    ("size_hint", "bounds the remaining items"),
    ("len count", "counts the remaining items"),
    ("clone clone_from", "copies the contents"),
    ("default", "gives the initial value"),
    ("eq ne", "compares the contents"),
    ("cmp partial_cmp lt le gt ge", "orders the values"),
    ("hash", "follows equality"),
    ("deref as_ref borrow", "exposes the contents"),
    (
        "deref_mut as_mut borrow_mut",
        "exposes the contents mutably",
    ),
    ("index index_mut", "gives the item at an index"),
    ("add add_assign sum", "gives the sum"),
    ("sub sub_assign", "gives the difference"),
    ("mul mul_assign product", "gives the product"),
    ("div div_assign", "gives the quotient"),
    ("bitand bitand_assign", "keeps what both have"),
    ("bitor bitor_assign", "keeps what either has"),
    ("bitxor bitxor_assign", "keeps what only one has"),
];

struct Namer<'a> {
    planner: &'a Planner<'a>,
    behaviour: &'a Behaviour,
    cases: Vec<&'a Case>,
    op: &'a Op,
    function: Option<&'a Function>,
}

/// For each behaviour, the names that it may have, the best first. No two start with the same.
pub fn names(
    planner: &Planner<'_>,
    behaviours: &[Behaviour],
    cases: &BTreeMap<usize, Case>,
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
            function: op.function.map(|it| &planner.api.functions[it]),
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
    let ty = ty.peeled();
    match planner.api.imports.get(ty.name()) {
        Some(import) => first_words(import.path.rsplit("::").next().unwrap_or_default()),
        None if ty.name().is_empty() && matches!(ty.head, Head::Slice) => "slice".to_owned(),
        None if matches!(ty.head, Head::Array) => "array".to_owned(),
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
        match self.behaviour.situation {
            Situation::Any => {}
            Situation::After(op) => name += &format!("_after_{}", self.method(op)),
        }
        if gate.needs_64_bits && !is_only {
            name += "_on_64_bits";
        }
        let mut qualifiers = Vec::new();
        if let Expectation::Panics(message) = &self.behaviour.expectation {
            let clause = message.split([':', ',', '(']).next().unwrap_or_default();
            qualifiers.push(format!("with_{}", first_words(clause)));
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
        qualifiers.extend(
            self.cases[0]
                .situation
                .map(|it| format!("after_{}", self.method(it))),
        );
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
        if self.behaviour.theme == Theme::Sequence {
            let owner = self.owner().unwrap_or_default();
            return format!("{owner}_stays_consistent_across_calls");
        }
        let subject = self.subject();
        if let Some(input) = self.behaviour.theme.words() {
            return format!("{subject}_handles_{input}");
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
        let function = self.planner.catalog[op].function;
        first_words(function.map_or("change", |it| &self.planner.api.functions[it].name))
    }

    fn of_trait(&self) -> &str {
        let of_trait = self
            .function
            .and_then(|function| function.of_trait.as_ref());
        of_trait.map_or("", Ty::std_name)
    }

    /// What `of` gives for the functions of all its cases, or `otherwise` if that differs.
    fn common(&self, otherwise: &str, of: impl Fn(&Function) -> Option<&Ty>) -> Option<String> {
        let words = |case: &&Case| {
            let function =
                &self.planner.api.functions[self.planner.catalog[case.subject].function?];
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
        let is_telling = is_unique && function.of_trait.is_none() && function.has_receiver();
        match self.owner() {
            Some(owner) if !is_telling && !owner.is_empty() => format!("{owner}_{method}"),
            _ => method,
        }
    }

    /// The whole name of a test of one of std's conversions that succeeds.
    fn conversion(&self) -> Option<String> {
        if !matches!(self.behaviour.outcome, Outcome::Success(_)) {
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
            "Display" if is_error => format!("{owner}_displays_its_message"),
            "Display" => format!("{owner}_displays_as_text"),
            "Debug" => format!("{owner}_formats_for_debugging"),
            _ if self.function?.name == "fmt" => {
                format!("{owner}_formats_as_{}", self.of_trait().to_snake_case())
            }
            _ => return None,
        })
    }

    fn docs(&self) -> &str {
        self.function.map_or("", |function| &function.docs)
    }

    fn summary(&self) -> Option<String> {
        let room = NAME_LIMIT.saturating_sub(self.subject().len());
        phrase::summary(self.docs(), room).map(|words| joined(&words))
    }

    fn takes_text(&self) -> bool {
        let is_text = |ty: &Ty| *ty == Ty::text() || *ty == Ty::bytes() || *ty == Ty::string();
        let mut params = self.op.params.iter();
        params.any(|param| is_text(&self.planner.catalog[param.ty].ty))
    }

    fn claim(&self, is_only: bool) -> String {
        match &self.behaviour.outcome {
            Outcome::Success(None) => self.success(),
            Outcome::Success(Some(variant)) => self.specific_success(variant),
            Outcome::Failure(Some(variant)) => format!("fails_with_{variant}"),
            Outcome::Failure(None) if self.takes_text() => "rejects_invalid_input".to_owned(),
            Outcome::Failure(None) => {
                let kinds = self.cases.iter().filter_map(|case| case.input).collect();
                kind::words(&kinds)
                    .map_or("reports_an_error".to_owned(), |it| format!("rejects_{it}"))
            }
            Outcome::Row(label) => first_words(label),
            Outcome::Panic => match phrase::panic_condition(self.docs()) {
                Some(condition) if is_only => format!("panics_{}", joined(&condition)),
                _ => "panics".to_owned(),
            },
            Outcome::Fault(expectation) => expectation.to_snake_case(),
        }
    }

    fn specific_success(&self, variant: &str) -> String {
        let summary = self.summary().unwrap_or_default();
        match (variant, summary.strip_prefix("returns_true_if_")) {
            ("true", Some(condition)) => format!("is_true_if_{condition}"),
            ("false", Some(condition)) => format!("is_false_unless_{condition}"),
            _ => format!("returns_{variant}"),
        }
    }

    fn success(&self) -> String {
        let catalog = self.planner.catalog;
        let result = &catalog[self.op.result];
        let name = self.function.map_or("", |function| &function.name);
        if self
            .function
            .is_some_and(|function| function.of_trait.is_some())
        {
            let mut known = TRAIT_METHODS.iter();
            if let Some((_, claim)) = known.find(|(names, _)| names.split(' ').any(|it| it == name))
            {
                return claim.to_snake_case();
            }
        }
        if let Some(summary) = self.summary() {
            return summary;
        }
        let receiver = self.op.params.first().filter(|param| param.name == "self");
        if result.ty.std_name() == "Result" && self.takes_text() {
            return "accepts_valid_input".to_owned();
        }
        if let Some(receiver) = receiver.filter(|it| result.is_unit() || it.ty == self.op.result) {
            return format!("updates_the_{}", noun(catalog, receiver.ty));
        }
        let product = match result.ty.std_name() {
            "Option" | "Result" => &result.ty.args[0],
            _ => &result.ty,
        };
        let kinds = self.cases.iter().filter_map(|case| case.input).collect();
        if let Some(input) = kind::words(&kinds) {
            return format!("handles_{input}");
        }
        let situation = self.cases[0].situation;
        let is_shared = self.cases.iter().all(|case| case.situation == situation);
        if let Some(op) =
            situation.filter(|_| is_shared && self.behaviour.situation == Situation::Any)
        {
            return format!("takes_account_of_{}", self.method(op));
        }
        match self.deciding_parameters()[..] {
            [only] => format!("depends_on_{only}"),
            [first, second] => format!("depends_on_{first}_and_{second}"),
            _ if receiver.is_some() && self.op.params.len() == 1 && !result.is_custom => {
                format!("reflects_the_{}", noun(catalog, self.op.params[0].ty))
            }
            _ if self.planner.api.types.contains_key(product.name()) && receiver.is_none() => {
                format!("makes_the_expected_{}", type_words(self.planner, product))
            }
            _ => "returns_the_expected_value".to_owned(),
        }
    }

    /// The parameters in which its cases differ, if their results differ too.
    fn deciding_parameters(&self) -> Vec<&str> {
        let first = self.cases[0];
        let outcome = |case: &Case| {
            let last = case.steps.last()?;
            Some((last.operands.get(1).cloned(), case.outcome.clone()))
        };
        if self
            .cases
            .iter()
            .all(|case| outcome(case) == outcome(first))
        {
            return Vec::new();
        }
        let argument = |case: &Case, name: &str| {
            let mut labels = case.labels.iter();
            labels
                .rfind(|(_, own)| own == name)
                .map(|(code, _)| code.clone())
        };
        let varies = |name: &&str| {
            self.cases
                .iter()
                .any(|it| argument(it, name) != argument(first, name))
        };
        let names = self.op.params.iter().map(|param| param.name.as_str());
        names.filter(varies).collect()
    }
}
