//! Names the parts of a tuple of objects, as in `let (sender, receiver) = channel();`, and undoes that.

use super::step::{Action, Step};
use crate::model::catalog::{Catalog, Kind, TypeId};
use crate::model::syntax::{Expr, Head};
use crate::model::test_case::Value;
use crate::project::api::TyHead;
use crate::refine::Test;

/// The types of a tuple's parts, if a slot holds a tuple of the crate's objects that is only used field by field.
pub(super) fn parts(catalog: &Catalog, test: &Test, slot: usize) -> Option<Vec<TypeId>> {
    let statements = &test.case.statements;
    let maker = &catalog[statements[slot].op];
    let ty = &catalog[maker.result];
    let parts = &ty.forms().first()?.fields;
    let mut users = statements
        .iter()
        .filter(|it| it.slots() >> slot & 1 == 1)
        .peekable();
    let is_taken_apart = users.peek().is_some()
        && users.all(|it| {
            let op = &catalog[it.op];
            op.kind == Kind::Place
                && matches!(op.call.head, Head::Field(_))
                && it.args == [Value::Slot(slot)]
        });
    let holds_objects =
        ty.ty.head == TyHead::Tuple && parts.iter().all(|&it| catalog[it].is_custom);
    (holds_objects && is_taken_apart && maker.kind != Kind::Let).then(|| parts.clone())
}

/// Replaces each field of a tuple literal by its element, so that `(a, b).0` becomes `a`.
pub(super) fn simplified(code: &Expr) -> Expr {
    code.map(&mut |part: Expr| {
        let variable = match (&part.head, &part.operands[..]) {
            (Head::Field(name), [tuple]) if tuple.head == Head::Tuple => name
                .parse()
                .ok()
                .and_then(|it: usize| tuple.operands.get(it)),
            _ => None,
        };
        variable.cloned().unwrap_or(part)
    })
}

/// Undoes destructuring: `let (a, b) = ..` becomes `let a_and_b = ..`, and each later `a` becomes `a_and_b.0`.
pub fn without_patterns(steps: &[Step]) -> Vec<Step> {
    let mut fields: Vec<(Expr, Expr)> = Vec::new();
    let mut plain = Vec::new();
    for step in steps {
        let mut step = step.map(&mut |part| match fields.iter().find(|it| it.0 == part) {
            Some((_, field)) => field.clone(),
            None => part,
        });
        fields.retain(|(name, _)| {
            step.variables()
                .iter()
                .all(|it| Expr::variable(it) != *name)
        });
        if let Action::Destructure(names) = &step.action {
            let whole = names.join("_and_");
            for (index, name) in names.iter().enumerate() {
                let field = Expr::variable(&whole).field(&index.to_string());
                fields.push((Expr::variable(name), field));
            }
            step = Step::bind(&whole, step.operands.remove(0));
        }
        plain.push(step);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::syntax::Path;

    #[test]
    fn a_part_is_a_field_of_the_whole_until_its_name_is_bound_again() {
        let names = vec!["left".to_owned(), "_right".to_owned()];
        let pair = Path::plain("pair").call([]);
        let close = |object: Expr| Step::new(Action::Evaluate, object.dot("close"));
        let left = Expr::variable("left");
        let field = Expr::variable("left_and__right").field("0");
        let steps = [
            Step::new(Action::Destructure(names), pair.clone()),
            close(left.clone()),
            Step::bind("left", left.clone().dot("clone")),
            close(left.clone()),
        ];
        let expected = [
            Step::bind("left_and__right", pair),
            close(field.clone()),
            Step::bind("left", field.dot("clone")),
            close(left),
        ];
        assert_eq!(without_patterns(&steps), expected);
    }
}
