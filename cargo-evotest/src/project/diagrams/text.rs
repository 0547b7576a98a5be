//! Finds a diagram in a file, and strips the comments, notes and styling from it.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex_lite::{Captures, Regex};

use super::model::DiagramKind;
use crate::util::identifier::words;
use crate::util::regex::regex;

/// Limits on a diagram's bytes and lines. Real diagrams are far smaller, and parsing takes more than linear time.
const SIZE_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 2000;
/// The most characters of a diagram's line that an error message quotes.
const QUOTE_LIMIT: usize = 60;

/// What is wrong with a diagram, and on which line of its file.
#[derive(Debug, PartialEq)]
pub struct Flaw(pub u32, pub String);

pub type Parsed<T> = Result<T, Flaw>;

pub struct DiagramText {
    pub kind: DiagramKind,
    pub is_mermaid: bool,
    /// The Markdown heading above the diagram, and the diagram's own title.
    title: String,
    /// The line of the file on which the diagram starts.
    pub line: u32,
    /// The diagram's statements, each with its line number.
    pub lines: Vec<(u32, String)>,
}

/// The start and end patterns of a comment, note or style that may span several lines.
struct Block {
    start: Regex,
    end: Regex,
}

static BLOCKS: LazyLock<[Block; 6]> = LazyLock::new(|| {
    let blocks = [
        (r"^---$", r"^---$"),
        (r"^/'", r"'/$"),
        (r"^%%\{", r"\}%%$"),
        (r"^(accDescr|skinparam\b.*?)\s*\{", r"\}$"),
        (r"^<style>", r"</style>$"),
        (
            r#"^((floating )?note( (left|right|top|bottom|on|as)\b[^:"]*)?|legend( \w+)*|title|header|footer)$"#,
            r"^end ?(note|legend|title|header|footer)$",
        ),
    ];
    let compile = |pattern| Regex::new(pattern).expect("the pattern is valid");
    blocks.map(|(start, end)| Block {
        start: compile(start),
        end: compile(end),
    })
});

/// Shortens `text` for quoting in an error message.
pub fn quoted_start(text: &str) -> String {
    text.chars().take(QUOTE_LIMIT).collect()
}

pub fn unsupported(line: u32, text: &str) -> Flaw {
    let start = quoted_start(text);
    Flaw(line, format!("this syntax is not supported: `{start}`"))
}

/// The text of a regex capture group, if the group took part in the match.
pub fn capture<'a>(found: &Captures<'a>, group: usize) -> Option<&'a str> {
    found.get(group).map(|it| it.as_str())
}

/// A label without its quotes, line breaks and entity codes.
pub fn plain(label: &str) -> String {
    let label = label.trim();
    let label = label
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(label);
    let decode = |found: &Captures<'_>| match capture(found, 1) {
        None => " ".to_owned(),
        Some("lt") => "<".to_owned(),
        Some("gt") => ">".to_owned(),
        Some("amp") => "&".to_owned(),
        Some("quot") => "\"".to_owned(),
        Some(code) => code
            .parse()
            .ok()
            .and_then(char::from_u32)
            .map_or(found[0].to_owned(), String::from),
    };
    regex!(r"(?:&#?|#)(lt|gt|amp|quot|\d+);|<br ?/?>")
        .replace_all(label, decode)
        .trim()
        .to_owned()
}

fn statements(text: &str, first_line: u32) -> Vec<(u32, String)> {
    let decoration = regex!(
        r"^('|@enduml|!|\|.*\|$|(title|caption|header|footer|direction|hide|show|scale|skinparam|classDef|class|style|linkStyle|click|note|floating note|accTitle:?|accDescr:?)\s+[^-=\s]|acc(Title|Descr)\s*:|(left to right|top to bottom) direction$)"
    );
    let mut lines = Vec::new();
    let mut open: Option<&Block> = None;
    for (number, line) in (first_line..).zip(text.lines().map(str::trim)) {
        if let Some(block) = open {
            if block.end.is_match(line) {
                open = None;
            }
            continue;
        }
        if let Some(block) = BLOCKS.iter().find(|block| block.start.is_match(line)) {
            let rest = block.start.replace(line, "");
            if !block.end.is_match(&rest) {
                open = Some(block);
            }
            continue;
        }
        let line = regex!(r"%%.*|/'.*?'/").replace_all(line, "");
        if !line.trim().is_empty() && !decoration.is_match(&line) {
            lines.push((number, line.trim().to_owned()));
        }
    }
    lines
}

