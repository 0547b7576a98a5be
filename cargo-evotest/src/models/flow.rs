//! Reads Mermaid's flowcharts and PlantUML's activity diagrams into one kind of graph.

use std::collections::BTreeMap;

use super::text::{Diagram, Flaw, Parsed, plain, unsupported};
use crate::source::regex;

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

/// A node that is no decision and has several edges is a fork.
#[derive(Debug, Default, PartialEq)]
pub struct Flow {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

/// What `yes`, `no` and their like say.
pub fn answer(label: &str) -> Option<bool> {
    match label.to_lowercase().as_str() {
        "yes" | "y" | "true" => Some(true),
        "no" | "n" | "false" => Some(false),
        _ => None,
    }
}

impl Flow {
    pub fn parse(diagram: &Diagram) -> Parsed<Self> {
        if diagram.is_mermaid {
            let mut reader = Mermaid::default();
            for (line, text) in diagram
                .lines
                .iter()
                .filter(|(_, text)| !regex!(r"^(subgraph\b|end;?$)").is_match(text))
            {
                reader
                    .statements(*line, text)
                    .ok_or_else(|| unsupported(*line, text))?;
            }
            return Ok(reader.flow);
        }
        let (mut reader, mut lines) = (PlantUml::default(), diagram.lines.iter());
        while let Some((line, text)) = lines.next() {
            let unstyled = |text: &str| {
                regex!(r"^#\w+(:)|(;)\s*<<.*>>$")
                    .replace_all(text, "$1$2")
                    .into_owned()
            };
            let mut text = unstyled(text);
            while text.starts_with(':') && !text.ends_with(';') {
                let (_, more) = lines
                    .next()
                    .ok_or_else(|| Flaw(*line, "this action needs a `;`".to_owned()))?;
                text = format!("{text} {}", unstyled(more));
            }
            reader
                .statement(*line, &text)
                .ok_or_else(|| unsupported(*line, &text))?;
        }
        reader.open.last().map_or(Ok(()), |block| {
            Err(Flaw(
                block.line,
                format!("this `{}` is not closed", block.keyword),
            ))
        })?;
        Ok(reader.flow)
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
    flow: Flow,
    by_name: BTreeMap<String, usize>,
}

/// What stands between the bracket that `text` starts with and its mate, and what follows.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut is_quoted) = (0, false);
    let end = text.find(|character: char| {
        is_quoted ^= character == '"';
        depth += if is_quoted {
            0
        } else {
            i32::from("([{".contains(character)) - i32::from(")]}".contains(character))
        };
        depth == 0
    });
    end.filter(|&end| end > 0)
        .map(|end| (&text[1..end], &text[end + 1..]))
}

impl Mermaid {
    fn statements(&mut self, line: u32, mut text: &str) -> Option<()> {
        let link = regex!(
            r#"^(?:(?:-{2,}>|={2,}>|-\.+->|-{3,}|={3,})\s*(?:\|\s*("[^"]*"|[^|]*)\s*\|)?|(?:--|==|-\.)(.*?)(?:-{2,}>|={2,}>|\.+->))"#
        );
        while !text.is_empty() {
            let mut sources = self.group(line, &mut text)?;
            while let Some(found) = link.captures(text) {
                let label = plain(found.get(1).or(found.get(2)).map_or("", |it| it.as_str()));
                text = text[found[0].len()..].trim_start();
                let targets = self.group(line, &mut text)?;
                let pairs = sources
                    .iter()
                    .flat_map(|&from| targets.iter().map(move |&to| (from, to)));
                self.flow.edges.extend(
                    pairs
                        .map(|(from, to)| Edge {
                            from,
                            to,
                            label: label.clone(),
                            line,
                        })
                        .take(1000),
                );
                sources = targets;
            }
            text = if text.is_empty() {
                text
            } else {
                text.strip_prefix(';')?.trim_start()
            };
        }
        Some(())
    }

    /// Nodes that are joined by `&`.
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
            (self.flow.nodes[index], *text) = (
                Node {
                    text: label,
                    line,
                    is_decision,
                },
                rest,
            );
        } else if let Some((mut inner, rest)) = bracketed(text) {
            // A shape is made of up to three brackets, or has slashes.
            for _ in 0..2 {
                inner = bracketed(inner)
                    .filter(|(_, rest)| rest.is_empty())
                    .map_or(inner, |(inner, _)| inner);
            }
            self.flow.nodes[index] = Node {
                text: plain(inner.trim_matches(['/', '\\'])),
                line,
                is_decision: text.starts_with('{'),
            };
            *text = rest;
        }
        *text = text[regex!(r"^(:::[\w]+)?").find(text)?.end()..].trim_start();
        Some(index)
    }
}

