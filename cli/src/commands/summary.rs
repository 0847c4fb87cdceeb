//! `ptrace-run summary`: where the time went, on one screen or as JSON.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ptrace_analyzer::present::summary::render;

use crate::console;
use crate::options::{SelectionArgs, TopologyArgs};

/// Say where a run's time went and what to fix
#[derive(clap::Args)]
pub struct Args {
    /// A trace's folder
    trace: PathBuf,
    /// Print every number as JSON
    #[arg(long)]
    json: bool,
    /// Print every finding and row, however many screens that takes
    #[arg(long, conflicts_with = "json")]
    all: bool,
    #[command(flatten)]
    part: SelectionArgs,
    #[command(flatten)]
    network: TopologyArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let summary = args.network.summarize(&args.trace, &args.part)?;
    if args.json {
        console::print_json(&summary)?;
    } else {
        let max_lines = (!args.all).then(console::screen_lines);
        console::print(&render(&summary, &args.trace, max_lines, console::stdout_style()))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the summary of a run that has just ended, to stderr, since stdout is the program's.
pub fn after_run(trace: &Path) -> anyhow::Result<()> {
    let summary = SelectionArgs::default().summarize(trace)?;
    console::note(&format!(
        "\n{}",
        render(&summary, trace, Some(console::screen_lines()), console::stderr_style())
    ));
    Ok(())
}
