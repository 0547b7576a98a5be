//! Names a test for what it calls and what comes of that, in the words of the public API.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use super::variables::noun;
use super::{
    Behaviour, Case, Expectation, Outcome, Planner, Situation, Theme, kind, phrase, plain_cell,
};
use crate::api::Function;
use crate::api::builtin::{FAILING_READER, FAILING_WRITER};
use crate::api::ty::{Head, Ty};
use crate::catalog::{Op, OpId, RECORDED};
use crate::source::regex;
use crate::syntax;

/// The most words of a diagram's label, or of a panic's message, that a name takes.
const QUOTED_WORDS: usize = 9;
/// A name takes only so many words from the docs that it is no longer.
const NAME_LIMIT: usize = 80;
/// Variants that say where an error comes from, and not what is wrong.
const ERROR_SOURCES: [&str; 8] = [
    "io", "custom", "config", "other", "parse", "json", "utf8", "syntax",
];
/// What the methods of std's traits do, for those that have no docs of their own.
const TRAIT_METHODS: &[(&str, &str)] = &[
    ("from_iter", "collects all items"),
    ("extend", "adds all items"),
    ("into_iter", "yields the items in order"),
    ("next", "yields the first remaining item"),
    ("next_back", "yields the last remaining item"),
    ("write", "stores the bytes and counts them"),
    ("write_str write_char", "appends the text"),
    ("flush", "succeeds"),
    ("size_hint", "bounds the remaining items"),
    ("len count", "counts the remaining items"),
    ("clone clone_from", "copies the contents"),
    ("default", "gives the initial value"),
    ("eq ne", "compares the contents"),
    ("cmp partial_cmp lt le gt ge", "orders the values"),
    ("hash", "follows equality"),
    (
        "deref as_ref borrow deref_mut as_mut borrow_mut",
        "exposes the contents",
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
    if ty
        .pointee()
        .is_some_and(|it| matches!(it.head, Head::Param(_)))
    {
        return "reference".to_owned();
    }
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
        if let Situation::After(op) = self.behaviour.situation {
            name += &format!("_{}", self.situation(op));
        }
        if gate.needs_64_bits && !is_only {
            name += "_on_64_bits";
        }
        let mut qualifiers = Vec::new();
        qualifiers.extend(self.panic_message());
        if self.behaviour.outcome == Outcome::Panic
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
        if let Outcome::Titled(title) = &self.behaviour.outcome {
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
        if self.behaviour.situation != Situation::Any
            && self.behaviour.outcome == Outcome::Success(None)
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
        let function = self.planner.catalog[op].function;
        first_words(function.map_or("change", |it| &self.planner.api.functions[it].name))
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
        let pads = |case: &&Case| self.planner.catalog[case.subject].pads();
        self.cases.iter().all(pads)
    }

    /// What the docs give as the one cause of a failure.
    fn failure_condition(&self, is_only: bool) -> Option<String> {
        let condition = phrase::failure_condition(self.docs())?;
        is_only.then(|| joined(&condition))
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

    /// What goes wrong in all its cases, if a reader or a writer is made to fail there.
    fn planted_failure(&self) -> Option<&'static str> {
        let uses = |case: &Case, helper: &str| {
            let mut items = case.steps.iter().flat_map(|it| it.operands[0].items());
            items.any(|item| helper.ends_with(&format!("::{}", item.name())))
        };
        let failures: [(&[&str], &str); 3] = [
            (&[FAILING_WRITER], "a_write_error"),
            (&[FAILING_READER], "a_read_error"),
            (&[FAILING_WRITER, FAILING_READER], "an_io_error"),
        ];
        let all_use = |helpers: &[&str]| {
            let mut cases = self.cases.iter();
            cases.all(|case| helpers.iter().any(|it| uses(case, it)))
        };
        failures.into_iter().find(|it| all_use(it.0)).map(|it| it.1)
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
            Some(owner) if !is_telling && !owner.is_empty() && owner != method => {
                format!("{owner}_{method}")
            }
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

    fn docs(&self) -> &str {
        self.function.map_or("", |function| &function.docs)
    }

    fn summary(&self) -> Option<String> {
        let room = NAME_LIMIT.saturating_sub(self.subject().len());
        let summary = joined(&phrase::summary(self.docs(), room)?);
        // The docs of a predicate may state a rule, and name nothing that it returns.
        let is_predicate = self.function.is_some_and(|it| it.output.name() == "bool");
        let states_rule = regex!(r"^\s*An? ").is_match(self.docs());
        (!is_predicate || !states_rule).then_some(summary)
    }

    fn takes_text(&self) -> bool {
        let is_text = |ty: &Ty| *ty == Ty::text() || *ty == Ty::bytes() || *ty == Ty::string();
        let mut params = self.op.params.iter();
        params.any(|param| is_text(&self.planner.catalog[param.ty].ty))
    }

    fn claim(&self, is_only: bool) -> String {
        let outcome = &self.behaviour.outcome;
        if let Some(condition) = self.failure_condition(is_only) {
            match outcome {
                Outcome::Failure(None) => return format!("fails_{condition}"),
                Outcome::Success(Some(it)) if it == "none" => {
                    return format!("returns_none_{condition}");
                }
                _ => {}
            }
        }
        if let (Outcome::Failure(_), Some(error)) = (outcome, self.planted_failure()) {
            return format!("passes_on_{error}");
        }
        match outcome {
            Outcome::Success(None) => self.success(),
            Outcome::Success(Some(variant)) => self.specific_success(variant),
            Outcome::Failure(Some(variant)) if ERROR_SOURCES.contains(&variant.as_str()) => {
                format!("fails_with_{variant}_error")
            }
            Outcome::Failure(Some(variant)) => format!("fails_with_{variant}"),
            Outcome::Failure(None) if self.takes_text() => "rejects_invalid_input".to_owned(),
            Outcome::Failure(None) => match self.input_kinds() {
                Some(input) => format!("rejects_{input}"),
                None => "reports_an_error".to_owned(),
            },
            Outcome::Unchanged => "keeps_text_that_needs_no_change".to_owned(),
            Outcome::Row(label) | Outcome::Titled(label) => first_words(label),
            Outcome::Panic => match phrase::panic_condition(self.docs()) {
                Some(condition) if is_only => format!("panics_{}", joined(&condition)),
                _ => match self.panic_message() {
                    Some(message) => format!("panics_{message}"),
                    None => "panics".to_owned(),
                },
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
        // A setter's docs often name what it sets, which reads as what a getter returns.
        let gives_nothing = self.op.is_builder_step() || result.is_unit();
        let is_misread = |it: &String| gives_nothing && it.starts_with("returns_");
        if let Some(summary) = self.summary().filter(|it| !is_misread(it)) {
            return summary;
        }
        if let Some(command) = self.cases.iter().find_map(|case| recorded_command(case)) {
            return format!("calls_{command}");
        }
        let receiver = self.op.params.first().filter(|param| param.name == "self");
        if result.ty.std_name() == "Result" && self.takes_text() {
            return format!(
                "accepts_{}",
                self.input_kinds().as_deref().unwrap_or("valid_input")
            );
        }
        if let Some(receiver) = receiver.filter(|it| result.is_unit() || it.ty == self.op.result) {
            return format!("updates_the_{}", noun(catalog, receiver.ty));
        }
        if let Some(input) = self.input_kinds() {
            return format!("handles_{input}");
        }
        if let Some(claim) = self.by_situation() {
            return claim;
        }
        // Of a free function, that would be chance.
        let has_object = self.function.is_some_and(|it| it.owner.is_some());
        if has_object && self.cases.iter().all(|case| gives_back_an_input(case)) {
            return "returns_the_value_that_was_stored".to_owned();
        }
        let product = match result.ty.std_name() {
            "Option" | "Result" => &result.ty.args[0],
            _ => &result.ty,
        };
        if *product == Ty::unit() {
            return "succeeds".to_owned();
        }
        if *product == Ty::named("bool") {
            return self.answers();
        }
        if let Some(definition) = self.planner.api.types.get(product.name())
            && receiver.is_none()
        {
            let verb = if definition.is_enum {
                "chooses"
            } else {
                "builds"
            };
            return format!("{verb}_the_{}", type_words(self.planner, product));
        }
        if self.op.params.is_empty() {
            return "returns_its_value".to_owned();
        }
        let is_object = self.planner.api.types.contains_key(product.name())
            && type_words(self.planner, product) != name;
        match receiver.and(self.owner()) {
            Some(_) if is_object => format!("gives_the_{}", type_words(self.planner, product)),
            Some(owner) if self.op.params.len() == 1 => format!("describes_the_{owner}"),
            _ => "handles_typical_input".to_owned(),
        }
    }

    /// For a predicate that has no docs.
    fn answers(&self) -> String {
        match &self.cases[0].outcome {
            first @ Outcome::Success(Some(answer))
                if self.cases.iter().all(|it| it.outcome == *first) =>
            {
                format!("returns_{answer}")
            }
            _ => "tells_true_from_false".to_owned(),
        }
    }

    /// For a test in which one call of the set-up decides the result.
    fn by_situation(&self) -> Option<String> {
        let op = self.cases.iter().find_map(|case| case.situation)?;
        if self.shared_situation().is_some() {
            let method = self.method(op);
            return Some(format!(
                "takes_account_of_{}",
                method.trim_start_matches("with_")
            ));
        }
        let is_decided = |answer: &bool| {
            let outcome = Outcome::Success(Some(answer.to_string()));
            let agrees = |case: &&Case| (case.outcome == outcome) == (case.situation == Some(op));
            self.cases.iter().all(agrees)
        };
        let answer = [true, false].into_iter().find(is_decided)?;
        Some(format!("is_{answer}_only_after_{}", self.method(op)))
    }
}

/// The last method that a case expects a spy to have recorded.
fn recorded_command(case: &Case) -> Option<String> {
    let [actual, expected] = &case.steps.last()?.operands[..] else {
        return None;
    };
    let call = expected
        .operands
        .last()
        .filter(|_| actual.is_method(RECORDED))?;
    let call = call.canonical();
    Some(regex!(r#""(\w+)\("#).captures(&call)?[1].to_owned())
}

/// Whether a case ends by expecting a literal that it has put into an object.
fn gives_back_an_input(case: &Case) -> bool {
    let Some([_, expected]) = case.steps.last().map(|step| &step.operands[..]) else {
        return false;
    };
    let expected = match &expected.operands[..] {
        [inner] if matches!(expected.head, syntax::Head::Call(_)) => inner,
        _ => expected,
    };
    // Any case is likely to have one of these.
    let is_trifle =
        ["0", "1", "true", "false", "None", "\"\"", "[]"].contains(&expected.canonical().as_str());
    let mut inputs = case.steps.iter().flat_map(|step| step.operands[0].parts());
    !is_trifle && inputs.any(|input| plain_cell(input) == *expected)
}
