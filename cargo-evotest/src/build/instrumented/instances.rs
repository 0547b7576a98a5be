//! Traces a constant that fails for some generic arguments back to the calls that chose them.
//!
//! rustc points to the constant, and to the last call on the way to it. The calls before that are
//! found by the names of the functions.

use std::collections::BTreeSet;

use super::InstrumentedCopy;
use super::build::GeneratedCode;
use crate::project::cargo::{Compiled, Complaint};
use crate::project::source::definitions::DefinitionKind;

/// rustc's error code for "evaluation of a constant failed".
const FAILED_CONSTANT: &str = "E0080";

impl InstrumentedCopy {
    /// Removes the harness calls that most directly lead to a failed constant. Returns false if there are none.
    pub(super) fn withdraw_instances(
        &self,
        compiled: &Compiled,
        generated: &mut dyn GeneratedCode,
    ) -> bool {
        let is_failure = |it: &Complaint| it.code.as_deref() == Some(FAILED_CONSTANT);
        let mut has_withdrawn = false;
        let mut untraced = Vec::new();
        // The notes of an error come after it, as messages of their own.
        for group in compiled.complaints.chunk_by(|_, next| !next.is_error) {
            if is_failure(&group[0]) {
                let places = group.iter().flat_map(|it| it.places.clone());
                let error = Complaint {
                    places: places.collect(),
                    ..group[0].clone()
                };
                if generated.withdraw(&error) {
                    has_withdrawn = true;
                } else {
                    untraced.push(error);
                }
            }
        }
        // A call that was just removed may have caused the untraced errors too, so they wait for the next round.
        has_withdrawn
            || untraced
                .first()
                .is_some_and(|error| self.withdraw_callers(error, generated))
    }

    fn withdraw_callers(&self, error: &Complaint, generated: &mut dyn GeneratedCode) -> bool {
        let mut suspects = self.sites_where(|site| {
            let covers = |file, line| Some(self.sites[site].covers(&self.original_of(file)?, line));
            error
                .places
                .iter()
                .any(|(file, line)| covers(file, *line) == Some(true))
        });
        while !generated.withdraw_instances(&suspects, error) {
            let definitions = suspects.iter().filter_map(|&it| self.definition_of(it));
            let functions = definitions.filter(|it| it.kind == DefinitionKind::Function);
            let names: BTreeSet<String> = functions.map(|it| it.name.clone()).collect();
            let callers = self.sites_where(|site| {
                self.definition_of(site)
                    .is_some_and(|it| names.contains(&it.name) || !it.words.is_disjoint(&names))
            });
            if callers.is_subset(&suspects) {
                // Operators and destructors are called without their names, so every generic function is a suspect.
                return generated.withdraw_instances(&self.sites_where(|_| true), error);
            }
            suspects.extend(callers);
        }
        true
    }
}
