//! Gives a short list a few distinct items.

use anyhow::Result;

use super::site::LiteralSite;
use super::stock;
use super::trial::{Demand, ValueTrial};
use crate::model::catalog::{Catalog, ListKind, Shape, TypeId};
use crate::model::test_case::{TestCase, Value};

/// The lengths that are tried. Three items have a first, a last and one between.
const LENGTHS: [usize; 2] = [3, 2];

/// A longer list is a buffer, or has its length for a reason.
const LENGTH_LIMIT: usize = 8;

pub fn fill(trial: &mut ValueTrial<'_>) -> Result<()> {
    // Each list starts with the last item of the one before it, so that two overlap in part.
    let mut count = 0;
    let mut node = 0;
    let mut sites = trial.sites();
    while let Some(site) = sites.get(node) {
        let lists = lists_for(trial.catalog, site, count);
        let with = |list: &Value| {
            let case = trial.case().with_node(trial.catalog, node, list.clone());
            Some((list.children().len(), case.rechecked(trial.catalog)?))
        };
        let (lengths, candidates): (Vec<usize>, Vec<TestCase>) =
            lists.iter().filter_map(with).unzip();
        if let Some(found) = trial.adopt_best(&candidates, Demand::TellAsMuch)? {
            count += lengths[found] - 1;
            sites = trial.sites();
        }
        node += 1;
    }
    Ok(())
}

/// `count` items are in use already.
fn lists_for(catalog: &Catalog, site: &LiteralSite, count: usize) -> Vec<Value> {
    let (Value::List(items), &Shape::List { item, kind }) = (&site.value, &catalog[site.ty].shape)
    else {
        return Vec::new();
    };
    if items.len() > LENGTH_LIMIT || site.is_inert || site.value.slots() != 0 {
        return Vec::new();
    }
    let mut lengths = Vec::new();
    if !matches!(kind, ListKind::Array(_)) {
        lengths.extend(LENGTHS.into_iter().filter(|&length| length > items.len()));
    }
    // Texts that the job needs are made natural one by one.
    if !items.is_empty() && !matches!(items[0], Value::Text(_)) {
        lengths.push(items.len());
    }
    let list = |first: usize, length: usize| {
        let items = (first..first + length).map(|index| nth_item(catalog, item, index));
        items.collect::<Option<_>>().map(Value::List)
    };
    let mut lists = Vec::new();
    for &length in &lengths {
        lists.extend(list(count, length));
        lists.extend(list(0, length));
    }
    // An item that the job needs may still have an ordinary one before it.
    if let [only] = &items[..]
        && !matches!(kind, ListKind::Array(_))
        && let Some(first) = nth_item(catalog, item, count)
    {
        lists.push(Value::List(vec![first, only.clone()]));
    }
    lists.dedup();
    lists
}

fn nth_item(catalog: &Catalog, ty: TypeId, index: usize) -> Option<Value> {
    match &catalog[ty].shape {
        Shape::Int { min, max, .. } => {
            let number = index as i128 + 1;
            (min..=max).contains(&&number).then_some(Value::Int(number))
        }
        Shape::Float { .. } => Some(Value::Float(index as f64 + 1.5)),
        Shape::Char => ('a'..='z').nth(index).map(|it| Value::Int(it as i128)),
        Shape::Text | Shape::Bytes => Some(Value::Text((*stock::WORDS.get(index)?).into())),
        Shape::Forms(forms) if forms.len() == 1 || !catalog[ty].is_custom => {
            let form = forms.first().filter(|form| form.can_build)?;
            let [field] = form.fields[..] else {
                return None;
            };
            Some(Value::Form(0, vec![nth_item(catalog, field, index)?]))
        }
        _ => None,
    }
}
