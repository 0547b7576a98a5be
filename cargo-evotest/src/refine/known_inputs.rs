//! The valid inputs that are known for each parameter that takes text.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::catalog::{OpId, TypeId};
use crate::model::test_case::TestCase;

/// The statement that holds a text, the argument, the field, the type of the text, and the call that reads it.
/// Last is whether the test case has an empty list, since a buffer with no room turns down more texts.
type Parameter = (OpId, usize, Option<String>, TypeId, OpId, bool);

/// What a parameter takes.
#[derive(Clone)]
pub enum TextKind {
    AnyText,
    /// Valid inputs, the most typical first.
    Format(Vec<Vec<u8>>),
}

#[derive(Default)]
pub struct Exemplars {
    /// The test cases that the search has kept.
    pub(super) corpus: Vec<Arc<TestCase>>,
    /// With the number of attempts so far.
    pub(super) known: RefCell<BTreeMap<Parameter, (TextKind, usize)>>,
}
