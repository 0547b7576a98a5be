//! Gives a test mocks where its subject tells a stub to do something, and plain stubs elsewhere.

use anyhow::Result;

use super::candidates::Job;
use super::runner::{Runner, values_batch};
use super::test::Seen;
use crate::model::catalog::{Catalog, Kind, Op, OpId, RECORDED, TypeId};
use crate::model::test_case::{Draft, Statement, TestCase, Value};
use crate::project::api::{CALLS, Ty, TyHead};

/// A test case, and which of its statements is its subject.
type Focused = (TestCase, usize);

/// The operations on the list in which all mocks of a test case record their calls.
#[derive(Clone, Copy)]
struct List {
    ty: TypeId,
    new: OpId,
    clone: OpId,
    recorded: OpId,
}

/// Copies a test case with mocks in place of plain stubs, or the other way round.
struct Swap<'a> {
    catalog: &'a Catalog,
    list: List,
    wants_mocks: bool,
    draft: Draft<'a>,
    /// The slot of the list, once a mock has needed it.
    calls: Option<usize>,
    moved_to: Vec<Option<usize>>,
}

/// The test case with mocks or plain stubs, whichever suits it. With mocks, it ends by observing their calls.
pub fn settled(runner: &Runner<'_>, (case, subject): Focused, job: Job<'_>) -> Result<Focused> {
    let catalog = &runner.problem.catalog;
    let has_stub = |(ty, _): &(TypeId, &Value)| catalog[*ty].is_stub;
    let list = List::of(catalog).filter(|_| case.nodes(catalog).iter().any(has_stub));
    let Some(list) = list else {
        return Ok((case, subject));
    };
    let swapped = |case: &TestCase, wants_mocks: bool| {
        Swap::new(catalog, list, wants_mocks).copy(case, subject)
    };
    let does_job = |case: &TestCase| -> Result<bool> {
        let report = runner.trace_one(case, job.mutants)?;
        Ok(report.is_some_and(|report| (job.is_done)(case, &report)))
    };
    if let Some(mocking) = swapped(&case, true).filter(|it| list.ends(&it.0)) {
        let start = swapped(&case.prefix(subject), true).map(|it| it.0);
        let before = match start.filter(|it| list.ends(it)) {
            Some(start) => deterministic_calls(runner, &start)?,
            None => Some(Vec::new()),
        };
        let after = deterministic_calls(runner, &mocking.0)?;
        // That a call left the mocks alone is worth asserting only if the call has no other effect.
        let is_mute = catalog[case.type_of(catalog, subject)].is_unit()
            && case.changed_by(catalog, subject) == 0;
        if after.is_some() && (after != before || is_mute) && does_job(&mocking.0)? {
            return Ok(mocking);
        }
    }
    match swapped(&case, false) {
        Some(plain) if plain.0 != case && does_job(&plain.0)? => Ok(plain),
        _ => Ok((case, subject)),
    }
}

/// The calls that a test case lists at its end, if they are the same at another time.
fn deterministic_calls(runner: &Runner<'_>, case: &TestCase) -> Result<Option<Vec<Value>>> {
    let batches = [0, 1].map(|clock| values_batch([case], clock));
    let reports = runner.run(batches)?.concat();
    let last = |report| Some(Seen::all_of(report).pop()?.value);
    Ok(match &Vec::from_iter(reports.iter().filter_map(last))[..] {
        [first @ Value::List(calls), second] if first == second => Some(calls.clone()),
        _ => None,
    })
}

impl List {
    /// `None` if the crate has no mock.
    fn of(catalog: &Catalog) -> Option<Self> {
        let find = |is_it: &dyn Fn(&Op) -> bool| catalog.op_ids().find(|&it| is_it(&catalog[it]));
        let new = find(&|op| op.kind == Kind::Let && catalog[op.result].ty.name() == CALLS)?;
        let ty = catalog[new].result;
        Some(Self {
            ty,
            new,
            clone: find(&|op| op.kind == Kind::Plumbing && op.result == ty)?,
            recorded: find(&|op| op.kind == Kind::Plumbing && op.name == RECORDED)?,
        })
    }

    /// Whether the last statement of `case` reads the list of calls.
    fn ends(self, case: &TestCase) -> bool {
        let last = case.statements.last();
        last.is_some_and(|it| it.op == self.recorded)
    }
}

impl<'a> Swap<'a> {
    fn new(catalog: &'a Catalog, list: List, wants_mocks: bool) -> Self {
        Self {
            catalog,
            list,
            wants_mocks,
            draft: Draft::new(catalog),
            calls: None,
            moved_to: Vec::new(),
        }
    }

