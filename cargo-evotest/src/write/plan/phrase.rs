//! Takes the words of a test's name from a function's docs.

use heck::ToSnakeCase;
use regex_lite::Regex;

use crate::util::regex::regex;

/// A phrase of more words is cut where a part of it ends, or else not used.
const WORD_LIMIT: usize = 11;
/// The same for the characters of the condition of a panic.
const CONDITION_ROOM: usize = 64;
/// So many words say something without the "of ..." that follows them.
const WHOLE_WORDS: usize = 5;
const FILLERS: [&str; 6] = ["a", "an", "the", "this", "given", "self"];
/// A phrase is whole without the part that one of these starts.
const JOINTS: &str = "that which using with without by from in into for as on at to according \
    based so while where via and";
/// A phrase cannot end in one of these.
const LINKS: &str = "of is are be it its this or if when than not no all any each between";
/// The verbs with which docs start, as orders.
const VERBS: &str = "accept add allow append apply attempt build calculate change check clear \
    clone compare compute construct consume convert copy count create decode decrease delete \
    determine disable display divide drop enable encode ensure escape evaluate extend extract \
    fetch fill filter find flip format generate get give grow hash ignore increase indent \
    initialize insert iterate join keep load look make map match measure merge move multiply \
    normalize parse perform pop prepend print produce push put quote read remove render replace \
    report reserve reset resize retain retrieve return reverse round search select serialize set \
    shorten shrink skip sort split store strip subtract swap take test toggle transform trim \
    truncate try turn unwrap update use validate verify wrap write yield";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

/// The words of a text, in lower case, without those that a name can do without.
pub fn words(text: &str) -> Vec<String> {
    let plain = |it: char| if it.is_ascii_alphanumeric() { it } else { ' ' };
    let text: String = text
        .replace("'s ", " ")
        .replace("`s", "s")
        .replace("n't", "nt")
        .chars()
        .map(plain)
        .collect();
    let text = text.to_snake_case();
    let words = text
        .split('_')
        .filter(|it| !it.is_empty() && !FILLERS.contains(it));
    let mut words: Vec<String> = words.map(str::to_owned).collect();
    words.dedup_by(|word, before| word == before && word.starts_with(char::is_alphabetic));
    words
}

/// The start of a text as far as its first stop or example, without markup and asides.
fn clause(text: &str) -> String {
    let paragraph = text.trim_start().split("\n\n").next().unwrap_or_default();
    let markup =
        regex!(r"\]\([^)]*\)|\]\[[^\]]*\]|\s?\([^)]*\)|<[^>]*>|\*+\b|\b\*+|\b(?:[a-z]+::)+");
    let plain = markup.replace_all(paragraph, "");
    let stops = regex!(r#"[.,;:!](\s|$)|\s-+\s|—|\s(like\s|such as\s)?[`"]\d+[^`"\d]"#);
    stops.split(&plain).next().unwrap_or_default().to_owned()
}

/// `None` if the words cannot be made to fit in `room` characters and stay whole.
fn whole(mut words: Vec<String>, room: usize) -> Option<Vec<String>> {
    let is_joint = |word: &String| is_in(JOINTS, word);
    let is_long = |words: &[String]| words.len() > WORD_LIMIT || words.join("_").len() > room;
    let is_open = |words: &[String]| {
        words
            .last()
            .is_some_and(|it| is_joint(it) || is_in(LINKS, it))
    };
    // What is left of a condition says something else.
    if words.iter().any(|word| is_in("if whether when", word))
        && (is_long(&words) || is_open(&words))
    {
        return None;
    }
    // A clause that is cut is better left out.
    let clause = words
        .iter()
        .position(|word| is_in("that which and where", word));
    if let Some(start) = clause.filter(|_| is_long(&words)) {
        words.truncate(start);
    }
    while is_long(&words) || is_open(&words) {
        let last_of = || {
            words
                .iter()
                .rposition(|it| it == "of")
                .filter(|&at| at >= WHOLE_WORDS)
        };
        words.truncate(words.iter().rposition(is_joint).or_else(last_of)?);
    }
    (words.len() > 1).then_some(words)
}

pub fn third_person(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if verb.ends_with(['s', 'h', 'x']) => format!("{verb}es"),
        _ => format!("{verb}s"),
    }
}