fn diagram(text: &str, first_line: u32, heading: &str) -> Option<DiagramText> {
    let mut lines = statements(text, first_line);
    let (line, first) = lines.first().cloned()?;
    let header = regex!(
        r"^(?:(stateDiagram(?:-v2)?)|((?:flowchart|graph)(?:\s+[A-Z]{2})?)|@startuml.*)\s*(?:;|$)"
    )
    .captures(&first);
    let is_mermaid = header
        .as_ref()
        .is_some_and(|header| header.get(1).or(header.get(2)).is_some());
    let is_chart = match &header {
        Some(header) if is_mermaid => header.get(1).is_some(),
        _ => lines.iter().any(|(_, line)| line.contains("[*]")),
    };
    let header_length = header.map_or(0, |header| header[0].len());
    lines[0].1 = first[header_length..].trim().to_owned();
    lines.retain(|(_, line)| !line.is_empty());
    let title = text.lines().find(|line| line.trim().starts_with("title"));
    Some(DiagramText {
        title: format!("{heading} {}", title.unwrap_or_default()),
        kind: if is_chart {
            DiagramKind::Statechart
        } else {
            DiagramKind::Activity
        },
        is_mermaid,
        line,
        lines,
    })
}

/// The diagrams in the code blocks of a Markdown file.
fn fenced(markdown: &str) -> Vec<DiagramText> {
    let mut found = Vec::new();
    let mut heading = "";
    let mut open_code: Option<String> = None;
    // The line and the byte offset of the most recent code fence.
    let mut line = 1;
    let mut offset = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = &markdown[range],
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if regex!(r"(?i)^\{?(mermaid|plantuml|puml|uml)\b").is_match(&info) =>
            {
                line += markdown[offset..range.start].matches('\n').count() as u32;
                offset = range.start;
                open_code = Some(String::new());
            }
            Event::Text(text) => {
                if let Some(code) = &mut open_code {
                    code.push_str(&text);
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                found.extend(
                    open_code
                        .take()
                        .and_then(|code| diagram(&code, line + 1, heading)),
                );
            }
            _ => {}
        }
    }
    found
}

/// Finds the diagram of this `kind` in a file. If there are several, takes the one with `name` in its heading or title.
pub fn find(text: &str, kind: DiagramKind, name: &str) -> Parsed<DiagramText> {
    if text.len() > SIZE_LIMIT {
        let cause = format!("the file is larger than {SIZE_LIMIT} bytes");
        return Err(Flaw(1, cause));
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut all = fenced(text);
    if all.is_empty() && !text.contains("```") {
        all.extend(diagram(text, 1, ""));
    }
    all.retain(|it| it.kind == kind);
    let is_named = |it: &DiagramText| words(&it.title).any(|word| word.eq_ignore_ascii_case(name));
    let index = match all.len() {
        0 => {
            let cause = format!("there is no {kind} in Mermaid or PlantUML here");
            return Err(Flaw(1, cause));
        }
        1 => 0,
        count => all.iter().position(is_named).ok_or_else(|| {
            let advice = format!("put `{name}` in the heading or the title of one");
            Flaw(all[1].line, format!("there are {count} diagrams; {advice}"))
        })?,
    };
    let diagram = all.swap_remove(index);
    if diagram.lines.len() > LINE_LIMIT {
        let cause = format!("the diagram has more than {LINE_LIMIT} lines");
        return Err(Flaw(diagram.line, cause));
    }
    Ok(diagram)
}
