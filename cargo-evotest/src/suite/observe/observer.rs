//! Adds the statements by which a test looks at what it cannot compare with a literal.

use anyhow::Result;

use super::views::{is_field, is_identity, is_iterator, is_length, is_predicate, namesake, views};
use crate::api::ty::Ty;
use crate::catalog::{Catalog, Kind, OpId, TypeId, View, WRITTEN_TEXT};
use crate::program::Value;
use crate::program::draft::Draft;
use crate::suite::Seen;
use crate::suite::check::{Check, is_variant};
use crate::suite::runner::Runner;

/// How many steps a look may take, as in `.unwrap().iter().collect()`.
const DEPTH_LIMIT: usize = 4;

/// A look at a part starts this deep, so that a test does not go on to the parts of parts of parts.
const PART_DEPTH: usize = DEPTH_LIMIT - 2;

/// How many of an object's getters are asserted. More would bury what the test is about.
const PART_LIMIT: usize = 4;

/// Only a text of so many bytes is shown by its length and its ends.
const LONG_TEXT: i128 = 1000;

#[derive(Clone)]
pub struct Observer<'a> {
    runner: &'a Runner<'a>,
    catalog: &'a Catalog,
    pub draft: Draft<'a>,
    /// What the looks so far have given to assert.
    shown: Vec<Value>,
}

/// An object as it was before a call.
pub struct Before<'o, 'a> {
    observer: &'o Observer<'a>,
    slot: usize,
    call: OpId,
}

impl<'a> Observer<'a> {
    pub fn new(runner: &'a Runner<'a>) -> Self {
        let catalog = &runner.problem.catalog;
        Self {
            runner,
            catalog,
            draft: Draft::new(catalog),
            shown: Vec::new(),
        }
    }

    /// The object in a slot, if `call` is what comes next.
    pub fn of(&self, slot: usize, call: OpId) -> Before<'_, 'a> {
        Before {
            observer: self,
            slot,
            call,
        }
    }

    /// Unwraps a result that is `Ok`.
    pub fn unwrap_success(&mut self, slot: usize, value: &Value) {
        let catalog = self.catalog;
        let ty = self.draft.type_of(slot);
        if !is_variant(catalog, ty, value, "ok") {
            return;
        }
        let payload = value.child_type(catalog, ty, 0);
        let mut consumers = catalog[ty].consumers.iter().map(|&(op, _)| op);
        let unwraps =
            |&op: &OpId| catalog[op].kind == Kind::Unwrap && catalog[op].result == payload;
        if let Some(op) = consumers.find(unwraps) {
            self.draft.push(op, vec![Value::Slot(slot)]);
        }
    }

    /// Looks more closely at a result, if need be. True if something about it can be asserted.
    pub fn show(&mut self, slot: usize, value: &Value, depth: usize) -> Result<bool> {
        let ty = self.draft.type_of(slot);
        let is_plain = Check::is_whole(self.catalog, ty, value)
            && !is_better_unwrapped(self.catalog, ty, value);
        if depth < DEPTH_LIMIT && !is_plain && self.look(slot, depth, false)? {
            return Ok(true);
        }
        self.shown.push(value.clone());
        Ok(Check::of(self.catalog, ty, value).is_some())
    }

    /// Adds the best view of a slot that works, or else a few of its parts. True if there was any.
    pub fn look(&mut self, slot: usize, depth: usize, has_changed: bool) -> Result<bool> {
        let views = views(self.catalog, self.draft.type_of(slot), has_changed);
        let mut parts = 0;
        for &(view, op) in &views {
            if view == View::Excerpt && !self.is_long_text(slot, &views)? {
                continue;
            }
            if !matches!(view, View::Part | View::Excerpt) {
                if parts > 0 {
                    break;
                }
                let before = self.clone();
                if self.try_view(slot, op, depth)? {
                    if !has_changed {
                        self.add_length_if_hidden(slot, op, &views, before)?;
                    }
                    return Ok(true);
                }
            } else if self.try_view(slot, op, depth.max(PART_DEPTH))? {
                parts += 1;
                if parts == PART_LIMIT {
                    break;
                }
            }
        }
        Ok(parts > 0)
    }

