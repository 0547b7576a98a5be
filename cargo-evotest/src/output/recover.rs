//! Reads a written test back into a program: the inverse of [`super::render`].
//!
//! Several operations may fit one expression, such as the instances of a generic function. The one
//! that renders to the same tokens wins.

use std::collections::BTreeMap;

use super::expression::Writer;
use super::file::Namespace;
use super::render;
use crate::catalog::code::{Code, Dialect};
use crate::catalog::{Catalog, Kind, ListKind, OpId, Shape, TypeId};
use crate::output::syntax::{Node, Step};
use crate::program::draft::Draft;
use crate::program::generate::narrowed;
use crate::program::{Program, Statement, Value};

const HOLE: &str = "__hole_";

/// A program so far.
#[derive(Clone)]
struct State<'a> {
    draft: Draft<'a>,
    /// As [`Writer::slots`].
    slots: Vec<(TypeId, String)>,
}

/// Serves the tests of one file.
pub struct Reader<'a> {
    catalog: &'a Catalog,
    namespace: Namespace<'a>,
    /// By the head of the template.
    ops: BTreeMap<String, Vec<(OpId, Node)>>,
    forms: BTreeMap<TypeId, Vec<(u32, Node)>>,
    variables: BTreeMap<String, usize>,
    /// What each expression gave, by its address and the number of statements before it.
    known: BTreeMap<(usize, usize), Option<State<'a>>>,
}

