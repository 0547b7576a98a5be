//! Reads a state chart, and flattens its composite states and choices. Mermaid and PlantUML write these alike.

use std::collections::BTreeMap;

use super::ROW_LIMIT;
use super::condition::Condition;
use super::text::{Diagram, Flaw, Parsed, plain, unsupported};
use crate::source::regex;

/// The most choices and nested states on the way of one transition.
const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, PartialEq)]
enum End {
    State(usize),
    /// `[*]`, in a composite state or at the top.
    Dot(Option<usize>),
}

#[derive(Debug, Default, PartialEq)]
pub struct State {
    pub name: String,
    /// What `state ".." as name` calls it.
    pub caption: String,
    pub line: u32,
    parent: Option<usize>,
    is_choice: bool,
}

struct Edge {
    from: End,
    to: End,
    label: String,
    line: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transition {
    /// `None` for the start and for the end.
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub event: String,
    /// All must hold. Of the transitions for one state and event, the first that can be taken is.
    pub guards: Vec<Condition>,
    /// That of the edge which names the event, and that of the last edge.
    pub lines: (u32, u32),
}

#[derive(Default)]
pub struct Chart {
    pub states: Vec<State>,
    edges: Vec<Edge>,
    by_name: BTreeMap<String, usize>,
    /// The composite states that are open.
    scope: Vec<usize>,
}

impl Chart {
    pub fn parse(diagram: &Diagram) -> Parsed<Self> {
        let mut chart = Self::default();
        for (line, text) in &diagram.lines {
            chart.statement(
                *line,
                regex!(r":::[\w-]+|([&#]\w+;)$|;$")
                    .replace_all(text, "$1")
                    .trim_end(),
            )?;
        }
        match chart.scope.last().map(|&open| &chart.states[open]) {
            Some(open) => Err(Flaw(open.line, format!("`{}` is not closed", open.name))),
            None => Ok(chart),
        }
    }

    fn statement(&mut self, line: u32, text: &str) -> Parsed<()> {
        let arrow = regex!(
            r"^(\[\*\]|[^\s:<\[-]+)\s*(<)?-+(?:\[[^\]]*\]|[a-z]+)*-*(>)?\s*(\[\*\]|[^\s:\[]+)\s*(?::(.*))?$"
        );
        let declaration = regex!(
            r#"^state\s+(?:"([^"]*)"\s+as\s+)?([^\s:{<"]+)(?:\s+as\s+"([^"]*)")?\s*(?:<<(\w+)>>|\[\[(\w+)\]\])?\s*(?:#[\w#.:;]+)?\s*(?:(\{)|:.*)?$"#
        );
        if let Some(found) = declaration.captures(text) {
            let (state, stereotype) = (
                self.state(&found[2], line, true),
                found.get(4).or(found.get(5)).map(|it| it.as_str()),
            );
            if stereotype.is_some_and(|it| it != "choice") {
                return Err(unsupported(line, text));
            }
            self.states[state].is_choice |= stereotype.is_some();
            self.states[state]
                .caption
                .extend(found.get(1).or(found.get(3)).map(|it| it.as_str()));
            self.scope.extend(found.get(6).map(|_| state));
        } else if let Some(found) = arrow
            .captures(text)
            .filter(|it| it.get(2).is_some() != it.get(3).is_some())
        {
            let [from, to] = if found.get(3).is_some() {
                [&found[1], &found[4]]
            } else {
                [&found[4], &found[1]]
            };
            let mut end = |name: &str, belongs: bool| {
                if name == "[*]" {
                    End::Dot(self.scope.last().copied())
                } else {
                    End::State(self.state(name, line, belongs))
                }
            };
            let (from, to) = (end(from, true), end(to, from == "[*]"));
            let label = plain(found.get(5).map_or("", |it| it.as_str())).replace("\\n", " ");
            // Several events may share an edge, and its guard.
            let shared = regex!(r"^\w+(\s*,\s*\w+)+")
                .find(&label)
                .map_or(0, |events| events.end());
            for event in label[..shared].split(',') {
                let label = format!("{}{}", event.trim(), &label[shared..]);
                self.edges.push(Edge {
                    from: from.clone(),
                    to: to.clone(),
                    label,
                    line,
                });
            }
        } else if let Some(found) = regex!(r"^([^\s:{}\[|<>-]+)\s*(?::.*)?$").captures(text) {
            self.state(&found[1], line, found[1] == *text);
        } else if text != "}" || self.scope.pop().is_none() {
            return Err(unsupported(line, text));
        }
        Ok(())
    }

    /// A state lies where it is first named, or in the composite state to which it `belongs` by this mention.
    fn state(&mut self, name: &str, line: u32, belongs: bool) -> usize {
        let count = self.states.len();
        let index = *self.by_name.entry(name.to_owned()).or_insert(count);
        self.states.extend((index == count).then(|| State {
            name: name.to_owned(),
            line,
            ..State::default()
        }));
        let scope = self.scope.last().copied();
        if (index == count || belongs)
            && self.states[index].parent.is_none()
            && !scope.is_some_and(|scope| self.around(scope).any(|it| it == index))
        {
            self.states[index].parent = scope;
        }
        index
    }

    /// The state, and then the composite states that it lies in.
    fn around(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&state| self.states[state].parent)
    }

