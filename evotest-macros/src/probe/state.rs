//! The state of the walk over one body. The sibling modules add a method for each construct.

use evotest_runtime::model::{Body, BodyKind};
use syn::Lifetime;

use super::graph::{ExpandedSite, GraphBuilder};

/// Something that `break` can leave: a loop, which has a head, or a labelled block.
pub struct Breakable {
    pub label: Option<Lifetime>,
    pub head: Option<u32>,
    pub after: u32,
}

pub struct Walker {
    pub site: ExpandedSite,
    pub graph: GraphBuilder,
    /// The variables in scope, innermost last.
    pub scope: Vec<u32>,
    pub tracks_fields: bool,
    pub breakables: Vec<Breakable>,
    pub closures: Vec<Body>,
}

impl Walker {
    pub fn new(site: ExpandedSite, kind: BodyKind, name: String, line: u32) -> Self {
        Self {
            site,
            graph: GraphBuilder::new(site, kind, name, line),
            scope: Vec::new(),
            tracks_fields: false,
            breakables: Vec::new(),
            closures: Vec::new(),
        }
    }

    /// This body, and then those inside it.
    pub fn finish(self) -> Vec<Body> {
        std::iter::once(self.graph.body)
            .chain(self.closures)
            .collect()
    }

    pub fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let depth = self.scope.len();
        walk(self);
        self.scope.truncate(depth);
    }
}
