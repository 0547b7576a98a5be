//! Ties a decision tree to a function: its conditions to the parameters, and its ends to the result.

use evotest_runtime::model::NO_VERDICT;

use super::condition::{not_rust, with_enums, without_bindings};
use super::flow::Flow;
use super::table::{self, Rule, Tree};
use super::text::{Diagram, Parsed};
use super::{Drawing, Link, Models, PROBES, Row, RowKind};
use crate::api::ty::Ty;
use crate::api::{Api, Function, FunctionId, Input};
use crate::source::snippet;

/// How a result is held against the diagram's value.
#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Equal,
    /// The result is a `String`.
    Text,
    Near,
    /// The result has no `==`, so the value is a pattern.
    Pattern,
}

struct Binder<'a> {
    api: &'a Api,
    index: FunctionId,
    function: &'a Function,
    comparison: Comparison,
    /// An arm for each row, if values are patterns.
    arms: String,
}

pub fn bind(models: &mut Models, api: &Api, index: FunctionId, diagram: &Diagram) -> Parsed<()> {
    let (flow, function) = (Flow::parse(diagram)?, &api.functions[index]);
    let has_equality = |ty: &Ty| {
        api.impls
            .get("std::cmp::PartialEq")
            .into_iter()
            .flatten()
            .any(|it| it.owner.name() == ty.name())
    };
    let comparison = match &function.output {
        output if output.is_float() => Comparison::Near,
        output if output.std_name() == "String" => Comparison::Text,
        output
            if output.any(&|part| api.types.contains_key(part.name()) && !has_equality(part)) =>
        {
            Comparison::Pattern
        }
        _ => Comparison::Equal,
    };
    let mut binder = Binder {
        api,
        index,
        function,
        comparison,
        arms: String::new(),
    };
    let before = binder.code(models, &table::tree(&flow, diagram.line)?)?;
    let before = binder.clones(&before) + &before;
    let holds = match comparison {
        Comparison::Equal | Comparison::Text => {
            format!("expected.as_ref().is_some_and(|expected| {PROBES}::is_same(&ret, expected))")
        }
        Comparison::Near => {
            format!("expected.is_some_and(|expected| {PROBES}::is_near(ret as f64, expected))")
        }
        Comparison::Pattern => format!("match row {{ {} _ => false }}", binder.arms),
    };
    let links = (0..).zip(&flow.edges).map(|(point, edge)| Link {
        from: edge.from,
        to: edge.to,
        point,
        label: edge.label.clone(),
        is_covered: false,
    });
    models
        .all
        .last_mut()
        .expect("the model was just added")
        .drawing = Drawing {
        nodes: flow.nodes.iter().map(|node| node.text.clone()).collect(),
        links: links.collect(),
    };
    models.check(
        index,
        before,
        format!("|row, expected| (0, ({holds}) as u32)"),
    )
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_')
}