    /// Whether the code can be in this state, and in no other of the diagram's.
    pub fn is_leaf(&self, state: usize) -> bool {
        !self.states[state].is_choice && self.states.iter().all(|other| other.parent != Some(state))
    }

    /// Those that start from the constructor, and then those of each state, the innermost and the guarded first.
    pub fn transitions(&self) -> Parsed<Vec<Transition>> {
        let mut all = Vec::new();
        self.leave(&End::Dot(None), &Transition::default(), 0, &mut all)?;
        for leaf in (0..self.states.len()).filter(|&state| self.is_leaf(state)) {
            for state in self.around(leaf) {
                self.leave(
                    &End::State(state),
                    &Transition {
                        from: Some(leaf),
                        ..Transition::default()
                    },
                    0,
                    &mut all,
                )?;
            }
        }
        Ok(all)
    }

    /// Follows each edge from `source`. `so_far` is the transition that has come there over `depth` edges.
    fn leave(
        &self,
        source: &End,
        so_far: &Transition,
        depth: usize,
        all: &mut Vec<Transition>,
    ) -> Parsed<()> {
        let is_choice = matches!(source, End::State(state) if self.states[*state].is_choice);
        let is_composite =
            matches!(source, End::State(state) if !is_choice && !self.is_leaf(*state));
        let mut onward: Vec<((bool, String), Transition, &Edge)> = Vec::new();
        for edge in self.edges.iter().filter(|edge| edge.from == *source) {
            let (event, guards) = label(edge, is_choice && !so_far.event.is_empty())?;
            // An edge with no event leaves a composite state when that has come to its end.
            if is_composite && event.is_empty() != (depth > 0)
                || depth == 0 && event.is_empty() && matches!(edge.to, End::Dot(_))
            {
                continue;
            }
            let mut next = Transition {
                lines: (so_far.lines.0, edge.line),
                ..so_far.clone()
            };
            if next.event.is_empty() {
                (next.event, next.lines.0) = (event, edge.line);
            }
            let rank = (guards.is_empty(), next.event.clone());
            if guards.is_empty()
                && onward.iter().any(|(other, ..)| *other == rank)
                && !rank.1.is_empty()
            {
                return Err(Flaw(
                    edge.line,
                    format!("an earlier edge for `{}` has no guard either", next.event),
                ));
            }
            next.guards.extend(guards);
            onward.push((rank, next, edge));
        }
        onward.sort_by_key(|((is_unguarded, _), ..)| *is_unguarded);
        if onward.is_empty() && depth > 0 {
            return Err(Flaw(
                so_far.lines.1,
                "no edge leads on from here to a state".to_owned(),
            ));
        }
        onward
            .into_iter()
            .try_for_each(|(_, next, edge)| self.enter(&edge.to, next, depth + 1, all))
    }

    fn enter(
        &self,
        target: &End,
        mut next: Transition,
        depth: usize,
        all: &mut Vec<Transition>,
    ) -> Parsed<()> {
        match *target {
            _ if depth > DEPTH_LIMIT => {
                return Err(Flaw(
                    next.lines.1,
                    format!("this edge leads through more than {DEPTH_LIMIT} nodes"),
                ));
            }
            _ if all.len() >= ROW_LIMIT => {
                return Err(Flaw(
                    next.lines.1,
                    format!("the table has more than {ROW_LIMIT} rows"),
                ));
            }
            End::Dot(Some(composite)) => {
                return self.leave(&End::State(composite), &next, depth, all);
            }
            End::State(state) if self.states[state].is_choice => {
                return self.leave(target, &next, depth, all);
            }
            End::State(state) if !self.is_leaf(state) => {
                return self.leave(&End::Dot(Some(state)), &next, depth, all);
            }
            End::State(state) => next.to = Some(state),
            End::Dot(None) => {}
        }
        if next.event.is_empty() && next.from.is_some() {
            return Err(Flaw(
                next.lines.1,
                "this edge needs the name of a method as its label".to_owned(),
            ));
        }
        all.push(next);
        Ok(())
    }
}

/// The event and the guards of `event(patterns) [guard] / action`. Where the event is known already, a guard needs no brackets.
fn label(edge: &Edge, is_all_guard: bool) -> Parsed<(String, Vec<Condition>)> {
    let found =
        regex!(r"^([^\[(/]*)(?:\((.*?)\))?\s*(?:\[(.*)\])?\s*(?:/.*)?$").captures(&edge.label);
    let [event, arguments, guard] = match found {
        _ if is_all_guard && !edge.label.starts_with('[') => {
            ["", "", edge.label.trim_start_matches("if ")]
        }
        Some(found) => [1, 2, 3].map(|group| found.get(group).map_or("", |it| it.as_str())),
        None => {
            return Err(Flaw(
                edge.line,
                format!(
                    "expected `method` or `method [guard]`, but found `{}`",
                    edge.label
                ),
            ));
        }
    };
    let guard = Some(guard.trim()).filter(|guard| !["", "else", "otherwise"].contains(guard));
    let guard = guard
        .map(|guard| Condition::new(guard, edge.line))
        .transpose()?;
    Ok((
        event.trim().to_owned(),
        Condition::of_arguments(arguments, edge.line)
            .chain(guard)
            .collect(),
    ))
}