    /// A short text that cannot be read back is withheld, as the system's own messages are, and so is any piece of it.
    fn is_long_text(&self, slot: usize, views: &[(View, OpId)]) -> Result<bool> {
        let Some(&(view, length)) = views.iter().find(|it| is_length(&self.catalog[it.1])) else {
            return Ok(false);
        };
        let shown = self.peek(slot, view, length)?.unwrap_or_default();
        Ok(matches!(shown[..], [Value::Int(LONG_TEXT..)]))
    }

    /// Adds a look at what has been written to a variable: as text, if it is that.
    pub fn look_at_sink(&mut self, slot: usize) -> Result<()> {
        let views = views(self.catalog, self.draft.type_of(slot), true);
        let is_text = |shown: &[Value]| match shown.first().map(Value::children) {
            Some([Value::Text(text)]) => String::from_utf8_lossy(text)
                .chars()
                .all(|it| it != char::REPLACEMENT_CHARACTER && it != '\0'),
            _ => false,
        };
        if let Some(&(view, op)) = views
            .iter()
            .find(|it| self.catalog[it.1].name == WRITTEN_TEXT)
            && self.peek(slot, view, op)?.is_some_and(|it| is_text(&it))
        {
            self.add(slot, view, op)?;
        } else {
            self.look(slot, 0, true)?;
        }
        Ok(())
    }

    /// Follows a getter of items that gave none by the length, as a new set of bits has one. A length
    /// of zero says it all, and takes the getter's place.
    fn add_length_if_hidden(
        &mut self,
        slot: usize,
        op: OpId,
        views: &[(View, OpId)],
        before: Self,
    ) -> Result<()> {
        let is_getter = self.catalog[op].view == Some(View::Part);
        if !is_getter || self.shown.last() != Some(&Value::List(Vec::new())) {
            return Ok(());
        }
        if let Some(&(_, length)) = views.iter().find(|(_, op)| is_length(&self.catalog[*op])) {
            if self.peek(slot, View::Part, length)? == Some(vec![Value::Int(0)]) {
                *self = before;
            }
            self.try_view(slot, length, PART_DEPTH)?;
        }
        Ok(())
    }

    /// Adds the views of an object that give something else now than they did `before`. If there is
    /// none, and the call's result says nothing either, the test shows that the object is as it was.
    pub fn look_at_changes(
        &mut self,
        slot: usize,
        before: &Before<'_, '_>,
        shows_result: bool,
    ) -> Result<()> {
        let catalog = self.catalog;
        let ty = self.draft.type_of(slot);
        // What an iterator gave is the point, and not what it has left.
        let is_consumed = shows_result && is_iterator(catalog, ty);
        let mut is_same_as_whole = false;
        let mut parts = Vec::new();
        for (view, op) in views(catalog, ty, true) {
            let is_wanted = match view {
                _ if is_consumed => is_field(&catalog[op]),
                View::Whole | View::Items | View::Display => !is_same_as_whole,
                // The best view has missed something, such as a capacity.
                View::Part if is_same_as_whole => parts.is_empty(),
                View::Part => parts.len() < PART_LIMIT && adds_to(catalog, &parts, op),
                View::Debug => parts.is_empty() && !shows_result && !is_same_as_whole,
                View::Excerpt | View::Other => false,
            };
            if !is_wanted {
                continue;
            }
            let Some(now) = self.peek(slot, view, op)? else {
                continue;
            };
            if before.observer.peek(before.slot, view, op)? == Some(now) {
                is_same_as_whole |= view < View::Part;
            } else if view == View::Part {
                parts.push(op);
            } else {
                self.add(slot, view, op)?;
                return Ok(());
            }
        }
        for &op in &parts {
            self.add(slot, View::Part, op)?;
        }
        if !parts.is_empty() || shows_result {
            return Ok(());
        }
        if !is_same_as_whole
            && let Some(getter) = namesake(catalog, ty, before.call)
            && self.add(slot, View::Part, getter)?
        {
            return Ok(());
        }
        self.look(slot, 0, true)?;
        Ok(())
    }

