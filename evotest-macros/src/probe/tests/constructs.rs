//! The model that each construct gives.
//!
//! Outside the compiler, tokens are printed with other spaces, so labels are compared without any.

use evotest_runtime::model::{
    Body, BodyKind, Change, ConditionTest, Constant, End, Level, Relation,
};

use super::{expand, probed};
use crate::probe::probe_statements;

fn model(source: &str) -> Body {
    probed(Level::Mutants, "", source).bodies.remove(0)
}

#[track_caller]
fn assert_texts(actual: impl IntoIterator<Item = String>, expected: &[&str]) {
    let actual: Vec<String> = actual.into_iter().map(|it| it.replace(' ', "")).collect();
    let expected: Vec<String> = expected.iter().map(|it| it.replace(' ', "")).collect();
    assert_eq!(actual, expected);
}

/// Each outcome of each branch, with the lines of the statements that then run, and what comes next:
/// the index of a decision, or the exit.
#[track_caller]
fn assert_branches(body: &Body, expected: &[&str]) {
    let branches = body.decisions.iter().filter(|decision| decision.branches);
    let outcomes = branches.flat_map(|decision| &decision.outcomes);
    let shown = outcomes.map(|it| format!("{}: {}", it.label, path(body, it.block)));
    assert_texts(shown, expected);
}

fn path(body: &Body, start: u32) -> String {
    let mut lines: Vec<u32> = Vec::new();
    let mut block = &body.blocks[start as usize];
    loop {
        lines.extend(&block.lines);
        match block.end {
            End::Goto(next) => block = &body.blocks[next as usize],
            End::Decide(decision) => return format!("{lines:?} to {decision}"),
            End::Exit => return format!("{lines:?} exit"),
        }
    }
}

/// Each variable, with the lines that define it and those that use it.
#[track_caller]
fn assert_variables(body: &Body, expected: &[&str]) {
    let lines = |variable: u32, defines: bool| {
        let in_blocks = body.blocks.iter().flat_map(|block| &block.accesses);
        let in_conditions = body.decisions.iter().flat_map(|decision| &decision.uses);
        let mut lines: Vec<u32> = in_blocks
            .chain(in_conditions)
            .filter(|access| access.variable == variable && access.defines == defines)
            .map(|access| access.line)
            .collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    };
    let shown = (0..).zip(&body.variables).map(|(index, variable)| {
        let definitions = lines(index, true);
        let uses = lines(index, false);
        format!("{}: def {definitions:?} use {uses:?}", variable.name)
    });
    assert_texts(shown, expected);
}

#[track_caller]
fn assert_mutants(body: &Body, expected: &[&str]) {
    assert_texts(body.mutants.iter().map(|it| it.label.clone()), expected);
}

#[test]
fn an_if_on_an_ordering_has_a_boundary_and_three_mutants() {
    let body = model(
        "fn f(n: u8) {
            if n < 10 {
                small();
            }
            done();
        }",
    );
    assert_branches(
        &body,
        &[
            "`n < 10` is true: [3, 5] exit",
            "`n < 10` is false: [5] exit",
        ],
    );
    assert_variables(&body, &["n: def [1] use [2]"]);
    assert_mutants(
        &body,
        &[
            "it does nothing",
            "`n < 10` is never true",
            "`n < 10` is always true",
            "`n < 10` goes the other way for equal operands",
        ],
    );
    let decision = &body.decisions[0];
    assert_eq!(decision.test, ConditionTest::Relation(Relation::Less));
    assert_eq!(decision.left, None);
    assert_eq!(decision.right, Some(Constant::Int(10)));
    assert!(decision.boundary.is_some());
    assert_eq!(
        body.mutants[1].change,
        Change::Always(decision.target, false)
    );
    assert_eq!(body.mutants[3].change, Change::Edge(decision.target));
}

#[test]
fn an_else_if_is_decided_only_after_a_false() {
    let body = model(
        "fn f(a: bool, n: u8) -> T {
            if a { one() }
            else if n == 2 { two() }
            else { three() }
        }",
    );
    assert_branches(
        &body,
        &[
            "`a` is true: [2] exit",
            "`a` is false: [] to 1",
            "`n == 2` is true: [3] exit",
            "`n == 2` is false: [4] exit",
        ],
    );
    assert_eq!(body.decisions[0].test, ConditionTest::Flag);
    assert_eq!(body.decisions[1].boundary, None);
}

