//! Prints typed tests. Text exists only from here on.

mod documents;
pub mod namespace;
pub mod rustfmt;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::plan::{ACTUAL, ARGUMENTS_WIDTH, Action, Expectation, Gate, Section, Step};
use crate::catalog::Catalog;
use crate::catalog::lower::scratch;
use crate::source::regex;
use crate::syntax::{Expr, FullPaths, Head, Item, Printer, Scope, identifier};
use namespace::Namespace;
pub use table::row;

pub const INDENT: &str = "    ";
/// rustfmt's default. It leaves alone a statement that it cannot fit, so a longer one is broken here.
const LINE_WIDTH: usize = 100;
/// The gate of a test that runs in a scratch folder. On Windows no variable moves the home folder.
pub const LINUX: &str = "target_os = \"linux\"";

pub struct TestFunction {
    pub name: String,
    pub gate: Gate,
    pub expectation: Expectation,
    pub allowed: BTreeSet<String>,
    pub sections: Vec<Section>,
}

/// The text of each function. One that is gated on a feature or a system has its own imports and helpers,
/// which are there only when it is.
pub fn functions(
    namespace: &mut Namespace<'_>,
    all: &[TestFunction],
    edition: &str,
) -> Vec<String> {
    let is_gated = |it: &TestFunction| it.gate.may_hide_items();
    let mut named = FullPaths::default();
    for function in all.iter().filter(|it| !is_gated(it)) {
        body(&mut named, &function.sections, edition);
    }
    namespace.import_most_used(&named.items);

    let mut texts = vec![String::new(); all.len()];
    for (text, function) in texts.iter_mut().zip(all).filter(|(_, it)| !is_gated(it)) {
        let body = body(namespace, &function.sections, edition);
        *text = function.text(namespace.catalog, "", &body);
    }
    for (text, function) in texts.iter_mut().zip(all).filter(|(_, it)| is_gated(it)) {
        *text = self_contained(namespace, function, edition);
    }
    texts
}

/// A function that has for itself whatever `namespace` lacks.
pub fn self_contained(namespace: &Namespace<'_>, function: &TestFunction, edition: &str) -> String {
    let mut own = namespace.nested();
    let body = body(&mut own, &function.sections, edition);
    function.text(namespace.catalog, &indented(&own.preamble()), &body)
}

impl TestFunction {
    fn is_async(&self) -> bool {
        self.sections.iter().any(|section| match section {
            Section::Plain(steps) => steps.iter().any(awaits),
            Section::Table(table) => table.body.iter().any(awaits),
        })
    }

    fn text(&self, catalog: &Catalog, preamble: &str, body: &str) -> String {
        let (test, qualifier) = match self.is_async() {
            true if catalog.pauses_time => ("tokio::test(start_paused = true)", "async "),
            true => ("tokio::test", "async "),
            false => ("test", ""),
        };
        let mut attributes = vec![test.to_owned()];
        attributes.extend(condition(&self.gate).map(|it| format!("cfg({it})")));
        match &self.expectation {
            Expectation::Passes => {}
            Expectation::Panics(message) if message.is_empty() => {
                attributes.push("should_panic".to_owned());
            }
            Expectation::Panics(message) => {
                let message = Expr::text(message).canonical();
                attributes.push(format!("should_panic(expected = {message})"));
            }
            Expectation::Fails(reason) => {
                attributes.push(format!("ignore = {}", Expr::text(reason).canonical()));
            }
        }
        attributes.extend(self.allowed.iter().map(|lint| format!("allow({lint})")));
        let attributes: String = attributes.iter().map(|it| format!("#[{it}]\n")).collect();
        format!(
            "{attributes}{qualifier}fn {}() {{\n{preamble}{body}}}\n",
            self.name
        )
    }
}

/// What stands in a test's `cfg`.
pub fn condition(gate: &Gate) -> Option<String> {
    let mut parts: Vec<String> = gate
        .on
        .iter()
        .map(|it| format!("feature = {it:?}"))
        .collect();
    parts.extend(gate.off.iter().map(|it| format!("not(feature = {it:?})")));
    if gate.needs_64_bits {
        parts.push("target_pointer_width = \"64\"".to_owned());
    }
    if gate.is_isolated {
        parts.push(LINUX.to_owned());
    }
    let system = gate.system.iter();
    parts.extend(
        system
            .filter(|it| !gate.is_isolated || !follows_from_linux(it))
            .cloned(),
    );
    match parts.len() {
        0 | 1 => parts.pop(),
        _ => Some(format!("all({})", parts.join(", "))),
    }
}

/// Whether a predicate that holds on this Linux holds on any other.
fn follows_from_linux(predicate: &str) -> bool {
    let keys = ["unix", "windows", "target_os", "target_family"];
    keys.iter().any(|key| predicate.contains(key))
}

/// The lines of a function's body. A blank line parts the sections, but for single statements.
pub fn body(scope: &mut dyn Scope, sections: &[Section], edition: &str) -> String {
    let mut text = String::new();
    for (index, section) in sections.iter().enumerate() {
        if index > 0 && !(section.is_one_line() && sections[index - 1].is_one_line()) {
            text.push('\n');
        }
        text += &indented(&match section {
            Section::Plain(steps) => statements(scope, steps, &[]),
            Section::Table(table) => table::text(scope, table, edition),
        });
    }
    text
}

/// `message` goes into each assertion.
pub fn statements(scope: &mut dyn Scope, steps: &[Step], message: &[Expr]) -> String {
    if let [first, inner @ ..] = steps
        && first.action == Action::Enter
    {
        let (opening, closing) = enclosure(scope, &first.operands[0], inner);
        let inner = indented(&statements(scope, inner, message));
        return format!("{opening}\n{inner}{closing}\n");
    }
    let steps = steps.iter().flat_map(|step| narrowed(step, message));
    steps
        .map(|step| broken(statement(scope, &step, message)))
        .collect()
}