    /// Copies `case`. `None` if one of its calls has no instance for the other kind of stub.
    fn copy(mut self, case: &TestCase, subject: usize) -> Option<Focused> {
        let list = self.list;
        for statement in &case.statements {
            let slot = if [list.new, list.clone, list.recorded].contains(&statement.op) {
                None
            } else {
                Some(self.statement(statement)?)
            };
            self.moved_to.push(slot);
        }
        if let Some(calls) = self.calls {
            self.draft.push(list.recorded, vec![Value::Slot(calls)])?;
        }
        let subject = self.moved_to.get(subject).copied().flatten();
        Some((self.draft.finish(), subject.unwrap_or(0)))
    }

    fn statement(&mut self, statement: &Statement) -> Option<usize> {
        let catalog = self.catalog;
        let own = &catalog[statement.op];
        let types = |op: &Op| Vec::from_iter(op.params.iter().map(|it| it.ty).chain([op.result]));
        let wanted = self.types(&types(own));
        let is_twin =
            |&id: &OpId| catalog[id].is_instance_like(own) && types(&catalog[id]) == wanted;
        let mut ops = std::iter::once(statement.op).chain(catalog.op_ids());
        let op = ops.find(is_twin)?;
        let mut args = Vec::new();
        for (index, arg) in statement.args.iter().enumerate() {
            args.push(self.value(arg, own.params[index].ty, wanted[index])?);
        }
        self.draft.push(op, args)
    }

    /// Maps each type to its counterpart with the other kind of stub, if the catalog has that.
    fn types(&self, types: &[TypeId]) -> Vec<TypeId> {
        let catalog = self.catalog;
        let find = |ty: &Ty| catalog.types.iter().position(|it| it.ty == *ty);
        let mut swap = |part: Ty| {
            if part.head != TyHead::Stub {
                return part;
            }
            let mut other = part.clone();
            other.args.retain(|it| it.name() != CALLS);
            other
                .args
                .extend(self.wants_mocks.then(|| Ty::named(CALLS)));
            if find(&other).is_some() { other } else { part }
        };
        let swapped = |&ty: &TypeId| {
            let other = catalog[ty].is_stub.then(|| catalog[ty].ty.map(&mut swap));
            let position = other.and_then(|it| find(&it));
            position.map_or(ty, |it| TypeId(it as u32))
        };
        types.iter().map(swapped).collect()
    }

    fn value(&mut self, value: &Value, from: TypeId, to: TypeId) -> Option<Value> {
        let catalog = self.catalog;
        Some(match value {
            Value::Slot(slot) => Value::Slot(self.moved_to[*slot]?),
            Value::List(items) => {
                let [from, to] = [from, to].map(|ty| value.child_type(catalog, ty, 0));
                let items = items.iter().map(|item| self.value(item, from, to));
                Value::List(items.collect::<Option<_>>()?)
            }
            Value::Form(index, fields) => self.form(*index as usize, fields, from, to)?,
            _ => value.clone(),
        })
    }

    fn form(&mut self, index: usize, fields: &[Value], from: TypeId, to: TypeId) -> Option<Value> {
        let catalog = self.catalog;
        let list = self.list.ty;
        let own = &catalog[from].forms()[index];
        let forms = catalog[to].forms();
        // A trait object has a form for each implementor.
        let wanted = self.types(&own.fields);
        let mut candidates = std::iter::once(index).chain(0..forms.len());
        let twin = candidates.find(|&it| forms.get(it).is_some_and(|it| it.fields == wanted));
        let twin = twin.unwrap_or(index);

        let mut given = fields.iter().zip(&own.fields).filter(|it| *it.1 != list);
        let mut values = Vec::new();
        for &ty in &forms.get(twin)?.fields {
            values.push(if ty == list {
                self.shared_list()?
            } else {
                let (field, &from) = given.next()?;
                self.value(field, from, ty)?
            });
        }
        Some(Value::Form(twin as u32, values))
    }

    /// A clone of the test case's one list.
    fn shared_list(&mut self) -> Option<Value> {
        if self.calls.is_none() {
            let empty = Value::Form(0, Vec::new());
            self.calls = self.draft.push(self.list.new, vec![empty]);
        }
        let calls = Value::Slot(self.calls?);
        self.draft
            .push(self.list.clone, vec![calls])
            .map(Value::Slot)
    }
}
