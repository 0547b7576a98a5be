//! An executor for unit tests, in which a closure stands for the code under test.

use std::cell::Cell;

use evotest_runtime::protocol::{Detail, Ending, Observed, Report, SLOT_TAG, StatementResult};
use evotest_runtime::wire::{Wire, get_bytes};

use super::{Batch, BatchOutcome, Executor, Ticket};
use crate::model::catalog::{Catalog, OpId, Shape, TypeId};
use crate::model::test_case::{Statement, TestCase, Value};

/// Decodes each case, and has a closure make its report. No process is started.
///
/// The closure may leave out what a worker knows by itself: the number of the case, and that one
/// which returned ran all its statements. What the batch's [`Detail`] does not ask for is removed.
pub struct FakeExecutor<'a, F> {
    catalog: &'a Catalog,
    run: F,
    cases: Cell<usize>,
}

impl<'a, F: Fn(&TestCase, &Batch) -> Report> FakeExecutor<'a, F> {
    pub fn new(catalog: &'a Catalog, run: F) -> Self {
        Self {
            catalog,
            run,
            cases: Cell::new(0),
        }
    }

    /// How many test cases this executor has run.
    pub fn cases(&self) -> usize {
        self.cases.get()
    }
}

impl<F: Fn(&TestCase, &Batch) -> Report> Executor for FakeExecutor<'_, F> {
    fn submit(&self, batch: Batch) -> Ticket {
        let mut outcome = BatchOutcome::default();
        let mut input = batch.cases.as_slice();
        for case in 0..batch.header.cases {
            let test_case = get_bytes(&mut input)
                .and_then(|bytes| decode(self.catalog, bytes))
                .expect("a case is well formed");
            let mut report = (self.run)(&test_case, &batch);
            report.case = case;
            if report.ending == Ending::Returned {
                report.statement = test_case.len() as u32;
            }
            if batch.header.detail < Detail::Operands {
                report.operands.clear();
            }
            if batch.header.detail < Detail::Values {
                report.results.clear();
            }
            outcome.cases += 1;
            outcome.steps += report.steps;
            outcome.reports.push(report);
        }
        self.cases.set(self.cases.get() + outcome.cases);
        Box::new(|| Ok(outcome))
    }
}

/// The report of a test case whose statements gave these values.
pub fn returning(values: impl IntoIterator<Item = Observed>) -> Report {
    let result = |value| StatementResult {
        value,
        needs_drop: false,
        is_kept: false,
    };
    Report {
        results: values.into_iter().map(result).collect(),
        ..Report::default()
    }
}

/// The inverse of [`TestCase::encode`]. `None` unless the bytes are exactly one test case.
fn decode(catalog: &Catalog, mut bytes: &[u8]) -> Option<TestCase> {
    let input = &mut bytes;
    let mut case = TestCase::default();
    for slot in 0..usize::get(input)? {
        let mut drops = 0;
        for dropped in Vec::<usize>::get(input)? {
            drops |= 1 << dropped;
        }
        let op = OpId(u32::get(input)?);
        if bool::get(input)? {
            case.kept |= 1 << slot;
        }
        let types = catalog[op].params.iter().map(|param| param.ty);
        let args = decode_values(catalog, types, input)?;
        case.statements.push(Statement { op, args, drops });
    }
    input.is_empty().then_some(case)
}

fn decode_values(
    catalog: &Catalog,
    types: impl Iterator<Item = TypeId>,
    input: &mut &[u8],
) -> Option<Vec<Value>> {
    types.map(|ty| decode_value(catalog, ty, input)).collect()
}

fn decode_value(catalog: &Catalog, ty: TypeId, input: &mut &[u8]) -> Option<Value> {
    let tag = u32::get(input)?;
    if tag == SLOT_TAG {
        return Some(Value::Slot(usize::get(input)?));
    }
    Some(match &catalog[ty].shape {
        Shape::Opaque => return None,
        Shape::Int { .. } | Shape::Bool | Shape::Char => Value::Int(i128::get(input)?),
        Shape::Float { .. } => Value::Float(f64::get(input)?),
        Shape::Text | Shape::Bytes => Value::Text(get_bytes(input)?.to_vec()),
        Shape::List { item, .. } => {
            let types = std::iter::repeat_n(*item, usize::get(input)?);
            Value::List(decode_values(catalog, types, input)?)
        }
        Shape::Forms(forms) => {
            let form = tag - 1;
            let types = forms.get(form as usize)?.fields.iter().copied();
            Value::Form(form, decode_values(catalog, types, input)?)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_case::samples::random_cases;

    #[test]
    fn a_case_survives_encoding() {
        let catalog = Catalog::of_source(
            "pub enum Tree { Leaf(char), Fork(Box<Tree>, Box<Tree>), Named { name: String } }
            pub fn scalars(a: i128, b: u128, c: bool, d: f32, e: f64) {}
            pub fn lists(a: &[u8], b: [i16; 3], c: Vec<Option<Tree>>, d: (u8, &str)) {}
            pub struct Stack(Vec<u8>);
            pub struct Top<'a>(&'a u8);
            impl Stack {
                pub fn new() -> Self { todo!() }
                pub fn push(&mut self, item: u8) {}
                pub fn top(&self) -> Top<'_> { todo!() }
            }
            impl Top<'_> { pub fn get(&self) -> u8 { 0 } }",
        );
        let cases = random_cases(&catalog, 500);
        let mut statements = cases.iter().flat_map(|case| &case.statements);
        assert!(statements.any(|statement| statement.drops != 0));
        for case in &cases {
            let mut bytes = Vec::new();
            case.encode(&mut bytes);
            assert_eq!(decode(&catalog, &bytes).as_ref(), Some(case));
            assert_eq!(decode(&catalog, &bytes[..bytes.len() - 1]), None);
        }
    }
}
