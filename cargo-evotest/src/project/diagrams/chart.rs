//! Reads a state chart, and flattens its composite states and choices. Mermaid and PlantUML write these alike.

use std::collections::BTreeMap;

use regex_lite::Captures;

use super::condition::Condition;
use super::model::ROW_LIMIT;
use super::text::{DiagramText, Flaw, Parsed, capture, plain, unsupported};
use crate::util::regex::regex;

/// The most choices and nested states that one transition may pass through.
const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, PartialEq)]
enum End {
    State(usize),
    /// The start or end marker `[*]`, of a composite state or of the whole chart.
    Dot(Option<usize>),
}

#[derive(Debug, Default, PartialEq)]
pub struct ChartState {
    pub name: String,
    /// The display name that `state "caption" as name` gives to the state.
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
    /// The source and target states. `None` stands for the chart's start in `from`, and for its end in `to`.
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub event: String,
    /// The guards, which must all hold. Of the transitions for one state and event, the first enabled one is taken.
    pub guards: Vec<Condition>,
    /// The line of the edge that names the event.
    pub event_line: u32,
    /// The line of the last edge that the transition passes through.
    pub last_line: u32,
}

/// The parsed label of an edge, which is written `event(patterns) [guard] / action`.
struct Label {
    event: String,
    guards: Vec<Condition>,
}

/// A partly followed transition, which has just taken `edge`.
struct Partial<'a> {
    edge: &'a Edge,
    is_guarded: bool,
    transition: Transition,
}

#[derive(Default)]
pub struct Chart {
    pub states: Vec<ChartState>,
    edges: Vec<Edge>,
    by_name: BTreeMap<String, usize>,
    /// The composite states whose closing brace has not been read yet, outermost first.
    scope: Vec<usize>,
}

impl Chart {
    pub fn parse(diagram: &DiagramText) -> Parsed<Self> {
        let mut chart = Self::default();
        for (line, text) in &diagram.lines {
            let unstyled = regex!(r":::[\w-]+|([&#]\w+;)$|;$").replace_all(text, "$1");
            chart.statement(*line, unstyled.trim_end())?;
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
        let mention = regex!(r"^([^\s:{}\[|<>-]+)\s*(?::.*)?$");
        let has_one_head = |found: &Captures<'_>| found.get(2).is_some() != found.get(3).is_some();
        if let Some(found) = declaration.captures(text) {
            let stereotype = capture(&found, 4).or(capture(&found, 5));
            if stereotype.is_some_and(|it| it != "choice") {
                return Err(unsupported(line, text));
            }
            let state = self.state(&found[2], line, true);
            self.states[state].is_choice |= stereotype.is_some();
            if let Some(caption) = capture(&found, 1).or(capture(&found, 3)) {
                self.states[state].caption.push_str(caption);
            }
            let opens_scope = found.get(6).is_some();
            if opens_scope {
                self.scope.push(state);
            }
        } else if let Some(found) = arrow.captures(text).filter(has_one_head) {
            let label = capture(&found, 5).unwrap_or_default();
            let points_right = found.get(3).is_some();
            if points_right {
                self.connect(&found[1], &found[4], label, line);
            } else {
                self.connect(&found[4], &found[1], label, line);
            }
        } else if let Some(found) = mention.captures(text) {
            self.state(&found[1], line, found[1] == *text);
        } else if text == "}" && !self.scope.is_empty() {
            self.scope.pop();
        } else {
            return Err(unsupported(line, text));
        }
        Ok(())
    }

    fn connect(&mut self, source: &str, target: &str, label: &str, line: u32) {
        let from = self.end(source, line, true);
        let to = self.end(target, line, source == "[*]");
        let label = plain(label).replace("\\n", " ");
        // Several events may share an edge, and its guard.
        let events = regex!(r"^\w+(\s*,\s*\w+)+").find(&label);
        let (events, rest) = label.split_at(events.map_or(0, |events| events.end()));
        for event in events.split(',') {
            self.edges.push(Edge {
                from: from.clone(),
                to: to.clone(),
                label: format!("{}{rest}", event.trim()),
                line,
            });
        }
    }

    fn end(&mut self, name: &str, line: u32, belongs: bool) -> End {
        if name == "[*]" {
            End::Dot(self.scope.last().copied())
        } else {
            End::State(self.state(name, line, belongs))
        }
    }

    /// Finds or adds a state. Its parent is the composite state in which it is first named, or in which a later mention
    /// says that it `belongs`.
    fn state(&mut self, name: &str, line: u32, belongs: bool) -> usize {
        let count = self.states.len();
        let index = *self.by_name.entry(name.to_owned()).or_insert(count);
        let is_new = index == count;
        if is_new {
            self.states.push(ChartState {
                name: name.to_owned(),
                line,
                ..ChartState::default()
            });
        }
        let scope = self.scope.last().copied();
        let lies_in_it = |scope| self.around(scope).any(|it| it == index);
        if (is_new || belongs)
            && self.states[index].parent.is_none()
            && !scope.is_some_and(lies_in_it)
        {
            self.states[index].parent = scope;
        }
        index
    }

    /// Yields `state`, and then each composite state that contains it, innermost first.
    fn around(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&state| self.states[state].parent)
    }

