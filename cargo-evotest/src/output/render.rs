//! Writes a test's statements, with the drop order that the interpreter gave them.

use std::collections::BTreeSet;

use super::expression::{Mode, Writer, held};
use super::file::Entry;
use super::literal;
use crate::catalog::code::{Dialect, Piece, Role};
use crate::catalog::{Catalog, Kind, Op, Pass, TypeId};
use crate::output::written::Binding;
use crate::program::{Slots, Statement, Value, members};
use crate::source::snippet::renamed;
use crate::subject::Subject;
use crate::suite::check::Check;
use crate::suite::{Purpose, Test};
use crate::syntax::identifier;

/// A longer expression gets a variable, even if it is used only once.
const INLINE_LIMIT: usize = 72;
const LITERAL_LIMIT: usize = 36;

/// Macros and modules aside, a variable would hide nothing of the prelude but this.
const RESERVED: &[&str] = &["drop", "self", "crate", "super"];

/// The test, without a name yet.
pub fn entry(subject: &Subject<'_>, test: &Test, is_pedantic: bool) -> Entry {
    let statements = statements(subject, test, is_pedantic);
    Entry {
        name: "unnamed".to_owned(),
        gate: super::gate::gate(subject, test, &statements),
        attributes: attributes(test),
        allowed: BTreeSet::new(),
        statements,
    }
}

fn attributes(test: &Test) -> String {
    match &test.purpose {
        Purpose::Passes => String::new(),
        Purpose::Panics(message) if message.is_empty() => "#[should_panic]\n".to_owned(),
        Purpose::Panics(message) => {
            format!("#[should_panic(expected = {})]\n", literal::text(message))
        }
        Purpose::Reproduces(finding) => {
            let message: String = finding
                .message
                .lines()
                .next()
                .unwrap_or_default()
                .chars()
                .take(160)
                .collect();
            format!(
                "#[ignore = {}]\n",
                literal::text(&format!("{}:{}: {message}", finding.file, finding.line))
            )
        }
    }
}

/// A line for each statement, without indentation.
pub fn statements(subject: &Subject<'_>, test: &Test, is_pedantic: bool) -> Vec<String> {
    let (catalog, program, mut lines) = (&subject.problem.catalog, &test.program, Vec::new());
    let mut writer = Writer {
        catalog,
        slots: Vec::new(),
        is_pedantic,
    };
    let (inlinable, mut names, mut bound) =
        (inlinable(catalog, test), taken_names(catalog, test), 0);
    for (index, statement) in program.statements.iter().enumerate() {
        let needs_drop = |&slot: &usize| test.results.get(slot).is_some_and(|seen| seen.needs_drop);
        lines.extend(
            members(statement.drops & bound)
                .rev()
                .filter(needs_drop)
                .map(|slot| format!("drop({});", writer.slots[slot].1)),
        );
        let (op, check) = (&catalog[statement.op], test.check(catalog, index));
        let statement = &hoist(&mut writer, statement, &mut names, &mut lines);
        let mut code = call(&writer, op, statement);
        let broken = broken_check(subject, test).filter(|_| index == test.subject);
        let checked = broken.map(|check| checked_call(&writer, statement, check));
        writer.slots.truncate(index);
        if let Some(checked) = checked {
            lines.extend(checked);
        } else if program.kept >> index & 1 == 0 && !(check.is_some() && is_mutable_access(op)) {
            lines.push(match check {
                Some(check) => assertion(&writer, op, &code, &test.results[index].value, check),
                None if catalog[op.result].is_unit() => format!("{code};"),
                None => format!("let _ = {code};"),
            });
        } else if is_pedantic
            || inlinable >> index & 1 == 0
            || visible_length(&code) > INLINE_LIMIT
                && op.kind != Kind::Place
                && may_bind(catalog, test, index, bound)
        {
            let name = variable(catalog, test, index, &mut names);
            let is_spelled = op.kind == Kind::Let
                && (is_pedantic
                    || catalog[op.result].label.contains("dyn ")
                    || catalog[op.result].label.contains("fn("));
            let annotation = if is_spelled {
                format!(": {}", writer.type_name(op.result))
            } else {
                String::new()
            };
            lines.push(format!(
                "let {}{name}{annotation} = {code};",
                if is_changed(catalog, test, index) {
                    "mut "
                } else {
                    ""
                }
            ));
            lines.extend(check.map(|check| {
                writer.assertion(&name, op.result, &test.results[index].value, check) + ";"
            }));
            (code, bound) = (name, bound | 1 << index);
        }
        writer.slots.push((op.result, code));
    }
    lines
}

