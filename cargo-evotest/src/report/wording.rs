//! Counts and shortened lists, as every report format words them.

/// A count with its noun, as in `1 test` and `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The first `limit` items. If there are more, a last item follows, which `rest` makes from their number.
pub fn limited(
    items: impl IntoIterator<Item = String>,
    limit: usize,
    rest: impl FnOnce(usize) -> String,
) -> Vec<String> {
    let mut items = Vec::from_iter(items);
    if items.len() > limit {
        let last = rest(items.len() - limit);
        items.splice(limit.., [last]);
    }
    items
}
