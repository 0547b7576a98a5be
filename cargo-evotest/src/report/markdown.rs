//! The result of `diff` as Markdown, for a comment on a pull request. Users' text stands only in code blocks.

use super::difference::{Comparison, Difference, TEST_HEADING};
use super::wording::{counted, limited};

/// The most lines shown of one list, since a comment on GitHub holds only 65,536 characters.
const LINE_LIMIT: usize = 20;

/// A fenced code block, whose fence is longer than any run of backticks in the text.
fn block(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}\n\n", text.trim_end())
}

fn list(language: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines = limited(lines, LINE_LIMIT, |more| format!("and {more} more"));
    block(language, &lines.join("\n"))
}

fn section(number: usize, it: &Difference) -> String {
    let mut text = format!("#### {number}. {}\n\n", it.kind.heading());
    let call = format!("// {}, {}\n{}", it.function, it.place(), it.reproducer);
    let results = format!("// before: {}\n//    now: {}", it.before, it.after);
    text += &block("rust", &format!("{call}\n{results}"));
    if !it.changes.is_empty() {
        text += &list("diff", it.changes.iter().map(|line| line.signed()));
    }
    if !it.test.is_empty() {
        let test = block("rust", &it.test);
        text += &format!("<details><summary>{TEST_HEADING}</summary>\n\n{test}</details>\n\n");
    }
    text
}

pub fn comment(comparison: &Comparison, differences: &[Difference]) -> String {
    let found = match differences.len() {
        0 => "No difference found".to_owned(),
        count => counted(count, "difference"),
    };
    let extent = comparison.extent_with_caveat();
    let mut text = format!("### {found} from {}\n\n{extent}\n\n", comparison.commit);
    for (number, difference) in (1..).zip(differences) {
        text += &section(number, difference);
    }
    for (heading, items) in comparison.lists() {
        text += &format!("#### {heading}\n\n{}", list("text", items));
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
