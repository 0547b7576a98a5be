//! Spells identifiers, and finds them in text.

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Spells a name as an identifier, with `r#` in front if it is a keyword.
pub fn identifier(name: &str) -> String {
    if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        format!("r#{name}")
    } else {
        name.to_owned()
    }
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifiers, keywords and numbers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|it| !is_word_character(it));
    parts.filter(|it| !it.is_empty())
}