/// For a reproducer of a broken contract or of a rule of a diagram: what comes before the call, and what after.
fn broken_check(subject: &Subject<'_>, test: &Test) -> Option<(String, Vec<String>)> {
    let Purpose::Reproduces(finding) = &test.purpose else {
        return None;
    };
    if let Some(deviation) = finding.diagram.as_ref().filter(|it| it.state.is_none()) {
        let (before, after) = &subject.models.rows[deviation.row].check;
        let function = &subject.api.functions[subject.models.rows[deviation.row].function];
        return Some((
            subject.api.with_imports(&without_self(before), function),
            vec![after.clone()],
        ));
    }
    let function = subject.problem.catalog[test.program.statements[test.subject].op]
        .function
        .filter(|_| finding.kind.asserts_contract())?;
    let conditions = subject.choices[function]
        .mark
        .contracts
        .iter()
        .filter(|(kind, _)| kind == "ensures");
    let check = |(_, condition): &(String, String)| {
        format!(
            "assert!({});",
            subject
                .api
                .with_imports(&without_self(condition), &subject.api.functions[function])
        )
    };
    Some((String::new(), conditions.map(check).collect()))
}

fn without_self(code: &str) -> String {
    renamed(code, |name| (name == "self").then(|| "this".to_owned()))
}

/// A call whose arguments have the names of the parameters, and whose result is `ret`.
fn checked_call(
    writer: &Writer<'_>,
    statement: &Statement,
    (before, after): (String, Vec<String>),
) -> Vec<String> {
    let op = &writer.catalog[statement.op];
    let name = |n: usize| op.params[n].name.replace("self", "this");
    let bind = |(n, arg): (usize, &Value)| {
        format!(
            "let {} = {};",
            name(n),
            writer.value(op.params[n].ty, arg, Mode::Exact)
        )
    };
    let call = writer.expand(&op.code, Dialect::Exact, &|n, _| {
        (
            name(n),
            writer.catalog[op.params[n].ty].label.starts_with('&'),
        )
    });
    let lines = statement
        .args
        .iter()
        .enumerate()
        .map(bind)
        .chain([before, format!("let ret = {call};")])
        .chain(after);
    lines.filter(|line| !line.is_empty()).collect()
}

/// Gives a variable to each long literal of the crate's own types. The statement that is returned uses those,
/// as slots past the end of the program's.
fn hoist(
    writer: &mut Writer<'_>,
    statement: &Statement,
    names: &mut BTreeSet<String>,
    lines: &mut Vec<String>,
) -> Statement {
    let (catalog, mut statement) = (writer.catalog, statement.clone());
    for (arg, param) in statement
        .args
        .iter_mut()
        .zip(&catalog[statement.op].params)
        .filter(|_| catalog[statement.op].kind == Kind::Call)
    {
        let (ty, value) = match &*arg {
            Value::Form(form, fields) if catalog[param.ty].forms()[*form as usize].is_borrow => {
                (arg.child_type(catalog, param.ty, 0), &fields[0])
            }
            _ => (param.ty, &*arg),
        };
        if matches!(value, Value::Form(..))
            && catalog[ty].is_custom
            && catalog[param.ty]
                .source(ty)
                .is_some_and(|it| it.pass != Pass::Mutable)
        {
            let code = writer.value(ty, value, Mode::Exact);
            if visible_length(&code) > LITERAL_LIMIT {
                let name = fresh_name([Some(&catalog[ty].noun), None], &catalog[ty].noun, names);
                lines.push(format!("let {name} = {code};"));
                *arg = Value::Slot(writer.slots.len());
                writer.slots.push((ty, name));
            }
        }
    }
    statement
}

