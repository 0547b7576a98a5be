//! Common words and formats. Each is used only where the code under test accepts it.
//!
//! Hosts and addresses are those reserved for documentation, and paths are relative.

use crate::model::test_case::{INPUTS, PATHS};

/// Inputs of common formats.
#[rustfmt::skip]
pub const FORMATS: &[&str] = &[
    "2024-03-15T10:30:45Z", "2024-03-15 10:30:45", "2024-03-15T10:30:45.250Z",
    "2024-03-15T10:30:45+00:00", "2024-03-15", "15/03/2024", "10:30:45", "10:30",
    "Fri, 15 Mar 2024 10:30:45 GMT", "30 4 * * 5",
    "30s", "2h 30m", "2.5h", "15 minutes", "PT2H30M",
    "1.2.3", "1.4.2", "2.5.7", "1.2.3-beta.2", "1.2.3+build.5", "1.2.3-beta.2+build.5", ">=1.2.3",
    ">=1.2.3, <2.5.7", "beta.2",
    "42", "-17", "2.5", "2.5e3", "0x2f", "75%", "$12.50", "XIV", "25 MB", "2.5 GiB", "12px", "3/4",
    "2 + 3 * 4", "(2 + 3) * 4", "2,3,5", "3-7", "3..7", "640x480",
    "https://shop.example/items?page=2#top", "alice@mail.example", "shop.example:8080", "192.0.2.7",
    "192.0.2.0/24", "2001:db8::7", "02:42:5e:10:7f:3d", "docs/notes.txt", "src/**/*.rs",
    "text/html; charset=utf-8", "en-US", "#ff8800", "rgb(255, 136, 0)", "48656c6c6f", "SGVsbG8=",
    "67e55044-10b1-426f-9247-bb680e5fe0c8",
    "GET /index HTTP/1.1\r\nHost: shop.example\r\n\r\n",
    "GET /index HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n",
    "HTTP/1.1 200 OK\r\nServer: demo\r\n\r\n",
    "Host: shop.example\r\n\r\n", "Host: shop.example\r\nAccept: text/html\r\n\r\n", "2f\r\n",
    "name=alice", "name=alice&age=42", "name: alice", "[user]\nname = \"alice\"\n",
    "name,age\nalice,42\n", "{\"name\": \"alice\", \"age\": 42}", "[2, 3, 5]", "\"hello\"",
    "<p>hello</p>", "--verbose", "foo", "bar", "demo", "x", "true", "hello", "hello world",
];

/// For a function that takes any text. The later ones have what such code treats apart.
pub const SENTENCES: &[&str] = &[
    "hello world",
    "hello",
    "the quick brown fox",
    "first line\nsecond line",
    "first line\nsecond line\n",
    "  first line\n  second line\n",
    "first line\n\nsecond line",
    "first line\r\nsecond line",
    "Hello, World!",
    "well-known fact",
    "say \"hello world\"",
    "say 'hello world'",
    "it's here",
    "café crème",
    PANGRAM,
    "hello  world",
    " hello world ",
    "hello\tworld",
    "hello world\n",
    "first line\r\nsecond line\r\n",
    "first line\n  second line",
    "  first line\n\n    second line",
    "- first item\n  continues here",
    "> first line\n> second line",
    "# a comment\nhello",
    "hello # a comment",
    "hello\\ world",
    "say \"a \\\"quoted\\\" word\"",
    "first line \\\nsecond line",
    "price: $5 (50% off)",
    "a < b && c > d",
    "an internationalization example",
    "你好 世界",
    "good 👍 job",
    "\x1b[31mred\x1b[0m text",
    "\x1b]0;title\x07hello world",
];

pub const PANGRAM: &str = "the quick brown fox jumps over the lazy dog";

/// A character of each length in UTF-8.
pub const CHARACTERS: [char; 4] = ['x', 'é', '中', '😀'];

/// For a part of a text, or an item of a list.
pub const WORDS: &[&str] = &["foo", "bar", "baz", "qux", "one", "two", "red", "green"];

/// Two words of each length from 1.
#[rustfmt::skip]
pub const WORDS_BY_LENGTH: &[[&str; 2]] = &[
    ["x", "y"], ["xy", "hi"], ["foo", "bar"], ["demo", "test"], ["hello", "world"],
    ["orange", "silver"], ["example", "welcome"], ["document", "keyboard"],
    ["wonderful", "telephone"], ["strawberry", "background"], ["information", "temperature"],
    ["introduction", "organization"], ["international", "communication"],
    ["administration", "representation"], ["congratulations", "synchronization"],
    ["misunderstanding", "responsibilities"],
];

/// For a function that compares two texts: alike, in each of the ways in which words differ.
#[rustfmt::skip]
pub const PAIRS: &[[&str; 2]] = &[
    ["house", "horse"], ["kitten", "sitting"], ["color", "colour"], ["form", "from"],
    ["night", "nacht"], ["hello", "help"], ["book", "bookcase"], ["case", "bookcase"],
    ["stop", "pots"], ["banana", "bandana"], ["cat", "dog"], ["hello", "hello"],
    ["hello world", "hello there"], ["café", "cafe"], ["hello", ""], ["hello", "h"],
    ["sunday", "saturday"], ["martha", "marhta"], ["receive", "recieve"], ["flaw", "lawn"],
    ["intention", "execution"], ["listen", "silent"], ["apple", "ample"], ["act", "cat"],
    ["to", "too"], ["on", "no"], ["at", "it"], ["a", "b"], ["a", "a"], ["", ""],
    ["international", "internationally"], ["mississippi", "missouri"], ["Hello", "hello"],
    ["naïve", "naive"], ["größe", "grüße"], ["привет", "пример"], ["日本語", "日本"],
];

/// Texts for a parameter that has one of these words in its name.
pub const BY_NAME: &[(&[&str], &[&str])] = &[
    (&["indent", "prefix"], &["> ", "  ", "pre"]),
    (&["sep", "separator", "delimiter"], &[", ", ","]),
    (&["gap", "border"], &["| ", " | ", " |", " "]),
    (&["whitespace", "space", "padding", "margin"], &[" ", "  "]),
    (&["suffix", "ending", "extension"], &["...", "-", "s"]),
    (
        &["path", "file", "filename"],
        &["docs/notes.txt", "docs/plan.txt"],
    ),
    (&["timestamp", "date"], &["2024-03-15", "2024-03-16"]),
    (&["url", "uri"], &["https://shop.example/items"]),
    (&["email"], &["alice@mail.example"]),
    (&["name", "user", "owner"], &["alice", "bob", "carol"]),
    (&["key", "id", "label", "tag"], &["color", "size", "shape"]),
    (&["word"], &["hello", "world", "well-known", "wonderful"]),
];

/// All the texts that are given to a function that takes any.
pub fn free_texts() -> impl Iterator<Item = &'static str> {
    let named = BY_NAME.iter().flat_map(|(_, texts)| *texts);
    let words = WORDS_BY_LENGTH.iter().chain(PAIRS).flatten();
    SENTENCES
        .iter()
        .chain(WORDS)
        .chain(&INPUTS)
        .chain(&PATHS)
        .chain(named)
        .chain(words)
        .copied()
}

pub fn texts_of(list: &[&str]) -> Vec<Vec<u8>> {
    list.iter().map(|text| text.as_bytes().to_vec()).collect()
}
