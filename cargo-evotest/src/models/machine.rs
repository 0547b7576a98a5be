//! Ties a state chart to a type: its states to the variants of an enum, and its events to methods.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{IN_TRANSIT, NO_VERDICT};
use heck::ToSnakeCase;

use super::chart::{Chart, Transition};
use super::condition::Condition;
use super::text::{Diagram, Flaw, Parsed};
use super::{Link, Models, PROBES, Row, RowKind, owner};
use crate::api::ty::{Head, Ty};
use crate::api::{Api, Function, FunctionId};
use crate::syntax::identifier;
use crate::usage::nearest;

struct Machine<'a> {
    api: &'a Api,
    owner: &'a str,
    observer: &'a str,
    /// For each variant, its name and a pattern.
    variants: Vec<(String, String)>,
    /// The variant of each leaf of the chart, and the leaf's line.
    leaves: BTreeMap<usize, (u32, u32)>,
}

/// `Logged in`, `logged_in` and `LoggedIn` are one name.
fn folded(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
}

pub fn bind(
    models: &mut Models,
    api: &Api,
    owner: &str,
    observer: &str,
    diagram: &Diagram,
) -> Parsed<()> {
    let chart = Chart::parse(diagram)?;
    let mut transitions = chart.transitions()?;
    if transitions.iter().all(|it| it.from.is_some()) {
        return Err(Flaw(
            diagram.line,
            "no edge from `[*]` names the constructor".to_owned(),
        ));
    }
    let mut machine = Machine {
        api,
        owner,
        observer,
        variants: Vec::new(),
        leaves: BTreeMap::new(),
    };
    let observer = machine.find_states(&chart, diagram.line)?;

    let mut events: BTreeMap<FunctionId, Vec<&Transition>> = BTreeMap::new();
    for transition in &mut transitions {
        let line = transition.lines.0;
        let index = match transition.event.rsplit("::").next().unwrap_or_default() {
            "" => machine
                .method("new", line)
                .or_else(|flaw| machine.method("default", line).or(Err(flaw)))?,
            name => machine.method(name, line)?,
        };
        let name = &api.functions[index].name;
        if api.functions[index].has_receiver() != transition.from.is_some() {
            let cause = if transition.from.is_some() {
                "takes no `self`, so it is no event"
            } else {
                "takes `self`, so it is no constructor"
            };
            return Err(Flaw(line, format!("`{name}` {cause}")));
        }
        let guards = transition
            .guards
            .iter()
            .filter_map(|guard| guard.inside(api, &api.functions[index]).transpose());
        transition.guards = guards.collect::<Parsed<Vec<Condition>>>()?;
        if let Some(guard) = transition
            .guards
            .first()
            .filter(|_| api.functions[index].is_derived)
        {
            return Err(Flaw(
                line,
                format!(
                    "`{name}` is derived, so it cannot have the guard `{}`",
                    guard.text
                ),
            ));
        }
        events.entry(index).or_default().push(transition);
    }
    let takes_shared = |it: &Function| it.has_receiver() && it.inputs[0].ty.head == Head::Ref;
    let has_inner_state = events
        .keys()
        .any(|&index| takes_shared(&api.functions[index]));
    let can_change = |it: &Function| match it
        .inputs
        .first()
        .filter(|_| it.has_receiver() && it.of_trait.is_none())
    {
        None => false,
        Some(_) if takes_shared(it) => has_inner_state,
        Some(receiver) if receiver.ty.head == Head::RefMut && !receiver.lends_to_result => true,
        Some(_) => it.output.peeled().name() == owner,
    };
    machine
        .methods()
        .filter(|(index, it)| can_change(it) && *index != observer)
        .for_each(|(index, _)| _ = events.entry(index).or_default());

    let model = models.all.last_mut().expect("the model was just added");
    (model.states, model.observer) = (
        machine
            .variants
            .iter()
            .map(|(name, _)| name.clone())
            .collect(),
        Some(observer),
    );
    model.drawing.nodes = model
        .states
        .iter()
        .cloned()
        .chain(["start".to_owned()])
        .collect();
    model.drawing.nodes.extend(
        events
            .values()
            .flatten()
            .any(|it| it.to.is_none())
            .then(|| "end".to_owned()),
    );
    for (index, own) in events {
        let (before, after) = (
            machine.before(models, index, &own),
            machine.after(&api.functions[index], &own)?,
        );
        models.check(index, before, after)?;
    }
    Ok(())
}

