//! `ptrace-run report`: one HTML file to keep or to mail.

use std::path::PathBuf;
use std::process::ExitCode;

use ptrace_analyzer::index::Analyzed;
use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{self, html, report};

use crate::options::{SelectionArgs, TopologyArgs};
use crate::{console, progress};

/// Write a self-contained HTML report
#[derive(clap::Args)]
pub struct Args {
    /// A trace or a scaling study
    #[arg(value_name = "TRACE|STUDY")]
    input: PathBuf,
    /// The file to write; only an earlier report is replaced
    #[arg(short, long, value_name = "FILE.html", default_value = "report.html")]
    output: PathBuf,
    #[command(flatten)]
    part: SelectionArgs,
    #[command(flatten)]
    network: TopologyArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    html::ensure_replaceable(&args.output)?;
    args.network.refuse_study(&args.input)?;
    let page = if let Some(study) = super::scaling::open_if_study(&args.input, &args.part)? {
        present::scaling::html(&study)?
    } else {
        let is_whole = args.part.is_everything() && !args.network.is_given();
        let part = (!is_whole).then(|| args.network.summarize(&args.input, &args.part)).transpose()?;
        let render =
            |analyzed: &Analyzed| report::render(analyzed, part.as_ref().unwrap_or(&analyzed.summary));
        progress::with_bar("Analyzing", |progress| Analyzed::ask(&args.input, progress, render))?
    };
    html::save(&page, &args.output)?;
    console::note(&format!("Wrote {}", shell_path(&args.output)));
    Ok(ExitCode::SUCCESS)
}
