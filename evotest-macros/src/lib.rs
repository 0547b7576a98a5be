//! The `#[evotest]` attribute, which marks the functions that `cargo evotest` writes tests for.
//!
//! The attribute is the whole public interface. The hidden macros serve the subcommand alone.

mod mark;
mod probe;

use proc_macro::TokenStream;
use quote::quote;

/// Selects a function, or every function of an `impl` block, for `cargo evotest`.
///
/// It checks its arguments and leaves the item as it is.
///
/// | Argument | Meaning |
/// |---|---|
/// | `skip` | Never call this function from a test |
/// | `range(month = 1..=12)` | Pass only these values for an integer parameter |
/// | `requires = low <= high` | Pass only arguments for which this holds |
/// | `ensures = ret <= high` | Report a finding if this does not hold after a call; `ret` is the result |
/// | `types(T = u32)` | Use this type for a type parameter |
/// | `statechart = "docs/door.md"` | On an `impl` block: test the type against this state chart |
/// | `observer = "mode"` | Beside `statechart`: the method that gives the state, if that is not `state` |
/// | `activity = "docs/fee.md"` | Test the function against this flowchart or activity diagram |
///
/// ```
/// use evotest_macros::evotest;
///
/// #[evotest(range(month = 1..=12))]
/// pub fn quarter(month: u8) -> u8 {
///     (month - 1) / 3 + 1
/// }
/// # assert_eq!(quarter(4), 2);
/// ```
#[proc_macro_attribute]
pub fn evotest(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut output = item.clone();
    if let Err(error) = mark::check(arguments.into(), item.into()) {
        output.extend(TokenStream::from(error.into_compile_error()));
    }
    output
}

/// Probes a function. The arguments are its site, its level, whether it copies fields, and its contracts.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn __probe(arguments: TokenStream, item: TokenStream) -> TokenStream {
    probe::expansion::function(arguments.into(), item.clone().into()).map_or(item, Into::into)
}

/// Probes the statements that a `macro_rules!` rule expands to. They follow the first three arguments of `__probe`.
#[doc(hidden)]
#[proc_macro]
pub fn __inline(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let arguments: TokenStream = tokens.by_ref().take(3).collect();
    let statements: TokenStream = tokens.collect();
    probe::expansion::statements(arguments.into(), statements.clone().into())
        .map_or(statements, Into::into)
}

macro_rules! sources {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!($path))),*] };
}

/// This crate's files, by path under `src/`, so that an installed subcommand can compile it.
/// Modules that only tests compile are left out.
#[doc(hidden)]
#[proc_macro]
pub fn __sources(_: TokenStream) -> TokenStream {
    let files = sources![
        "lib.rs",
        "mark.rs",
        "probe/condition.rs",
        "probe/contract.rs",
        "probe/dialect.rs",
        "probe/excerpt.rs",
        "probe/expansion.rs",
        "probe/graph.rs",
        "probe/panic_site.rs",
        "probe/literal.rs",
        "probe/mod.rs",
        "probe/mutant.rs",
        "probe/operand.rs",
        "probe/pattern.rs",
        "probe/shadow.rs",
        "probe/state.rs",
        "probe/tokens.rs",
        "probe/variables.rs",
        "probe/walk.rs",
    ];
    let pairs = files.iter().map(|(path, text)| quote!((#path, #text)));
    quote!(&[#(#pairs),*]).into()
}
