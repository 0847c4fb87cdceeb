//! Turns the table of MPI functions into the library's exported symbols.

use std::fmt::Write;
use std::process::Command;
use std::{env, fs, path::Path};

use ptrace_format::functions;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut table, mut stubs, mut count) = (String::new(), String::new(), 0);
    for (number, function) in functions::all().enumerate() {
        let name = function.name;
        let mut symbols = vec![(name.to_owned(), "C", false), (format!("P{name}"), "Profiling", false)];
        // mpi4py's wheels take this symbol to mean that an MPI is loaded, and then look no further.
        symbols.retain(|_| name != "MPI_Get_version");
        if function.has_large_variant() {
            symbols.extend([(format!("{name}_c"), "C", true), (format!("P{name}_c"), "Profiling", true)]);
        }
        symbols.extend(function.fortran_symbols().into_iter().map(|symbol| (symbol, "Fortran", false)));
        for (symbol, binding, large) in symbols {
            let frees_type = name == "MPI_Type_free";
            writeln!(
                table,
                "Export::new(c\"{symbol}\", {number}, Binding::{binding}, {large}, {frees_type}),"
            )?;
            writeln!(stubs, "crate::arch::stub!({symbol}, {count});")?;
            count += 1;
        }
    }
    let code = format!("pub static EXPORTS: [Export; {count}] = [\n{table}];\n{stubs}");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("exports.rs"), code)?;
    println!("cargo::rerun-if-changed=build.rs");
    enable_hooks()
}

/// The hooks need symbol versions beside rustc's own list of exports. LLVM's linker, which is Rust's
/// default on x86-64, accepts that; GNU's does not.
fn enable_hooks() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=versions.map");
    println!("cargo::rustc-check-cfg=cfg(hooks)");
    let versions = format!("-Wl,--version-script={}/versions.map", env::var("CARGO_MANIFEST_DIR")?);
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    let trial = Command::new(env::var("RUSTC")?)
        .args([
            "-",
            "--crate-type=cdylib",
            "--target",
            &env::var("TARGET")?,
            "--out-dir",
            &env::var("OUT_DIR")?,
        ])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
        .arg(format!("-Clink-arg={versions}"))
        .output()?;
    if trial.status.success() {
        println!("cargo::rustc-cfg=hooks");
        println!("cargo::rustc-link-arg={versions}");
    } else {
        println!(
            "cargo::warning=GCC's OpenMP, oneTBB and OpenCL will get no lanes; link with lld to have them"
        );
    }
    Ok(())
}
