//! Decides for which traits a test can define a stub struct, and what that stub then implements.

use super::suggestions::{plain_types, suggestions};
use super::ty::{self, Substitution, Ty, TyHead};
use super::{Api, Function, Input, builtin};

/// The traits of std that every stub has.
const FREE: &[&str] = &[
    "Any",
    "Clone",
    "Debug",
    "RefUnwindSafe",
    "Send",
    "Sized",
    "Sync",
    "Unpin",
    "UnwindSafe",
];
/// The traits of std that a stub derives when a bound requires them.
pub const DERIVED: &[&str] = &[
    "Copy",
    "Default",
    "PartialEq",
    "Eq",
    "PartialOrd",
    "Ord",
    "Hash",
];
/// The traits of std for which a stub can be given a generated impl.
const WRITTEN: &[&str] = &[
    "AsRef", "Deref", "Display", "Error", "Iterator", "Read", "Write",
];

/// The most traits that one stub implements. A chain of generic supertraits can otherwise grow without end.
const TRAIT_LIMIT: usize = 32;

impl Function {
    /// Whether the function is a method that returns `()` or `Result<(), E>`, directly or through a future.
    pub fn is_command(&self) -> bool {
        let mut unboxed = &self.output;
        while let ("Pin" | "Box", [inner, ..]) = (unboxed.std_name(), &unboxed.args[..]) {
            unboxed = inner;
        }
        let output = unboxed.future_output().unwrap_or(&self.output);
        self.has_receiver() && output.std_name() != "Option" && *output.success() == Ty::unit()
    }
}

impl Api {
    /// A stub type that meets all of `bounds`, or `None` if a trait cannot be stubbed or all of them are std's.
    pub(super) fn stub(&self, bounds: &[Ty]) -> Option<Ty> {
        let filled = |bound: &Ty| {
            bound.map(&mut |part| match part.head {
                TyHead::Param(_) => Ty::named("i32"),
                _ => part,
            })
        };
        let needed = bounds.iter().filter(|it| !FREE.contains(&it.std_name()));
        let mut traits: Vec<Ty> = needed.map(filled).collect();
        traits.sort_by_key(Ty::is_in_std);
        self.traits.get(traits.first()?.name())?;
        let stub = Ty::new(TyHead::Stub, traits);
        let is_possible = |it: &Ty| match self.traits.get(it.name()) {
            Some(definition) => !definition.is_unsafe,
            None => !it.is_in_std() || [FREE, DERIVED, WRITTEN].concat().contains(&it.std_name()),
        };
        self.traits_of(&stub)
            .iter()
            .all(is_possible)
            .then_some(stub)
    }

    /// A stub that takes each call's result from a list. It is needed only if a method returns a `Result` that is not
    /// `Clone`, and so cannot be repeated from a field.
    pub(super) fn scripted_stub(&self, bound: &Ty) -> Option<Ty> {
        let mut stub = self.stub(std::slice::from_ref(bound))?;
        let needs_script = |part: &Ty| {
            part.std_name() == "Result"
                && part.is_concrete()
                && !self.implements(part, "std::clone::Clone")
        };
        let mut methods = self.traits[bound.name()].required.iter();
        methods.find(|it| it.has_receiver() && it.output.any(&needs_script))?;
        stub.args.push(Ty::named(ty::SCRIPT));
        Some(stub)
    }

    /// A stub that records its calls. It is made only if the trait has a command method with a `Debug` argument.
    pub(super) fn mock(&self, bound: &Ty) -> Option<Ty> {
        let mut stub = self.stub(std::slice::from_ref(bound))?;
        let traits = self.traits_of(&stub);
        if traits.iter().any(|it| DERIVED.contains(&it.std_name())) {
            return None;
        }
        let is_shown =
            |input: &Input| input.ty.is_concrete() && self.implements(&input.ty, "std::fmt::Debug");
        let mut methods = self.traits[bound.name()].required.iter();
        methods.find(|it| it.is_command() && it.inputs[1..].iter().any(is_shown))?;
        stub.args.push(Ty::named(ty::CALLS));
        Some(stub)
    }

    /// The traits that a stub names, and their supertraits, each once.
    pub fn traits_of(&self, stub: &Ty) -> Vec<Ty> {
        let mut traits = stub.args.clone();
        let mut next = 0;
        while let Some(of_trait) = traits.get(next).filter(|_| next < TRAIT_LIMIT) {
            for supertrait in self.supertraits(stub, of_trait) {
                let is_same =
                    |it: &Ty| it.name() == supertrait.name() && it.inputs().eq(supertrait.inputs());
                if !traits.iter().any(is_same) {
                    traits.push(supertrait);
                }
            }
            next += 1;
        }
        traits
    }

    fn supertraits(&self, stub: &Ty, of_trait: &Ty) -> Vec<Ty> {
        let Some(definition) = self.traits.get(of_trait.name()) else {
            let paths = builtin::supertraits(of_trait.std_name()).iter();
            return paths.map(|path| Ty::named(path)).collect();
        };
        let known = self.trait_parameters(stub, of_trait);
        let supertraits = definition.supertraits.iter();
        supertraits.map(|it| it.substitute(&known)).collect()
    }

    /// The types that `Self` and a trait's generic parameters stand for in a stub's impl of that trait.
    pub fn trait_parameters(&self, stub: &Ty, of_trait: &Ty) -> Substitution {
        let mut known = Substitution::from([("Self".to_owned(), stub.clone())]);
        let definition = self.traits.get(of_trait.name());
        let mut given = of_trait.inputs();
        for param in definition.iter().flat_map(|it| &it.params) {
            let default = param.default.as_ref().map(|it| it.substitute(&known));
            if let Some(ty) = given.next().cloned().or(default) {
                known.insert(param.name.clone(), ty);
            }
        }
        known
    }

    /// The associated types in a stub's impl of one trait.
    pub fn stub_types(&self, stub: &Ty, of_trait: &Ty) -> Vec<(String, Ty)> {
        let of_std = |name: &str| vec![(name.to_owned(), Vec::new())];
        let declared = match (self.traits.get(of_trait.name()), of_trait.std_name()) {
            (Some(definition), _) => definition.associated_types.clone(),
            (None, "Iterator") => of_std("Item"),
            (None, "Deref") => of_std("Target"),
            _ => Vec::new(),
        };
        let choose = |(name, bounds): (String, Vec<Ty>)| {
            // A bound may fix the type of a supertrait, as `DoubleEndedIterator<Item = u8>` does.
            let mut traits = std::iter::once(of_trait).chain(&stub.args);
            let fixed = traits.find_map(|it| it.binding(&name)).cloned();
            let ty = fixed.unwrap_or_else(|| self.type_that_meets(&bounds));
            (name, ty)
        };
        declared.into_iter().map(choose).collect()
    }

    fn type_that_meets(&self, bounds: &[Ty]) -> Ty {
        let mut candidates = plain_types();
        for bound in bounds {
            candidates.extend(suggestions(bound, &plain_types()[..1]));
            candidates.extend(self.declared_implementors(bound));
        }
        let meets = |ty: &Ty| {
            let holds = |bound| self.satisfies(ty, bound, &mut Substitution::new(), 0);
            ty.is_sized() && ty.head != TyHead::Closure && bounds.iter().all(holds)
        };
        let found = candidates.into_iter().find(meets);
        found
            .or_else(|| self.stub(bounds))
            .unwrap_or_else(|| Ty::named("i32"))
    }
}
