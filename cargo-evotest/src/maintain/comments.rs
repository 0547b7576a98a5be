//! Finds the comments in Rust code, so that no change to a test file loses one.

use regex_lite::Regex;

use super::format;
use crate::util::regex::regex;

/// Matches a string or character literal, or else a comment, which it captures.
///
/// Tokens cannot do this job: they drop comments, and callers pass fragments with unbalanced brackets.
fn pattern() -> &'static Regex {
    regex!(concat!(
        r####"(?s)\b[bc]?r(?:"[^"]*"|#".*?"#|##".*?"##)|"(?:\\.|[^"\\])*""####,
        r"|'(?:\\u\{\w*\}|\\x..|\\.|[^'\\])'|(//[^\r\n]*|/\*(?:/\*.*?\*/|.)*?\*/)"
    ))
}

/// Yields each comment in `code`, without its line ending.
pub fn of(code: &str) -> impl Iterator<Item = &str> {
    let found = pattern().captures_iter(code);
    found.filter_map(|it| Some(it.get(1)?.as_str()))
}

/// Blanks out comments and string and character literals, so that every remaining word is code.
pub fn bare_code(code: &str) -> String {
    pattern().replace_all(code, " ").into_owned()
}

pub fn has_any(code: &str) -> bool {
    of(code).next().is_some()
}

/// Returns `new`, preceded by each comment of the `old` code that it replaces.
pub fn carried(old: &str, new: &str) -> String {
    of(old).map(|it| format!("{it}\n")).collect::<String>() + new
}

/// Finds a user's comment that `old` has and `new` lacks. Punctuation is ignored, since rustfmt may rewrap.
pub fn lost<'a>(old: &'a str, new: &str) -> Option<&'a str> {
    let letters = |comment: &str| comment.replace(|it: char| !it.is_alphanumeric(), "");
    let kept: String = of(new).map(letters).collect();
    of(old).find(|it| !format::is_boilerplate(it) && !kept.contains(&letters(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_in_a_literal_is_no_comment() {
        let code = "f(\"// a\", '\\u{1}','\"', r#\"\" // b\"#); /* c /* d */ e */ // f \"\r\n// g";
        assert_eq!(
            Vec::from_iter(of(code)),
            ["/* c /* d */ e */", "// f \"", "// g"]
        );
    }

    #[test]
    fn a_comment_that_is_wrapped_anew_is_not_lost() {
        assert_eq!(lost("// one two\n", "// one\n// two\n"), None);
        assert_eq!(lost("// one\nf(); // two\n", "// one\n"), Some("// two"));
    }
}
