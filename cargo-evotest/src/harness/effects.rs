//! Finds out from the worker's call graph what each operation can do to files.
//!
//! A run is no evidence for that: one that panics or returns early says nothing of the code behind it.

use super::call_graph::CallGraph;
use super::emit::symbol_of;
use crate::catalog::{Catalog, Effects, FileAccess};

/// The functions of the C library that look at a path. Each may also have `64` after its name.
const READING: &str = "access chdir faccessat fopen fstatat lstat open openat opendir readlink readlinkat realpath \
    stat statx";

/// The functions of the C library that change a file, start a program or reach the network.
const CHANGING: &str = "chmod chown creat fchmod fchmodat fchown fchownat ftruncate futimens lchown link linkat mkdir \
    mkdirat mkdtemp mkfifo mknod mkstemp pwrite remove rename renameat renameat2 rmdir symlink symlinkat truncate \
    unlink unlinkat utimensat utimes fwrite \
    execv execve execvp fork popen posix_spawn posix_spawnp system vfork connect sendto";

/// The starts of the names in std that write to a file. To the C library they look like reading and printing.
const WRITING: [&str; 8] = [
    "std::fs::write",
    "std::fs::File::create",
    "std::fs::OpenOptions::append",
    "std::fs::OpenOptions::create",
    "std::fs::OpenOptions::truncate",
    "std::fs::OpenOptions::write",
    "<std::fs::File as std::io::Write>",
    "<&std::fs::File as std::io::Write>",
];

/// Parts of the names of functions that call none of the crate's code, and use files only for their own ends: to print
/// a backtrace, draw random bytes, count the cores, or do the worker's job.
const SELF_CONTAINED: [&str; 12] = [
    "std::panicking::default_hook",
    "std::alloc::default_alloc_error_hook",
    "std::backtrace::",
    "std::backtrace_rs::",
    "std::sys::random::",
    "::available_parallelism",
    "getrandom::",
    "num_cpus::",
    "evotest_runtime::record::",
    "evotest_runtime::worker::os::child::",
    "evotest_runtime::worker::world::scratch::",
    "evotest_runtime::worker::world::leave",
];

/// `worker` is the binary that was built from the catalog.
pub fn note_effects(catalog: &mut Catalog, worker: &[u8]) {
    let Some(graph) = CallGraph::read(worker) else {
        for op in &mut catalog.ops {
            op.effects.files = FileAccess::Unknown;
        }
        return;
    };
    let is_ignored = |name: &str| SELF_CONTAINED.iter().any(|part| name.contains(part));
    let is_writing = |name: &str| WRITING.iter().any(|start| name.starts_with(start));
    let reading = graph.callers_of(|name| is_among(READING, name), is_ignored);
    let changing = graph.callers_of(|name| is_among(CHANGING, name) || is_writing(name), is_ignored);
    let with_paths = graph.callers_of(|name| name.contains("std::path::"), is_ignored);
    for id in catalog.op_ids() {
        let symbol = symbol_of(id);
        let files = if changing.contains(symbol.as_str()) {
            FileAccess::Changes
        } else if reading.contains(symbol.as_str()) {
            FileAccess::Reads
        } else {
            FileAccess::None
        };
        catalog.ops[id.0 as usize].effects = Effects {
            files,
            handles_paths: with_paths.contains(symbol.as_str()),
        };
    }
}

fn is_among(names: &str, name: &str) -> bool {
    let name = name.trim_end_matches("64");
    !name.contains(':') && names.split_whitespace().any(|it| it == name)
}
