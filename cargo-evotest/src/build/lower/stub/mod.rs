//! Defines stubs: structs that implement traits for a test. Each method returns a field of the struct.

mod library;
mod method;

use heck::ToUpperCamelCase;

use super::arrays::array_length;
use super::helpers::PREFIX;
use super::library::struct_literal;
use super::lowering::Lowering;
use crate::model::catalog::{Form, Helper};
use crate::model::syntax::{self, Expr, HelperDefinition, ImplBlock, Item, Literal, Path, Stub};
use crate::project::api::stub::DERIVED;
use crate::project::api::suggestions::plain_constant;
use crate::project::api::{Home, Ty, TyHead};

struct Draft<'a> {
    ty: &'a Ty,
    /// The name and the type of each field.
    fields: Vec<(String, Ty)>,
    /// Whether the stub must derive `Default`, because a function without a receiver returns `Self`.
    needs_default: bool,
}

impl Draft<'_> {
    /// Returns the expression `self.name`, and adds that field to the stub unless it exists with this type.
    fn field(&mut self, name: &str, ty: &Ty) -> Expr {
        let mut name = name.to_owned();
        while self.fields.iter().any(|it| it.0 == name && it.1 != *ty) {
            name.push('_');
        }
        let field = (name, ty.clone());
        let place = Expr::variable("self").field(&field.0);
        if !self.fields.contains(&field) {
            self.fields.push(field);
        }
        place
    }

    /// Replaces the stub's own type with `Self` inside `ty`.
    fn with_self(&self, ty: &Ty) -> Ty {
        ty.map(&mut |part| {
            if part == *self.ty {
                Ty::named("Self")
            } else {
                part
            }
        })
    }
}

fn name_of(stub: &Ty) -> String {
    let title = Vec::from_iter(stub.args.iter().map(Ty::to_string)).join(" ");
    let words = title.split(|it: char| !it.is_alphanumeric());
    let words: String = words.map(|word| word.to_upper_camel_case()).collect();
    format!("{PREFIX}{words}")
}