impl Machine<'_> {
    fn methods(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        let can_check = |it: &Function| it.body.is_some() || it.is_derived && it.name == "default";
        FunctionId::enumerate(&self.api.functions)
            .filter(move |(_, it)| owner(it) == self.owner && can_check(it))
    }

    fn method(&self, label: &str, line: u32) -> Parsed<FunctionId> {
        let found = self
            .methods()
            .filter(|(_, it)| it.name == label || it.name == label.to_snake_case())
            .min_by_key(|(_, it)| it.of_trait.is_some());
        found.map(|(index, _)| index).ok_or_else(|| {
            let hint = nearest(label, self.methods().map(|(_, it)| it.name.as_str()));
            Flaw(
                line,
                format!("`{}` has no method `{label}`{hint}", Ty::named(self.owner)),
            )
        })
    }

    /// Gives the observer.
    fn find_states(&mut self, chart: &Chart, line: u32) -> Parsed<FunctionId> {
        let observer = self.method(self.observer, line)?;
        let (function, key) = (
            &self.api.functions[observer],
            self.api.functions[observer].output.peeled().name(),
        );
        let is_plain = matches!(&function.inputs[..], [only] if only.name == "self" && only.ty.head == Head::Ref);
        let states = self
            .api
            .types
            .get(key)
            .filter(|it| it.is_enum && is_plain)
            .zip(self.api.imports.get(key));
        let (states, import) = states.ok_or_else(|| {
            Flaw(
                line,
                format!(
                    "`{}` must take only `&self`, and return an enum",
                    self.observer
                ),
            )
        })?;
        self.variants = states
            .variants
            .iter()
            .map(|it| {
                (
                    it.name.clone(),
                    format!("{}::{} {{ .. }}", import.path, identifier(&it.name)),
                )
            })
            .collect();
        for (index, state) in chart
            .states
            .iter()
            .enumerate()
            .filter(|(index, _)| chart.is_leaf(*index))
        {
            let variant = [&state.name, &state.caption].into_iter().find_map(|name| {
                self.variants
                    .iter()
                    .position(|(known, _)| folded(known) == folded(name))
            });
            let hint = || {
                nearest(
                    &state.name,
                    self.variants.iter().map(|(name, _)| name.as_str()),
                )
            };
            let variant = variant.ok_or_else(|| {
                Flaw(
                    state.line,
                    format!(
                        "`{}` has no variant `{}`{}",
                        function.output.peeled(),
                        state.name,
                        hint()
                    ),
                )
            })? as u32;
            if self.leaves.values().any(|(other, _)| *other == variant) {
                return Err(Flaw(
                    state.line,
                    format!("`{}` is a second spelling of one state", state.name),
                ));
            }
            self.leaves.insert(index, (variant, state.line));
        }
        Ok(observer)
    }

    /// Code that gives the row which a call of the function is about to take.
    fn before(
        &self,
        models: &mut Models,
        function: FunctionId,
        transitions: &[&Transition],
    ) -> String {
        if transitions.iter().any(|it| it.from.is_none()) {
            return self.rows(models, function, None, transitions);
        }
        let arm = |(&leaf, &(variant, _)): (&usize, &(u32, u32))| {
            format!(
                "{} => {},",
                self.variants[variant as usize].1,
                self.rows(models, function, Some(leaf), transitions)
            )
        };
        format!(
            "match &self.{}() {{ {} _ => ({NO_VERDICT}, ()) }}",
            identifier(self.observer),
            self.leaves.iter().map(arm).collect::<String>()
        )
    }

    fn rows(
        &self,
        models: &mut Models,
        function: FunctionId,
        leaf: Option<usize>,
        transitions: &[&Transition],
    ) -> String {
        let variant = |leaf: Option<usize>| leaf.map(|leaf| self.leaves[&leaf].0);
        let name = |variant: Option<u32>| {
            variant.map_or("the end".to_owned(), |it| {
                self.variants[it as usize].0.clone()
            })
        };
        let (from, mut code, mut failed) =
            (variant(leaf), String::new(), Vec::<(String, bool)>::new());
        for transition in transitions.iter().filter(|it| it.from == leaf) {
            let (to, guards) = (
                variant(transition.to),
                transition
                    .guards
                    .iter()
                    .map(|it| it.text.as_str())
                    .collect::<Vec<&str>>(),
            );
            let drawing = &mut models
                .all
                .last_mut()
                .expect("the model was just added")
                .drawing;
            let (link, ends) = (
                drawing.links.len() as u32,
                [(from, 0), (to, 1)]
                    .map(|(end, extra)| end.map_or(self.variants.len() + extra, |it| it as usize)),
            );
            let label = format!(
                "{} {}",
                self.api.functions[function].name,
                guards
                    .iter()
                    .map(|it| format!("[{it}]"))
                    .collect::<String>()
            );
            drawing.links.push(Link {
                from: ends[0],
                to: ends[1],
                point: link,
                label: label.trim_end().to_owned(),
                is_covered: false,
            });
            let last = guards.last().map(|last| ((*last).to_owned(), false));
            let conditions = failed
                .iter()
                .cloned()
                .chain(guards.iter().map(|it| ((*it).to_owned(), true)))
                .collect();
            let row = models.push(Row {
                function,
                line: transition.lines.1,
                from,
                to,
                conditions,
                outcome: name(to),
                links: vec![link],
                ..Row::default()
            });
            if guards.is_empty() {
                return format!("{code}{{ ({row}, ()) }}");
            }
            code += &format!(
                "if {} {{ ({row}, ()) }} else ",
                transition
                    .guards
                    .iter()
                    .map(Condition::marked)
                    .collect::<Vec<String>>()
                    .join(" && ")
            );
            failed.extend(
                last.filter(|_| guards.len() == 1).or(Some((
                    guards
                        .iter()
                        .map(|it| format!("({it})"))
                        .collect::<Vec<String>>()
                        .join(" && "),
                    false,
                ))),
            );
        }
        let Some(leaf) = leaf else {
            return format!("{code}{{ ({NO_VERDICT}, ()) }}");
        };
        let line = transitions
            .iter()
            .rfind(|it| it.from == Some(leaf))
            .map_or(self.leaves[&leaf].1, |it| it.lines.0);
        let kind = if transitions.is_empty() {
            RowKind::Unnamed
        } else {
            RowKind::Ignored
        };
        format!(
            "{code}{{ ({}, ()) }}",
            models.push(Row {
                kind,
                function,
                line,
                from,
                to: from,
                conditions: failed,
                outcome: name(from),
                ..Row::default()
            })
        )
    }

    /// A closure that gives the object's address and its state after a call.
    fn after(&self, function: &Function, transitions: &[&Transition]) -> Parsed<String> {
        let arms: String = self
            .variants
            .iter()
            .enumerate()
            .map(|(number, (_, pattern))| format!("{pattern} => {number},"))
            .collect();
        let state = |object: &str| {
            format!(
                "match &{object}.{}() {{ {arms} _ => {} }}",
                identifier(self.observer),
                self.variants.len()
            )
        };
        let is_object = |ty: &Ty| {
            ty.peeled().name() == self.owner
                || ty.std_name() == "Box"
                    && ty.args.first().is_some_and(|it| it.name() == self.owner)
        };
        let (output, receiver) = (
            &function.output,
            function.inputs.first().filter(|_| function.has_receiver()),
        );
        let wrapper = [("Result", "Ok"), ("Option", "Some")]
            .into_iter()
            .find(|(name, _)| {
                output.short_name() == *name && output.args.first().is_some_and(is_object)
            });
        let targets: BTreeSet<Option<usize>> = transitions.iter().map(|it| it.to).collect();
        let look = match (
            receiver.map(|it| (&it.ty.head, it.lends_to_result)),
            wrapper,
        ) {
            (Some((Head::Ref, _) | (Head::RefMut, false)), _) => {
                format!("({PROBES}::address(&*self), {})", state("self"))
            }
            _ if is_object(output) && output.pointee().is_some() => {
                format!("({PROBES}::address(&*ret), {})", state("ret"))
            }
            _ if is_object(output) => format!("({IN_TRANSIT}, {})", state("ret")),
            (_, Some((_, variant))) => {
                format!(
                    "({IN_TRANSIT}, match &ret {{ {variant}(it) => {}, _ => {NO_VERDICT} }})",
                    state("it")
                )
            }
            _ if targets == BTreeSet::from([None]) => format!("({IN_TRANSIT}, {NO_VERDICT})"),
            _ => {
                return Err(Flaw(
                    transitions[0].lines.0,
                    format!(
                        "the state cannot be read after `{}`, whose result takes or borrows the object",
                        function.name
                    ),
                ));
            }
        };
        Ok(format!("|_, _| {look}"))
    }
}
