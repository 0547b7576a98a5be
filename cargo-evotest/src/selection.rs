//! Decides which functions are tested, which may only help, and why the rest are left alone.

use globset::GlobSet;

use crate::api::ty::Ty;
use crate::api::{Api, Function, Home};
use crate::source::mark::Mark;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Target,
    /// It may be called to make or show a value for a target.
    Helper,
    /// Never the subject of a test. It is covered if a target calls it.
    Callee(&'static str),
    Excluded(&'static str),
}

pub struct Choice {
    pub part: Part,
    /// Whether a test may call it. A callee may be the only way to make a value of a private type.
    pub is_callable: bool,
    pub mark: Mark,
    /// The widest place from which it can be called.
    pub home: Home,
}

pub struct Selection {
    pub only: GlobSet,
    pub skip: GlobSet,
    pub all: bool,
    pub private: bool,
}

/// A pattern may leave out any leading segments: `open`, `Account::*` and `demo::Account::open` all match.
fn matches(globs: &GlobSet, name: &str) -> bool {
    let plain = name.split_once(" as ").zip(name.rsplit_once(">::"));
    let plain = plain.map_or(name.to_owned(), |((owner, _), (_, method))| {
        format!("{}::{method}", &owner[1..])
    });
    globs.is_match(name)
        || globs.is_match(&plain)
        || plain
            .match_indices("::")
            .any(|(at, _)| globs.is_match(&plain[at + 2..]))
}

/// `None` if there is no such place.
fn home(api: &Api, function: &Function) -> Option<Home> {
    let named = [
        function.owner.as_ref().map(Ty::peeled),
        function.of_trait.as_ref(),
    ]
    .into_iter()
    .flatten()
    .map(Ty::name);
    let mut own = named
        .chain([function.path.as_str()])
        .filter(|key| key.starts_with("crate::") || api.imports.contains_key(*key));
    own.try_fold(function.home.clone(), |home, key| {
        home.meet(&api.imports.get(key)?.home).cloned()
    })
}

/// The types that public functions hand out. Their methods can be called even if they are not exported.
fn handed_out(api: &Api) -> Vec<&Ty> {
    let public = api
        .functions
        .iter()
        .filter(|function| home(api, function) == Some(Home::Public));
    let associated = api
        .impls
        .values()
        .flatten()
        .flat_map(|block| &block.associated_types)
        .map(|(_, ty)| ty);
    public
        .map(|function| &function.output)
        .chain(associated)
        .collect()
}

impl Selection {
    /// `marks` has an entry for each function of `api`. `has_marks` is about the whole package.
    pub fn choose(
        &self,
        api: &Api,
        crate_name: &str,
        marks: Vec<Option<Mark>>,
        has_marks: bool,
        is_binary: bool,
    ) -> Vec<Choice> {
        let handed_out = handed_out(api);
        let by_default = self.only.is_empty() && (self.all || !has_marks);
        let choose = |(function, mark): (&Function, Option<Mark>)| {
            let name = function.full_name(api, crate_name);
            let owner = function
                .owner
                .as_ref()
                .map_or("", |owner| owner.peeled().name());
            let on_result = || {
                let trait_home = function
                    .of_trait
                    .as_ref()
                    .and_then(|of| api.imports.get(of.name()))
                    .map(|import| &import.home);
                let is_public = function.home == Home::Public
                    && trait_home.is_none_or(|home| *home == Home::Public);
                is_public
                    && function.has_receiver()
                    && handed_out
                        .iter()
                        .any(|ty| ty.any(&|part| part.name() == owner))
            };
            let home = home(api, function).map(|home| {
                if home != Home::Public && on_result() {
                    Home::Public
                } else {
                    home
                }
            });
            let is_public = home == Some(Home::Public) && !function.is_hidden;
            let named = matches(&self.only, &name) || self.only.is_empty() && mark.is_some();
            let has_code = function.is_local && !function.is_derived && !function.is_constant;
            let makes_private = function.output.any(&|part| {
                api.imports
                    .get(part.name())
                    .is_some_and(|it| it.home != Home::Public)
            });
            let may_help = is_binary || makes_private && (!by_default || self.private);
            let is_drop = function
                .of_trait
                .as_ref()
                .is_some_and(|of| of.std_name() == "Drop");
            let is_target =
                has_code && (named || by_default && (is_public || self.private || is_binary));
            let (part, is_callable) = match () {
                _ if mark.as_ref().is_some_and(|mark| mark.skip) => {
                    (Part::Excluded("it is marked `skip`"), false)
                }
                _ if matches(&self.skip, &name) => (Part::Excluded("it matches `--skip`"), false),
                _ if function.is_unsafe => (Part::Callee("it is an `unsafe fn`"), false),
                _ if function.path == "crate::main" && is_binary => {
                    (Part::Excluded("it is `main`"), false)
                }
                _ if is_drop => (Part::Callee("it is a destructor"), false),
                _ if home.is_none() => (Part::Callee("no module can name it"), false),
                _ if is_target => (Part::Target, true),
                _ if is_public => (Part::Helper, true),
                _ if function.is_hidden => (Part::Callee("it is hidden from the docs"), may_help),
                _ => (Part::Callee("it is private"), may_help),
            };
            Choice {
                part,
                is_callable,
                mark: mark.unwrap_or_default(),
                home: home.unwrap_or_default(),
            }
        };
        api.functions.iter().zip(marks).map(choose).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_trailing_segments() {
        let globs = |pattern| {
            GlobSet::builder()
                .add(globset::Glob::new(pattern).unwrap())
                .build()
                .unwrap()
        };
        for pattern in ["fmt", "Cents::*", "demo::Cents::fmt", "*Display*"] {
            assert!(
                matches(&globs(pattern), "<demo::Cents as Display>::fmt"),
                "{pattern}"
            );
        }
        assert!(!matches(&globs("pen"), "demo::Account::open"));
    }
}
