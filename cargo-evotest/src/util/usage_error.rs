//! Reports mistakes in the user's command line or configuration.

/// An error in what the user asked for, as opposed to a failure of the tool.
#[derive(Debug)]
pub struct UsageError(pub String);

impl std::fmt::Display for UsageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// The ending "; did you mean `x`?" for a message about an unknown name, with the most similar name among `known`.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let nearest = known.min_by_key(|other| {
        strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase())
    });
    nearest.map_or(String::new(), |nearest| {
        format!("; did you mean `{nearest}`?")
    })
}