/// An `if`, a `switch` or a `fork` that is not closed yet.
struct Block {
    keyword: &'static str,
    line: u32,
    /// The edge that the next branch starts with.
    rest: Option<Edge>,
    /// Those that the earlier branches end with.
    done: Vec<Edge>,
}

#[derive(Default)]
struct PlantUml {
    flow: Flow,
    /// The edges that lead to whatever comes next.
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

impl PlantUml {
    fn append(&mut self, text: &str, line: u32, is_decision: bool) -> usize {
        let node = self.flow.add(text, line, is_decision);
        self.flow
            .edges
            .extend(self.tails.drain(..).map(|edge| Edge { to: node, ..edge }));
        self.tails.push(tail(node, "", line));
        node
    }

    /// Ends a branch of the innermost block, which must be a `keyword`.
    fn branch_off(&mut self, keyword: &str) -> Option<&mut Block> {
        let block = self
            .open
            .last_mut()
            .filter(|block| block.keyword == keyword)?;
        block.done.append(&mut self.tails);
        Some(block)
    }

    fn statement(&mut self, line: u32, text: &str) -> Option<()> {
        if let Some(action) = text.strip_prefix(':') {
            self.append(
                &regex!(r"&#?\w+;")
                    .replace_all(&action[..action.len() - 1], |it: &regex_lite::Captures<'_>| plain(&it[0]))
                    .trim()
                    .replace("\\n", " "),
                line,
                false,
            );
        } else if let Some(found) =
            regex!(r"^(?:\(\w*\)\s*)?(else\s*)?if\s*\((.*?)\)\s*(?:(?:is|equals)\s*\((.*)\)\s*)?then(?:\s*\((.*)\))?$")
                .captures(text)
        {
            if found.get(1).is_some() {
                self.tails = vec![self.branch_off("if")?.rest.take()?];
            } else {
                self.open.push(Block { keyword: "if", line, rest: None, done: Vec::new() });
            }
            let decision = self.append(found[2].trim(), line, true);
            let [value, label] = [3, 4].map(|group| found.get(group).map(|it| it.as_str().trim()));
            let [first, second] = match (value, value.or(label).and_then(answer)) {
                (Some(value), None) => [value, "else"],
                (_, Some(false)) => ["no", "yes"],
                _ => ["yes", "no"],
            };
            (self.tails, self.open.last_mut()?.rest) =
                (vec![tail(decision, first, line)], Some(tail(decision, second, line)));
        } else if let Some(found) = regex!(r"^(switch|case)\s*\((.*)\)$").captures(text) {
            if &found[1] == "switch" {
                self.begin("switch", found[2].trim(), line);
                self.tails.clear();
            } else {
                self.tails = vec![tail(self.branch_off("switch")?.rest.as_ref()?.from, found[2].trim(), line)];
            }
        } else {
            match regex!(r"\s+|[({].*[)}]$").replace_all(text, "").as_ref() {
                "start" => _ = self.append("start", line, false),
                "stop" | "end" | "kill" | "detach" => {
                    self.append("end", line, false);
                    self.tails.clear();
                }
                "else" => self.tails = vec![self.branch_off("if")?.rest.take()?],
                "endif" => self.finish("if")?,
                "endswitch" => self.finish("switch")?,
                "fork" | "split" => self.begin("fork", "", line),
                "forkagain" | "splitagain" => self.tails = vec![self.branch_off("fork")?.rest.clone()?],
                "endfork" | "endsplit" | "endmerge" => {
                    self.finish("fork")?;
                    self.append("", line, false);
                }
                _ => regex!(r"^(-.*>|partition\b|group\b|end ?group$|\}$)").is_match(text).then_some(())?,
            }
        }
        Some(())
    }

    fn begin(&mut self, keyword: &'static str, text: &str, line: u32) {
        let node = self.append(text, line, keyword == "switch");
        self.open.push(Block {
            keyword,
            line,
            rest: Some(tail(node, "", line)),
            done: Vec::new(),
        });
    }

    fn finish(&mut self, keyword: &str) -> Option<()> {
        self.branch_off(keyword)?;
        let block = self.open.pop()?;
        self.tails = block
            .done
            .into_iter()
            .chain(block.rest.filter(|_| keyword == "if"))
            .collect();
        Some(())
    }
}
