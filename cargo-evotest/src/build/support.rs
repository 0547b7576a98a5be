//! Builds the probe macro and the runtime with the user's compiler, apart from the user's lock file.
//!
//! The binary carries their source. The result is cached for each compiler and version of ours.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::project::cargo::{CargoSettings, Invocation, output_of};
use crate::util::hash::hash_of;

const MACRO_SOURCES: &[(&str, &str)] = evotest_macros::__sources!();

/// The manifest of the probe macro. It has a name of its own, since the user's crate may depend on the published one.
const MANIFEST: &str = r#"
[package]
name = "evotest-probes"
edition = "2021"

[lib]
proc-macro = true

[dependencies]
evotest-runtime = { path = "runtime" }
proc-macro2 = "1.0.107"
quote = "1.0.47"
syn = { version = "3.0.10", features = ["full", "visit-mut"] }

[profile.dev.build-override]
debug = false
incremental = false

[workspace]
"#;

pub const RUNTIME_CRATE: &str = "evotest_probe_runtime";

const RUNTIME_MANIFEST: &str = "[package]\nname = \"evotest-runtime\"\nedition = \"2021\"\n";

pub struct Support {
    macros: PathBuf,
    runtime: PathBuf,
    /// Whether the worker can replace functions of the C library on this system.
    has_hooks: bool,
}

impl Support {
    /// Finds the macro and the runtime in the cache, or calls `on_build` and builds them. `fallback` is the folder to
    /// use if the user has no cache folder.
    pub fn ensure(
        call: &Invocation,
        settings: &CargoSettings,
        fallback: &Path,
        has_hooks: bool,
        on_build: impl FnOnce(),
    ) -> Result<Self> {
        let folder = cache_folder(call, fallback)?;
        fs::create_dir_all(&folder)?;
        let lock = fs::File::create(folder.join("lock"))?.into_file();
        crate::util::files::lock(&lock, || ())?;

        let library = format!("{DLL_PREFIX}evotest_probes{DLL_SUFFIX}");
        let support = Self {
            has_hooks,
            macros: folder.join(&library),
            runtime: folder.join(format!("lib{RUNTIME_CRATE}.rlib")),
        };
        // The macro is put in place last, so if it exists the build is complete.
        if support.macros.exists() {
            return Ok(support);
        }
        on_build();
        let source = folder.join("source");
        unpack(&source, MANIFEST, MACRO_SOURCES)?;
        unpack(
            &source.join("runtime"),
            RUNTIME_MANIFEST,
            evotest_runtime::SOURCES,
        )?;

        // The project's cargo config may name vendored sources that lack syn, so it is avoided first. But it may also
        // name the only registry within reach.
        let outside = source.ancestors().last().unwrap_or(&source);
        let macros_from = |folder| build_macros(call, settings, &source, folder);
        let (runtime, macros) = rayon::join(
            || build_runtime(call, &source, &support.runtime),
            || macros_from(outside).or_else(|_| macros_from(&call.folder)),
        );
        runtime.context("cannot build the runtime")?;
        macros.context(
            "cannot build the probe macro, which needs `syn` and `quote` from a registry once",
        )?;
        fs::rename(source.join("out/debug").join(library), &support.macros)?;
        fs::remove_dir_all(source)?;
        Ok(support)
    }

    pub fn link(&self, compiler: &mut Command) {
        if !self.has_hooks {
            compiler.arg("--cfg=evotest_portable");
        }
        if let Some(folder) = self.runtime.parent() {
            compiler.arg(format!("-Ldependency={}", folder.display()));
        }
        compiler
            .arg("--extern")
            .arg(format!("__evotest_macros={}", self.macros.display()));
        compiler
            .arg("--extern")
            .arg(format!("__evotest_runtime={}", self.runtime.display()));
    }
}

fn cache_folder(call: &Invocation, fallback: &Path) -> Result<PathBuf> {
    let version = output_of(call.command(&call.rustc).arg("-vV"))?;
    let hash = hash_of((version, MANIFEST, MACRO_SOURCES, evotest_runtime::SOURCES));
    let name = format!("{hash:016x}");
    if let Some(cache) = dirs::cache_dir() {
        let ours = cache.join("cargo-evotest");
        if fs::create_dir_all(&ours).is_ok() {
            return Ok(ours.join(name));
        }
    }
    Ok(fallback.join(name))
}

fn build_runtime(call: &Invocation, source: &Path, output: &Path) -> Result<()> {
    let mut rustc = call.command(&call.rustc);
    rustc
        .env("RUSTC_BOOTSTRAP", "1")
        .arg(source.join("runtime/src/lib.rs"))
        .arg("-o")
        .arg(output);
    rustc.args([
        &format!("--crate-name={RUNTIME_CRATE}"),
        "--crate-type=rlib",
        "--edition=2021",
        "--cfg=evotest_probes",
        "-Copt-level=3",
        "-Ccodegen-units=1",
        "--cap-lints=allow",
    ]);
    output_of(&mut rustc)?;
    Ok(())
}

/// Builds the probe macro. Cargo runs in the folder `from`, and takes its configuration from there.
fn build_macros(
    call: &Invocation,
    settings: &CargoSettings,
    source: &Path,
    from: &Path,
) -> Result<()> {
    let mut cargo = Command::new(crate::project::cargo::program());
    cargo.current_dir(from).arg("build");
    if settings.offline {
        cargo.arg("--offline");
    }
    cargo
        .arg("--manifest-path")
        .arg(source.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(source.join("out"))
        .env("CARGO_BUILD_BUILD_DIR", source.join("out"))
        .env("RUSTC", &call.rustc)
        .env("CARGO_ENCODED_RUSTFLAGS", "--cap-lints=allow")
        .env_remove("CARGO_BUILD_TARGET");
    output_of(&mut cargo)?;
    Ok(())
}

fn unpack(folder: &Path, manifest: &str, sources: &[(&str, &str)]) -> Result<()> {
    for (path, text) in sources {
        let file = folder.join("src").join(path);
        fs::create_dir_all(file.parent().expect("it is under src"))?;
        fs::write(file, text)?;
    }
    Ok(fs::write(folder.join("Cargo.toml"), manifest)?)
}
