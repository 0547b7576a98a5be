//! Futures: what they give, and the code that makes one or waits for one.

use super::helpers;
use super::lowering::{CallTemplate, PackageFacts};
use crate::model::syntax::{self, Expr, Item, Path};
use crate::project::api::ty::TyHead;
use crate::project::api::{Input, Ty};
use crate::project::rust_version::RustVersion;

/// What an `impl Future` or a `dyn Future` gives.
pub fn future_output(ty: &Ty) -> Option<&Ty> {
    if !matches!(ty.head, TyHead::Impl | TyHead::Dyn) {
        return None;
    }
    let future = ty.args.iter().find(|it| it.std_name() == "Future")?;
    future.binding("Output")
}

/// What a `Pin<Box<dyn Future>>` gives.
pub fn boxed_future_output(ty: &Ty) -> Option<&Ty> {
    match (ty.std_name(), &ty.args[..]) {
        ("Pin", [boxed]) if boxed.std_name() == "Box" => future_output(boxed.args.first()?),
        _ => None,
    }
}

/// A future that gives `value` at once.
pub fn ready(value: Expr, version: RustVersion) -> Option<Expr> {
    let path = Path::from(Item::imported("std::future::ready"));
    (version >= RustVersion::READY_FUTURE).then(|| path.call([value]))
}

/// For `poll` of a type's `Future`, the call that waits for such a value.
pub fn waiting(owner: &Ty, of_trait: &Ty, poll: &CallTemplate) -> Option<CallTemplate> {
    let output = poll
        .output
        .args
        .first()
        .filter(|_| of_trait.std_name() == "Future")?;
    let output = Ty::new(TyHead::Binding("Output".to_owned()), [output.clone()]);
    Some(CallTemplate {
        name: "await".to_owned(),
        template: Expr::argument(0),
        inputs: vec![Input::plain("self", owner.clone())],
        output: Ty::new(TyHead::Impl, [Ty::generic(of_trait.name(), [output])]),
        ..poll.clone()
    })
}

/// The call with its result awaited, if that is a future, and another way in which a stored test
/// may have it. The error is why no test can wait for one.
pub fn awaited(
    call: CallTemplate,
    is_async: bool,
    package: PackageFacts<'_>,
) -> Result<(CallTemplate, Option<Expr>), &'static str> {
    let output = match future_output(&call.output).or(boxed_future_output(&call.output)) {
        _ if is_async => call.output.clone(),
        Some(output) => output.clone(),
        None => return Ok((call, None)),
    };
    let polled = helpers::path(helpers::BLOCK_ON).call([call.template.clone()]);
    if package.tokio.is_some() {
        let template = Expr::new(syntax::Head::Await, [call.template]);
        return Ok((
            CallTemplate {
                template,
                output,
                ..call
            },
            Some(polled),
        ));
    }
    if package.rust_version < RustVersion::WAKE_TRAIT {
        return Err("safe code cannot poll a future with the package's `rust-version`");
    }
    Ok((
        CallTemplate {
            template: polled,
            output,
            ..call
        },
        None,
    ))
}