    /// Whether `state` is a simple state, and so neither a choice nor a composite state.
    pub fn is_leaf(&self, state: usize) -> bool {
        !self.states[state].is_choice && self.states.iter().all(|other| other.parent != Some(state))
    }

    /// Lists the transitions from the start, and then those from each simple state. Inner and guarded edges come first.
    pub fn transitions(&self) -> Parsed<Vec<Transition>> {
        let mut all = Vec::new();
        self.leave(&End::Dot(None), &Transition::default(), 0, &mut all)?;
        for leaf in (0..self.states.len()).filter(|&state| self.is_leaf(state)) {
            let start = Transition {
                from: Some(leaf),
                ..Transition::default()
            };
            for state in self.around(leaf) {
                self.leave(&End::State(state), &start, 0, &mut all)?;
            }
        }
        Ok(all)
    }

    /// Follows each edge that leaves `source`. `so_far` is the transition that has reached `source` over `depth` edges.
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
        let mut steps: Vec<Partial<'_>> = Vec::new();
        for edge in self.edges.iter().filter(|edge| edge.from == *source) {
            let Label { event, guards } = label(edge, is_choice && !so_far.event.is_empty())?;
            // An edge with no event leaves a composite state once that state has reached its own end marker.
            let is_completion = event.is_empty();
            let has_ended = depth > 0;
            let marks_final_state = depth == 0 && is_completion && matches!(edge.to, End::Dot(_));
            if (is_composite && is_completion != has_ended) || marks_final_state {
                continue;
            }
            let mut transition = so_far.clone();
            transition.last_line = edge.line;
            if transition.event.is_empty() {
                transition.event = event;
                transition.event_line = edge.line;
            }
            let is_guarded = !guards.is_empty();
            let event = &transition.event;
            let hides_it = |step: &Partial<'_>| !step.is_guarded && step.transition.event == *event;
            if !is_guarded && !event.is_empty() && steps.iter().any(hides_it) {
                let cause = format!("an earlier edge for `{event}` has no guard either");
                return Err(Flaw(edge.line, cause));
            }
            transition.guards.extend(guards);
            steps.push(Partial {
                edge,
                is_guarded,
                transition,
            });
        }
        if steps.is_empty() && depth > 0 {
            let cause = "no edge leads on from here to a state".to_owned();
            return Err(Flaw(so_far.last_line, cause));
        }
        steps.sort_by_key(|step| !step.is_guarded);
        for step in steps {
            self.enter(&step.edge.to, step.transition, depth + 1, all)?;
        }
        Ok(())
    }

    fn enter(
        &self,
        target: &End,
        mut next: Transition,
        depth: usize,
        all: &mut Vec<Transition>,
    ) -> Parsed<()> {
        if depth > DEPTH_LIMIT {
            let cause = format!("this edge leads through more than {DEPTH_LIMIT} nodes");
            return Err(Flaw(next.last_line, cause));
        }
        if all.len() >= ROW_LIMIT {
            let cause = format!("the table has more than {ROW_LIMIT} rows");
            return Err(Flaw(next.last_line, cause));
        }
        match *target {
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
            let cause = "this edge needs the name of a method as its label".to_owned();
            return Err(Flaw(next.last_line, cause));
        }
        all.push(next);
        Ok(())
    }
}

/// Parses an edge's label. After a choice the event is known, so the label is a guard that needs no brackets.
fn label(edge: &Edge, is_all_guard: bool) -> Parsed<Label> {
    let text = &edge.label;
    let syntax = regex!(r"^([^\[(/]*)(?:\((.*?)\))?\s*(?:\[(.*)\])?\s*(?:/.*)?$");
    let [event, arguments, guard] = if is_all_guard && !text.starts_with('[') {
        ["", "", text.trim_start_matches("if ")]
    } else if let Some(found) = syntax.captures(text) {
        [1, 2, 3].map(|group| capture(&found, group).unwrap_or_default())
    } else {
        let cause = format!("expected `method` or `method [guard]`, but found `{text}`");
        return Err(Flaw(edge.line, cause));
    };
    let mut guards: Vec<Condition> = Condition::of_arguments(arguments, edge.line).collect();
    let guard = guard.trim();
    if !["", "else", "otherwise"].contains(&guard) {
        guards.push(Condition::new(guard, edge.line)?);
    }
    Ok(Label {
        event: event.trim().to_owned(),
        guards,
    })
}
