//! The properties that the names of two functions suggest, as `encode` and `decode` do.

use super::{Claim, assertions};
use crate::build::lower::lowering::Lowering;
use crate::model::catalog::{Kind, ObserverKind, Op, OpId, Property, READS_BACK};
use crate::model::syntax::Expr;
use crate::project::api::{Function, Ty, TyHead};

/// A word in the name of a function, and the word in that of its inverse.
const INVERSES: [(&str, &str); 11] = [
    ("encode", "decode"),
    ("escape", "unescape"),
    ("quote", "unquote"),
    ("serialize", "deserialize"),
    ("compress", "decompress"),
    ("deflate", "inflate"),
    ("encrypt", "decrypt"),
    ("pack", "unpack"),
    ("to", "from"),
    ("as", "from"),
    ("into", "from"),
];

const AGREES: [&str; 2] = ["agrees with", "disagrees with"];

/// An operation that calls a selected function.
struct Member<'a> {
    id: OpId,
    op: &'a Op,
    function: &'a Function,
    inputs: Vec<&'a Ty>,
    output: &'a Ty,
}

fn are_inverses(there: &str, back: &str) -> bool {
    let swapped = |(word, other): &(&str, &str)| {
        let words: Vec<&str> = there
            .split('_')
            .map(|it| if it == *word { other } else { it })
            .collect();
        words.join("_")
    };
    there != back && INVERSES.iter().any(|it| swapped(it) == back)
}

/// Whether two functions have the same owner type, if any, and are in one module or both near the crate's root.
fn are_neighbours(a: &Function, b: &Function) -> bool {
    let module = |it: &Function| Some(it.path.rsplit_once("::")?.0.to_owned());
    let owner = |it: &Function| it.owner.as_ref().map(|it| it.name().to_owned());
    let is_top = |it: &Function| it.path.matches("::").count() <= 2;
    owner(a) == owner(b) && (module(a) == module(b) || is_top(a) && is_top(b))
}

/// Splits a return type into the type of its success, and whether it is an `Option` or a `Result`.
fn payload(ty: &Ty) -> (&Ty, bool) {
    (ty.success(), ty.success() != ty)
}

/// The type that a value of `ty` can be borrowed as, such as `str` for `String`.
fn content(ty: &Ty) -> Ty {
    match (ty.std_name(), &ty.head) {
        ("String", _) => Ty::named("str"),
        ("Vec", _) => ty.args[0].clone().slice(),
        ("Cow" | "Box", _) | (_, TyHead::Ref) => ty.args[0].clone(),
        _ => ty.clone(),
    }
}

/// Converts `value` of type `own` to an argument of type `wanted`, if a borrow or `as_bytes` is enough.
fn passed(value: Expr, own: &Ty, wanted: &Ty) -> Option<Expr> {
    match wanted.pointee().filter(|_| wanted.head == TyHead::Ref) {
        _ if own == wanted => Some(value),
        Some(target) if target == own || *target == content(own) => Some(value.borrowed()),
        _ if *wanted == Ty::bytes() && content(own).name() == "str" => Some(value.dot("as_bytes")),
        _ => None,
    }
}

/// The property that `other` and `one` are related, worded as `holds` in its title and as `fails` in a finding.
fn pair_property(
    one: &Member<'_>,
    other: &Member<'_>,
    [holds, fails]: [&str; 2],
) -> Option<Property> {
    let name = |it: &Member<'_>| match it.function.name.as_str() {
        "fmt" => "to_string".to_owned(),
        name => name.to_owned(),
    };
    let title = format!("{} {holds} {}", other.op.name, name(one));
    let breach = format!("`{}` {fails} `{}`", name(other), name(one));
    let functions = vec![one.op.function?, other.op.function?];
    let property = Property::new(title, breach, functions);
    Some(property.conventional().standing_for(one.id))
}