#[test]
fn a_guard_that_fails_goes_on_to_the_later_arms() {
    let body = model(
        "fn f(x: Option<u8>) -> T {
            match x {
                Some(1 | 2) => { low() }
                Some(n) if n > 9 => { high(n) }
                _ => { other() }
            }
        }",
    );
    assert_branches(
        &body,
        &[
            "`x` matches `Some(1 | 2)`: [3] exit",
            "`x` matches `Some(n)`: [] to 1",
            "`x` matches a later arm: [] to 2",
            "`n > 9` is true: [4] exit",
            "`n > 9` is false: [] to 2",
            "`x` matches `_`: [5] exit",
        ],
    );
    assert_variables(&body, &["x: def [1] use [2]", "n: def [4] use [4]"]);
    assert_eq!(
        body.mutants[0].label.replace(' ', ""),
        "thearm`Some(1|2)`isgone"
    );
    let arms = &body.decisions[0];
    assert_eq!(arms.silent_target(), Some(arms.target + 2));
    let row = &body.shadows[0].rows[0];
    assert_eq!(row.target, arms.target);
    assert_eq!(row.leaves, [[Constant::Int(1), Constant::Int(2)]]);
}

#[test]
fn an_arm_can_be_left_out_only_above_a_wildcard() {
    assert_mutants(
        &model("fn f(x: E) -> T { match x { A => a(), B => b() } }"),
        &[],
    );
    assert_mutants(
        &model("fn f(x: E) -> T { match x { A => a(), _ => b() } }"),
        &["the arm `A` is gone"],
    );
}

#[test]
fn and_or_and_not_short_circuit() {
    let body = model(
        "fn f(a: bool, b: bool, c: bool) -> T {
            if a && !(b || c) { yes() }
            else { no() }
        }",
    );
    assert_branches(
        &body,
        &[
            "`a` is true: [] to 1",
            "`a` is false: [3] exit",
            "`b` is true: [3] exit",
            "`b` is false: [] to 2",
            "`c` is true: [3] exit",
            "`c` is false: [2] exit",
        ],
    );
    let [compound] = &body.compounds[..] else {
        panic!("{:?}", body.compounds)
    };
    assert_texts(
        compound.terms.iter().map(|it| it.label.clone()),
        &["a", "b", "c"],
    );
    assert_eq!(path(&body, compound.holds), "[2] exit");
}

#[test]
fn a_comparison_that_is_only_a_value_is_measured_but_is_no_branch() {
    let body = model("fn f(text: &str) -> T { g(text.starts_with(\"id\")) }");
    assert_branches(&body, &[]);
    assert_mutants(&body, &[]);
    assert_eq!(
        body.decisions[0].test,
        ConditionTest::Relation(Relation::StartsWith)
    );
    assert_eq!(body.constants, [Constant::Text(b"id".to_vec())]);
}

#[test]
fn a_while_comes_back_to_its_condition() {
    let body = model(
        "fn f(mut n: u8) -> T {
            while n != 0 {
                n /= 2;
            }
            done(n)
        }",
    );
    assert_branches(
        &body,
        &["`n != 0` is true: [3] to 0", "`n != 0` is false: [5] exit"],
    );
    assert_variables(&body, &["n: def [1, 3] use [2, 3, 5]"]);
    assert_mutants(
        &body,
        &[
            "`n != 0` is never true",
            "`n != 0` is always true",
            "`/= 2` has no effect",
        ],
    );
    assert_eq!(body.mutants[2].change, Change::One);
}

#[test]
fn a_while_let_that_pops_defines_its_collection() {
    let body = model(
        "fn f(mut stack: Vec<u8>) -> T {
            while let Some(top) = stack.pop() {
                g(top);
            }
        }",
    );
    assert_branches(
        &body,
        &[
            "`let Some(top) = stack.pop()` matches: [3] to 0",
            "`let Some(top) = stack.pop()` does not match: [] exit",
        ],
    );
    assert_variables(
        &body,
        &["stack: def [1, 2] use [2]", "top: def [2] use [3]"],
    );
}

#[test]
fn a_for_binds_its_item_and_continue_starts_the_next_round() {
    let body = model(
        "fn f(items: &[bool]) -> T {
            for item in items {
                if item { continue; }
                g();
            }
            done()
        }",
    );
    assert_branches(
        &body,
        &[
            "`for item in items` goes round: [] to 1",
            "`for item in items` ends: [6] exit",
            "`item` is true: [3] to 0",
            "`item` is false: [4] to 0",
        ],
    );
    assert_variables(&body, &["items: def [1] use [2]", "item: def [2] use [3]"]);
}

#[test]
fn a_break_leaves_the_loop_that_it_names() {
    let source = "fn f(a: bool, b: bool) -> T {
        'outer: loop {
            loop {
                if a { break 'outer; }
                if b { break; }
            }
            between();
        }
        done()
    }";
    let probed = probed(Level::Mutants, "", source);
    assert_branches(
        &probed.bodies[0],
        &[
            "`a` is true: [4, 9] exit",
            "`a` is false: [] to 1",
            "`b` is true: [5, 7] to 0",
            "`b` is false: [] to 0",
        ],
    );
    // Each loop counts against the step limit, whether or not a round meets a decision.
    assert_eq!(probed.code.to_string().matches(":: round ()").count(), 2);
}

