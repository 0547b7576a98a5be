//! Futures: what they give, and the code that makes one or waits for one.

use super::calls::Call;
use super::helpers;
use crate::api::ty::{Head, Ty};
use crate::syntax::{Expr, Item, Path, RustVersion};

/// What an `impl Future` or a `dyn Future` gives.
pub fn future_output(ty: &Ty) -> Option<&Ty> {
    if !matches!(ty.head, Head::Impl | Head::Dyn) {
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

/// Polls the result if it is a future. The error is why no test can.
pub fn awaited(call: Call, is_async: bool, version: RustVersion) -> Result<Call, &'static str> {
    let output = match future_output(&call.output).or(boxed_future_output(&call.output)) {
        _ if is_async => call.output.clone(),
        Some(output) => output.clone(),
        None => return Ok(call),
    };
    if version < RustVersion::WAKE_TRAIT {
        return Err("safe code cannot poll a future with the package's `rust-version`");
    }
    Ok(Call {
        template: helpers::path(helpers::BLOCK_ON).call([call.template]),
        output,
        ..call
    })
}
