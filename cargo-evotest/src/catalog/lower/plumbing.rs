//! Operations that only move values about: `let`, `unwrap`, fields, and collecting an iterator.

use super::Lowering;
use super::calls::Call;
use crate::api::ty::{Head, Ty};
use crate::api::{Home, Input};
use crate::catalog::code::{Code, code};
use crate::catalog::{Kind, Shape, View};
use crate::syntax::identifier;

impl Lowering<'_> {
    fn plumb(
        &mut self,
        name: &str,
        kind: Kind,
        code: Code,
        inputs: &[Ty],
        output: Ty,
        view: Option<View>,
    ) {
        let inputs = inputs
            .iter()
            .map(|ty| Input::plain("value", ty.clone()))
            .collect();
        if let Some(mut op) = self.op(
            Call {
                name: name.to_owned(),
                kind,
                code,
                inputs,
                output,
                view,
            },
            &Home::Public,
        ) {
            op.params[0].needs_slot = kind != Kind::Let;
            op.params[1..]
                .iter_mut()
                .for_each(|param| param.is_exact = false);
            self.catalog.ops.push(op);
        }
    }

    pub fn add_plumbing(&mut self, ty: &Ty) {
        let id = self.intern(ty);
        if self.catalog[id].code.is_none()
            || matches!(ty.head, Head::Within(..) | Head::Closure)
            || *ty == Ty::unit()
        {
            return;
        }
        let (own, shared) = (std::slice::from_ref(ty), [ty.clone().shared()]);
        if ty.pointee().is_some_and(|inner| {
            inner.head == Head::Dyn && self.api.implements(inner, "std::fmt::Display")
        }) {
            return self.plumb(
                "to_string",
                Kind::Plumbing,
                code!("@0.to_string()"),
                own,
                Ty::string(),
                Some(View::Display),
            );
        }
        if ty.pointee().is_some_and(|inner| inner.head == Head::Slice) {
            self.plumb(
                "len",
                Kind::Plumbing,
                code!("@0.len()"),
                std::slice::from_ref(&ty.args[0].clone().shared()),
                Ty::named("usize"),
                Some(View::Part),
            );
            if ty.head == Head::Ref && !ty.args[0].args[0].is_scalar() {
                self.plumb(
                    "first",
                    Kind::Plumbing,
                    code!("⟦a0¦@0⟧.first()"),
                    own,
                    ty.args[0].args[0].clone().shared().option(),
                    Some(View::Part),
                );
            }
        }
        if ty.pointee().is_some() && *ty != Ty::bytes() {
            return;
        }
        let has_literal = !matches!(&self.catalog[id].shape, Shape::Opaque)
            && self.catalog[id].forms().iter().any(|form| form.can_build)
            || !matches!(self.catalog[id].shape, Shape::Opaque | Shape::Forms(_));
        if has_literal {
            self.plumb("let", Kind::Let, code!("$0"), own, ty.clone(), None);
            self.plumb(
                "",
                Kind::Place,
                code!("~0"),
                &shared,
                shared[0].clone(),
                Some(View::Whole),
            );
        }
        self.add_fields(ty);
        self.add_payloads(ty);
        match ty.std_name() {
            "Option" => self.add_unwrap(ty, "Some", ".unwrap()", 0),
            "Result" => {
                let debug = |index: usize| self.api.implements(&ty.args[index], "std::fmt::Debug");
                let (ok, error) = (
                    if debug(1) {
                        ".unwrap()"
                    } else {
                        ".ok().unwrap()"
                    },
                    if debug(0) {
                        ".unwrap_err()"
                    } else {
                        ".err().unwrap()"
                    },
                );
                self.add_unwrap(ty, "Ok", ok, 0);
                self.add_unwrap(ty, "Err", error, 1);
            }
            "Vec" => drop(self.intern(&ty.args[0].clone().slice().shared())),
            "Box" | "Rc" | "Arc" => self.plumb(
                "deref",
                Kind::Place,
                code!("*~0"),
                &shared,
                ty.args[0].clone().shared(),
                Some(View::Items),
            ),
            "Cursor" => self.plumb(
                "position",
                Kind::Plumbing,
                code!("@0.position()"),
                &shared,
                Ty::named("u64"),
                Some(View::Part),
            ),
            "Error" if ty.name() == "std::io::Error" => {
                self.plumb(
                    "kind",
                    Kind::Plumbing,
                    code!("@0.kind()"),
                    &shared,
                    Ty::named("std::io::ErrorKind"),
                    Some(View::Part),
                );
            }
            _ => {}
        }
        if let Some(item) = self.api.associated(ty, "std::iter::Iterator", "Item") {
            self.plumb(
                "collect",
                Kind::Plumbing,
                code!("@0.collect::<Vec<_>>()"),
                own,
                item.vec(),
                Some(View::Items),
            );
        }
        let implemented_here = |name: &str| {
            let of = |function: &crate::api::Function| {
                function
                    .of_trait
                    .as_ref()
                    .is_some_and(|of| of.std_name() == name)
            };
            self.api.functions.iter().any(|it| {
                of(it)
                    && it.is_local
                    && !it.is_derived
                    && it
                        .owner
                        .as_ref()
                        .is_some_and(|owner| owner.name() == ty.name())
            })
        };
        if self.catalog[id].is_custom
            && self.api.implements(ty, "std::fmt::Debug")
            && !implemented_here("Debug")
        {
            self.plumb(
                "debug",
                Kind::Plumbing,
                code!("format!(\"{{:?}}\", ~0)"),
                &shared,
                Ty::string(),
                Some(View::Debug),
            );
        }
        if ty.head == Head::Impl && self.api.implements(ty, "std::fmt::Display") {
            self.plumb(
                "to_string",
                Kind::Plumbing,
                code!("@0.to_string()"),
                &shared,
                Ty::string(),
                Some(View::Display),
            );
        }
    }

    fn add_unwrap(&mut self, ty: &Ty, variant: &str, written: &str, index: usize) {
        if ty.args[index] != Ty::unit() {
            let code = code!(
                "⟦match a0 {{ {variant}(it) => it, _ => return (*m).give_up() }}¦@0{written}⟧"
            );
            self.plumb(
                "unwrap",
                Kind::Unwrap,
                code,
                std::slice::from_ref(ty),
                ty.args[index].clone(),
                Some(View::Whole),
            );
        }
    }

    /// Takes an object out of a variant, as from an `Entry`. Often there is no other way to get one.
    fn add_payloads(&mut self, ty: &Ty) {
        let forms = self.catalog[self.ids[ty]].forms().to_vec();
        for form in forms
            .iter()
            .filter(|_| forms.len() > 1 && self.api.types.contains_key(ty.name()))
        {
            let (Some(pattern), &[field]) = (&form.pattern, &form.fields[..]) else {
                continue;
            };
            let (payload, pattern) = (
                self.tys[field.0 as usize].clone(),
                pattern.0.replace("$0", "it"),
            );
            let is_made = |function: &crate::api::Function| {
                function.output.name() == payload.name() && !function.has_receiver()
            };
            if self.api.types.contains_key(payload.name())
                && !self.catalog[field]
                    .forms()
                    .iter()
                    .any(|form| form.can_build)
                && !self.api.functions.iter().any(is_made)
            {
                let code = code!(
                    "match $0 {{ {pattern} => it, _ => ⟦return (*m).give_up()¦panic!(\"it is another variant\")⟧ }}"
                );
                self.plumb(
                    &form.name,
                    Kind::Unwrap,
                    code,
                    std::slice::from_ref(ty),
                    payload,
                    None,
                );
            }
        }
    }

    fn add_fields(&mut self, ty: &Ty) {
        let fields: Vec<(String, Ty)> = match self.api.types.get(ty.name()) {
            Some(definition) if !definition.is_enum => {
                let (known, home) = (
                    Self::arguments(definition, ty),
                    &self.catalog[self.ids[ty]].home,
                );
                let visible = definition.variants[0]
                    .fields
                    .iter()
                    .filter(|field| field.home.contains(home));
                visible
                    .map(|field| (field.name.clone(), self.api.normalize(&field.ty, &known)))
                    .collect()
            }
            None if ty.head == Head::Tuple => ty
                .args
                .iter()
                .enumerate()
                .map(|(n, field)| (n.to_string(), field.clone()))
                .collect(),
            _ => return,
        };
        let has_literal = self.catalog[self.ids[ty]]
            .forms()
            .iter()
            .any(|form| form.can_build);
        for (name, field) in fields {
            let (member, shared) = (identifier(&name), [ty.clone().shared()]);
            if self.api.implements(&field, "std::marker::Copy") {
                self.plumb(
                    &name,
                    Kind::Plumbing,
                    code!("@0.{member}"),
                    &shared,
                    field.clone(),
                    Some(View::Part),
                );
            } else {
                self.plumb(
                    &name,
                    Kind::Place,
                    code!("@0.{member}"),
                    &shared,
                    field.clone().shared(),
                    Some(View::Part),
                );
            }
            if ty.head == Head::Tuple && self.api.types.contains_key(field.name()) {
                self.plumb(
                    &name,
                    Kind::Plumbing,
                    code!("@0.{member}"),
                    std::slice::from_ref(ty),
                    field,
                    None,
                );
            } else if !has_literal {
                self.plumb(
                    &name,
                    Kind::Plumbing,
                    code!("@0.{member} = $1"),
                    &[ty.clone().mutable(), field],
                    Ty::unit(),
                    None,
                );
            }
        }
    }
}