#[test]
fn a_question_mark_may_return() {
    let body = model(
        "fn f(x: Option<u8>) -> Option<bool> {
            let n = x?;
            g(n)
        }",
    );
    assert_branches(&body, &["`x?` goes on: [3] exit", "`x?` returns: [] exit"]);
    assert_variables(&body, &["x: def [1] use [2]", "n: def [2] use [3]"]);
    assert_mutants(
        &body,
        &[
            "it returns None at once",
            "it returns Some(false) at once",
            "it returns Some(true) at once",
        ],
    );
}

#[test]
fn the_else_of_a_let_does_not_see_its_bindings() {
    let body = model(
        "fn f(n: Option<u8>) -> T {
            let Some(n) = n else {
                return missing(n);
            };
            found(n)
        }",
    );
    assert_branches(
        &body,
        &[
            "`let Some(n) = n` matches: [5] exit",
            "`let Some(n) = n` does not match: [3] exit",
        ],
    );
    assert_variables(&body, &["n: def [1] use [2, 3]", "n: def [2] use [5]"]);
}

#[test]
fn a_closure_is_a_body_of_its_own_and_uses_what_it_captures() {
    let source = "fn f(items: &[u8], limit: u8) -> T {
        items.map(|item| {
            if item > limit { return high(); }
            low()
        })
    }";
    let bodies = probed(Level::Mutants, "", source).bodies;
    let [outer, closure] = &bodies[..] else {
        panic!("{bodies:?}")
    };
    assert_branches(outer, &[]);
    assert_variables(outer, &["items: def [1] use [2]", "limit: def [1] use [3]"]);
    assert_eq!(closure.kind, BodyKind::Closure);
    assert_branches(
        closure,
        &[
            "`item > limit` is true: [3] exit",
            "`item > limit` is false: [4] exit",
        ],
    );
    assert_variables(closure, &["item: def [2] use [3]"]);
}

#[test]
fn nothing_follows_a_return_or_a_panic() {
    let body = model(
        "fn f(a: bool, b: bool) -> T {
            if a { return early(); }
            if b { panic!(); }
            late()
        }",
    );
    assert_branches(
        &body,
        &[
            "`a` is true: [2] exit",
            "`a` is false: [] to 1",
            "`b` is true: [3] exit",
            "`b` is false: [4] exit",
        ],
    );
}

#[test]
fn the_fields_of_a_borrowed_self_are_variables() {
    let body = model(
        "fn f(&mut self) -> T {
            self.count = 1;
            self.items.push(self.count);
        }",
    );
    assert_variables(
        &body,
        &["self.count: def [2] use [3]", "self.items: def [3] use [3]"],
    );
    assert!(body.variables.iter().all(|variable| variable.is_field));
    assert_mutants(&body, &["the constant `1` is one more"]);
}

#[test]
fn each_level_drops_one_kind_of_probe() {
    let source = "fn f(n: u8) -> T { if n < 3 { g() } }";
    let [mutants, distances, branches, entry] =
        Level::ALL.map(|level| probed(level, "", source).bodies.remove(0));
    assert_eq!(mutants.mutants.len(), 3);
    assert_eq!(distances.mutants, []);
    assert_eq!(
        distances.decisions[0].test,
        ConditionTest::Relation(Relation::Less)
    );
    assert_eq!(branches.decisions[0].test, ConditionTest::Flag);
    assert_eq!(entry.decisions, []);
}

#[test]
fn each_contract_is_a_body_with_no_mutants() {
    for qualifier in ["", "const", "async"] {
        let source = format!("{qualifier} fn f(n: u8) -> u8 {{ return n; }}");
        let bodies = probed(Level::Mutants, "requires(n > 0) ensures(ret == n)", &source).bodies;
        let [_, requires, ensures] = &bodies[..] else {
            panic!("{bodies:?}")
        };
        assert_branches(
            requires,
            &["`n > 0` is true: [] exit", "`n > 0` is false: [] exit"],
        );
        assert_mutants(requires, &[]);
        assert_eq!(ensures.kind, BodyKind::Contract);
        assert_eq!(ensures.name, "ensures");
    }
}

#[test]
fn in_a_macro_a_break_may_leave_a_loop_of_the_caller() {
    let source = "if done { break; }\nstep();".parse().unwrap();
    let probed = expand(Level::Mutants, |site| probe_statements(site, source));
    assert_eq!(probed.bodies[0].kind, BodyKind::Macro);
    assert_branches(
        &probed.bodies[0],
        &["`done` is true: [1] exit", "`done` is false: [2] exit"],
    );
}
