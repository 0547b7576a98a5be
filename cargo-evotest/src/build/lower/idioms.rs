//! Writes calls of std's traits in their usual syntax, such as `a + b` for `Add` and `format!` for `Debug`.

use heck::ToSnakeCase;

use super::helpers;
use super::lowering::{CallTemplate, Lowering};
use super::templates::turbofish;
use crate::model::catalog::{Kind, ObserverKind};
use crate::model::syntax::{Expr, Prefix};
use crate::project::api::{Input, Ty};

const OPERATORS: &[(&str, &str)] = &[
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];
const COMPARISONS: &[(&str, &str)] = &[
    ("eq", "=="),
    ("ne", "!="),
    ("lt", "<"),
    ("le", "<="),
    ("gt", ">"),
    ("ge", ">="),
];
const FORMATS: &[(&str, &str)] = &[
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Binary", "b"),
    ("Octal", "o"),
    ("LowerExp", "e"),
    ("UpperExp", "E"),
];
const FLAGS: [&str; 6] = ["#", ">12", "<12", "^12", ".2", "+08"];

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    let entry = table.iter().find(|(key, _)| *key == name);
    entry.map(|(_, value)| *value)
}

/// The template `format!("{:specification}", *argument)`.
pub fn formatted(specification: &str) -> Expr {
    let colon = if specification.is_empty() { "" } else { ":" };
    let template = Expr::text(&format!("{{{colon}{specification}}}"));
    Expr::macro_call("format", [template, Expr::argument(0).dereferenced()])
}

impl Lowering<'_> {
    /// Rewrites `plain`, a call of a trait's method by name, in the trait's own syntax. `None` if it has none.
    pub fn idioms(
        &mut self,
        owner: &Ty,
        of_trait: &Ty,
        plain: &CallTemplate,
    ) -> Option<Vec<CallTemplate>> {
        let name = of_trait.std_name();
        if let Some(format) = look_up(FORMATS, name) {
            return Some(self.format_calls(owner, name, format));
        }
        let [first, second, third] = [0, 1, 2].map(Expr::argument);
        let mut call = plain.clone();
        let operator = look_up(OPERATORS, name.trim_end_matches("Assign"));
        call.template = match name {
            _ if name.ends_with("Assign") => {
                let operator = format!("{}=", operator?);
                first.dereferenced().infix(&operator, second)
            }
            _ if operator.is_some() => first.infix(operator?, second),
            "Neg" => first.prefixed(Prefix::Negate),
            "Not" => first.prefixed(Prefix::Not),
            "PartialEq" | "PartialOrd" => {
                let operator = look_up(COMPARISONS, &plain.name)?;
                first.dereferenced().infix(operator, second.dereferenced())
            }
            "Index" => {
                call.kind = Kind::Place;
                first.index(second)
            }
            "IndexMut" if plain.output.pointee()?.is_scalar() => {
                let value = plain.output.pointee()?.clone();
                call.inputs.push(Input::plain("value", value));
                call.output = Ty::unit();
                first.index(second).infix("=", third)
            }
            "IndexMut" => first.index(second).prefixed(Prefix::BorrowMut),
            "Deref" => {
                call.observer = Some(ObserverKind::Items);
                first.dereferenced().dereferenced().borrowed()
            }
            "DerefMut" => {
                let target = first.dereferenced().dereferenced();
                target.prefixed(Prefix::BorrowMut)
            }
            "FromStr" if !self.is_anonymous(owner) => {
                first.method(turbofish("parse", self.spell(owner)?), [])
            }
            // Hash values may change with std, so a test only asserts whether two hashes are equal.
            "Hash" if plain.name == "hash" => {
                let input = |name| Input::plain(name, owner.clone().shared());
                call.inputs = vec![input("self"), input("other")];
                call.output = Ty::named("bool");
                let hash = helpers::path(helpers::HASH_OF);
                hash.call([first]).infix("==", hash.call([second]))
            }
            _ => return None,
        };
        Some(vec![call])
    }

    /// Makes one formatting call without flags, and one for each flag, such as `#`, that the crate may react to.
    fn format_calls(&self, owner: &Ty, of_trait: &str, format: &str) -> Vec<CallTemplate> {
        let flags: &[&str] = match of_trait {
            _ if !self.package.reads_format_flags => &[],
            "Debug" => &["#"],
            _ => &FLAGS,
        };
        let has_to_string = !self.has_rival(owner, "std::string::ToString", "to_string");
        let call = |flag: &&str| {
            let observer = match (of_trait, *flag) {
                ("Display", "") => Some(ObserverKind::Display),
                ("Debug", "") => Some(ObserverKind::Debug),
                _ => None,
            };
            let template = match observer {
                Some(ObserverKind::Display) if has_to_string => Expr::argument(0).dot("to_string"),
                _ => formatted(&format!("{flag}{format}")),
            };
            CallTemplate {
                name: of_trait.to_snake_case(),
                kind: Kind::Call,
                template,
                inputs: vec![Input::plain("self", owner.clone().shared())],
                output: Ty::string(),
                observer,
            }
        };
        [""].iter().chain(flags).map(call).collect()
    }
}
