//! Tests that a test asserts what its subject did, and leaves the rest alone.

use evotest_runtime::protocol::{Observed, Report};

use super::align::harmonize;
use super::focus::focused;
use crate::execute::executor::fake::{FakeExecutor, returning};
use crate::model::catalog::Catalog;
use crate::model::test_case::Value::{Int, Slot};
use crate::model::test_case::samples::case_of;
use crate::model::test_case::{TestCase, Value};
use crate::refine::candidates::Job;
use crate::refine::runner::Runner;
use crate::refine::test::Test;
use crate::search::Problem;
use crate::search::breed::generate::Pool;

const ACCOUNT: &str = "
    pub struct Account(u32, u32);
    impl Account {
        pub fn new() -> Self { todo!() }
        pub fn deposit(&mut self, amount: u32) -> Result<(), u8> { todo!() }
        pub fn balance(&self) -> u32 { 0 }
        pub fn number(&self) -> u32 { 0 }
        pub fn is_empty(&self) -> bool { true }
    }";

/// Runs a test case on an account that refuses a deposit of 13.
fn run_account(catalog: &Catalog, case: &TestCase) -> Report {
    let ok = Observed::Form(form_of(catalog, "ok"), vec![Observed::Form(0, Vec::new())]);
    let err = Observed::Form(form_of(catalog, "err"), vec![Observed::Int(1)]);
    let mut balance = 0;
    returning(case.statements.iter().map(|statement| {
        match (catalog[statement.op].name.as_str(), &statement.args[..]) {
            ("account_deposit", [_, Int(13)]) => err.clone(),
            ("account_deposit", [_, Int(amount)]) => {
                balance += amount;
                ok.clone()
            }
            ("account_balance", _) => Observed::Int(balance),
            ("account_number", _) => Observed::Int(7),
            ("account_is_empty", _) => Observed::Int((balance == 0).into()),
            _ => Observed::Opaque,
        }
    }))
}

fn form_of(catalog: &Catalog, name: &str) -> u32 {
    let result = catalog[catalog.op_named("account_deposit")].result;
    let mut forms = catalog[result].forms().iter();
    forms.position(|form| form.name == name).unwrap() as u32
}

/// For each list of deposits, of which the last is the subject, the calls that its test asserts.
fn asserted(cases: &[&[i128]]) -> Vec<Vec<String>> {
    let problem = Problem::of_source(ACCOUNT, Vec::new(), &[]);
    let catalog = &problem.catalog;
    let executor = FakeExecutor::new(catalog, |case: &TestCase, _: &_| run_account(catalog, case));
    let pool = Pool::default();
    let runner = Runner::new(&problem, &executor, &pool, Vec::new());
    let mut tests = Vec::new();
    for amounts in cases {
        let args: Vec<[Value; 2]> = amounts.iter().map(|&it| [Slot(0), Int(it)]).collect();
        let mut calls: Vec<(&str, &[Value])> = vec![("account_new", &[])];
        calls.extend(args.iter().map(|args| ("account_deposit", &args[..])));
        let case = case_of(catalog, &calls);
        let test = focused(&runner, &case, amounts.len(), Job::new(&|_, _| true));
        tests.push(test.unwrap().unwrap());
    }
    harmonize(&runner, &mut tests).unwrap();
    let names = |test: &Test| {
        let slots = (0..test.case.len()).filter(|&slot| test.check(catalog, slot).is_some());
        let name = |slot: usize| catalog[test.case.statements[slot].op].name.clone();
        slots.map(name).collect()
    };
    tests.iter().map(names).collect()
}

#[test]
fn what_changed_is_asserted_and_the_setup_is_not() {
    assert_eq!(
        asserted(&[&[5, 6]]),
        [["account_deposit", "account_balance"]]
    );
}

#[test]
fn an_error_is_all_that_a_failed_call_asserts() {
    assert_eq!(asserted(&[&[13]]), [["account_deposit"]]);
}

#[test]
fn cases_of_one_outcome_take_the_same_observations() {
    let both = ["account_deposit", "account_balance"];
    assert_eq!(asserted(&[&[0]]), [["account_deposit"]]);
    assert_eq!(asserted(&[&[0], &[5]]), [both, both]);
}
