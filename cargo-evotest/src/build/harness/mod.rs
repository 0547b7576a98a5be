//! The harness: generated code by which the worker calls each operation, and decodes and reads each type.
//!
//! It is compiled into the probed crate, as a child of each module whose private items it uses.
//! Each part has a line of its own, so that a compile error costs only that part.

mod call_graph;
mod effects;
mod emit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::instrumented::Addition;
use super::instrumented::build::GeneratedCode;
use super::repair::Listing;
use crate::model::catalog::{Catalog, Shape};
use crate::project::api::Module;
use crate::project::cargo::Complaint;
use crate::project::source::SiteId;
use crate::util::files::write_file;
pub use call_graph::KEEP_RELOCATIONS;
pub use effects::note_effects;
pub use emit::COLLECTORS;
use emit::HarnessPart;

pub struct Harness<'a> {
    catalog: &'a mut Catalog,
    modules: &'a BTreeMap<Vec<String>, Module>,
    folder: PathBuf,
    /// The files that were written last.
    listing: Listing<HarnessPart>,
    pub has_withdrawn: bool,
}

impl<'a> Harness<'a> {
    pub fn new(
        catalog: &'a mut Catalog,
        modules: &'a BTreeMap<Vec<String>, Module>,
        folder: PathBuf,
    ) -> Self {
        Self {
            catalog,
            modules,
            folder,
            listing: Listing::default(),
            has_withdrawn: false,
        }
    }
}

impl GeneratedCode for Harness<'_> {
    fn install(&mut self) -> Result<Vec<Addition>> {
        self.catalog.settle();
        self.listing = Listing::default();
        let mut additions = Vec::new();
        for (number, (module, lines)) in emit::modules(self.catalog).into_iter().enumerate() {
            let file = self.folder.join(format!("harness_{number}.rs"));
            for (part, code) in lines {
                self.listing
                    .push(&file, Some(part), &(code.replace('\n', " ") + "\n"));
            }
            if let Some(module) = self.modules.get(&module) {
                additions.push(Addition {
                    file: module.file.clone(),
                    offset: module.closing.map(|(_, offset)| offset),
                    code: format!("pub(crate) mod __evotest {{ include!({file:?}); }}"),
                });
            }
        }
        for (file, text) in self.listing.files() {
            write_file(file, text)?;
        }
        Ok(additions)
    }

    fn withdraw(&mut self, error: &Complaint) -> bool {
        let part = self.listing.blame(error);
        let catalog = &mut *self.catalog;
        match part.cloned().unwrap_or(HarnessPart::Frame) {
            HarnessPart::Frame => return false,
            HarnessPart::Op(op) => {
                catalog.ops[op.0 as usize].withdrawn = Some(error.message.clone())
            }
            HarnessPart::Type(ty) => catalog.types[ty.0 as usize].spelling = None,
            HarnessPart::Source(ty, source) => {
                let sources = &mut catalog.types[ty.0 as usize].sources;
                sources.retain(|other| other.ty != source);
            }
            HarnessPart::Helper(name) => {
                catalog
                    .helpers
                    .entry(name)
                    .and_modify(|it| it.withdrawn = true);
            }
            HarnessPart::Form(ty, index) => match &mut catalog.types[ty.0 as usize].shape {
                Shape::Forms(forms) => forms[index].can_build = false,
                shape => *shape = Shape::Opaque,
            },
            HarnessPart::Reader(ty, index) => match &mut catalog.types[ty.0 as usize].shape {
                Shape::Forms(forms) => forms[index].reader = None,
                shape => *shape = Shape::Opaque,
            },
        }
        self.has_withdrawn = true;
        true
    }

    fn withdraw_instances(&mut self, sites: &BTreeSet<SiteId>, error: &Complaint) -> bool {
        let mut has_withdrawn = false;
        for op in &mut self.catalog.ops {
            if op.is_usable() && op.instance_of.is_some_and(|site| sites.contains(&site)) {
                op.withdrawn = Some(error.message.clone());
                has_withdrawn = true;
            }
        }
        self.has_withdrawn |= has_withdrawn;
        has_withdrawn
    }
}