    /// What a view would give to assert. `None` if nothing.
    fn peek(&self, slot: usize, view: View, op: OpId) -> Result<Option<Vec<Value>>> {
        let mut trial = self.clone();
        trial.shown.clear();
        let works = trial.add_view(slot, op, start_depth(view))?;
        Ok(works.then_some(trial.shown))
    }

    /// Adds a view of an object, if that leads to an assertion.
    pub fn add(&mut self, slot: usize, view: View, op: OpId) -> Result<bool> {
        self.try_view(slot, op, start_depth(view))
    }

    /// Adds a call of `op` on a slot if that leads to an assertion, and else changes nothing.
    fn try_view(&mut self, slot: usize, op: OpId, depth: usize) -> Result<bool> {
        if self.has_just_shown(slot, op) {
            return Ok(true);
        }
        let before = self.clone();
        let works = self.add_view(slot, op, depth)?;
        if !works {
            *self = before;
        }
        Ok(works)
    }

    /// Whether this call is among the looks with which the draft ends.
    fn has_just_shown(&self, slot: usize, op: OpId) -> bool {
        let so_far = self.draft.clone().finish();
        so_far
            .statements
            .iter()
            .rev()
            .take_while(|statement| self.catalog[statement.op].view.is_some())
            .any(|statement| statement.op == op && statement.args == [Value::Slot(slot)])
    }

    fn add_view(&mut self, slot: usize, id: OpId, depth: usize) -> Result<bool> {
        let home = self.draft.home();
        let Some(shown) = self.draft.push(id, vec![Value::Slot(slot)]) else {
            return Ok(false);
        };
        // A look is not worth moving the test into a module.
        if self.draft.home() != home {
            return Ok(false);
        }
        let report = self.runner.returned_values(&self.draft.clone().finish())?;
        let Some(seen) = report.and_then(|report| Seen::all_of(&report).pop()) else {
            return Ok(false);
        };
        let op = &self.catalog[id];
        // The whole of a changed value is worth asserting only if it can be written out.
        if is_identity(op) {
            let is_whole = Check::is_whole(self.catalog, op.result, &seen.value);
            self.shown.push(seen.value);
            return Ok(is_whole);
        }
        // An excerpt that is itself too long is left out.
        let depth = match op.view {
            Some(View::Excerpt) => DEPTH_LIMIT,
            _ => depth + 1,
        };
        self.show(shown, &seen.value, depth)
    }
}

/// Whether it is a `Some` or an `Ok` whose payload compares with a plain literal, though the whole does not.
fn is_better_unwrapped(catalog: &Catalog, ty: TypeId, value: &Value) -> bool {
    let own = &catalog[ty];
    let is_comparable = |ty: TypeId| catalog[ty].is_comparable && !catalog[ty].is_unit();
    let is_success =
        matches!(*value, Value::Form(form, _) if own.failure_form() != Some(form as usize));
    ["Option", "Result"].contains(&own.ty.std_name())
        && is_success
        && ([Ty::string(), Ty::string().vec()].contains(&own.ty.args[0])
            || own.ty.args[0].std_name() == "Cow"
            || !own.is_comparable && is_comparable(value.child_type(catalog, ty, 0)))
}

fn start_depth(view: View) -> usize {
    if view == View::Part { PART_DEPTH } else { 0 }
}

/// Whether a part may say more than the better ones that are `chosen`. Getters are mostly worked out
/// from fields, and `is_empty` from `len`.
fn adds_to(catalog: &Catalog, chosen: &[OpId], op: OpId) -> bool {
    let rank = |op: OpId| (!is_field(&catalog[op]), is_predicate(catalog, op));
    chosen.first().is_none_or(|&best| rank(best) == rank(op))
}
