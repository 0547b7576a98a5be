//! Separates the crate's test fixtures from its ordinary code, in an API that was read under `cfg(test)`.

use super::ty::Ty;
use super::{Api, Function, Home, Impl};
use crate::project::source::SiteId;

fn is_same(a: &Function, b: &Function) -> bool {
    (a.line, &a.name, &a.file, &a.owner, &a.of_trait)
        == (b.line, &b.name, &b.file, &b.owner, &b.of_trait)
}

fn keep_inside(home: &mut Home) {
    if *home == Home::Public {
        *home = Home::Module(Vec::new());
    }
}

impl Api {
    /// Whether this `cfg(test)` API has every function of the `plain` one. If not, tests run other code than users do.
    pub fn extends(&self, plain: &Api) -> bool {
        let mut own = plain.functions.iter().filter(|it| it.is_local);
        own.all(|function| self.functions.iter().any(|it| is_same(it, function)))
    }

    /// Keeps the test-only functions that return one of the crate's types as fixtures, and drops the other test code.
    /// Returns the sites of all test-only functions.
    ///
    /// A test-only impl for a type of the `plain` build is dropped too, since an integration test cannot see it.
    pub fn keep_fixtures(&mut self, plain: &Api) -> Vec<SiteId> {
        let is_test_code = |ty: &Ty| {
            ty.is_local()
                && !plain.types.contains_key(ty.name())
                && !plain.traits.contains_key(ty.name())
        };
        for (key, import) in &mut self.imports {
            match plain.imports.get(key) {
                Some(known) => *import = known.clone(),
                None if key.starts_with("crate::") => keep_inside(&mut import.home),
                None => {}
            }
        }
        for (name, blocks) in &mut self.impls {
            let is_plain = |block: &Impl| {
                plain
                    .impls_of(name)
                    .any(|it| it.owner == block.owner && it.of_trait == block.of_trait)
            };
            blocks.retain(|it| {
                !it.owner.any(&Ty::is_local) || it.owner.any(&is_test_code) || is_plain(it)
            });
        }
        let mut sites = Vec::new();
        self.functions.retain_mut(|function| {
            if !function.is_local || plain.functions.iter().any(|it| is_same(it, function)) {
                return true;
            }
            sites.extend(function.body.take().map(|(site, _)| site));
            function.is_fixture = true;
            keep_inside(&mut function.home);
            let is_of_test_type = function.owner.iter().any(|it| it.any(&is_test_code));
            function.output.any(&Ty::is_local) && (function.of_trait.is_none() || is_of_test_type)
        });
        sites
    }
}
