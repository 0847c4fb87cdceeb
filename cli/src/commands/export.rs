//! `ptrace-run export`: a run's tables for other tools.

use std::path::PathBuf;
use std::process::ExitCode;

use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{csv, tables, units};
use ptrace_analyzer::scaling::show;

use crate::console;
use crate::selection::SelectionArgs;

/// Write every table as CSV
#[derive(clap::Args)]
pub struct Args {
    /// A trace or a scaling study
    #[arg(value_name = "TRACE|STUDY")]
    input: PathBuf,
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// The folder to write into; only an earlier export is replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    part: SelectionArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One file per table, with the JSON's column names
    Csv,
    /// One file per chart of a study
    Svg,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let study = super::scaling::open_if_study(&args.input, &args.part)?;
    let (files, noun) = match (args.format, &study) {
        (Format::Csv, None) => {
            (csv::export(&tables::all(&args.part.summarize(&args.input)?), &args.output)?, "table")
        }
        (Format::Csv, Some(study)) => (csv::export(&show::tables::all(study), &args.output)?, "table"),
        (Format::Svg, Some(study)) => (show::save_charts(study, &args.output)?, "chart"),
        (Format::Svg, None) => {
            anyhow::bail!("--format svg needs a scaling study; `report` draws a trace's charts")
        }
    };
    console::note(&format!(
        "Wrote {} to {}",
        units::counted(files.len() as u64, noun),
        shell_path(&args.output)
    ));
    Ok(ExitCode::SUCCESS)
}
