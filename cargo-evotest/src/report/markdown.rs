//! The result of `diff` as Markdown, for a comment on a pull request. Users' text stands only in code blocks.

use super::difference::{Comparison, Difference};

/// A comment on GitHub holds 65,536 characters, and so a list must not be much longer.
const LINE_LIMIT: usize = 20;

/// Its fence is longer than any run of backticks in the text.
fn block(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}\n\n", text.trim_end())
}

fn limited(mut lines: Vec<String>) -> String {
    if lines.len() > LINE_LIMIT {
        let more = format!("and {} more", lines.len() - LINE_LIMIT);
        lines.splice(LINE_LIMIT.., [more]);
    }
    lines.join("\n")
}

fn section(number: usize, difference: &Difference) -> String {
    let Difference {
        function,
        file,
        line,
        reproducer,
        before,
        after,
        ..
    } = difference;
    let mut text = format!("#### {number}. {}\n\n", difference.kind.heading());
    text += &block(
        "rust",
        &format!(
            "// {function}, {file}:{line}\n{reproducer}\n// before: {before}\n//    now: {after}"
        ),
    );
    if !difference.changes.is_empty() {
        text += &block(
            "diff",
            &limited(difference.changes.iter().map(|it| it.signed()).collect()),
        );
    }
    if difference.test.is_empty() {
        return text;
    }
    text + "<details><summary>A test that passed before</summary>\n\n"
        + &block("rust", &difference.test)
        + "</details>\n\n"
}

pub fn comment(comparison: &Comparison, differences: &[Difference]) -> String {
    let mut text = match differences.len() {
        0 => "### No difference found".to_owned(),
        1 => "### 1 difference".to_owned(),
        count => format!("### {count} differences"),
    };
    text += &format!(
        " from {}\n\n{}. That is evidence, and no proof that there is no other.\n\n",
        comparison.commit,
        comparison.extent()
    );
    text.extend(
        (1..)
            .zip(differences)
            .map(|(number, it)| section(number, it)),
    );
    for (heading, items) in comparison.lists() {
        text += &format!("#### {heading}\n\n{}", block("text", &limited(items)));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_block() {
        assert_eq!(
            block("rust", "a\n```\n<b>"),
            "````rust\na\n```\n<b>\n````\n\n"
        );
    }
}
