//! The methods by which a stub implements traits of std.

use super::Draft;
use crate::build::lower::lowering::Lowering;
use crate::model::syntax::{Expr, Head, Path, Prefix, StubMethod, Type};
use crate::project::api::Ty;

fn mutable(target: &str) -> Type {
    Type::Pointer("&mut ", Box::new(Type::plain(target)))
}

/// A method that takes `&self`.
fn reading(name: &str, input: Option<(&str, Type)>, output: Type, body: Expr) -> StubMethod {
    StubMethod {
        name: name.to_owned(),
        receiver: Some(Type::plain("Self").shared()),
        inputs: Vec::from_iter(input.map(|(name, ty)| (name.to_owned(), ty))),
        output: Some((output, body)),
        ..StubMethod::default()
    }
}

/// A method that takes `&mut self`.
fn changing(name: &str, input: Option<(&str, Type)>, output: Type, body: Expr) -> StubMethod {
    StubMethod {
        receiver: Some(mutable("Self")),
        ..reading(name, input, output, body)
    }
}

impl Lowering<'_> {
    /// The methods by which a stub implements a trait of std, or `None` if the trait needs no impl block.
    pub(super) fn library_methods(
        &mut self,
        of_trait: &Ty,
        draft: &mut Draft<'_>,
    ) -> Option<Vec<StubMethod>> {
        let associated = self.api.stub_types(draft.ty, of_trait);
        let associated = associated.first().map(|(_, ty)| ty);
        let ok = |value: Expr| Path::plain("Ok").call([value]);
        let done = ok(Head::Tuple.into());
        let formatted = Type::plain("std::fmt::Result");
        let counted = Type::plain("std::io::Result<usize>");
        Some(match of_trait.name() {
            "std::error::Error" => Vec::new(),
            "std::fmt::Display" => {
                let input = ("f", mutable("std::fmt::Formatter<'_>"));
                let text = draft.field("text", &Ty::text());
                let body = Expr::variable("f").method("write_str", [text]);
                vec![reading("fmt", Some(input), formatted, body)]
            }
            "std::fmt::Write" => {
                let input = ("_", Type::plain("str").shared());
                vec![changing("write_str", Some(input), formatted, done)]
            }
            "std::io::Write" => {
                let input = ("bytes", Type::plain("[u8]").shared());
                let length = Expr::variable("bytes").dot("len");
                let flushed = Type::plain("std::io::Result<()>");
                vec![
                    changing("write", Some(input), counted, ok(length)),
                    changing("flush", None, flushed, done),
                ]
            }
            "std::io::Read" => {
                let rest = draft
                    .field("bytes", &Ty::bytes())
                    .prefixed(Prefix::BorrowMut);
                let body =
                    Path::plain("std::io::Read::read").call([rest, Expr::variable("buffer")]);
                let input = ("buffer", mutable("[u8]"));
                vec![changing("read", Some(input), counted, body)]
            }
            "std::iter::Iterator" => {
                let body = draft.field("items", &associated?.clone().vec()).dot("pop");
                let output = Type::plain("Option<Self::Item>");
                vec![changing("next", None, output, body)]
            }
            "std::convert::AsRef" => {
                vec![self.borrowing_method("as_ref", of_trait.args.first()?, draft)?]
            }
            "std::ops::Deref" => vec![self.borrowing_method("deref", associated?, draft)?],
            _ => return None,
        })
    }

    fn borrowing_method(
        &mut self,
        name: &str,
        target: &Ty,
        draft: &mut Draft<'_>,
    ) -> Option<StubMethod> {
        let output = target.clone().shared();
        let body = match self.lent(name, &output, draft) {
            Some(body) => body,
            None => draft.field(name, &output),
        };
        Some(reading(name, None, self.spell(&output)?, body))
    }
}