/// What the docs say that the function does, such as "removes last element", in `room` characters.
pub fn summary(docs: &str, room: usize) -> Option<Vec<String>> {
    // What stands before the verb here says nothing by itself.
    let lead = regex!(
        r"(?i)^\s*(?:(?:like|same as|similar to) \S+ but|(?:an? |this )?(?:\w+ )?(?:function|method)(?: that| which| will| to)?) "
    );
    let docs = lead.replace(docs, "");
    let count = regex!(r"^\s*(?:Calculate|Compute|Return|Get)s? the number of");
    let docs = count.replace(&docs, "Counts");
    let clause = clause(&docs);
    // The first item of a list is not what the function does.
    if regex!(r"^[^.,]*(?:,\s+[\w-]+)+,?\s+(?:and|or)\s").is_match(&docs) {
        return None;
    }
    // Symbols and formulas are lost in a name.
    if clause.contains(['=', '+', '*', '^', '%', '<', '>']) || !clause.is_ascii() {
        return None;
    }
    let mut words = words(&clause);
    // "The same as another function" says nothing by itself.
    if words.iter().any(|word| word == "same") {
        return None;
    }
    let starts_with = |start: &str| {
        clause
            .trim_start_matches('`')
            .to_lowercase()
            .starts_with(start)
    };
    if ["the ", "a ", "an ", "true", "whether "]
        .into_iter()
        .any(starts_with)
    {
        words.insert(0, "return".to_owned());
    }
    let first = words.first()?;
    let mut verbs = VERBS.split(' ');
    match verbs.find(|verb| verb == first || third_person(verb) == *first) {
        Some(verb) => words[0] = third_person(verb),
        // Before an article, a word in `s` is a verb too.
        None if regex!(r"^\s*[A-Z][a-z-]+s\s+(?:an?|the)\s").is_match(&clause) => {}
        None => return None,
    }
    whole(words, room)
}

/// When the docs say that the function panics, such as "if vector is full", if that is one thing.
pub fn panic_condition(docs: &str) -> Option<Vec<String>> {
    condition(regex!(r"(?i)panics?\**\s+((?:if|when)\s)"), docs)
}

/// The same for an error or `None`.
pub fn failure_condition(docs: &str) -> Option<Vec<String>> {
    condition(
        regex!(r"(?:[Ee]rror|Err|None|[Ff]ails?)[`\]*]*\s+((?:if|when)\s)"),
        docs,
    )
}

/// The clause that starts at the first group of the one match of `pattern`.
fn condition(pattern: &Regex, docs: &str) -> Option<Vec<String>> {
    let mut all = pattern.captures_iter(docs);
    let start = all.next()?.get(1)?.start();
    let clause = clause(&docs[start..]);
    let words = words(&clause);
    let is_one = all.next().is_none() && !words.iter().any(|word| word == "or");
    let is_plain = !clause.contains(['=', '+', '*', '<', '>', '-']);
    (is_one && is_plain).then(|| whole(words, CONDITION_ROOM))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_a_whole_phrase_or_nothing() {
        for (docs, expected) in [
            ("Remove the last element. Or not.", "removes last element"),
            ("Copies [`Bits`](crate::Bits), if any", "copies bits"),
            (
                "Calculates the number of edits that turn one long string into another",
                "counts edits that turn one long string into another",
            ),
            (
                "Formats with **IEC** (binary) units `1h 5m`",
                "formats with iec units",
            ),
            (
                "The `std::time::Duration` inside",
                "returns duration inside",
            ),
            (
                "Like `sum` but skips the negative items.",
                "skips negative items",
            ),
            ("Helper function that joins two paths", "joins two paths"),
            ("Removes the last one and returns it.", "removes last one"),
            (
                "Convenience method to check if it is set",
                "checks if it is set",
            ),
            ("Unescapes a quoted string", "unescapes quoted string"),
            ("Trims spaces, tabs and newlines.", ""),
            (
                "Finds the edits that turn one very long string into another",
                "finds edits",
            ),
            ("Compares the year, month, day, and hour.", ""),
            ("Returns `a + b`.", ""),
            ("Like `parse`, but lenient.", ""),
            (
                "Returns true if every one of its many small parts is empty",
                "",
            ),
        ] {
            assert_eq!(
                summary(docs, 52).unwrap_or_default().join(" "),
                expected,
                "{docs}"
            );
        }
    }

    #[test]
    fn a_panic_has_a_condition_only_if_the_docs_name_one() {
        let full = panic_condition("Pushes.\n\n***Panics*** if the vector is full.");
        assert_eq!(full.unwrap().join(" "), "if vector is full");
        assert_eq!(panic_condition("Panics if it is full or empty."), None);
        let empty = failure_condition("Pops. Gives `None` if the stack is empty.");
        assert_eq!(empty.unwrap().join(" "), "if stack is empty");
    }
}
