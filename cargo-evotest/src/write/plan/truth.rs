//! Whether the name of a stored test would be true of another case.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

use super::step::Step;
use crate::model::syntax::{Expr, Head, Prefix};

/// Whether a test's `name`, which is true of the case `old`, is also true of the case `new`.
pub fn name_stays_true(name: &str, old: &[Step], new: &[Step]) -> bool {
    let decides =
        |word: &String| word == "Ok" || word == "Err" || name.contains(&word.to_snake_case());
    !outcome_words(old)
        .symmetric_difference(&outcome_words(new))
        .any(decides)
}

/// The variants and truth values that some steps assert, which a test's name may quote.
fn outcome_words(steps: &[Step]) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for step in steps.iter().filter(|it| it.is_assertion()) {
        let actual = &step.operands[0];
        if step.operands.len() == 1 {
            let is_negated = actual.head == Head::Prefix(Prefix::Not) || actual.is_infix("!=");
            words.insert((!is_negated).to_string());
        }
        if actual
            .parts()
            .iter()
            .any(|it| it.is_method("unwrap_err") || it.is_method("is_err"))
        {
            words.insert("Err".to_owned());
        }
        for part in step.operands[1..].iter().flat_map(|it| it.parts()) {
            if let Head::Path(path) | Head::Call(path) | Head::Struct { path, .. } = &part.head {
                let text = Expr::from(path.without_arguments()).canonical();
                words.extend(text.rsplit("::").next().map(str::to_owned));
            }
        }
    }
    words
}
