//! Enters types in the catalog: their literals, and the slots that can be passed for them.

use heck::ToSnakeCase;

use super::Lowering;
use crate::api::ty::{Head, INTEGERS, Substitution, Ty};
use crate::api::{Home, Style, TypeDefinition, Variant};
use crate::catalog::code::{Code, code};
use crate::catalog::{Form, ListKind, Pass, Reader, Shape, Source, Type, TypeId};
use crate::syntax::identifier;

/// A deeper type has no literals. This ends types that grow as they recur.
const DEPTH_LIMIT: usize = 7;
const ARRAY_LIMIT: usize = 1024;
const IMPLEMENTORS: usize = 6;

fn integer_range(name: &str) -> (i128, i128) {
    let bits = name[1..].parse().unwrap_or(usize::BITS);
    match name.starts_with('i') {
        true => (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits)),
        false => (0, i128::MAX >> 127u32.saturating_sub(bits)),
    }
}

/// Whether rustc gives `&literal` a static lifetime.
fn is_promotable(ty: &Ty) -> bool {
    let composite =
        matches!(ty.head, Head::Ref | Head::Slice | Head::Tuple) || ty.std_name() == "Option";
    ty.is_scalar()
        || ty.name() == "str"
        || ty.head == Head::Array && is_promotable(&ty.args[0])
        || composite && ty.args.iter().all(is_promotable)
}

fn noun(ty: &Ty) -> String {
    match (&ty.head, ty.std_name()) {
        (Head::Ref | Head::RefMut | Head::Impl | Head::Dyn | Head::StandIn, _)
        | (_, "Box" | "Rc" | "Arc" | "Cow")
            if !ty.args.is_empty() =>
        {
            noun(&ty.args[0])
        }
        (Head::Slice | Head::Array, _) | (_, "Vec") => if ty.args[0].name() == "u8" {
            "bytes"
        } else {
            "items"
        }
        .to_owned(),
        (_, "String" | "str") => "text".to_owned(),
        (_, "Option") => "found".to_owned(),
        (_, name) if name.ends_with("Iterator") => "iter".to_owned(),
        (Head::Name(_), _) if !ty.is_scalar() => ty.short_name().to_snake_case(),
        _ => "value".to_owned(),
    }
}

impl Form {
    pub fn new(code: Code, fields: impl Into<Vec<TypeId>>) -> Self {
        Self {
            code,
            fields: fields.into(),
            can_build: true,
            ..Self::default()
        }
    }

    /// Lets the harness read any value `v` of the type back as this form.
    pub fn read_by(self, fields: &[&str]) -> Self {
        Self {
            reader: Some(Reader {
                pattern: code!("_"),
                fields: fields.iter().map(|&field| field.to_owned()).collect(),
            }),
            ..self
        }
    }

    /// A form that is its own pattern, as a variant is. `pattern` must not depend on the dialect.
    pub fn matched_by(self, name: &str, pattern: Code) -> Self {
        let bound = (0..self.fields.len())
            .rev()
            .fold(pattern.0.clone(), |text, n| {
                text.replace(&format!("${n}"), &format!("f{n}"))
            });
        let fields = (0..self.fields.len()).map(|n| format!("*f{n}")).collect();
        Self {
            name: name.to_snake_case(),
            reader: Some(Reader {
                pattern: Code(bound),
                fields,
            }),
            pattern: Some(pattern),
            ..self
        }
    }
}

