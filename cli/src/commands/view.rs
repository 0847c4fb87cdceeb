//! `ptrace-run view`: starts the viewer, which is a program of its own so that this one needs no GUI library.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::bail;
use ptrace_analyzer::present::text::shell_path;

const VIEWER: &str = "ptrace-view";

/// Open a trace or a scaling study in the viewer
#[derive(clap::Args)]
pub struct Args {
    /// Without one, the viewer offers its examples
    #[arg(value_name = "TRACE|STUDY")]
    input: Option<PathBuf>,
    /// A later run to compare it with
    #[arg(value_name = "AFTER")]
    after: Option<PathBuf>,
    /// For the viewer, such as: -- --view timeline --screenshot FILE.png. `ptrace-view --help` lists them
    #[arg(last = true, value_name = "VIEWER_OPTION")]
    options: Vec<OsString>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut paths = Vec::new();
    for path in args.input.iter().chain(&args.after) {
        path.metadata().map_err(ptrace_analyzer::Error::io(path))?;
        paths.push(path);
    }
    let input = args.input.as_deref().map_or("TRACE".into(), shell_path);
    let report = format!("ptrace-run report {input} -o report.html");
    if ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .all(|name| env::var_os(name).is_none_or(|value| value.is_empty()))
    {
        bail!("there is no display for the viewer. Write a report that opens in any browser: {report}");
    }
    let sibling =
        env::current_exe().ok().map(|own| own.with_file_name(VIEWER)).filter(|viewer| viewer.is_file());
    let error =
        Command::new(sibling.unwrap_or(VIEWER.into())).args(&args.options).arg("--").args(paths).exec();
    if error.kind() == ErrorKind::NotFound {
        bail!("{VIEWER} is neither beside ptrace-run nor on PATH. Install it, or write a report: {report}");
    }
    bail!("cannot start {VIEWER}: {error}")
}
