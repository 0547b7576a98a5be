//! Captures what a case prints, so that two revisions can be compared by it.

use crate::protocol::Observed;

/// Gives what `case` returns, and then its standard output and its standard error.
#[cfg(target_os = "linux")]
pub fn capture<T>(case: impl FnOnce() -> T) -> (T, Vec<Observed>) {
    use std::ffi::c_int;
    use std::io::Write;

    extern "C" {
        fn dup2(from: c_int, to: c_int) -> c_int;
    }

    // An earlier case may have left a line unfinished.
    _ = std::io::stdout().flush();
    let captured = super::os::child::Captured::start();
    let result = case();
    _ = std::io::stdout().flush();
    let printed = captured.finish();
    for stream in [1, 2] {
        // SAFETY: the standard streams are open. A worker's standard input leads nowhere, as the others did.
        unsafe { dup2(0, stream) };
    }
    let texts = printed.iter().map(|it| super::machine::observe_text(it));
    (result, texts.collect())
}

#[cfg(not(target_os = "linux"))]
pub fn capture<T>(_: impl FnOnce() -> T) -> (T, Vec<Observed>) {
    unreachable!("only Linux has temporary directories for cases")
}
