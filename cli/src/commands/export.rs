//! `ptrace-run export`: a run's tables for other tools.

use std::path::PathBuf;
use std::process::ExitCode;

use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{csv, tables, units};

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
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let files = match args.format {
        Format::Csv => csv::export(&tables::all(&args.part.summarize(&args.input)?), &args.output)?,
    };
    console::note(&format!(
        "Wrote {} to {}",
        units::counted(files.len() as u64, "table"),
        shell_path(&args.output)
    ));
    Ok(ExitCode::SUCCESS)
}