/// The length of code once its paths are cut to names.
fn visible_length(code: &str) -> usize {
    let parts = code.split(['«', '»']).enumerate();
    parts
        .map(|(index, part)| {
            if index % 2 == 1 {
                part.rsplit("::").next().unwrap_or(part)
            } else {
                part
            }
            .chars()
            .count()
        })
        .sum()
}

/// `&mut a[i]` and `&mut *a` need a variable. Where they are only read, rustc calls `index` or `deref` in their place.
fn is_mutable_access(op: &Op) -> bool {
    op.function.is_some() && op.code.0.starts_with("&mut ")
}

/// A variable must not borrow from a temporary.
fn may_bind(catalog: &Catalog, test: &Test, index: usize, bound: Slots) -> bool {
    let statement = &test.program.statements[index];
    !catalog[catalog[statement.op].result].borrows || statement.slots() & !bound == 0
}

pub fn call(writer: &Writer<'_>, op: &Op, statement: &Statement) -> String {
    let argument = |n: usize, role| {
        let mode = if op.params[n].is_exact || writer.is_pedantic {
            Mode::Exact
        } else {
            Mode::Inferred
        };
        writer.argument(op.params[n].ty, &statement.args[n], mode, role)
    };
    let code = writer.expand(&op.code, Dialect::Exact, &argument);
    if op.kind == Kind::Place {
        format!("&{}", held(&code, Binding::Prefix))
    } else {
        code
    }
}

fn assertion(writer: &Writer<'_>, op: &Op, code: &str, value: &Value, check: Check) -> String {
    let is_unequal =
        *value == Value::Int(0) && op.code.0.contains(" == ") && code.matches(" == ").count() == 1;
    if is_unequal {
        format!("assert!({});", code.replace(" == ", " != "))
    } else {
        writer.assertion(code, op.result, value, check) + ";"
    }
}

/// Whether the variable is borrowed mutably, and not just through the reference that it holds.
fn is_changed(catalog: &Catalog, test: &Test, slot: usize) -> bool {
    let own = catalog[test.program.statements[slot].op].result;
    let mut uses = test
        .program
        .nodes(catalog)
        .into_iter()
        .filter(|(_, value)| **value == Value::Slot(slot));
    uses.any(|(ty, _)| {
        catalog[ty]
            .source(own)
            .is_some_and(|source| source.pass == Pass::Mutable && !source.through)
    })
}

/// The slots whose code can stand in the one place that uses them.
fn inlinable(catalog: &Catalog, test: &Test) -> Slots {
    let (program, nodes) = (&test.program, test.program.nodes(catalog));
    // Whether the next statement's value is still borrowing when its own statement has ended.
    let (mut slots, mut is_lent_on): (Slots, bool) = (0, false);
    for (index, statement) in program.statements.iter().enumerate().rev() {
        let op = &catalog[statement.op];
        let fits = |next: &Statement| {
            let user = &catalog[next.op];
            let pass = catalog[user.params.first()?.ty]
                .source(op.result)
                .filter(|_| next.args[0] == Value::Slot(index))?
                .pass;
            let is_receiver = user
                .code
                .pieces(Dialect::Exact)
                .iter()
                .any(|piece| matches!(piece, Piece::Argument(0, Role::Receiver | Role::Place)));
            let is_guard = test.results.get(index).is_none_or(|seen| seen.needs_drop)
                && catalog[op.result].borrows;
            let is_safe = pass == Pass::Value || pass == Pass::Shared && !is_lent_on && !is_guard;
            Some(is_safe && next.drops == 0 && (is_receiver || user.params.len() == 1))
        };
        let is_used_once = nodes
            .iter()
            .filter(|(_, value)| **value == Value::Slot(index))
            .count()
            == 1;
        // A value that is made from literals alone, and moved into a larger one, can be made where it is wanted.
        let is_field =
            |&(ty, value): &(TypeId, &Value)| *value == Value::Slot(index) && ty == op.result;
        let is_argument = program
            .statements
            .iter()
            .any(|other| other.args.contains(&Value::Slot(index)));
        let is_made_afresh = members(program.history(catalog, index))
            .all(|slot| slot == index || slot + 1 == index && op.kind == Kind::Unwrap);
        let is_part = !is_argument
            && is_made_afresh
            && !catalog[op.result].borrows
            && nodes.iter().any(is_field);
        let is_inlined = is_used_once
            && !op.code.0.starts_with("match ")
            && !is_mutable_access(op)
            && test.check(catalog, index).is_none()
            && (is_part || program.statements.get(index + 1).and_then(fits) == Some(true));
        slots |= Slots::from(is_inlined) << index;
        is_lent_on = catalog[op.result].borrows
            && program.kept >> index & 1 == 1
            && (!is_inlined || is_lent_on);
    }
    slots
}

