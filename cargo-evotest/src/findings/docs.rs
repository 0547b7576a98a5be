//! What a function's documentation allows it: a panic, or a round trip that loses something.

use crate::util::regex::regex;

/// Words in the message of one of std's panics, and how the docs would speak of such a panic.
const TOPICS: [(&str, &str); 3] = [
    ("by zero|divisor of zero", "zero|0|empty|divi"),
    (
        "with overflow",
        "flow|larg|great|exceed|max|min|range|less|small|negative|zero|0|fit|bound|long|<|>|valid",
    ),
    (
        "out of bounds|out of range|slice index|char boundary",
        "bound|index|indices|range|len|size|larg|great|less|small|short|empty|exceed|enough|capacity|fit|past|beyond|<|>|valid|exist|zero",
    ),
];

/// The sentences that tell of panics, but for those that deny them.
fn warnings(docs: &str) -> Vec<String> {
    let (mut section, mut rest) = (String::new(), String::new());
    let (mut is_in_section, mut is_in_code) = (false, false);
    for line in docs.to_lowercase().lines().map(str::trim) {
        match line {
            _ if line.starts_with("```") => is_in_code = !is_in_code,
            _ if is_in_code => {}
            _ if line.starts_with('#') => is_in_section = line.contains("panic"),
            _ if is_in_section => section += &format!("{line} "),
            _ => rest += &format!("{line} "),
        }
    }
    let denial = regex!(
        r"(never|not|n't|\bno|without|instead of|rather than|non)[ -](\w+ ){0,3}panic|panic-free|^(never|none|no)\W*$"
    );
    let elsewhere = rest.split(". ").filter(|it| it.contains("panic"));
    let sentences = section.split(". ").chain(elsewhere).map(str::trim);
    sentences
        .filter(|it| !it.is_empty() && !denial.is_match(it))
        .map(str::to_owned)
        .collect()
}

/// Whether they tell of a panic that may be the one with this message.
pub fn tell_of_panic(docs: &str, message: &str) -> bool {
    let has_any = |text: &str, words: &str| words.split('|').any(|it| text.contains(it));
    let topic = TOPICS.iter().find(|(words, _)| has_any(message, words));
    // One that names no condition, or points to other docs, fits any panic.
    let fits = |warning: &String| {
        let has_condition = regex!(r"\b(if|when|unless)\b").is_match(warning);
        !has_condition || topic.is_none_or(|(_, words)| has_any(warning, words))
    };
    warnings(docs).iter().any(fits)
}

/// Whether they say that a call waits for something, as for a message or a lock.
pub fn tell_of_waiting(docs: &str) -> bool {
    let waiting =
        regex!(r"\b(waits?|blocks?|blocking|parks?)\b[^.]*\b(until|thread|forever|indefinitely)\b");
    waiting.is_match(&docs.to_lowercase())
}

pub fn tell_of_loss(docs: &str) -> bool {
    let loss = regex!(
        r"\bround(s|ed|ing)\b|approximat|lossy|\bloses?\b|\blost\b|truncat|precision|decimal place|human|normali[sz]|discard|not guaranteed|not (always )?round"
    );
    loss.is_match(&docs.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "index out of bounds: the len is 0 but the index is 0";

    #[test]
    fn a_denial_documents_no_panic() {
        for docs in [
            "The last digit. Never panics.",
            "Gives `None` instead of panicking.",
            "# Panics\n\nNever.",
            "# Panics\nIt does not panic.",
            "```\npanic!()\n```",
        ] {
            assert!(!tell_of_panic(docs, INDEX), "{docs}");
        }
    }

    #[test]
    fn a_condition_must_fit_the_panic() {
        let docs = "Splits.\n\n# Panics\n\nIf the lock is poisoned.\n\n# Examples\nAn index.";
        assert!(!tell_of_panic(docs, INDEX));
        assert!(tell_of_panic(docs, "poisoned"));
        assert!(tell_of_panic("# Panics\n\nIf `at > len`.", INDEX));
        assert!(tell_of_panic(
            "Splits. Panics if `at` is not in bounds.",
            INDEX
        ));
    }

    #[test]
    fn rounding_is_a_loss_and_a_round_trip_is_not() {
        assert!(tell_of_loss("Rounded to cents."));
        assert!(!tell_of_loss("It makes a round trip."));
    }
}
