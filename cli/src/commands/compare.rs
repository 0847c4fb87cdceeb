//! `ptrace-run compare`: what got faster or slower, and an exit status for CI.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use ptrace_analyzer::compare::Comparison;
use ptrace_analyzer::present::{comparison, units};
use ptrace_analyzer::summary::FindingKind;

use crate::console;
use crate::options::SelectionArgs;

/// Say what got faster or slower between two runs
#[derive(clap::Args)]
pub struct Args {
    /// The earlier run's trace
    before: PathBuf,
    /// The later run's trace
    after: PathBuf,
    /// Exit with status 1 if the elapsed time grew by more than this, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = units::parse_percent)]
    threshold: Option<f64>,
    /// Print every number as JSON
    #[arg(long)]
    json: bool,
    /// Print every row, not only the largest changes
    #[arg(long, conflicts_with = "json")]
    all: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let whole = SelectionArgs::default();
    let runs = [whole.summarize(&args.before)?, whole.summarize(&args.after)?];
    let result = Comparison::of(&runs[0], &runs[1]);
    if args.json {
        console::print_json(&result)?;
    } else {
        console::print(&comparison::render(
            &result,
            if args.all { usize::MAX } else { 5 },
            console::stdout_style(),
        ))?;
    }
    for (which, run) in ["earlier", "later"].into_iter().zip(&runs) {
        if let Some(finding) = run.findings.iter().find(|finding| finding.kind == FindingKind::SharedCores) {
            let lost = units::time(finding.gain_s);
            console::note(&format!(
                "The {which} run lost about {lost} for want of cores, which blurs the comparison."
            ));
        }
    }
    let Some(threshold) = args.threshold else { return Ok(ExitCode::SUCCESS) };
    // A run that crashed early would otherwise pass as a fast one.
    ensure!(
        result.complete,
        "--threshold needs two complete traces; `ptrace-run summary` says how a run ended"
    );
    if !result.is_slower_than(threshold) {
        return Ok(ExitCode::SUCCESS);
    }
    console::note(&format!(
        "ptrace-run: the later run is slower by more than {}%",
        units::number(threshold * 100.0)
    ));
    Ok(ExitCode::FAILURE)
}