/// The names of the functions that the test calls, which a variable would hide.
fn taken_names(catalog: &Catalog, test: &Test) -> BTreeSet<String> {
    let paths = test
        .program
        .statements
        .iter()
        .flat_map(|statement| catalog[statement.op].code.paths(Dialect::Exact));
    paths
        .filter_map(|path| path.rsplit("::").next())
        .chain(RESERVED.iter().copied())
        .map(str::to_owned)
        .collect()
}

/// Named for its type, or for the parameter that it is passed as.
fn variable(catalog: &Catalog, test: &Test, slot: usize, taken: &mut BTreeSet<String>) -> String {
    let ty = &catalog[catalog[test.program.statements[slot].op].result];
    let passed = test
        .program
        .statements
        .iter()
        .filter(|it| catalog[it.op].kind == Kind::Call)
        .flat_map(|it| it.args.iter().zip(&catalog[it.op].params));
    let is_plain = |name: &&str| {
        name.len() > 2
            && *name != "self"
            && name
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && !name.starts_with('_')
    };
    let parameter = passed
        .filter(|(arg, _)| **arg == Value::Slot(slot))
        .map(|(_, param)| param.name.as_str())
        .find(is_plain);
    let noun = ty.noun.as_str();
    fresh_name(
        if ty.is_custom {
            [Some(noun), parameter]
        } else {
            [parameter, Some(noun)]
        },
        noun,
        taken,
    )
}

fn fresh_name(first: [Option<&str>; 2], noun: &str, taken: &mut BTreeSet<String>) -> String {
    let prefixed = ["other", "third", "fourth"].map(|prefix| format!("{prefix}_{noun}"));
    let mut options = first
        .into_iter()
        .flatten()
        .map(str::to_owned)
        .chain(prefixed)
        .chain((5..).map(|n| format!("{noun}_{n}")));
    options
        .find(|name| identifier(name) == *name && taken.insert(name.clone()))
        .unwrap_or_default()
}

use crate::api::{Api, Function, Import};
impl Api {
    /// Marks the crate's items in `code`, so that a test file imports them. Of namesakes, the nearest to `near` is meant.
    pub fn with_imports(&self, code: &str, near: &Function) -> String {
        let own = near
            .owner
            .as_ref()
            .map_or(near.path.as_str(), |owner| owner.name());
        let imports = |name: &str| {
            let is_named = |it: &Import| {
                it.path.starts_with("crate::") && it.path.rsplit("::").next() == Some(name)
            };
            let closeness = |key: &str| {
                let shared = key
                    .split("::")
                    .zip(own.split("::"))
                    .take_while(|(a, b)| a == b)
                    .count();
                (near.output.any(&|part| part.name() == key), shared)
            };
            self.imports
                .iter()
                .filter(|(_, it)| is_named(it))
                .max_by_key(|(key, _)| closeness(key))
                .map(|(_, it)| it)
        };
        crate::source::snippet::renamed(code, |name| {
            imports(name)
                .filter(|_| name.starts_with(char::is_uppercase))
                .map(|import| format!("«{}»", import.path))
        })
    }
}
