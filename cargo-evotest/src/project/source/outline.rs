//! Splits a file into its items, each as lines of tokens. Comments and the spacing within a line are dropped.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::attribute::is_called;
use super::tokens::{QUALIFIERS, inside, is_braces, is_punct, is_word, item_end};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutlineKind {
    Function,
    /// A constant, a static, a type, or the definition or a call of a macro.
    Definition,
    Import,
    /// The head of a module, an `impl` or a trait, or an inner attribute.
    Head,
    /// The whole of a file that is not Rust.
    File,
}

pub struct OutlineItem {
    pub kind: OutlineKind,
    /// The names by which other items refer to it.
    pub names: Vec<String>,
    /// The identifiers in the headers of the modules and `impl`s that enclose the item.
    pub scope: Vec<String>,
    /// The item's tokens, line by line. Never empty.
    pub lines: Vec<TokenLine>,
}

pub struct TokenLine {
    pub number: u32,
    pub tokens: Vec<String>,
    pub bytes: Range<usize>,
}

impl OutlineItem {
    pub fn span(&self) -> RangeInclusive<u32> {
        self.lines[0].number..=self.lines[self.lines.len() - 1].number
    }

    pub fn tokens(&self) -> impl Iterator<Item = &String> {
        self.lines.iter().flat_map(|it| &it.tokens)
    }
}

impl TokenLine {
    /// Whether the line has one of `names` as a token, in a format string's braces, or as a quoted file name.
    pub fn mentions(&self, names: &BTreeSet<&str>) -> bool {
        let has_name = |token: &String| {
            let mut inner = token.split(['{', '/', '"']).skip(1);
            let is_named = |part: &str| match part.split_once(['}', ':']) {
                Some((name, _)) => names.contains(name),
                None => part.contains('.') && names.contains(part),
            };
            names.contains(token.as_str()) || inner.any(is_named)
        };
        self.tokens.iter().any(has_name)
    }
}

pub fn outline(file: &Path, text: &str) -> Vec<OutlineItem> {
    let code = super::normalize(text);
    let is_rust = file.extension().is_some_and(|it| it == "rs");
    let mut outliner = Outliner {
        offset: text.len() - code.len(),
        items: Vec::new(),
    };
    match code.parse() {
        Ok(tokens) if is_rust => outliner.add_items(tokens, &[]),
        _ => outliner.items.push(whole(file, text)),
    }
    outliner.items.retain(|it| !it.lines.is_empty());
    outliner.items
}

fn whole(file: &Path, text: &str) -> OutlineItem {
    let is_toml = file
        .extension()
        .is_some_and(|it| it == "toml" || it == "lock");
    let mut lines = Vec::new();
    let mut start = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let bytes = start..start + line.len();
        start = bytes.end;
        let content = if is_toml { line.trim() } else { line };
        if !is_toml || !content.is_empty() && !content.starts_with('#') {
            let tokens = vec![content.to_owned()];
            lines.push(TokenLine {
                number,
                tokens,
                bytes,
            });
        }
    }
    OutlineItem {
        kind: OutlineKind::File,
        names: Vec::from_iter(file.file_name().map(|it| it.to_string_lossy().into_owned())),
        scope: Vec::new(),
        lines,
    }
}

struct Outliner {
    /// The length of the byte order mark or shebang that precedes the tokens in the file.
    offset: usize,
    items: Vec<OutlineItem>,
}

