//! Reads Mermaid's flowcharts and PlantUML's activity diagrams into one kind of graph.

use std::collections::BTreeMap;

use regex_lite::Captures;

use super::text::{DiagramText, Flaw, Parsed, capture, plain, unsupported};
use crate::util::regex::regex;

/// The most edges that one link between groups of nodes, such as `A & B --> C & D`, may expand to.
const FAN_LIMIT: usize = 1000;

#[derive(Debug, PartialEq)]
pub struct Node {
    pub text: String,
    pub line: u32,
    pub is_decision: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub line: u32,
}

/// The graph of an activity diagram. A node that has several outgoing edges and is not a decision is a fork.
#[derive(Debug, Default, PartialEq)]
pub struct Flowchart {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

/// Reads an edge label such as `yes` or `no` as a boolean.
pub fn answer(label: &str) -> Option<bool> {
    match label.to_lowercase().as_str() {
        "yes" | "y" | "true" => Some(true),
        "no" | "n" | "false" => Some(false),
        _ => None,
    }
}

impl Flowchart {
    pub fn parse(diagram: &DiagramText) -> Parsed<Self> {
        if diagram.is_mermaid {
            Mermaid::read(diagram)
        } else {
            PlantUml::read(diagram)
        }
    }

    fn add(&mut self, text: &str, line: u32, is_decision: bool) -> usize {
        self.nodes.push(Node {
            text: text.to_owned(),
            line,
            is_decision,
        });
        self.nodes.len() - 1
    }
}

#[derive(Default)]
struct Mermaid {
    flow: Flowchart,
    by_name: BTreeMap<String, usize>,
}

/// Splits a text that starts with a bracket into what is inside the matching pair and what follows it.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let mut is_quoted = false;
    for (index, character) in text.char_indices() {
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return (index > 0).then(|| (&text[1..index], &text[index + 1..]));
        }
    }
    None
}

impl Mermaid {
    fn read(diagram: &DiagramText) -> Parsed<Flowchart> {
        let mut reader = Self::default();
        for (line, text) in &diagram.lines {
            if regex!(r"^(subgraph\b|end;?$)").is_match(text) {
                continue;
            }
            reader
                .statements(*line, text)
                .ok_or_else(|| unsupported(*line, text))?;
        }
        Ok(reader.flow)
    }

    fn statements(&mut self, line: u32, mut text: &str) -> Option<()> {
        let link = regex!(
            r#"^(?:(?:-{2,}>|={2,}>|-\.+->|-{3,}|={3,})\s*(?:\|\s*("[^"]*"|[^|]*)\s*\|)?|(?:--|==|-\.)(.*?)(?:-{2,}>|={2,}>|\.+->))"#
        );
        while !text.is_empty() {
            let mut sources = self.group(line, &mut text)?;
            while let Some(found) = link.captures(text) {
                let label = plain(
                    capture(&found, 1)
                        .or(capture(&found, 2))
                        .unwrap_or_default(),
                );
                text = text[found[0].len()..].trim_start();
                let targets = self.group(line, &mut text)?;
                let pairs = sources
                    .iter()
                    .flat_map(|&from| targets.iter().map(move |&to| (from, to)));
                for (from, to) in pairs.take(FAN_LIMIT) {
                    self.flow.edges.push(Edge {
                        from,
                        to,
                        label: label.clone(),
                        line,
                    });
                }
                sources = targets;
            }
            if !text.is_empty() {
                text = text.strip_prefix(';')?.trim_start();
            }
        }
        Some(())
    }

    /// Parses a group of nodes that are joined by `&`.
    fn group(&mut self, line: u32, text: &mut &str) -> Option<Vec<usize>> {
        let mut nodes = vec![self.node(line, text)?];
        while let Some(rest) = text.strip_prefix('&') {
            *text = rest.trim_start();
            nodes.push(self.node(line, text)?);
        }
        Some(nodes)
    }

