//! What the end-to-end tests and the benchmarks share: the MPIs, their programs, and the built tool.
//!
//! The programs in `programs/` print a ledger of what they really did, which is the truth that a
//! trace is held to.

mod cluster;
mod job;
pub mod ledger;
mod mpi;
mod switches;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub use cluster::Cluster;
pub use job::{Job, Outcome, run};
pub use mpi::Mpi;
pub use serde_json::Value as Json;
pub use switches::Switches;
use tempfile::TempDir;

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn is_root() -> bool {
    fs::metadata("/proc/self").unwrap().uid() == 0
}

/// The `ptrace-run` under test: the one that `PTRACE_RUN` names, or else a fresh debug build.
pub fn tool() -> &'static str {
    static TOOL: LazyLock<String> = LazyLock::new(|| {
        let path = env::var_os("PTRACE_RUN").map(|path| project_root().join(path)).unwrap_or_else(|| {
            let built =
                Command::new(env!("CARGO")).args(["build", "--quiet", "-p", "ptrace-run"]).status().unwrap();
            assert!(built.success(), "ptrace-run does not build");
            project_root().join("target/debug/ptrace-run")
        });
        path.to_str().unwrap().to_owned()
    });
    &TOOL
}

/// A folder to run commands in, removed when dropped.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(TempDir::with_prefix("ptrace-test-").unwrap())
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(words[0].as_ref());
        command.args(words[1..].iter().map(AsRef::as_ref)).current_dir(self.0.path());
        command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        command
    }

    /// `ptrace-run` with these arguments.
    pub fn tool(&self, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = self.command(&[tool()]);
        command.args(arguments.iter().map(AsRef::as_ref));
        command
    }

    /// `ptrace-run`, recording `launch` into the folder `trace`.
    pub fn tracing(&self, launch: &[impl AsRef<str>]) -> Command {
        let mut command = self.tool(&["-o", "trace", "--no-summary"]);
        command.args(launch.iter().map(AsRef::as_ref));
        command
    }

    /// The JSON that `ptrace-run ARGUMENTS --json` prints.
    pub fn ask(&self, arguments: &[&str]) -> Json {
        serde_json::from_str(&run(self.tool(arguments).arg("--json")).success()).unwrap()
    }

    pub fn summary(&self) -> Json {
        self.ask(&["summary", "trace"])
    }
}

/// Traces a launch that must succeed, and gives its summary and its output.
pub fn trace(launch: &[impl AsRef<str>]) -> (Json, String) {
    let scratch = Scratch::default();
    let output = run(&mut scratch.tracing(launch)).success();
    (scratch.summary(), output)
}

pub fn rows(list: &Json) -> &[Json] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// The first row whose `key` is `value`.
#[track_caller]
pub fn row<'a>(list: &'a Json, key: &str, value: &str) -> &'a Json {
    rows(list).iter().find(|row| row[key] == value).unwrap_or_else(|| panic!("no {key} is {value} in {list}"))
}

pub fn number(value: &Json) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("not a number: {value}"))
}

#[track_caller]
pub fn assert_near(what: &str, found: f64, expected: f64, slack: f64) {
    assert!((found - expected).abs() <= slack, "{what} is {found}, expected {expected} ± {slack}");
}

/// The bytes of all files in and under a folder.
pub fn folder_bytes(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata().unwrap() {
        metadata if metadata.is_dir() => folder_bytes(&entry.path()),
        metadata => metadata.len(),
    };
    fs::read_dir(folder).unwrap().map(|entry| size(entry.unwrap())).sum()
}
