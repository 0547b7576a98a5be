//! Finds a diagram in a file, and takes out what only decorates it.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex_lite::Regex;

use super::Kind;
use crate::source::regex;

const SIZE_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 2000;

/// What is wrong with a diagram, and on which line of its file.
#[derive(Debug, PartialEq)]
pub struct Flaw(pub u32, pub String);

pub type Parsed<T> = Result<T, Flaw>;

pub struct Diagram {
    pub kind: Kind,
    pub is_mermaid: bool,
    /// That of its first word.
    pub line: u32,
    /// The statements, each with its line.
    pub lines: Vec<(u32, String)>,
}

/// The start and the end of each decoration that may take several lines.
static BLOCKS: LazyLock<[(Regex, Regex); 6]> = LazyLock::new(|| {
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
    blocks.map(|pair| {
        <[&str; 2]>::from(pair)
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
            .into()
    })
});

pub fn unsupported(line: u32, text: &str) -> Flaw {
    Flaw(
        line,
        format!(
            "this syntax is not supported: `{}`",
            text.chars().take(60).collect::<String>()
        ),
    )
}

/// A label without its quotes, line breaks and entity codes.
pub fn plain(label: &str) -> String {
    let label = label.trim();
    let label = label
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(label);
    let decode = |found: &regex_lite::Captures<'_>| match found.get(1).map(|name| name.as_str()) {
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
    let (mut lines, mut end): (Vec<(u32, String)>, Option<&Regex>) = (Vec::new(), None);
    for (number, line) in (first_line..).zip(text.lines().map(str::trim)) {
        if let Some(closing) = end {
            end = Some(closing).filter(|closing| !closing.is_match(line));
            continue;
        }
        if let Some((start, closing)) = BLOCKS.iter().find(|(start, _)| start.is_match(line)) {
            end = Some(closing).filter(|closing| !closing.is_match(&start.replace(line, "")));
            continue;
        }
        let line = regex!(r"%%.*|/'.*?'/").replace_all(line, "");
        lines.extend(
            (!line.trim().is_empty() && !decoration.is_match(&line))
                .then(|| (number, line.trim().to_owned())),
        );
    }
    lines
}

fn diagram(text: &str, first_line: u32) -> Option<Diagram> {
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
    lines[0].1 = first[header.map_or(0, |header| header[0].len())..]
        .trim()
        .to_owned();
    lines.retain(|(_, line)| !line.is_empty());
    Some(Diagram {
        kind: if is_chart {
            Kind::Statechart
        } else {
            Kind::Activity
        },
        is_mermaid,
        line,
        lines,
    })
}

/// Each fenced diagram, with the heading above it and its own text.
fn fenced(markdown: &str) -> Vec<(String, Diagram)> {
    let (mut found, mut heading, mut code, mut line, mut counted) = (Vec::new(), "", None, 1, 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = &markdown[range],
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if regex!(r"(?i)^\{?(mermaid|plantuml|puml|uml)\b").is_match(&info) =>
            {
                (line, counted) = (
                    line + markdown[counted..range.start].matches('\n').count() as u32,
                    range.start,
                );
                code = Some(String::new());
            }
            Event::Text(text) => code.iter_mut().for_each(|code| code.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => {
                let titled = |code: String| {
                    Some((
                        format!(
                            "{heading} {}",
                            code.lines()
                                .find(|line| line.trim().starts_with("title"))
                                .unwrap_or_default()
                        ),
                        diagram(&code, line + 1)?,
                    ))
                };
                found.extend(code.take().and_then(titled));
            }
            _ => {}
        }
    }
    found
}

/// Of several diagrams of the kind, it takes the one whose heading or title has `name` in it.
pub fn find(text: &str, kind: Kind, name: &str) -> Parsed<Diagram> {
    if text.len() > SIZE_LIMIT {
        return Err(Flaw(
            1,
            format!("the file is larger than {SIZE_LIMIT} bytes"),
        ));
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut all = fenced(text);
    if all.is_empty() && !text.contains("```") {
        all.extend(diagram(text, 1).map(|diagram| (String::new(), diagram)));
    }
    all.retain(|(_, diagram)| diagram.kind == kind);
    let (count, second) = (all.len(), all.get(1).map_or(1, |(_, diagram)| diagram.line));
    let is_named = |title: &str| {
        title
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .any(|word| word.eq_ignore_ascii_case(name))
    };
    match all
        .into_iter()
        .find(|(title, _)| count == 1 || is_named(title))
    {
        Some((_, diagram)) if diagram.lines.len() > LINE_LIMIT => Err(Flaw(
            diagram.line,
            format!("the diagram has more than {LINE_LIMIT} lines"),
        )),
        Some((_, diagram)) => Ok(diagram),
        None if count == 0 => Err(Flaw(
            1,
            format!("there is no {kind} in Mermaid or PlantUML here"),
        )),
        None => Err(Flaw(
            second,
            format!("there are {count} diagrams; put `{name}` in the heading or the title of one"),
        )),
    }
}
