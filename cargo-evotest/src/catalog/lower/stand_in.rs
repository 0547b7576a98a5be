//! Structs that stand in for a trait. Each method returns a field.

use heck::ToUpperCamelCase;

use super::Lowering;
use crate::api::ty::{Head, Substitution, Ty};
use crate::api::{Function, Home};
use crate::catalog::{Form, Helper};
use crate::syntax::{self, Definition, Expr, Impl, Item, Method, Path};

/// Starts the name of each.
pub const PREFIX: &str = "Stub";

/// The name and the type of each field.
type Fields = Vec<(String, Ty)>;

impl Lowering<'_> {
    /// Defines the struct, and gives it with its literal.
    pub fn stand_in(&mut self, ty: &Ty) -> Option<(Item, Form)> {
        let title = ty.args[0].to_string();
        let words = title.split(|it: char| !it.is_alphanumeric());
        let words: String = words.map(|word| word.to_upper_camel_case()).collect();
        let name = format!("{PREFIX}{words}");

        let mut fields = Fields::new();
        let impls = self.stand_in_impls(ty, &mut fields)?;
        let mut declared = Vec::new();
        let mut types = Vec::new();
        for (field, ty) in &fields {
            declared.push((field.clone(), self.spell(ty)?));
            types.push(self.intern(ty));
        }
        let definition = Definition::StandIn {
            name: name.clone(),
            fields: declared,
            impls,
        };
        let helper = Helper {
            home: self.home_of(&Home::Public, |printer| printer.definition(&definition))?,
            definition,
            withdrawn: false,
        };
        self.catalog.helpers.insert(name.clone(), helper);

        let item = Item::Helper(name);
        let path = Path::from(item.clone());
        let literal = if fields.is_empty() {
            path.into()
        } else {
            super::types::struct_literal(path, fields.into_iter().map(|(name, _)| name))
        };
        let mut form = Form::new(literal, types);
        form.is_sealed = true;
        Some((item, form))
    }

    /// One for the trait, and one for each of its supertraits.
    fn stand_in_impls(&mut self, ty: &Ty, fields: &mut Fields) -> Option<Vec<Impl>> {
        let mut pending = vec![ty.args[0].clone()];
        let mut impls = Vec::new();
        while let Some(of_trait) = pending.pop() {
            let definition = self.api.traits.get(of_trait.name())?;
            let names = definition.params.iter().map(|param| param.name.clone());
            let mut known: Substitution = names.zip(of_trait.inputs().cloned()).collect();
            known.insert("Self".to_owned(), ty.clone());
            for supertrait in &definition.supertraits {
                if self.api.traits.contains_key(supertrait.name()) {
                    pending.push(supertrait.substitute(&known));
                }
            }
            let mut types = Vec::new();
            for name in &definition.associated_types {
                let bound = of_trait.binding(name).cloned();
                types.push((
                    name.clone(),
                    self.spell(&bound.unwrap_or(Ty::named("i32")))?,
                ));
            }
            let mut methods = Vec::new();
            for method in &definition.required {
                methods.push(self.stand_in_method(method, &known, fields)?);
            }
            let inputs: Vec<Ty> = of_trait.inputs().cloned().collect();
            impls.push(Impl {
                of_trait: self.spell(&Ty::new(of_trait.head.clone(), inputs))?,
                types,
                methods,
            });
        }
        Some(impls)
    }

    fn stand_in_method(
        &mut self,
        method: &Function,
        known: &Substitution,
        fields: &mut Fields,
    ) -> Option<Method> {
        let resolve = |ty: &Ty| {
            self.api.normalize(ty, known).map(&mut |part| {
                if part == known["Self"] {
                    Ty::named("Self")
                } else {
                    part
                }
            })
        };
        let output = resolve(&method.output);
        let inputs: Vec<Ty> = method.inputs.iter().map(|it| resolve(&it.ty)).collect();
        let mut inputs = self.spell_all(&inputs)?;
        if method.is_async || method.is_unsafe || output.any(&|it| it.head == Head::StandIn) {
            return None;
        }
        let output = if output == Ty::unit() {
            None
        } else {
            Some((self.spell(&output)?, self.answer(method, &output, fields)))
        };
        Some(Method {
            name: method.name.clone(),
            receiver: method.has_receiver().then(|| inputs.remove(0)),
            inputs,
            output,
        })
    }

    /// The body of a method, which may need a new field.
    fn answer(&self, method: &Function, output: &Ty, fields: &mut Fields) -> Expr {
        let this = Expr::variable("self");
        if !method.has_receiver() {
            return Path::plain("Default").member("default").call([]);
        }
        if output.name() == "Self" {
            return this.dot("clone");
        }
        // An error is seldom `Clone`, so such a method always succeeds.
        if output.std_name() == "Result" && !self.api.implements(output, "std::clone::Clone") {
            return Path::plain("Ok").call([self.stored(method, &output.args[0], fields)]);
        }
        self.stored(method, output, fields)
    }

    fn stored(&self, method: &Function, ty: &Ty, fields: &mut Fields) -> Expr {
        if *ty == Ty::unit() {
            return syntax::Head::Tuple.into();
        }
        fields.push((method.name.clone(), ty.clone()));
        let field = Expr::variable("self").field(&method.name);
        if self.api.implements(ty, "std::marker::Copy") {
            field
        } else {
            field.dot("clone")
        }
    }
}
