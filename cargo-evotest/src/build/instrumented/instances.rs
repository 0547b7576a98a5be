//! Traces a constant that fails for some generic arguments back to the calls that chose them.
//!
//! rustc points to the constant, and to the last call on the way to it. The calls before that are
//! found by the names of the functions.

use std::collections::BTreeSet;

use super::build::GeneratedCode;
use super::{InstrumentedCopy, Probed};
use crate::project::cargo::diagnostic::{Compiled, Complaint};
use crate::project::source::SiteId;
use crate::util::regex::regex;

/// The code of "evaluation of a constant failed".
const FAILED_CONSTANT: &str = "E0080";

impl InstrumentedCopy {
    /// Withdraws the nearest calls that may lead to a failed constant. False if there are none.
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
        // Another error's call may have been the cause of these too.
        has_withdrawn
            || untraced
                .first()
                .is_some_and(|error| self.withdraw_callers(error, generated))
    }

    fn withdraw_callers(&self, error: &Complaint, generated: &mut dyn GeneratedCode) -> bool {
        let is_pointed_to = |probed: &Probed| {
            error.places.iter().any(|(file, line)| {
                self.original_of(file).as_ref() == Some(&probed.file)
                    && probed.site.lines.contains(line)
            })
        };
        let mut suspects = self.sites_where(is_pointed_to);
        while !generated.withdraw_instances(&suspects, error) {
            let names = suspects.iter().filter_map(|&it| self.name_of(it));
            let names: BTreeSet<&str> = names.collect();
            let callers = self.sites_where(|probed| self.mentions(probed, &names));
            if callers.is_subset(&suspects) {
                // An operator or a destructor is called by no name.
                return generated.withdraw_instances(&self.sites_where(|_| true), error);
            }
            suspects.extend(callers);
        }
        true
    }

    fn sites_where(&self, test: impl Fn(&Probed) -> bool) -> BTreeSet<SiteId> {
        let sites = SiteId::enumerate(&self.sites);
        sites.filter(|(_, it)| test(it)).map(|(id, _)| id).collect()
    }

    fn lines_of(&self, probed: &Probed) -> impl Iterator<Item = &str> {
        let text = &self.files[&probed.file][probed.site.bytes.start..];
        text.lines().take(probed.site.lines.clone().count())
    }

    fn name_of(&self, site: SiteId) -> Option<&str> {
        let mut lines = self.lines_of(&self.sites[site]);
        let found = lines.find_map(|line| regex!(r"\bfn\s+(\w+)").captures(line))?;
        Some(found.get(1)?.as_str())
    }

    fn mentions(&self, probed: &Probed, names: &BTreeSet<&str>) -> bool {
        let lines = self.lines_of(probed);
        let mut words = lines.flat_map(|line| regex!(r"\w+").find_iter(line));
        words.any(|word| names.contains(word.as_str()))
    }
}
