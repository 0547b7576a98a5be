//! Gives each function a setup cost: how unusual it looks when a test calls it only to build a value.

use std::collections::BTreeMap;

use crate::model::catalog::SHUNNED;
use crate::project::api::{Api, Function, FunctionId, Ty, TyHead};

// The base costs, from the most usual kind of function. Only their order and their sums matter.
const PARSER: u32 = 1;
/// The cost of `new`, of a constant, or of `text.parse()`.
const USUAL_CONSTRUCTOR: u32 = 2;
/// The cost of a builder's method, or of one of the [`PLAIN_MUTATORS`].
const USUAL_STEP: u32 = 3;
const OTHER_CONSTRUCTOR: u32 = 4;
/// The cost of a conversion from a list or a string, which shows the whole contents.
const FROM_CONTENTS: u32 = 5;
const OTHER_MUTATOR: u32 = 7;
const CONVERSION: u32 = 9;
/// The cost of a getter, an operator or a trait's method, whose purpose is not to make an object.
const BYPRODUCT: u32 = 12;

/// The extra cost of each parameter after the first, since a call does not show their names.
const PER_PARAMETER: u32 = 2;

/// Each doc example that calls a function lowers its cost by one, up to this limit.
const MENTION_LIMIT: u32 = 2;

const PLAIN_MUTATORS: [&str; 6] = ["push", "push_str", "push_back", "insert", "set", "add"];

pub fn of_functions(api: &Api) -> BTreeMap<FunctionId, u32> {
    let of_functions = api.functions.iter().map(|function| &function.docs);
    let of_types = api.types.values().map(|definition| &definition.docs);
    let mut mentions: BTreeMap<&str, u32> = BTreeMap::new();
    for name in of_functions
        .chain(of_types)
        .flat_map(|docs| called_in(docs))
    {
        *mentions.entry(name).or_default() += 1;
    }
    let setup_cost = |function: &Function| {
        if function.is_deprecated || function.is_hidden {
            return SHUNNED;
        }
        let name = function.name.as_str();
        let written = match &function.owner {
            Some(owner) if !function.has_receiver() => format!("{}::{name}", owner.short_name()),
            _ => name.to_owned(),
        };
        // A function's own example calls it however unusual it is, so that example does not count.
        let own = u32::from(called_in(&function.docs).contains(&written.as_str()));
        let by_others = mentions.get(written.as_str()).map_or(0, |all| all - own);
        let given = function.inputs.len() - usize::from(function.has_receiver());
        let parameters = PER_PARAMETER * given.saturating_sub(1) as u32;
        rank(function).saturating_sub(by_others.min(MENTION_LIMIT)) + parameters
    };
    FunctionId::enumerate(&api.functions)
        .map(|(id, function)| (id, setup_cost(function)))
        .collect()
}

fn rank(function: &Function) -> u32 {
    let name = function.name.as_str();
    let first = function.inputs.first().map(|input| &input.ty);
    let takes_text = function.inputs.len() == 1 && first == Some(&Ty::text());
    let takes_list = first.map(Ty::peeled).is_some_and(|ty| {
        matches!(ty.head, TyHead::Slice | TyHead::Array) || ty.std_name() == "Vec"
    });
    match function.of_trait.as_ref().map(Ty::std_name) {
        Some("FromStr") => USUAL_CONSTRUCTOR,
        Some("Default") => OTHER_CONSTRUCTOR,
        Some("FromIterator") => FROM_CONTENTS,
        Some("From" | "TryFrom") if takes_text || takes_list => FROM_CONTENTS,
        Some("From" | "TryFrom") => CONVERSION,
        Some("Extend") => OTHER_MUTATOR,
        Some(_) => BYPRODUCT,
        None if function.has_receiver() => method_rank(function),
        None if takes_text && ["parse", "new", "from"].contains(&name) => PARSER,
        None if name == "new" || function.is_constant => USUAL_CONSTRUCTOR,
        None => OTHER_CONSTRUCTOR,
    }
}

fn method_rank(function: &Function) -> u32 {
    let receiver = &function.inputs[0].ty;
    let is_builder_step = function.output == *receiver && receiver.head != TyHead::Ref;
    if is_builder_step || PLAIN_MUTATORS.contains(&function.name.as_str()) {
        USUAL_STEP
    } else if receiver.head == TyHead::RefMut {
        OTHER_MUTATOR
    } else {
        BYPRODUCT
    }
}

/// Lists the functions that a doc comment's examples call, each once, as `name` or as `Type::name`.
fn called_in(docs: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for example in docs.split("```").skip(1).step_by(2) {
        for (end, _) in example.match_indices('(') {
            let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
            let start = example[..end].trim_end_matches(is_in_path).len();
            let path = &example[start..end];
            let modules = path.rmatch_indices("::").nth(1);
            names.push(modules.map_or(path, |(at, colons)| &path[at + colons.len()..]));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

#[test]
fn only_examples_count_as_mentions() {
    let docs = "Unlike `old()`:\n```\nlet mut s = demo::Set::new();\ns.add(1);\ns.add(2);\n```";
    assert_eq!(called_in(docs), ["Set::new", "add"]);
}
