//! Starts each package from its last search, and works out how much of it needs a new one.

use tracing::info_span;

use super::cargo_target::CargoTarget;
use super::saved_archive::SavedArchive;
use crate::write::bundle::Flags;

/// What is known of a package's last search.
pub struct LastSearch {
    /// How many functions and definitions have changed since.
    changed: usize,
    is_finished: bool,
}

/// Has each target of a package start from its saved archive. Returns `None` if one of them has none.
pub fn recall(targets: &mut [CargoTarget<'_>], flags: &Flags) -> Option<LastSearch> {
    let _span = info_span!("read").entered();
    let mut last = LastSearch {
        changed: 0,
        is_finished: true,
    };
    for target in targets {
        let saved = SavedArchive::load(target, flags)?;
        target.built.problem.remembered = saved.cases(target);
        last.changed += saved.count_changed(target);
        last.is_finished &= saved.is_finished;
    }
    Some(last)
}

/// For each package, for how many functions it gets time, or `None` if it gets a whole search.
///
/// Beside an edited package, one that has not changed gets the time of one function, since it may call the edited code.
/// If none is edited, the user wants to search on.
pub fn touched(packages: &[Option<LastSearch>]) -> Vec<Option<usize>> {
    let is_any_edited = packages.iter().flatten().any(|it| it.changed > 0);
    let count = |last: &LastSearch| match last.changed {
        0 => (is_any_edited && last.is_finished).then_some(1),
        changed => Some(changed),
    };
    packages.iter().map(|it| count(it.as_ref()?)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last(changed: usize, is_finished: bool) -> Option<LastSearch> {
        Some(LastSearch {
            changed,
            is_finished,
        })
    }

    #[test]
    fn an_edit_to_one_package_shortens_the_search_of_those_that_were_searched_to_the_end() {
        let packages = [last(3, true), last(0, true), last(0, false), None];
        assert_eq!(touched(&packages), [Some(3), Some(1), None, None]);
    }

    #[test]
    fn without_an_edit_each_package_gets_a_whole_search() {
        assert_eq!(touched(&[last(0, true), last(0, true), None]), [None; 3]);
    }
}
