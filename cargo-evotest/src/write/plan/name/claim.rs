//! The part of a name that says what its subject does: by its docs, its signature, or what its cases show.

use heck::ToSnakeCase;

use super::{Namer, first_words, joined, type_words};
use crate::model::catalog::RECORDED;
use crate::model::syntax;
use crate::project::api::{FAILING_READER, FAILING_WRITER, Ty};
use crate::util::regex::regex;
use crate::write::plan::case::PlannedCase;
use crate::write::plan::columns::plain_cell;
use crate::write::plan::outcome::CallOutcome;
use crate::write::plan::phrase;
use crate::write::plan::variables::noun;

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

impl Namer<'_> {
    /// What the docs give as the one cause of a failure.
    fn failure_condition(&self, is_only: bool) -> Option<String> {
        let condition = phrase::failure_condition(self.docs())?;
        is_only.then(|| joined(&condition))
    }

    /// What goes wrong in all its cases, if a reader or a writer is made to fail there.
    fn planted_failure(&self) -> Option<&'static str> {
        let uses = |case: &PlannedCase, helper: &str| {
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

    pub(super) fn claim(&self, is_only: bool) -> String {
        let outcome = &self.behaviour.outcome;
        if let Some(condition) = self.failure_condition(is_only) {
            match outcome {
                CallOutcome::Failure(None) => return format!("fails_{condition}"),
                CallOutcome::Success(Some(it)) if it == "none" => {
                    return format!("returns_none_{condition}");
                }
                _ => {}
            }
        }
        if let (CallOutcome::Failure(_), Some(error)) = (outcome, self.planted_failure()) {
            return format!("passes_on_{error}");
        }
        match outcome {
            CallOutcome::Success(None) => self.success(),
            CallOutcome::Success(Some(variant)) => self.specific_success(variant),
            CallOutcome::Failure(Some(variant)) if ERROR_SOURCES.contains(&variant.as_str()) => {
                format!("fails_with_{variant}_error")
            }
            CallOutcome::Failure(Some(variant)) => format!("fails_with_{variant}"),
            CallOutcome::Failure(None) if self.takes_text() => "rejects_invalid_input".to_owned(),
            CallOutcome::Failure(None) => match self.input_kinds() {
                Some(input) => format!("rejects_{input}"),
                None => "reports_an_error".to_owned(),
            },
            CallOutcome::Unchanged => "keeps_text_that_needs_no_change".to_owned(),
            CallOutcome::Row(label) | CallOutcome::Titled(label) => first_words(label),
            CallOutcome::Panic => match phrase::panic_condition(self.docs()) {
                Some(condition) if is_only => format!("panics_{}", joined(&condition)),
                _ => match self.panic_message() {
                    Some(message) => format!("panics_{message}"),
                    None => "panics".to_owned(),
                },
            },
            CallOutcome::Fault(expectation) => expectation.to_snake_case(),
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
            first @ CallOutcome::Success(Some(answer))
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
            let outcome = CallOutcome::Success(Some(answer.to_string()));
            let agrees =
                |case: &&PlannedCase| (case.outcome == outcome) == (case.situation == Some(op));
            self.cases.iter().all(agrees)
        };
        let answer = [true, false].into_iter().find(is_decided)?;
        Some(format!("is_{answer}_only_after_{}", self.method(op)))
    }
}

/// The last method that a case expects a mock to have recorded.
fn recorded_command(case: &PlannedCase) -> Option<String> {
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
fn gives_back_an_input(case: &PlannedCase) -> bool {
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
