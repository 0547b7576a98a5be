//! Chooses the types to serialize and deserialize when the crate implements a serde data format.

use super::Api;
use super::ty::{DATA_MODEL, Ty, TyHead};

fn is_serde(of_trait: &Ty, name: &str) -> bool {
    of_trait.name().starts_with("serde") && of_trait.short_name() == name
}

impl Api {
    /// Whether the crate implements the serde trait `role`, which is `Serializer` or `Deserializer`.
    pub fn is_format(&self, role: &str) -> bool {
        let mut impls = self.impls.values().flatten();
        impls.any(|it| is_serde(&it.of_trait, role) && it.owner.peeled().is_local())
    }

    /// Types that meet `bound` and together cover serde's data model. Empty unless the crate is a serde format.
    pub(super) fn data_model(&self, bound: &Ty) -> Vec<Ty> {
        let is_read = is_serde(bound, "Deserialize") || is_serde(bound, "DeserializeOwned");
        if is_serde(bound, "Serialize") && self.is_format("Serializer") {
            vec![Ty::named(DATA_MODEL)]
        } else if is_read && self.is_format("Deserializer") {
            readable_types()
        } else {
            Vec::new()
        }
    }
}

/// The types to deserialize. Many formats allow only a map at the top level, so each kind of value is put in a map.
fn readable_types() -> Vec<Ty> {
    let number = Ty::named("i32");
    let choice = Ty::generic("std::ops::Bound", [number.clone()]);
    let pair = Ty::new(TyHead::Tuple, [Ty::string(), number.clone()]);
    let values = [
        Ty::string(),
        number.clone(),
        Ty::named("bool"),
        Ty::named("f64"),
        number.clone().option(),
        number.clone().vec(),
        choice,
        Ty::generic("std::ops::Range", [number.clone()]),
    ];
    let map = |value: Ty| Ty::generic("std::collections::BTreeMap", [Ty::string(), value]);
    let mut types = Vec::from(values.map(map));
    types.extend([pair.vec(), number, Ty::string(), Ty::unit()]);
    types
}
