//! What planning knows of the crate under test.

use super::features::Features;
use crate::build::instrumented::InstrumentedCopy;
use crate::model::catalog::Catalog;
use crate::model::goals::Goals;
use crate::project::api::Api;
use crate::project::diagrams::Diagrams;
use crate::project::selection::Choice;

/// What is known of the crate under test.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub api: &'a Api,
    pub catalog: &'a Catalog,
    pub goals: &'a Goals,
    pub instrumented: &'a InstrumentedCopy,
    pub choices: &'a [Choice],
    pub diagrams: &'a Diagrams,
    pub features: &'a Features,
}
