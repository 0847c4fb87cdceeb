//! The tarball of `make dist`.

use std::env::consts::ARCH;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ptrace_tests::{Mpi, project_root, row, run};

use crate::build;
use crate::user::User;

pub static TARBALL: LazyLock<String> = LazyLock::new(|| {
    let mut dist = Command::new(project_root().join("scripts/dist"));
    build(dist.arg(project_root().join("target/dist-test")).env("PROFILE", "dev")).trim().to_owned()
});

fn unpacked() -> User {
    User::with_installed(|prefix| {
        build(Command::new("tar").args(["--strip-components=1", "-xf", &TARBALL, "-C"]).arg(prefix));
    })
}

/// The library that the installed `ptrace-run` loads into a program.
fn library(user: &User) -> String {
    user.trace("none", &["sh", "-c", r#"cp "$LD_PRELOAD" library.so"#]);
    user.file("library.so").to_str().unwrap().to_owned()
}

fn symbols(binary: &str) -> String {
    build(Command::new("readelf").args(["--wide", "--dyn-syms", "--version-info", binary]))
}

fn openmp_program(user: &User) -> &'static str {
    user.copy(&Mpi { cc: "gcc".into(), ..Mpi::open_mpi() }.build("openmp.c", &["-O2", "-fopenmp"]))
}

#[test]
fn it_traces_opens_and_reports() {
    unpacked().traces_opens_and_reports();
}

#[test]
fn its_examples_open_where_they_are() {
    let user = unpacked();
    let example = |name| user.installed(&format!("share/doc/ptrace-run/traces/{name}"));
    row(&user.summary(&example("mt2d"))["findings"], "kind", "load_imbalance");
    user.opens_and_reports(&example("study"), "Amdahl");
}

#[test]
fn its_library_has_the_hooks() {
    let user = unpacked();
    let exported = symbols(&library(&user));
    for hook in ["GOMP_parallel@GOMP_4.0", "clFinish@OPENCL_1.0", "execute_and_wait", "ucp_ep_create"] {
        assert!(exported.lines().any(|line| line.contains(hook) && !line.contains(" UND ")), "no {hook}");
    }
    user.trace("threads", &[openmp_program(&user), "imbalance"]);
    assert_eq!(user.summary("threads")["inside"]["threading"]["regions"][0]["count"], 6);
}

#[test]
fn it_has_the_headers_the_manual_and_completions_for_every_command() {
    let user = unpacked();
    for (source, copy) in [("include", "include"), ("docs", "share/doc/ptrace-run/docs")] {
        let (source, copy) = (project_root().join(source), user.installed(copy));
        build(Command::new("diff").args(["-r", "-x", "__pycache__"]).arg(source).arg(copy));
    }
    let read = |name: &str| fs::read_to_string(user.installed(&format!("share/{name}"))).unwrap();
    assert!(
        read("doc/ptrace-run/LICENSE").contains("MIT") && read("doc/ptrace-run/THIRD-PARTY").contains("egui")
    );
    assert!(read("doc/ptrace-run/licenses/serde/LICENSE-MIT").contains("Permission"));

    let mut man = user.command(&["man", "--warnings", "-l", &user.installed("share/man/man1/ptrace-run.1")]);
    let page = run(man.env("MANWIDTH", "120"));
    assert_eq!(page.stderr, "");
    let (zsh, fish) =
        (read("zsh/site-functions/_ptrace-run"), read("fish/vendor_completions.d/ptrace-run.fish"));
    let bash = user.installed("share/bash-completion/completions/ptrace-run");
    let complete = r#". "$0"; COMP_WORDS=(ptrace-run "$1" --) COMP_CWORD=2
                      $(complete -p ptrace-run | sed 's/.*-F \([^ ]*\).*/\1/') ptrace-run -- "$1"; echo "${COMPREPLY[@]}""#;
    for (command, option) in [
        ("summary", "all"),
        ("view", "help"),
        ("report", "output"),
        ("export", "format"),
        ("predict", "balance"),
        ("compare", "threshold"),
        ("sweep", "warmup"),
        ("scaling", "efficiency"),
    ] {
        let section = page.stdout.split_once(&format!("\nptrace-run {command}\n")).expect(command).1;
        let offered = run(&mut user.command(&["bash", "-c", complete, &bash, command])).success();
        for text in [section.split("\nptrace-run ").next().unwrap(), &offered, &zsh] {
            assert!(text.contains(&format!("--{option}")), "{command} --{option}: {text}");
        }
        assert!(fish.lines().any(|line| line.contains(command) && line.contains(&format!("-l {option}"))));
    }
}

#[test]
fn it_needs_only_glibc_2_28() {
    let user = unpacked();
    for binary in [user.installed("bin/ptrace-run"), user.installed("bin/ptrace-view"), library(&user)] {
        let listing = symbols(&binary);
        let minor = |version: &str| version.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
        let newest = listing.split("GLIBC_2.").skip(1).filter_map(minor).max();
        assert!(matches!(newest, Some(17..=28)), "{binary} needs glibc 2.{newest:?}");
    }
}

/// The tool and a program both run on that glibc's own loader and libraries.
#[test]
fn it_traces_on_glibc_2_28() {
    let (user, glibc) = (unpacked(), project_root().join("target/glibc-2.28"));
    let sysroot = glibc.join(format!("{ARCH}-conda-linux-gnu/sysroot"));
    let libraries = user.file("old");
    for folder in [sysroot.join("lib64/."), glibc.join("lib/.")] {
        build(Command::new("cp").arg("-R").arg(folder).arg(&libraries));
    }
    let mut cc = Command::new("gcc");
    cc.arg("--sysroot").arg(&sysroot).arg("-B").arg(sysroot.join("usr/lib64")).arg("-L").arg(&libraries);
    cc.args(["-g", "-fopenmp", "-Wl,--dynamic-linker=old/ld-2.28.so,-rpath=old,--disable-new-dtags"]);
    build(cc.arg(project_root().join("tests/programs/openmp.c")).arg("-o").arg(user.file("app")));

    let tool = ["old/ld-2.28.so", "--library-path", "old", &user.installed("bin/ptrace-run")];
    let outcome = run(user.command(&tool).args(["-o", "trace", "./app", "imbalance"]));
    assert!(outcome.status.success() && outcome.stderr.contains("Thread imbalance"), "{outcome:?}");
}
