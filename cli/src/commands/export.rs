//! `ptrace-run export`: a run for other tools.

use std::path::PathBuf;
use std::process::ExitCode;

use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{csv, scaling as show, tables};
use ptrace_analyzer::scaling;
use ptrace_analyzer::{export, read};

use crate::options::{SelectionArgs, TopologyArgs};
use crate::{console, progress};

/// Write a run as CSV, Parquet, Perfetto or OTF2
#[derive(clap::Args)]
pub struct Args {
    /// A trace or a scaling study
    #[arg(value_name = "TRACE|STUDY")]
    input: PathBuf,
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// The folder to write into, or the file for Perfetto; other data is never replaced
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// With CSV, list every call and message instead of the summary's tables
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    part: SelectionArgs,
    #[command(flatten)]
    network: TopologyArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One file per table, with the JSON's column names
    Csv,
    /// Every call and message, in parts, for pandas, DuckDB or Spark
    Parquet,
    /// A timeline with message flows and counters, for ui.perfetto.dev
    Perfetto,
    /// An archive for Vampir and other tools that read OTF2
    Otf2,
    /// One file per chart of a study
    Svg,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    match args.format {
        Format::Csv if args.calls => write_calls(args, export::Format::Csv),
        Format::Parquet => write_calls(args, export::Format::Parquet),
        Format::Perfetto => write_calls(args, export::Format::Perfetto),
        Format::Otf2 => write_calls(args, export::Format::Otf2),
        Format::Csv | Format::Svg => write_results(args),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn write_calls(args: &Args, format: export::Format) -> anyhow::Result<()> {
    anyhow::ensure!(
        !args.network.is_given(),
        "--topology adds to the summary's tables, so it needs plain --format csv"
    );
    anyhow::ensure!(
        !scaling::is_study(&args.input),
        "{} is a scaling study, which has no calls of its own; give one of its traces",
        shell_path(&args.input)
    );
    progress::with_bar("Exporting", |progress| {
        export::write(&*read::open(&args.input)?, &args.part.selection(), format, &args.output, progress)
    })?;
    let inside = |name| shell_path(&args.output.join(name));
    console::note(&match format {
        export::Format::Csv => format!("Wrote {} and {}", inside("calls.csv"), inside("messages.csv")),
        export::Format::Parquet => {
            format!("Wrote the parts in {} and {}", inside("calls"), inside("messages"))
        }
        export::Format::Perfetto => format!("Wrote {}; open it at ui.perfetto.dev", shell_path(&args.output)),
        export::Format::Otf2 => format!("Wrote {}", inside("traces.otf2")),
    });
    Ok(())
}

fn write_results(args: &Args) -> anyhow::Result<()> {
    args.network.refuse_study(&args.input)?;
    let study = super::scaling::open_if_study(&args.input, &args.part)?;
    let (files, noun) = match (args.format, &study) {
        (Format::Csv, None) => (
            csv::export(&tables::all(&args.network.summarize(&args.input, &args.part)?), &args.output)?,
            "table",
        ),
        (Format::Csv, Some(study)) => (csv::export(&show::tables::all(study), &args.output)?, "table"),
        (_, Some(study)) => (show::save_charts(study, &args.output)?, "chart"),
        (_, None) => {
            anyhow::bail!("--format svg needs a scaling study; `report` draws a trace's charts")
        }
    };
    console::note_written(&files, noun, &args.output);
    Ok(())
}
