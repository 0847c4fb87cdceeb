//! Builds the preload library, which `ptrace-run` carries inside itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Names a library that is already built, such as one linked against an older glibc.
const PREBUILT: &str = "PTRACE_PRELOAD_LIBRARY";
const FILE: &str = "libptrace_preload.so";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let (library, source) = match env::var(PREBUILT) {
        Ok(path) => (PathBuf::from(&path), path),
        Err(_) => (build(&out.join("preload"))?, "../tracer".into()),
    };
    println!("cargo::rerun-if-changed={source}");
    fs::copy(library, out.join(FILE))?;
    Ok(())
}

/// Always optimized, whatever the outer profile: its speed is the traced program's.
fn build(target_folder: &Path) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let target = env::var("TARGET")?;
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--manifest-path",
            "../tracer/preload/Cargo.toml",
            "--profile",
            "preload",
            "--target",
            &target,
        ])
        .arg("--target-dir")
        .arg(target_folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()?;
    if !status.success() {
        return Err("the preload library did not build".into());
    }
    Ok(target_folder.join(target).join("preload").join(FILE))
}
