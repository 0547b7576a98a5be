//! The catalog of a few lines of source, for unit tests.

use globset::GlobSet;

use super::Catalog;
use super::ids::OpId;
use crate::build::lower::{PackageFacts, lower};
use crate::project::api::Api;
use crate::project::selection::Selection;

impl Catalog {
    /// Every public function is a target.
    pub fn of_source(source: &str) -> Self {
        Self::of_api(&Api::of_source(source))
    }

    pub fn of_api(api: &Api) -> Self {
        let selection = Selection {
            only: GlobSet::empty(),
            skip: GlobSet::empty(),
            all: true,
            private: false,
        };
        let marks = vec![None; api.functions.len()];
        let choices = selection.choose(api, "demo", marks, false, false);
        lower(api, &choices, PackageFacts::default()).catalog
    }

    /// The first usable operation with this name, such as `fee` or `account_open`.
    pub fn op_named(&self, name: &str) -> OpId {
        self.op_ids()
            .find(|&op| self[op].name == name && self[op].is_usable())
            .unwrap_or_else(|| panic!("there is no operation `{name}`"))
    }
}

#[test]
fn a_public_function_is_a_target_and_a_private_one_is_not() {
    let catalog = Catalog::of_source(
        "pub fn fee(age: u8) -> u8 { half(age) } fn half(n: u8) -> u8 { n / 2 }",
    );
    assert_eq!(catalog.targets(), [catalog.op_named("fee")]);
}
