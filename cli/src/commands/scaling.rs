//! `ptrace-run scaling`: speedup, efficiency and the laws, from a study, traces or a table.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{csv, html, scaling as show, units};
use ptrace_analyzer::scaling::{self, Decimal, MOST_RANKS, Options, Scaling, TableOptions};

use crate::options::SelectionArgs;
use crate::{console, progress};

const EXAMPLES: &str = "\
Examples:
  ptrace-run scaling study
  ptrace-run scaling run-1 run-2 run-4 --html scaling.html
  ptrace-run scaling times.csv --weak --svg figures
  ptrace-run scaling before-study after-study";

/// Speedup, efficiency, Amdahl, Gustafson and Karp-Flatt, and what the rest is lost to
#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// A sweep's folder, traces, or a table of ranks and times; several are compared
    #[arg(required = true, value_name = "STUDY|TRACE|TABLE")]
    inputs: Vec<PathBuf>,
    /// The problem grew with the rank count
    #[arg(long)]
    weak: bool,
    /// The efficiency to keep, as 80% or 0.8
    #[arg(long, value_name = "E", default_value = "80%", value_parser = parse_efficiency)]
    efficiency: f64,
    /// The counts to predict [default: twice and four times the largest]
    #[arg(long, value_name = "P,P", value_delimiter = ',', value_parser = rank_count())]
    predict: Vec<u32>,

    /// Print every number as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write a report
    #[arg(long, short = 'o', value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Write each table into this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    csv: Option<PathBuf>,
    /// Write each chart into this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tables (a COLUMN is a heading, or a position from 1)")]
struct TableArgs {
    /// The rank count
    #[arg(long, value_name = "COLUMN")]
    ranks_column: Option<String>,
    /// The time; give several to compare them
    #[arg(long, value_name = "COLUMN")]
    time_column: Vec<String>,
    /// The speedup, where there are no times
    #[arg(long, value_name = "COLUMN", conflicts_with = "time_column")]
    speedup_column: Option<String>,
    /// The threads of each rank
    #[arg(long, value_name = "COLUMN")]
    threads_column: Option<String>,
    /// The problem's size; for a study, the parameter that is
    #[arg(long, visible_alias = "size", value_name = "COLUMN")]
    size_column: Option<String>,
    /// Tells series apart; may be given several times
    #[arg(long, value_name = "COLUMN")]
    series_column: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalArg>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecimalArg {
    Point,
    Comma,
}

pub fn rank_count() -> impl clap::builder::TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=i64::from(MOST_RANKS))
}

fn parse_efficiency(text: &str) -> Result<f64, String> {
    let fraction = text.parse().ok().filter(|fraction| *fraction <= 1.0);
    let efficiency = fraction.or_else(|| units::parse_percent(text).ok());
    efficiency
        .filter(|&share| share > 0.0 && share <= 1.0)
        .ok_or("expected a share such as 80% or 0.8".into())
}

impl Args {
    fn options(&self) -> Options {
        let table = TableOptions {
            ranks: self.table.ranks_column.clone(),
            threads: self.table.threads_column.clone(),
            time: self.table.time_column.clone(),
            speedup: self.table.speedup_column.clone(),
            size: self.table.size_column.clone(),
            series: self.table.series_column.clone(),
            decimal: self.table.decimal.map(|mark| match mark {
                DecimalArg::Point => Decimal::Point,
                DecimalArg::Comma => Decimal::Comma,
            }),
        };
        Options { weak: self.weak, target_efficiency: self.efficiency, predict: self.predict.clone(), table }
    }
}

pub fn open(inputs: &[PathBuf], options: &Options) -> anyhow::Result<Scaling> {
    Ok(progress::with_bar("Analyzing", |progress| scaling::open_with_progress(inputs, options, progress))?)
}

/// For the commands that take a trace or a study.
pub fn open_if_study(input: &Path, part: &SelectionArgs) -> anyhow::Result<Option<Scaling>> {
    if !scaling::is_study(input) {
        return Ok(None);
    }
    anyhow::ensure!(
        part.is_everything(),
        "--from, --to and --ranks select within one trace, not within a study"
    );
    open(&[input.to_owned()], &Options::default()).map(Some)
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.html.as_deref().map(html::ensure_replaceable).transpose()?;
    let scaling = open(&args.inputs, &args.options())?;
    if args.json {
        console::print_json(&scaling.to_json())?;
    } else {
        console::print(&show::text(&scaling, console::stdout_style()))?;
    }
    if let Some(file) = &args.html {
        html::save(&show::html(&scaling)?, file)?;
        console::note(&format!("Wrote {}", shell_path(file)));
    }
    if let Some(folder) = &args.csv {
        console::note_written(&csv::export(&show::tables::all(&scaling), folder)?, "table", folder);
    }
    if let Some(folder) = &args.svg {
        console::note_written(&show::save_charts(&scaling, folder)?, "chart", folder);
    }
    Ok(ExitCode::SUCCESS)
}