/// The helper that runs these steps in a scratch folder.
pub fn enclosing_helper<'a>(steps: impl IntoIterator<Item = &'a Step>) -> &'static str {
    if steps.into_iter().any(awaits) {
        scratch::ISOLATED_ASYNC
    } else {
        scratch::ISOLATED
    }
}

/// What stands before and after steps that run in a scratch folder.
fn enclosure(scope: &mut dyn Scope, scratch: &Expr, steps: &[Step]) -> (String, &'static str) {
    let helper = enclosing_helper(steps);
    let (opening, closing) = match helper {
        scratch::ISOLATED_ASYNC => ("async {", "}).await;"),
        _ => ("|| {", "});"),
    };
    let helper = scope.name(&Item::Helper(helper.to_owned()));
    let scratch = Printer(scope).expr(scratch);
    (format!("{helper}({scratch}, {opening}"), closing)
}

/// All on one line.
pub fn line(scope: &mut dyn Scope, steps: &[Step]) -> String {
    if let [first, inner @ ..] = steps
        && first.action == Action::Enter
    {
        let (opening, closing) = enclosure(scope, &first.operands[0], inner);
        return format!("{opening} {} {closing}", line(scope, inner));
    }
    Vec::from_iter(steps.iter().map(|step| statement(scope, step, &[]))).join(" ")
}

fn awaits(step: &Step) -> bool {
    step.parts().any(|part| part.head == Head::Await)
}

/// An assertion that rustfmt would spread over many lines takes two, if its result is named first.
fn narrowed(step: &Step, message: &[Expr]) -> Vec<Step> {
    let fits = |step: &Step| {
        let Action::Assert(kind) = step.action else {
            return true;
        };
        let arguments = kind.to_macro(&step.operands, message).operands;
        arguments.iter().map(|it| it.width() + 2).sum::<usize>() - 2 <= ARGUMENTS_WIDTH
    };
    let compares = step.operands.len() > 1;
    if !step.may_bind || !compares || fits(step) {
        return vec![step.clone()];
    }
    let mut short = step.clone();
    let result = std::mem::replace(&mut short.operands[0], Expr::variable(ACTUAL));
    if fits(&short) || result.width() > ARGUMENTS_WIDTH {
        vec![Step::bind(ACTUAL, result), short]
    } else {
        vec![step.clone()]
    }
}

/// On one line.
pub fn statement(scope: &mut dyn Scope, step: &Step, message: &[Expr]) -> String {
    let mut printer = Printer(scope);
    let first = &step.operands[0];
    match &step.action {
        Action::Let {
            name,
            is_mutable,
            ty,
        } => {
            let mutable = if *is_mutable { "mut " } else { "" };
            let ty = ty
                .as_ref()
                .map(|ty| format!(": {}", printer.ty(ty)))
                .unwrap_or_default();
            format!(
                "let {mutable}{}{ty} = {};",
                identifier(name),
                printer.expr(first)
            )
        }
        Action::Destructure(names) => {
            format!("let ({}) = {};", names.join(", "), printer.expr(first))
        }
        Action::Evaluate => format!("{};", printer.expr(first)),
        Action::Discard => format!("let _ = {};", printer.expr(first)),
        Action::Assert(kind) => {
            format!("{};", printer.expr(&kind.to_macro(&step.operands, message)))
        }
        Action::Include | Action::Enter => printer.expr(first),
    }
}

/// A statement as whole lines.
fn broken(statement: String) -> String {
    if statement.chars().count() + 2 * INDENT.len() <= LINE_WIDTH {
        return statement + "\n";
    }
    let mut whole = documents::left_alone(&format!("fn f() {{ {statement} }}"), items);
    // Inside a macro, rustfmt keeps a list's last comma even on one line. A tuple of one needs it.
    if regex!(r"\w![(\[]").is_match(&statement) && !statement.contains(",)") {
        whole = regex!(r",(\n *[)\]])")
            .replace_all(&whole, "$1")
            .into_owned();
    }
    let lines: Vec<&str> = whole.lines().collect();
    match &lines[..] {
        [_, inner @ .., _] => {
            let unindented = inner
                .iter()
                .map(|line| line.strip_prefix(INDENT).unwrap_or(line));
            unindented.map(|line| format!("{line}\n")).collect()
        }
        _ => statement + "\n",
    }
}

/// Lays out items, with a blank line between them. What does not parse is left to the compiler.
fn items(code: &str) -> String {
    let is_understood = |file: &syn::File| {
        !file
            .items
            .iter()
            .any(|it| matches!(it, syn::Item::Verbatim(_)))
    };
    let Some(file) = syn::parse_file(code).ok().filter(is_understood) else {
        return format!("{code}\n");
    };
    let alone = |item: &syn::Item| {
        let mut own = file.clone();
        own.items = vec![item.clone()];
        // It leaves no blank line between methods.
        let text = prettyplease::unparse(&own);
        text.replace("\n    }\n    fn ", "\n    }\n\n    fn ")
            .replace("\n    }\n    ///", "\n    }\n\n    ///")
    };
    Vec::from_iter(file.items.iter().map(alone)).join("\n")
}

/// No literal of ours has a line break in it.
pub fn indented(text: &str) -> String {
    let line = |line: &str| match line {
        "" => "\n".to_owned(),
        _ => format!("{INDENT}{line}\n"),
    };
    text.lines().map(line).collect()
}