impl Lowering<'_> {
    pub(super) fn pair_properties(&self) -> Vec<Claim> {
        let member = |id: OpId| {
            let op = &self.catalog[id];
            let function = &self.api[op.function?];
            let is_plain = op.kind == Kind::Call && !function.is_async && !function.is_deprecated;
            (op.is_target && is_plain).then(|| Member {
                id,
                op,
                function,
                inputs: op.params.iter().map(|it| &self.catalog[it.ty].ty).collect(),
                output: &self.catalog[op.result].ty,
            })
        };
        let members: Vec<Member<'_>> = self.catalog.op_ids().filter_map(member).collect();
        let mut claims = Vec::new();
        for one in &members {
            let is_neighbour = |it: &&Member<'_>| are_neighbours(one.function, it.function);
            for other in members.iter().filter(is_neighbour) {
                let (name, other_name) = (one.function.name.as_str(), other.function.name.as_str());
                let checked = name.strip_prefix("checked_").or(name.strip_prefix("try_"));
                let is_printed =
                    one.op.observer == Some(ObserverKind::Display) && other_name == "parse";
                claims.extend(match (name, other_name) {
                    _ if is_printed || are_inverses(name, other_name) => {
                        self.round_trip(one, other)
                    }
                    _ if checked == Some(other_name) => self.checked_agrees(one, other),
                    _ if name.strip_suffix("_assign") == Some(other_name) => {
                        self.in_place(one, other)
                    }
                    ("is_empty", "len") => self.emptiness(one, other),
                    _ => None,
                });
            }
        }
        claims
    }

    /// The property that `back` undoes `there`. Both may first take the same shared object, such as a codec.
    fn round_trip(&self, there: &Member<'_>, back: &Member<'_>) -> Option<Claim> {
        let (&input, shared) = there.inputs.split_last()?;
        let (&wanted, other_shared) = back.inputs.split_last()?;
        let (middle, may_refuse) = payload(there.output);
        let (output, may_fail) = payload(back.output);
        let value = input.pointee().unwrap_or(input);
        let is_codec = shared == other_shared
            && shared.len() <= 1
            && shared.iter().all(|it| it.head == TyHead::Ref);
        // A getter of a number, such as `as_secs`, is meant to lose information. `to_bits` is not.
        let is_unit = middle.is_scalar()
            && there.function.has_receiver()
            && !there.function.name.contains("bits");
        let comes_back = output == value || content(output) == *value;
        if !is_codec
            || is_unit
            || !comes_back
            || !self.is_exact(value)
            || !self.catalog[there.op.params[shared.len()].ty].is_copy
        {
            return None;
        }
        let applied = |op: &Op, last: Expr| {
            op.call.fill(&mut |n, _| {
                if n < shared.len() {
                    Expr::argument(n)
                } else {
                    last.clone()
                }
            })
        };
        let (mut argument, mut it) = (Expr::argument(shared.len()), Expr::variable("it"));
        if input.pointee().is_none() {
            (argument, it) = (argument.borrowed(), it.dereferenced());
        }
        let mut code = applied(there.op, it);
        if may_refuse {
            code = code.dot("unwrap");
        }
        code = applied(back.op, passed(code, middle, wanted)?);
        if may_fail {
            code = code.method("expect", [Expr::text(READS_BACK)]);
        }
        match (output.std_name(), &output.head) {
            ("Cow", _) => code = code.dot("into_owned"),
            (_, TyHead::Ref) => code = code.dot("to_owned"),
            _ => {}
        }
        Some(Claim {
            assertion: assertions::ROUND_TRIP,
            arguments: vec![argument, Expr::closure(&["it"], code)],
            inputs: self.inputs_of(there.id),
            property: pair_property(there, back, ["undoes", "does not undo"])?.written(),
        })
    }

    fn checked_agrees(&self, checked: &Member<'_>, plain: &Member<'_>) -> Option<Claim> {
        let (value, can_refuse) = payload(checked.output);
        let is_alike = checked.inputs == plain.inputs && *value == *plain.output;
        let mut params = checked.op.params.iter();
        let can_repeat = params.all(|it| self.catalog[it.ty].is_copy);
        if !can_refuse || !is_alike || !can_repeat || !self.is_exact(value) || *value == Ty::unit()
        {
            return None;
        }
        let mut first = checked.op.call.clone();
        if checked.output.std_name() == "Result" {
            first = first.dot("ok");
        }
        Some(Claim {
            assertion: assertions::CHECKED_AGREES,
            arguments: vec![first, Expr::closure(&[], plain.op.call.clone())],
            inputs: self.inputs_of(checked.id),
            property: pair_property(checked, plain, AGREES)?,
        })
    }

    fn in_place(&self, assign: &Member<'_>, plain: &Member<'_>) -> Option<Claim> {
        let (&[target, operand], &[left, right]) = (&assign.inputs[..], &plain.inputs[..]) else {
            return None;
        };
        let is_alike = target.pointee() == Some(left) && operand == right && *plain.output == *left;
        let can_clone = [left, right]
            .iter()
            .all(|it| self.api.implements(it, "std::clone::Clone"));
        if !is_alike || !can_clone || !self.is_exact(left) || self.holds_float(right, 0) {
            return None;
        }
        let closure = |it: &Member<'_>| {
            let body = it.op.call.fill(&mut |n, _| Expr::variable(["a", "b"][n]));
            Expr::closure(&["a", "b"], body)
        };
        Some(Claim {
            assertion: assertions::IN_PLACE,
            arguments: vec![
                Expr::argument(0),
                Expr::argument(1),
                closure(plain),
                closure(assign),
            ],
            inputs: self.inputs_of(plain.id),
            property: pair_property(assign, plain, AGREES)?.standing_for(plain.id),
        })
    }

    fn emptiness(&self, is_empty: &Member<'_>, len: &Member<'_>) -> Option<Claim> {
        let is_getter = matches!(len.inputs[..], [only] if only.head == TyHead::Ref);
        if !is_getter || is_empty.inputs != len.inputs || !len.output.is_integer() {
            return None;
        }
        let is_zero = len.op.call.clone().infix("==", Expr::count(0));
        Some(Claim {
            assertion: assertions::AGREE,
            arguments: vec![is_empty.op.call.clone(), is_zero],
            inputs: self.inputs_of(is_empty.id),
            property: pair_property(is_empty, len, AGREES)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverses_differ_in_one_whole_word() {
        assert!(are_inverses("encode_html", "decode_html"));
        assert!(are_inverses("to_be_bytes", "from_be_bytes"));
        assert!(!are_inverses("to_be_bytes", "from_le_bytes"));
        assert!(!are_inverses("token", "fromken"));
        assert!(!are_inverses("decode", "encode"));
    }
}