impl Binder<'_> {
    /// Code that gives the row, and the value that it expects.
    fn code(&mut self, models: &mut Models, tree: &Tree) -> Parsed<String> {
        let marked = |(code, line): &(String, u32)| {
            format!("/*@{line}*/{} ", self.with_enums(code, &str::to_owned))
        };
        let mut code: String = tree.statements.iter().map(marked).collect();
        if let Some(rule) = &tree.rule {
            return Ok(code + &self.row(models, rule)?);
        }
        for (condition, branch) in &tree.branches {
            let branch = self.code(models, branch)?;
            let condition = condition
                .as_ref()
                .and_then(|it| it.inside(self.api, self.function).transpose());
            let Some(condition) = condition.transpose()? else {
                return Ok(format!("{code}{{ {branch} }}"));
            };
            code += &format!("if {} {{ {branch} }} else ", condition.marked());
        }
        Ok(format!("{code}{{ ({NO_VERDICT}, None) }}"))
    }

    /// An end may name a variant without its enum, and give a text without quotes. `path` writes the enum's.
    fn value(
        &self,
        rule: &Rule,
        (text, line): &(String, u32),
        path: &dyn Fn(&str) -> String,
    ) -> Parsed<String> {
        let is_known = |word: &str| {
            self.function.inputs.iter().any(|it| it.name == word)
                || rule
                    .statements
                    .iter()
                    .any(|it| it.split(' ').take(3).any(|it| it == word))
        };
        let is_code =
            text.contains('"') || snippet::expression(text).is_some() && words(text).any(is_known);
        if matches!(self.function.output.peeled().std_name(), "str" | "String") && !is_code {
            return Ok(format!("{text:?}"));
        }
        let code = snippet::expression(text).ok_or_else(|| not_rust(text, *line))?;
        Ok(self.with_enums(&code, path))
    }

    fn with_enums(&self, code: &str, path: &dyn Fn(&str) -> String) -> String {
        with_enums(self.api, code, &[&self.function.output], path)
    }

    /// Statements that copy each parameter which `code` might move, since the call needs it afterwards.
    fn clones(&self, code: &str) -> String {
        let has = |input: &Input, name: &str| self.api.implements(&input.ty, name);
        let owned = self
            .function
            .inputs
            .iter()
            .filter(|it| has(it, "std::clone::Clone") && !has(it, "std::marker::Copy"));
        let named = owned.filter(|it| it.name != "self" && words(code).any(|word| word == it.name));
        named
            .map(|it| format!("let {0} = {0}.clone(); ", it.name))
            .collect()
    }

    fn row(&mut self, models: &mut Models, rule: &Rule) -> Parsed<String> {
        // The branches of a fork that end apart give a value each.
        let whole = |parts: Vec<String>| {
            if let [only] = &parts[..] {
                only.clone()
            } else {
                format!("({})", parts.join(", "))
            }
        };
        let value = |path: &dyn Fn(&str) -> String| {
            rule.outcomes
                .iter()
                .map(|it| self.value(rule, it, path))
                .collect::<Parsed<Vec<String>>>()
                .map(whole)
        };
        let (own, line) = (value(&str::to_owned)?, rule.outcomes[0].1);
        let short = |path: &str| path.rsplit("::").next().unwrap_or(path).to_owned();
        let (shown, statements) = (
            value(&short)?,
            self.with_enums(&rule.statements.join(" "), &short),
        );
        let statements = self.clones(&format!("{statements} {shown}")) + &statements;
        let block = |value: &str| match statements.trim_end() {
            "" => value.to_owned(),
            statements => format!("{{ {statements} {value} }}"),
        };
        let (expected, check) = match self.comparison {
            Comparison::Equal => (
                own.clone(),
                (
                    format!("let expected = {};", block(&shown)),
                    "assert!(ret == expected);".to_owned(),
                ),
            ),
            Comparison::Text => (
                format!("({own}).to_string()"),
                (
                    format!("let expected = {};", block(&shown)),
                    "assert_eq!(ret, expected);".to_owned(),
                ),
            ),
            Comparison::Near => (
                format!("({own}) as f64"),
                (
                    format!("let expected = ({}) as f64;", block(&shown)),
                    "assert!((ret as f64 - expected).abs() <= 1e-6 * expected.abs().max(1.0));"
                        .to_owned(),
                ),
            ),
            Comparison::Pattern => (
                "()".to_owned(),
                (String::new(), format!("assert!(matches!(ret, {shown}));")),
            ),
        };
        let (outcome, conditions) = (
            whole(rule.outcomes.iter().map(|(text, _)| text.clone()).collect()),
            rule.conditions.clone(),
        );
        let row = models.push(Row {
            kind: RowKind::Rule,
            function: self.index,
            line,
            conditions,
            outcome,
            check,
            links: rule.edges.clone(),
            ..Row::default()
        });
        self.arms += &format!(
            "{row} => /*@{line}*/matches!(ret, {}),",
            without_bindings(&own, self.function)
        );
        Ok(format!("({row}, Some(/*@{line}*/{expected}))"))
    }
}