impl Outliner {
    fn add_items(&mut self, stream: TokenStream, scope: &[String]) {
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let is_inner_attribute = is_punct(rest.first(), '#') && is_punct(rest.get(1), '!');
            let keyword = if is_inner_attribute {
                0
            } else {
                keyword_of(rest)
            };
            let ends_at_braces = !is_word(rest.get(keyword), &["const", "static", "type", "use"]);
            let last = if is_inner_attribute {
                Some(2)
            } else {
                item_end(rest, ends_at_braces)
            };
            let (item, later) = rest.split_at(last.map_or(rest.len(), |it| rest.len().min(it + 1)));
            self.add_item(item, keyword.min(item.len() - 1), scope);
            rest = later;
        }
    }

    fn add_item(&mut self, mut tokens: &[TokenTree], keyword: usize, scope: &[String]) {
        let after = &tokens[keyword + 1..];
        let name = || Vec::from_iter(words(after).into_iter().find(|it| it != "mut"));
        let mut body = None;
        let (kind, names) = match tokens[keyword].to_string().as_str() {
            "fn" => (OutlineKind::Function, name()),
            "const" | "static" | "type" | "struct" | "enum" | "union" | "macro_rules" => {
                (OutlineKind::Definition, name())
            }
            "use" => (OutlineKind::Import, imported(after)),
            "#" | "crate" => (OutlineKind::Head, Vec::new()),
            _ if is_punct(after.first(), '!') || is_punct(after.first(), ':') => {
                // A macro call is assumed to define every upper-case name that is passed to it.
                let mut names = words(after);
                names.retain(|it| it.len() > 1 && *it == it.to_uppercase());
                names.push(tokens[keyword].to_string());
                (OutlineKind::Definition, names)
            }
            _ => {
                if let [head @ .., TokenTree::Group(braces)] = tokens {
                    tokens = head;
                    body = Some(braces);
                }
                (
                    OutlineKind::Head,
                    words(tokens.get(keyword + 1..).unwrap_or_default()),
                )
            }
        };
        let inner = [scope, &names].concat();
        let mut lines = Vec::new();
        self.add_tokens(tokens, &mut lines);
        self.items.push(OutlineItem {
            kind,
            names,
            scope: scope.to_vec(),
            lines,
        });
        if let Some(body) = body {
            self.add_items(body.stream(), &inner);
        }
    }

    fn add_tokens(&self, tokens: &[TokenTree], lines: &mut Vec<TokenLine>) {
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            index += 1;
            let bracket = index + usize::from(is_punct(tokens.get(index), '!'));
            match (token, tokens.get(bracket)) {
                (_, Some(TokenTree::Group(attribute)))
                    if is_punct(Some(token), '#') && is_called(attribute, &["doc"]) =>
                {
                    index = bracket + 1;
                }
                (TokenTree::Group(group), _) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        _ => ("(", ")"),
                    };
                    self.add_token(open, group.span_open(), lines);
                    self.add_tokens(&inside(group), lines);
                    self.add_token(close, group.span_close(), lines);
                }
                // A trailing comma depends only on layout, so it does not count as a token.
                _ if is_punct(Some(token), ',') && index == tokens.len() => {
                    if let Some(line) = lines.last_mut() {
                        line.bytes.end = self.offset + token.span().byte_range().end;
                    }
                }
                _ => self.add_token(&token.to_string(), token.span(), lines),
            }
        }
    }

    /// Appends a token to its line. A literal that spans several lines adds a part to each.
    fn add_token(&self, text: &str, span: Span, lines: &mut Vec<TokenLine>) {
        let mut start = self.offset + span.byte_range().start;
        for (number, part) in (span.start().line as u32..).zip(text.split_inclusive('\n')) {
            let bytes = start..start + part.len();
            start = bytes.end;
            let token = part.replace("\r\n", "\n");
            match lines.last_mut() {
                Some(line) if line.number == number => {
                    line.tokens.push(token);
                    line.bytes.end = bytes.end;
                }
                _ => lines.push(TokenLine {
                    number,
                    tokens: vec![token],
                    bytes,
                }),
            }
        }
    }
}

/// The position of the first token after the attributes and qualifiers of the item that `tokens` start with.
fn keyword_of(tokens: &[TokenTree]) -> usize {
    let is_keyword = |&index: &usize| {
        let next = tokens.get(index + 1);
        let is_qualifier = is_word(tokens.get(index), &QUALIFIERS)
            || is_word(tokens.get(index), &["const"])
                && (is_word(next, &["fn"]) || is_word(next, &QUALIFIERS));
        match &tokens[index] {
            TokenTree::Ident(_) => !is_qualifier,
            token => is_braces(token) || is_punct(Some(token), ';'),
        }
    };
    (0..tokens.len()).find(is_keyword).unwrap_or(0)
}

fn words(tokens: &[TokenTree]) -> Vec<String> {
    let of_token = |token: &TokenTree| match token {
        TokenTree::Ident(word) => vec![word.to_string()],
        TokenTree::Group(group) => words(&inside(group)),
        _ => Vec::new(),
    };
    tokens.iter().flat_map(of_token).collect()
}

/// The names that a `use` tree binds.
fn imported(tokens: &[TokenTree]) -> Vec<String> {
    let of_path = |path: &[TokenTree]| match path {
        [.., module, _, _, TokenTree::Group(group)]
            if words(&inside(group)).contains(&"self".to_owned()) =>
        {
            [vec![module.to_string()], imported(&inside(group))].concat()
        }
        [.., TokenTree::Group(group)] => imported(&inside(group)),
        [.., TokenTree::Ident(name)] if name != "self" && name != "_" => vec![name.to_string()],
        _ => Vec::new(),
    };
    let paths = tokens.split(|it| is_punct(Some(it), ',') || is_punct(Some(it), ';'));
    paths.flat_map(of_path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_has_its_attributes_and_not_its_docs() {
        let text = "//! Docs.\nuse std::fmt::{self, Write as W};\n/// Docs.\n#[derive(Debug)]\npub struct S(u8);\n\
                    impl S {\n    pub const fn f() {\n    }\n}\nconst A: S = S { 0: 1 };\n";
        let items = outline(Path::new("lib.rs"), text);
        assert_eq!(
            Vec::from_iter(
                items
                    .iter()
                    .map(|it| (it.kind, it.names.join(" "), it.span()))
            ),
            [
                (OutlineKind::Import, "fmt W".to_owned(), 2..=2),
                (OutlineKind::Definition, "S".to_owned(), 4..=5),
                (OutlineKind::Head, "S".to_owned(), 6..=6),
                (OutlineKind::Function, "f".to_owned(), 7..=8),
                (OutlineKind::Definition, "A".to_owned(), 10..=10),
            ]
        );
    }
}