impl Lowering<'_> {
    /// Defines the stub `ty` once, and returns its name and its literal.
    pub fn stub(&mut self, ty: &Ty) -> Option<(Item, Form)> {
        if !self.stubs.contains_key(ty) {
            // This entry stops the recursion: two stubs that need each other are both left undefined.
            self.stubs.insert(ty.clone(), None);
            let literal = self.define_stub(ty);
            self.stubs.insert(ty.clone(), literal);
        }
        let literal = self.stubs[ty].clone()?;
        Some((Item::Helper(name_of(ty)), literal))
    }

    fn define_stub(&mut self, ty: &Ty) -> Option<Form> {
        let mut draft = Draft {
            ty,
            fields: Vec::new(),
            needs_default: false,
        };
        let traits = self.api.traits_of(ty);
        let mut impls = Vec::new();
        for of_trait in &traits {
            let methods = match self.api.traits.get(of_trait.name()) {
                Some(_) => Some(self.required_methods(of_trait, &mut draft)?),
                None => self.library_methods(of_trait, &mut draft),
            };
            if let Some(methods) = methods {
                impls.push(self.stub_impl(of_trait, methods, &draft)?);
            }
        }
        let is_needed = |name: &&&str| {
            traits.iter().any(|it| it.std_name() == **name)
                || **name == "Default" && draft.needs_default
        };
        let mut derives = vec!["Clone", "Debug"];
        derives.extend(DERIVED.iter().filter(is_needed));
        derives.retain(|_| !ty.is_scripted());
        let lacks_default =
            |(_, ty): &(String, Ty)| !self.api.implements(ty, "std::default::Default");
        if derives.contains(&"Default") && draft.fields.iter().any(lacks_default) {
            return None;
        }

        let mut fields = Vec::new();
        let mut types = Vec::new();
        for (field, ty) in &draft.fields {
            fields.push((field.clone(), self.spell(ty)?));
            types.push(self.intern(ty));
        }
        let name = name_of(ty);
        let definition = HelperDefinition::Stub(Stub {
            name: name.clone(),
            derives,
            fields,
            impls,
        });
        let helper = Helper {
            home: self.home_of(&Home::Public, |printer| printer.definition(&definition))?,
            definition,
            withdrawn: false,
        };
        self.catalog.helpers.insert(name.clone(), helper);

        let path = Path::from(Item::Helper(name));
        let literal = if types.is_empty() {
            path.into()
        } else {
            struct_literal(path, draft.fields.into_iter().map(|(name, _)| name))
        };
        let mut form = Form::new(literal, types);
        // A borrow in a field must be `'static`, so fields are literals. Only a mock's call list is a variable.
        form.is_sealed = !ty.is_mock() || form.fields.iter().any(|&it| self.catalog[it].borrows);
        Some(form)
    }

    fn stub_impl(
        &mut self,
        of_trait: &Ty,
        methods: Vec<syntax::StubMethod>,
        draft: &Draft<'_>,
    ) -> Option<ImplBlock> {
        // A test must be able to name the trait. The harness may see a private supertrait that a test cannot.
        self.item(of_trait.name())?;
        let api = self.api;
        let mut types = Vec::new();
        for (name, ty) in api.stub_types(draft.ty, of_trait) {
            types.push((name, self.spell(&draft.with_self(&ty))?));
        }
        let known = api.trait_parameters(draft.ty, of_trait);
        let definition = api.traits.get(of_trait.name());
        let mut constants = Vec::new();
        for (name, ty) in definition.iter().flat_map(|it| &it.required_constants) {
            let ty = draft.with_self(&api.normalize(ty, &known));
            constants.push((name.clone(), self.spell(&ty)?, self.constant_of(&ty)?));
        }
        let inputs: Vec<Ty> = of_trait.inputs().map(|it| draft.with_self(it)).collect();
        let mut required = definition.iter().flat_map(|it| &it.required);
        let expanded = required.find(|it| self.is_written_async(it));
        Some(ImplBlock {
            async_trait: expanded.map(|it| it.output.any(&|part| part.std_name() == "Send")),
            of_trait: self.spell(&Ty::new(of_trait.head.clone(), inputs))?,
            types,
            constants,
            methods,
        })
    }

    /// An ordinary value of `ty` that is valid in a `const` item.
    fn constant_of(&mut self, ty: &Ty) -> Option<Expr> {
        Some(match (&ty.head, ty.std_name()) {
            _ if ty.is_integer() => Expr::count(plain_constant(ty).name().parse().ok()?),
            _ if ty.is_float() => Literal::Float("1.5".to_owned(), String::new()).into(),
            _ if *ty == Ty::text() => Expr::text("stub"),
            (_, "bool") => Literal::Bool(true).into(),
            (_, "char") => Literal::Char('a').into(),
            (_, "Option") => Path::plain("None").into(),
            (_, "Duration") => self
                .qualifier(ty)?
                .member("from_secs")
                .call([Expr::count(1)]),
            (TyHead::Slice, _) => {
                let only = self.constant_of(&ty.args[0]);
                Expr::new(syntax::Head::Array, Vec::from_iter(only))
            }
            (TyHead::Array, _) => {
                let repeat = syntax::Head::Repeat(array_length(ty)?);
                Expr::new(repeat, [self.constant_of(&ty.args[0])?])
            }
            (TyHead::Ref, _) => self.constant_of(&ty.args[0])?.borrowed(),
            _ if ty.head == TyHead::Tuple || self.is_custom(ty) => self.constant_literal(ty)?,
            _ => return None,
        })
    }

    /// Writes a constant of `ty` as its variant with the fewest fields, if each field can be a constant too.
    fn constant_literal(&mut self, ty: &Ty) -> Option<Expr> {
        let id = self.intern(ty);
        let forms = self.catalog[id].forms().iter().filter(|it| it.can_build);
        let form = forms.min_by_key(|form| form.fields.len())?.clone();
        let mut values = Vec::new();
        for &field in &form.fields {
            let field = self.catalog[field].ty.clone();
            // A reference to a custom type may lead back to `ty`, and the recursion would then never end.
            if field.pointee().is_some() && self.is_custom(field.peeled()) {
                return None;
            }
            values.push(match field.pointee() {
                Some(target) if target.head == TyHead::Slice => {
                    Expr::from(syntax::Head::Array).borrowed()
                }
                _ => self.constant_of(&field)?,
            });
        }
        let literal = form.literal.without_hints();
        Some(literal.fill(&mut |index, _| values[index].clone()))
    }
}
