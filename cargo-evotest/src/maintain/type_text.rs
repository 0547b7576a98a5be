//! Works on types as the lock file stores them: the text that [`Ty`](crate::project::api::Ty) displays.
//!
//! That text has only short names and is not always valid Rust, so it cannot be parsed back into a `Ty`.

use crate::util::identifier::is_word_character;

/// The text after a type's first opening bracket: `u8, Error>` for `Result<u8, Error>`. Only its first name is used.
pub fn inner(ty: &str) -> Option<String> {
    Some(ty.split_once(['<', '['])?.1.to_owned())
}

/// Whether the type `outer` is `Option<inner>` or `Result<inner, _>`.
pub fn wraps(outer: &str, inner: &str) -> bool {
    let content = ["Option<", "Result<"]
        .iter()
        .find_map(|it| outer.strip_prefix(it)?.strip_prefix(inner));
    content.is_some_and(|rest| rest == ">" || rest.starts_with(", "))
}

/// Replaces each name in a type for which `new_name` returns another.
pub fn renamed<'a>(ty: &str, new_name: impl Fn(&str) -> Option<&'a str>) -> String {
    let rename = |part: &str| {
        let name = part.trim_end_matches(|it| !is_word_character(it));
        [new_name(name).unwrap_or(name), &part[name.len()..]].concat()
    };
    ty.split_inclusive(|it| !is_word_character(it))
        .map(rename)
        .collect()
}
