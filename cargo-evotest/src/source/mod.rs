//! Reads the user's source as tokens: where probes can go, what is marked, and which literals occur.
//!
//! Tokens, unlike a syntax tree, also reach the functions that `macro_rules!` rules make.

pub mod items;
pub mod literals;
pub mod mark;
pub mod snippet;

use std::ops::{Range, RangeInclusive};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::id::id;
use mark::Mark;

id! {
    /// A position among the [`Site`]s of a whole crate, as the mirror lists them.
    SiteId
}

macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new($pattern).expect("the pattern is valid")
        });
        &*REGEX
    }};
}
pub(crate) use regex;

/// Macros whose input is data, and would change if it were annotated.
const QUOTING: &[&str] = &[
    "quote",
    "quote_spanned",
    "parse_quote",
    "parse_quote_spanned",
    "stringify",
];
const QUALIFIERS: &[&str] = &[
    "pub", "const", "async", "unsafe", "safe", "extern", "default",
];
const ITEM_KEYWORDS: &[&str] = &[
    "fn",
    "impl",
    "struct",
    "enum",
    "mod",
    "trait",
    "macro_rules",
    "static",
    "type",
];

/// Attributes that leave a function's body as it is, and those that may remove the function.
const INERT: &[&str] = &[
    "allow",
    "cfg",
    "clippy",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "export_name",
    "forbid",
    "inline",
    "must_use",
    "no_mangle",
    "rustfmt",
    "target_feature",
    "track_caller",
    "unsafe",
    "warn",
];
const DISCARDING: &[&str] = &["bench", "rustversion", "test"];

/// Where the probe macro is applied.
#[derive(Clone, Debug)]
pub struct Site {
    /// For a function, the empty range before it; for a macro's rule, what it expands to.
    pub bytes: Range<usize>,
    pub is_function: bool,
    pub lines: RangeInclusive<u32>,
    /// It is in another macro's input, which may not accept an attribute.
    pub in_macro_call: bool,
    pub mark: Option<Mark>,
}

#[derive(Clone, Default)]
struct Context {
    in_macro_call: bool,
    mark: Option<Mark>,
}

/// Text without its byte order mark and with its shebang blanked, which keeps every line's number.
pub fn normalize(text: &str) -> &str {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    match text.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => {
            &text[text.find('\n').unwrap_or(text.len())..]
        }
        _ => text,
    }
}

pub fn sites(tokens: TokenStream) -> Vec<Site> {
    let mut sites = Vec::new();
    find_sites(tokens, &Context::default(), &mut sites);
    sites
}

fn is_word(token: Option<&TokenTree>, words: &[&str]) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if words.iter().any(|word| ident == word))
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