impl Lowering<'_> {
    pub fn intern(&mut self, ty: &Ty) -> TypeId {
        if let Some(&id) = self.ids.get(ty) {
            return id;
        }
        let id = TypeId(self.tys.len() as u32);
        self.ids.insert(ty.clone(), id);
        self.tys.push(ty.clone());
        self.catalog.types.push(Type::default());

        let code = self
            .spell(ty)
            .filter(|_| ty.is_sized() && ty.name() != "never" && ty.depth() <= DEPTH_LIMIT);
        let home = code
            .as_ref()
            .and_then(|code| self.home_of(code, &Home::Public));
        let has = |name| self.api.implements(ty, name);
        self.catalog.types[id.0 as usize] = Type {
            code: code.filter(|_| home.is_some()),
            label: ty.to_string(),
            noun: noun(ty),
            home: home.unwrap_or_default(),
            is_copy: has("std::marker::Copy"),
            borrows: self.api.borrows(ty),
            is_temporary: ty.pointee().is_some_and(|inner| {
                !is_promotable(inner) && !matches!(inner.std_name(), "Path" | "OsStr")
            }),
            is_comparable: has("std::cmp::PartialEq") && has("std::fmt::Debug"),
            equals_text: ty.peeled().std_name() == "String"
                || ty.peeled().std_name() == "Cow" && ty.peeled().args[0].name() == "str",
            is_custom: self.api.types.contains_key(ty.peeled().name())
                || matches!(ty.peeled().head, Head::Impl | Head::Dyn),
            is_stand_in: ty.any(&|part| part.head == Head::StandIn),
            ..Type::default()
        };
        if self.catalog[id].code.is_some() {
            let (mut shape, mut sources) = (self.shape(ty), self.sources(ty, id));
            // The harness code for a type lies in its home, and must see all that it mentions.
            let visible = |other: TypeId| self.catalog[other].home.contains(&self.catalog[id].home);
            sources.retain(|source| visible(source.ty));
            if let Shape::Forms(forms) = &mut shape {
                forms.retain(|form| form.fields.iter().all(|&field| visible(field)));
            }
            let entry = &mut self.catalog.types[id.0 as usize];
            (entry.shape, entry.sources) = (shape, sources);
        }
        id
    }

    fn shape(&mut self, ty: &Ty) -> Shape {
        let integer = |name: &str, range: Option<(i128, i128)>| {
            let (min, max) = integer_range(name);
            let (low, high) = range.map_or((min, max), |(low, high)| {
                (low.clamp(min, max), high.clamp(min, max))
            });
            let name = INTEGERS
                .into_iter()
                .find(|known| *known == name)
                .unwrap_or("i32");
            Shape::Int {
                name,
                min: low,
                max: high,
                restricted: range.is_some(),
            }
        };
        match (&ty.head, ty.std_name()) {
            _ if ty.is_integer() => integer(ty.name(), None),
            (Head::Within(low, high), _) => integer(ty.args[0].name(), Some((*low, *high))),
            (_, "bool") => Shape::Bool,
            (_, "char") => Shape::Char,
            (_, "f32" | "f64") => Shape::Float {
                single: ty.name() == "f32",
            },
            _ if *ty == Ty::text() => Shape::Text,
            _ if *ty == Ty::bytes() => Shape::Bytes,
            (Head::Ref, _) if ty.args[0].head == Head::Slice => Shape::List {
                item: self.intern(&ty.args[0].args[0]),
                kind: ListKind::Slice,
            },
            (_, "Vec") if ty.args[0].name() != "u8" => Shape::List {
                item: self.intern(&ty.args[0]),
                kind: ListKind::Vec,
            },
            (Head::Array, _) => match ty.args[1].name().parse() {
                Ok(length @ ..=ARRAY_LIMIT) => Shape::List {
                    item: self.intern(&ty.args[0]),
                    kind: ListKind::Array(length),
                },
                _ => Shape::Opaque,
            },
            (Head::Tuple, _) => {
                let fields: Vec<TypeId> = ty.args.iter().map(|field| self.intern(field)).collect();
                let code = code!(
                    "({}{})",
                    placeholders(fields.len()),
                    if fields.len() == 1 { "," } else { "" }
                );
                Shape::Forms(vec![Form::new(code.clone(), fields).matched_by("", code)])
            }
            (Head::Ref | Head::RefMut, _) => Shape::Forms(self.reference_forms(ty)),
            (Head::StandIn, _) => {
                Shape::Forms(Vec::from_iter(self.stand_in(ty).map(|(_, form)| form)))
            }
            _ => Shape::Forms(match self.api.types.get(ty.name()) {
                Some(_) if self.is_anonymous(&Ty::named(ty.name())) => Vec::new(),
                Some(definition) => definition
                    .variants
                    .iter()
                    .filter_map(|variant| self.variant_form(ty, definition, variant))
                    .collect(),
                None => self.library_forms(ty).unwrap_or_default(),
            }),
        }
    }

    fn reference_forms(&mut self, ty: &Ty) -> Vec<Form> {
        let (inner, mutable) = (&ty.args[0], ty.head == Head::RefMut);
        let prefix = if mutable { "&mut " } else { "&" };
        let keeper = if is_promotable(inner) {
            "fixture"
        } else {
            "temporary"
        };
        let borrow = |field| Form {
            is_borrow: true,
            ..Form::new(code!("⟦{prefix}*(*m).{keeper}(a0)¦{prefix}$0⟧"), [field])
        };
        match (&inner.head, inner.std_name()) {
            (_, "Path" | "OsStr") if !mutable => {
                vec![
                    Form::new(
                        code!("«{}»::new($0)", inner.name()),
                        [self.intern(&Ty::text())],
                    )
                    .read_by(&["text_of(v.to_str())"]),
                ]
            }
            (Head::Dyn, _) => {
                let implementors = self
                    .object_implementors(inner)
                    .into_iter()
                    .filter(|it| !mutable || it.head == Head::Closure);
                implementors
                    .map(|implementor| borrow(self.intern(&implementor)))
                    .collect()
            }
            _ if !inner.is_sized() && mutable => {
                vec![Form {
                    can_build: false,
                    ..Form::new(code!("$0"), [self.intern(&inner.clone().shared())])
                        .read_by(&["&**v"])
                }]
            }
            _ if !inner.is_sized() => Vec::new(),
            // What a callee changes must be in a variable, so that a test can look at it.
            _ => {
                let form = borrow(self.intern(inner)).read_by(&["**v"]);
                vec![Form {
                    can_build: !mutable || inner.head == Head::Closure,
                    pattern: Some(code!("$0")),
                    ..form
                }]
            }
        }
    }

    pub fn object_implementors(&self, object: &Ty) -> Vec<Ty> {
        let Some(main) = object.args.first() else {
            return Vec::new();
        };
        let plain = [Ty::named("i32"), Ty::text()]
            .into_iter()
            .filter(|_| !main.std_name().is_empty());
        let fits = |ty: &Ty| {
            ty.is_sized()
                && object
                    .args
                    .iter()
                    .all(|bound| self.api.satisfies(ty, bound, &mut Substitution::new(), 0))
        };
        plain
            .chain(self.api.implementors(main))
            .filter(fits)
            .take(IMPLEMENTORS)
            .collect()
    }

    /// What a type's parameters are in `ty`.
    pub fn arguments(definition: &TypeDefinition, ty: &Ty) -> Substitution {
        definition
            .params
            .iter()
            .map(|param| param.name.clone())
            .zip(ty.args.iter().cloned())
            .chain([("Self".to_owned(), ty.clone())])
            .collect()
    }

    fn variant_form(
        &mut self,
        ty: &Ty,
        definition: &TypeDefinition,
        variant: &Variant,
    ) -> Option<Form> {
        // A field that is less visible than its type guards an invariant.
        let type_home = &self.api.imports.get(ty.name())?.home;
        let visible: Vec<_> = variant
            .fields
            .iter()
            .filter(|field| field.home.contains(type_home))
            .collect();
        let is_whole = !variant.is_open && visible.len() == variant.fields.len();
        if !is_whole && !definition.is_enum {
            return None;
        }
        let known = Self::arguments(definition, ty);
        let fields: Vec<TypeId> = visible
            .iter()
            .map(|field| self.intern(&self.api.normalize(&field.ty, &known)))
            .collect();
        let (path, exact) = (self.item(ty.name())?, self.qualifier(ty)?);
        let member = if definition.is_enum {
            format!("::{}", identifier(&variant.name))
        } else {
            String::new()
        };
        let named = visible
            .iter()
            .enumerate()
            .map(|(n, field)| format!("{}: ${n}", identifier(&field.name)));
        let body = match variant.style {
            _ if !is_whole => {
                return Some(
                    Form {
                        can_build: false,
                        ..Form::new(code!(""), [])
                    }
                    .matched_by(&variant.name, code!("{path}{member} {{ .. }}")),
                );
            }
            Style::Unit => String::new(),
            Style::Tuple => format!("({})", placeholders(fields.len())),
            Style::Named => format!(" {{ {} }}", named.collect::<Vec<String>>().join(", ")),
        };
        let code = code!("{path}⟨{}⟩{member}{body}", &exact.0[path.0.len()..]);
        Some(Form::new(code, fields).matched_by(
            if definition.is_enum {
                &variant.name
            } else {
                ""
            },
            code!("{path}{member}{body}"),
        ))
    }

    fn sources(&mut self, ty: &Ty, id: TypeId) -> Vec<Source> {
        let source = |ty, pass, through, code| Source {
            ty,
            pass,
            through,
            code,
        };
        let Some(inner) = ty.pointee() else {
            let literal_only = matches!(ty.head, Head::Within(..) | Head::Closure);
            return Vec::from_iter(
                (!literal_only).then(|| source(id, Pass::Value, false, code!("$0"))),
            );
        };
        let (pass, prefix) = if ty.head == Head::RefMut {
            (Pass::Mutable, "&mut ")
        } else {
            (Pass::Shared, "&")
        };
        let mut sources = vec![source(
            self.intern(&inner.clone().mutable()),
            pass,
            true,
            code!("⟨{prefix}*⟩$0"),
        )];
        if pass == Pass::Shared {
            sources.push(source(id, Pass::Value, false, code!("$0")));
        }
        let (owners, exact) = match (&inner.head, inner.std_name()) {
            (Head::Slice, _) => (vec![inner.args[0].clone().vec()], "⟨[..]⟩"),
            (_, "str") => (vec![Ty::string()], "⟨[..]⟩"),
            (Head::Dyn, _) => (self.object_implementors(inner), ""),
            _ => (vec![inner.clone()], ""),
        };
        for owner in owners
            .iter()
            .filter(|owner| owner.is_sized() && owner.head != Head::Closure)
        {
            sources.push(source(
                self.intern(owner),
                pass,
                false,
                code!("{prefix}$0{exact}"),
            ));
        }
        sources
    }
}

/// `$0, $1, ..`
pub fn placeholders(count: usize) -> String {
    (0..count)
        .map(|n| format!("${n}"))
        .collect::<Vec<String>>()
        .join(", ")
}