/// Finds the expression that stands for each hole of a template.
fn unify<'n>(template: &Node, node: &'n Node, holes: &mut BTreeMap<usize, &'n Node>) -> bool {
    match template
        .head
        .strip_prefix(HOLE)
        .and_then(|number| number.parse().ok())
    {
        Some(number) => holes.insert(number, node).is_none(),
        None => {
            let is_alike =
                template.head == node.head && template.children.len() == node.children.len();
            is_alike
                && template
                    .children
                    .iter()
                    .zip(&node.children)
                    .all(|(template, node)| unify(template, node, holes))
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(catalog: &'a Catalog, namespace: Namespace<'a>) -> Self {
        let mut reader = Self {
            catalog,
            namespace,
            ops: BTreeMap::new(),
            forms: BTreeMap::new(),
            variables: BTreeMap::new(),
            known: BTreeMap::new(),
        };
        for op in catalog.op_ids().filter(|&op| catalog[op].is_usable()) {
            if let Some(template) = reader.template(&catalog[op].code, Dialect::Exact) {
                let key = if template.head.starts_with(HOLE) {
                    format!("{:?}", catalog[op].kind)
                } else {
                    template.head.clone()
                };
                reader.ops.entry(key).or_default().push((op, template));
            }
        }
        reader
    }

    fn template(&mut self, code: &Code, dialect: Dialect) -> Option<Node> {
        let writer = Writer {
            catalog: self.catalog,
            slots: Vec::new(),
            is_pedantic: false,
        };
        Node::parse(
            &self
                .namespace
                .resolve(&writer.expand(code, dialect, &|n, _| (format!("{HOLE}{n}"), false))),
        )
    }

    /// `None` if some statement is not one that the catalog has.
    pub fn program(&mut self, steps: &[Step]) -> Option<Program> {
        let mut state = State {
            draft: Draft::new(self.catalog),
            slots: Vec::new(),
        };
        (self.variables, self.known) = Default::default();
        for step in steps {
            let last = state.slots.len().checked_sub(1);
            state = step.subjects.iter().find_map(|subject| {
                match self.variables.get(&subject.head).copied() {
                    // The assertion that follows a `let` is part of the same statement.
                    Some(slot) if Some(slot) == last && step.variable.is_none() => {
                        Some(state.clone())
                    }
                    Some(_) => self.best(&format!("{:?}", Kind::Place), subject, &state),
                    None => self.statement(subject, &state),
                }
            })?;
            if let Some(variable) = &step.variable {
                self.variables
                    .insert(variable.clone(), state.slots.len() - 1);
                state.slots.last_mut()?.1.clone_from(variable);
            }
        }
        Some(state.draft.finish()).filter(|program| program.len() > 0)
    }

    /// Adds the statements of an expression. Its value is in the last slot.
    fn statement(&mut self, node: &Node, state: &State<'a>) -> Option<State<'a>> {
        let key = (std::ptr::from_ref(node).addr(), state.slots.len());
        if !self.known.contains_key(&key) {
            // A `let` reads its own expression again, as a literal, and must not come back here.
            self.known.insert(key, None);
            let found = self
                .best(&node.head, node, state)
                .or_else(|| self.best(&format!("{:?}", Kind::Let), node, state));
            self.known.insert(key, found);
        }
        self.known[&key].clone()
    }

    fn best(&mut self, key: &str, node: &Node, before: &State<'a>) -> Option<State<'a>> {
        let (catalog, mut first) = (self.catalog, None);
        for (op, template) in self.ops.get(key).cloned().unwrap_or_default() {
            let (mut holes, mut state) = (BTreeMap::new(), before.clone());
            if !unify(&template, node, &mut holes) {
                continue;
            }
            let args =
                catalog[op]
                    .params
                    .iter()
                    .enumerate()
                    .map(|(n, param)| match catalog[op].kind {
                        Kind::Let => self.literal(holes.get(&n)?, param.ty, &mut state),
                        _ => self.value(holes.get(&n)?, param.ty, param.needs_slot, &mut state),
                    });
            let Some(args) = args
                .collect::<Option<Vec<Value>>>()
                .filter(|args| state.draft.push(op, args.clone()).is_some())
            else {
                continue;
            };
            let code = render::call(
                &Writer {
                    catalog,
                    slots: state.slots.clone(),
                    is_pedantic: false,
                },
                &catalog[op],
                &Statement { op, args, drops: 0 },
            );
            let is_same = Node::parse(&self.namespace.resolve(&code))
                .is_some_and(|rendered| rendered.text == node.text);
            state.slots.push((catalog[op].result, code));
            if is_same {
                return Some(state);
            }
            first = first.or(Some(state));
        }
        first
    }

    fn value(
        &mut self,
        node: &Node,
        ty: TypeId,
        needs_slot: bool,
        state: &mut State<'a>,
    ) -> Option<Value> {
        let reborrowed = node
            .children
            .first()
            .filter(|_| node.head.starts_with('&') && node.head.ends_with('*'));
        if let Some(value) = reborrowed
            .and_then(|inner| self.variables.get(&inner.head))
            .filter(|&&slot| self.catalog[ty].source(state.slots[slot].0).is_some())
        {
            return Some(Value::Slot(*value));
        }
        if !self.variables.contains_key(&node.head) {
            let mut trial = state.clone();
            if let Some(literal) = self.literal(node, ty, &mut trial).filter(|_| !needs_slot) {
                *state = trial;
                return Some(literal);
            }
            *state = self.statement(node, state)?;
        }
        let slot = self
            .variables
            .get(&node.head)
            .copied()
            .unwrap_or(state.slots.len() - 1);
        self.catalog[ty]
            .source(state.slots[slot].0)
            .map(|_| Value::Slot(slot))
    }

    fn literal(&mut self, node: &Node, ty: TypeId, state: &mut State<'a>) -> Option<Value> {
        let (catalog, head) = (self.catalog, node.head.as_str());
        let is_empty =
            head.ends_with("::new()") && head.starts_with(['V', 'S']) && node.children.is_empty();
        Some(match (&catalog[ty].shape, node.constant()) {
            (&Shape::Int { min, max, name, .. }, Some(Value::Int(n)))
                if ((min..=max).contains(&n) || name == "u128")
                    && !head.starts_with(['\'', 't', 'f']) =>
            {
                Value::Int(n)
            }
            (Shape::Bool, Some(flag)) if ["true", "false"].contains(&head) => flag,
            (Shape::Char, Some(character)) if head.starts_with('\'') => character,
            (&Shape::Float { single }, Some(Value::Float(x))) => Value::Float(narrowed(x, single)),
            (Shape::Text, Some(text @ Value::Text(_))) if !head.starts_with('b') => text,
            (Shape::Bytes, Some(bytes @ Value::Text(_))) if head.starts_with('b') => bytes,
            (&Shape::List { item, kind }, _)
                if head == "[]" || is_empty && head.starts_with("Vec") =>
            {
                let items: Vec<Value> = node
                    .children
                    .iter()
                    .map(|child| self.value(child, item, false, state))
                    .collect::<Option<_>>()?;
                Some(items)
                    .filter(
                        |items| !matches!(kind, ListKind::Array(length) if length != items.len()),
                    )
                    .map(Value::List)?
            }
            _ if is_empty
                && [
                    ("String", "String::new()"),
                    ("Vec<u8>", "Vec::new()"),
                    ("Vec<u8>", "Vec::<u8>::new()"),
                ]
                .contains(&(&catalog[ty].label, head)) =>
            {
                Value::Form(0, vec![Value::Text(Vec::new())])
            }
            (Shape::Forms(_), _) => return self.form(node, ty, state),
            _ => return None,
        })
    }

    fn form(&mut self, node: &Node, ty: TypeId, state: &mut State<'a>) -> Option<Value> {
        let forms = self.catalog[ty].forms();
        if !self.forms.contains_key(&ty) {
            let spellings = (0..)
                .zip(forms)
                .filter(|(_, form)| form.can_build)
                .flat_map(|it| [(it, Dialect::Inferred), (it, Dialect::Exact)]);
            let templates = spellings
                .filter_map(|((index, form), dialect)| {
                    Some((index, self.template(&form.code, dialect)?))
                })
                .collect();
            self.forms.insert(ty, templates);
        }
        self.forms[&ty]
            .clone()
            .into_iter()
            .find_map(|(index, template)| {
                let (form, mut holes, mut trial) =
                    (&forms[index as usize], BTreeMap::new(), state.clone());
                unify(&template, node, &mut holes).then_some(())?;
                let field = |(n, &ty): (usize, &TypeId)| match form.is_borrow {
                    true => self.literal(holes.get(&n)?, ty, &mut trial),
                    false => self.value(holes.get(&n)?, ty, false, &mut trial),
                };
                let fields = form
                    .fields
                    .iter()
                    .enumerate()
                    .map(field)
                    .collect::<Option<_>>()?;
                *state = trial;
                Some(Value::Form(index, fields))
            })
    }
}