    fn node(&mut self, line: u32, text: &mut &str) -> Option<usize> {
        let name = regex!(r"^[^\s\[\](){}<>&;|:=@.-]+(?:-\w+)*")
            .find(text)?
            .as_str();
        let index = *self
            .by_name
            .entry(name.to_owned())
            .or_insert_with(|| self.flow.add(name, line, false));
        *text = text[name.len()..].trim_start();
        if let Some((data, rest)) = text.strip_prefix('@').and_then(bracketed) {
            let label = regex!(r#"label:\s*("[^"]*"|[^,]*)"#)
                .captures(data)
                .map_or(name.to_owned(), |it| plain(&it[1]));
            let is_decision = regex!(r#"shape:\s*"?(diam|decision|question|hex)"#).is_match(data);
            self.flow.nodes[index] = Node {
                text: label,
                line,
                is_decision,
            };
            *text = rest;
        } else if let Some((mut inner, rest)) = bracketed(text) {
            // Mermaid writes a node's shape with up to three nested brackets, or with slashes.
            for _ in 0..2 {
                if let Some((deeper, "")) = bracketed(inner) {
                    inner = deeper;
                }
            }
            self.flow.nodes[index] = Node {
                text: plain(inner.trim_matches(['/', '\\'])),
                line,
                is_decision: text.starts_with('{'),
            };
            *text = rest;
        }
        let class = regex!(r"^(:::[\w]+)?").find(text)?;
        *text = text[class.end()..].trim_start();
        Some(index)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    If,
    Switch,
    Fork,
}

impl Keyword {
    fn name(self) -> &'static str {
        match self {
            Self::If => "if",
            Self::Switch => "switch",
            Self::Fork => "fork",
        }
    }
}

/// An `if`, a `switch` or a `fork` that is not closed yet.
struct Block {
    keyword: Keyword,
    line: u32,
    /// The edge that the next branch starts with.
    rest: Option<Edge>,
    /// Whether the last `then` is labelled with its answer, as in `then (yes)`.
    has_answer: bool,
    /// The unconnected edges at the ends of the block's finished branches.
    done: Vec<Edge>,
}

#[derive(Default)]
struct PlantUml {
    flow: Flowchart,
    /// The unconnected edges, which will lead to the next node that is read.
    tails: Vec<Edge>,
    open: Vec<Block>,
}

fn tail(from: usize, label: &str, line: u32) -> Edge {
    Edge {
        from,
        to: from,
        label: label.to_owned(),
        line,
    }
}

fn unstyled(text: &str) -> String {
    let style = regex!(r"^#\w+(:)|(;)\s*<<.*>>$");
    style.replace_all(text, "$1$2").into_owned()
}

impl PlantUml {
    fn read(diagram: &DiagramText) -> Parsed<Flowchart> {
        let mut reader = Self::default();
        let mut lines = diagram.lines.iter();
        while let Some((line, text)) = lines.next() {
            let mut text = unstyled(text);
            while text.starts_with(':') && !text.ends_with(';') {
                let Some((_, more)) = lines.next() else {
                    return Err(Flaw(*line, "this action needs a `;`".to_owned()));
                };
                text = format!("{text} {}", unstyled(more));
            }
            reader
                .statement(*line, &text)
                .ok_or_else(|| unsupported(*line, &text))?;
        }
        if let Some(block) = reader.open.last() {
            let cause = format!("this `{}` is not closed", block.keyword.name());
            return Err(Flaw(block.line, cause));
        }
        Ok(reader.flow)
    }

    fn append(&mut self, text: &str, line: u32, is_decision: bool) -> usize {
        let node = self.flow.add(text, line, is_decision);
        self.flow
            .edges
            .extend(self.tails.drain(..).map(|edge| Edge { to: node, ..edge }));
        self.tails.push(tail(node, "", line));
        node
    }

    /// Ends a branch of the innermost block, which must be a `keyword`.
    fn branch_off(&mut self, keyword: Keyword) -> Option<&mut Block> {
        let block = self
            .open
            .last_mut()
            .filter(|block| block.keyword == keyword)?;
        block.done.append(&mut self.tails);
        Some(block)
    }

    /// Reads one PlantUML statement. Returns `None` if it is unsupported or out of place.
    fn statement(&mut self, line: u32, text: &str) -> Option<()> {
        let condition = regex!(
            r"^(?:\((\w*)\)\s*)?(else\s*)?if\s*\((.*?)\)\s*(?:(?:is|equals)\s*\((.*)\)\s*)?then(?:\s*\((.*)\))?$"
        );
        if let Some(action) = text.strip_prefix(':') {
            let decode = |entity: &Captures<'_>| plain(&entity[0]);
            let action = regex!(r"&#?\w+;").replace_all(action.strip_suffix(';')?, decode);
            self.append(&action.trim().replace("\\n", " "), line, false);
        } else if let Some(found) = condition.captures(text) {
            self.condition(line, &found)?;
        } else if let Some(found) = regex!(r"^switch\s*\((.*)\)$").captures(text) {
            self.begin(Keyword::Switch, found[1].trim(), line);
            self.tails.clear();
        } else if let Some(found) = regex!(r"^case\s*\((.*)\)$").captures(text) {
            let switch = self.branch_off(Keyword::Switch)?.rest.as_ref()?.from;
            self.tails = vec![tail(switch, found[1].trim(), line)];
        } else {
            self.word(line, text)?;
        }
        Some(())
    }

    /// Reads an `if` or an `else if`.
    fn condition(&mut self, line: u32, found: &Captures<'_>) -> Option<()> {
        let has_else = found.get(2).is_some();
        if has_else {
            self.otherwise(capture(found, 1).unwrap_or_default())?;
        } else {
            self.open_block(Keyword::If, line, None);
        }
        let decision = self.append(found[3].trim(), line, true);
        let value = capture(found, 4).map(str::trim);
        let label = capture(found, 5).map(str::trim);
        let [first, second] = match (value, value.or(label).and_then(answer)) {
            (Some(value), None) => [value, "else"],
            (_, Some(false)) => ["no", "yes"],
            _ => ["yes", "no"],
        };
        self.tails = vec![tail(decision, first, line)];
        let block = self.open.last_mut()?;
        block.rest = Some(tail(decision, second, line));
        block.has_answer = value.is_some() || label.and_then(answer).is_some();
        Some(())
    }

    /// Reads an `else`. Returns `None` if its `label` gives the same answer as the `then`.
    fn otherwise(&mut self, label: &str) -> Option<()> {
        self.branch_off(Keyword::If)?;
        let block = self.open.last_mut()?;
        let mut edge = block.rest.take()?;
        let assumed = answer(&edge.label).unwrap_or(false);
        if answer(label.trim()).is_some_and(|given| given != assumed) {
            if block.has_answer {
                return None;
            }
            let mut earlier = self.flow.edges.iter_mut().chain(&mut block.done);
            let first = earlier.find(|it| it.from == edge.from)?;
            std::mem::swap(&mut first.label, &mut edge.label);
        }
        self.tails = vec![edge];
        Some(())
    }

    /// Reads a statement of which only the keyword matters, such as `start` or `endif`.
    fn word(&mut self, line: u32, text: &str) -> Option<()> {
        let decoration = regex!(r"^(-.*>|partition\b|group\b|end ?group$|\}$)");
        match regex!(r"\s+|[({].*[)}]$").replace_all(text, "").as_ref() {
            "start" => {
                self.append("start", line, false);
            }
            "stop" | "end" | "kill" | "detach" => {
                self.append("end", line, false);
                self.tails.clear();
            }
            "else" => {
                let label = regex!(r"\((.*)\)").captures(text);
                self.otherwise(label.as_ref().map_or("", |it| &it[1]))?;
            }
            "endif" => self.finish(Keyword::If)?,
            "endswitch" => self.finish(Keyword::Switch)?,
            "fork" | "split" => self.begin(Keyword::Fork, "", line),
            "forkagain" | "splitagain" => {
                let edge = self.branch_off(Keyword::Fork)?.rest.clone()?;
                self.tails = vec![edge];
            }
            "endfork" | "endsplit" | "endmerge" => {
                self.finish(Keyword::Fork)?;
                self.append("", line, false);
            }
            _ if decoration.is_match(text) => {}
            _ => return None,
        }
        Some(())
    }

    fn begin(&mut self, keyword: Keyword, text: &str, line: u32) {
        let node = self.append(text, line, keyword == Keyword::Switch);
        self.open_block(keyword, line, Some(tail(node, "", line)));
    }

    fn open_block(&mut self, keyword: Keyword, line: u32, rest: Option<Edge>) {
        self.open.push(Block {
            keyword,
            line,
            rest,
            has_answer: false,
            done: Vec::new(),
        });
    }

    fn finish(&mut self, keyword: Keyword) -> Option<()> {
        self.branch_off(keyword)?;
        let block = self.open.pop()?;
        self.tails = block.done;
        // An `if` with no `else` has an edge that skips its body.
        if keyword == Keyword::If {
            self.tails.extend(block.rest);
        }
        Some(())
    }
}
