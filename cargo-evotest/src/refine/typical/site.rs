//! The places in a test case at which a literal stands.

use crate::model::catalog::{Catalog, Shape, TypeId};
use crate::model::test_case::{TestCase, Value};

#[derive(Clone)]
pub struct LiteralSite {
    /// Its index in [`TestCase::nodes`].
    pub node: usize,
    pub statement: usize,
    pub argument: usize,
    pub ty: TypeId,
    pub value: Value,
    /// The types of the values that it is a part of, the outermost first.
    pub within: Vec<TypeId>,
    /// Its index among the parts of the innermost of those.
    pub position: usize,
    /// The name of the struct's field that it is, or is in.
    pub field: Option<String>,
    /// No reader takes it for an input: it is the name of a file or a variable, the start of a buffer that a call
    /// writes to, or a part of a long list of equal items.
    pub is_inert: bool,
}

/// A list of equal items that is longer than this is a buffer.
const SHORT_LIST: usize = 4;

impl LiteralSite {
    /// In the order of [`TestCase::nodes`].
    pub fn all(catalog: &Catalog, case: &TestCase) -> Vec<LiteralSite> {
        let mut sites = Vec::new();
        let sinks = case.sinks(catalog);
        for (index, statement) in case.statements.iter().enumerate() {
            let params = &catalog[statement.op].params;
            for (argument, (value, param)) in statement.args.iter().zip(params).enumerate() {
                let site = LiteralSite {
                    node: sites.len(),
                    statement: index,
                    argument,
                    ty: param.ty,
                    value: value.clone(),
                    within: Vec::new(),
                    position: 0,
                    field: None,
                    is_inert: sinks >> index & 1 == 1,
                };
                site.collect(catalog, &mut sites);
            }
        }
        sites
    }

    fn collect(self, catalog: &Catalog, sites: &mut Vec<LiteralSite>) {
        sites.push(self.clone());
        let parts = self.value.children();
        let is_buffer = parts.len() > SHORT_LIST && parts.iter().all(|part| *part == parts[0]);
        for (position, part) in parts.iter().enumerate() {
            let ty = self.value.child_type(catalog, self.ty, position);
            let name = self.value.field_name(catalog, self.ty, position);
            let is_padding = is_buffer && matches!(self.value, Value::List(_));
            let site = LiteralSite {
                node: sites.len(),
                ty,
                value: part.clone(),
                within: [&self.within[..], &[self.ty]].concat(),
                position,
                field: name.map(str::to_owned).or(self.field.clone()),
                is_inert: self.is_inert || is_padding || catalog.is_name(ty),
                ..self
            };
            site.collect(catalog, sites);
        }
    }

    pub fn text(&self) -> Option<&[u8]> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_in_list(&self, catalog: &Catalog) -> bool {
        let is_list = |&ty: &TypeId| matches!(catalog[ty].shape, Shape::List { .. });
        self.within.iter().any(is_list)
    }

    /// Whether it is a part of the type of std with this name.
    pub fn is_in(&self, catalog: &Catalog, name: &str) -> bool {
        let has_name = |&ty: &TypeId| catalog[ty].ty.peeled().std_name() == name;
        self.within.iter().any(has_name)
    }
}