fn is_braces(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn find_sites(stream: TokenStream, context: &Context, sites: &mut Vec<Site>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    // The mark among the attributes of the item that is being read.
    let mut mark = None;
    for (index, token) in tokens.iter().enumerate() {
        let before = |count: usize| tokens.get(index.checked_sub(count)?);
        match token {
            TokenTree::Group(attribute)
                if attribute.delimiter() == Delimiter::Bracket && is_punct(before(1), '#') =>
            {
                mark = Mark::read(attribute.stream()).or(mark);
            }
            TokenTree::Group(rules)
                if is_word(before(3), &["macro_rules"]) && is_punct(before(2), '!') =>
            {
                find_in_rules(rules, context, sites);
            }
            TokenTree::Group(_) if is_punct(before(1), '!') && is_word(before(2), QUOTING) => {}
            TokenTree::Group(group) => {
                let called =
                    is_punct(before(1), '!') && matches!(before(2), Some(TokenTree::Ident(_)));
                let mark = if is_braces(token) { mark.take() } else { None }
                    .or_else(|| context.mark.clone());
                find_sites(
                    group.stream(),
                    &Context {
                        in_macro_call: context.in_macro_call || called,
                        mark,
                    },
                    sites,
                );
            }
            _ if is_punct(Some(token), ';') => mark = None,
            _ if is_word(Some(token), &["fn"]) => {
                let mark = Mark::merge(context.mark.clone(), mark.take());
                sites.extend(function_site(&tokens, index, context.in_macro_call, mark));
            }
            _ => {}
        }
    }
}

fn function_site(
    tokens: &[TokenTree],
    keyword: usize,
    in_macro_call: bool,
    mark: Option<Mark>,
) -> Option<Site> {
    let after = &tokens[keyword + 1..];
    let named = !matches!(after.first()?, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis);
    let end = after
        .iter()
        .find(|token| is_braces(token) || is_punct(Some(token), ';'))
        .or(after.last())?;
    if !named || is_punct(Some(end), ';') {
        return None;
    }
    let mut start = keyword;
    while start > 0 {
        let earlier = start.checked_sub(2).map(|index| &tokens[index]);
        start -= match &tokens[start - 1] {
            TokenTree::Ident(_) if is_punct(earlier, '$') => 2,
            word if is_word(Some(word), QUALIFIERS) => 1,
            TokenTree::Literal(_) if is_word(earlier, &["extern"]) => 2,
            TokenTree::Group(_) if is_word(earlier, &["pub"]) => 2,
            _ => break,
        };
    }
    // The probes go in first, so that the code that another macro adds has none.
    let attributes = tokens[..start]
        .rchunks_exact(2)
        .map_while(|pair| match pair {
            [hash, TokenTree::Group(attribute)] if is_punct(Some(hash), '#') => {
                Some(attribute.stream())
            }
            _ => None,
        });
    let attributes: Vec<TokenStream> = attributes
        .take_while(|it| !mentions(it.clone(), DISCARDING))
        .collect();
    start -= attributes
        .iter()
        .rposition(may_rewrite)
        .map_or(0, |count| 2 * (count + 1));
    let (first, offset) = (
        tokens[start].span(),
        tokens[start].span().byte_range().start,
    );
    let lines = first.start().line as u32..=end.span().end().line as u32;
    Some(Site {
        bytes: offset..offset,
        is_function: true,
        lines,
        in_macro_call,
        mark,
    })
}

/// Whether an attribute may be another crate's macro.
fn may_rewrite(attribute: &TokenStream) -> bool {
    let is_conditional = is_word(attribute.clone().into_iter().next().as_ref(), &["cfg_attr"]);
    !mentions(attribute.clone(), &["evotest"])
        && !match is_conditional {
            true => mentions(attribute.clone(), INERT),
            false => is_word(attribute.clone().into_iter().next().as_ref(), INERT),
        }
}

fn find_in_rules(rules: &Group, context: &Context, sites: &mut Vec<Site>) {
    let tokens: Vec<TokenTree> = rules.stream().into_iter().collect();
    for window in tokens.windows(2) {
        let [arrow, TokenTree::Group(expansion)] = window else {
            continue;
        };
        if !is_punct(Some(arrow), '>') {
            continue;
        }
        if mentions(expansion.stream(), &["if", "match", "while"])
            && !mentions(expansion.stream(), ITEM_KEYWORDS)
        {
            let (span, bytes) = (expansion.span(), expansion.span().byte_range());
            let lines = span.start().line as u32..=span.end().line as u32;
            sites.push(Site {
                bytes: bytes.start + 1..bytes.end - 1,
                is_function: false,
                lines,
                in_macro_call: true,
                mark: None,
            });
        } else {
            find_sites(expansion.stream(), context, sites);
        }
    }
}

pub fn mentions(stream: TokenStream, words: &[&str]) -> bool {
    stream.into_iter().any(|token| match &token {
        TokenTree::Group(group) => mentions(group.stream(), words),
        other => is_word(Some(other), words),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(text: &str) -> Vec<&str> {
        let first_words = |site: &Site| text[site.bytes.start..].split('(').next().unwrap().trim();
        sites(text.parse().unwrap())
            .iter()
            .map(first_words)
            .collect()
    }

    #[test]
    fn a_site_comes_before_the_qualifiers_and_after_the_attributes() {
        let text = "// é\n#[inline] pub const unsafe extern \"C\" fn a() { fn b() {} } trait T { fn c(); fn d() {} } type F = fn(u8);";
        assert_eq!(
            starts(text),
            ["pub const unsafe extern \"C\" fn a", "fn b", "fn d"]
        );
    }

    #[test]
    fn a_site_comes_before_a_macro_that_may_rewrite_the_function_but_not_before_one_that_may_remove_it()
     {
        let text = "/// A.\n#[log::calls] #[inline] fn a() {} #[test] #[log::calls] fn b() {} #[tokio::test] fn c() {}";
        assert_eq!(
            starts(text),
            ["#[log::calls] #[inline] fn a", "#[log::calls] fn b", "fn c"]
        );
    }

    #[test]
    fn a_rule_is_annotated_where_it_expands_and_not_where_it_matches() {
        let text = "macro_rules! m { (fn $n:ident() {}) => { $v fn $n() {} }; ($e:expr) => { if $e { g() } } }";
        assert_eq!(starts(text), ["$v fn $n", "if $e { g"]);
    }

    #[test]
    fn a_mark_on_an_impl_reaches_its_functions_and_no_others() {
        let text =
            "#[cfg_attr(test, evotest)] impl A { fn a() {} #[evotest(skip)] fn b() {} } fn c() {}";
        let marks: Vec<_> = sites(text.parse().unwrap())
            .iter()
            .map(|site| site.mark.as_ref().map(|m| m.skip))
            .collect();
        assert_eq!(marks, [Some(false), Some(true), None]);
    }
}
