//! `ptrace-run sweep`: runs a command over rank counts and settings, and says how it scales.

mod folder;
mod runner;
mod signals;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ptrace_analyzer::present::text::{printable, shell_path};
use ptrace_analyzer::present::{html, scaling as show, units};
use ptrace_analyzer::scaling::Options;
use ptrace_analyzer::scaling::study::{Job, Plan, Record, Variable};

use self::folder::StudyFolder;
use self::runner::Runner;
use crate::console;

// clap would print `{n}` as a line break.
const EXAMPLES: &str = "\
Examples:
  ptrace-run sweep --ranks 1,2,4,8 -o study -- mpirun -n {ranks} ./app
  ptrace-run sweep --ranks 1,2,4,8 --param size=100,200 -o study -- srun -n {ranks} ./app {size}
  ptrace-run sweep --ranks 1,2,4,8 --weak -o study -- mpirun -n {ranks} ./app {1000*ranks}
  ptrace-run sweep --ranks 2 --env OMP_NUM_THREADS=1,2,4 -o study -- mpirun -n {ranks} ./app";

/// Run a command over rank counts and settings, and say how it scales
#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// The rank counts, for {ranks} in the command
    #[arg(long, value_name = "1,2,4", value_delimiter = ',', value_parser = super::scaling::rank_count())]
    ranks: Vec<u32>,
    /// Values for {NAME} in the command. Write \, for a comma within a value
    #[arg(long, value_name = "NAME=A,B")]
    param: Vec<Variable>,
    /// Values for an environment variable. Write \, for a comma within a value
    #[arg(long, value_name = "NAME=A,B")]
    env: Vec<Variable>,
    /// How often to measure each configuration
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// How many runs that do not count come first, on the most ranks
    #[arg(long, value_name = "N", default_value_t = 1)]
    warmup: u8,
    /// The problem grows with the rank count: by {size*ranks}, or by a --param with one value for each count
    #[arg(long)]
    weak: bool,
    /// Stop a run after this long, such as 90s or 10min, and count it as failed
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// The study's folder. The same command resumes it; more counts or repeats extend it
    #[arg(short, long, value_name = "STUDY")]
    output: PathBuf,
    /// Only record
    #[arg(long)]
    no_summary: bool,
    /// What to run. It is never passed through a shell
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    let limit = Duration::try_from_secs_f64(units::parse_time(text)?).ok();
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a time above zero, such as 90s or 10min".into())
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let plan = Plan {
        command: args.command.clone(),
        ranks: args.ranks.clone(),
        params: args.param.clone(),
        env: args.env.clone(),
        repeats: args.repeat,
        weak: args.weak,
    };
    let jobs = plan.jobs()?;
    let runner = Runner { plan: &plan, timeout: args.timeout };
    let mut folder = StudyFolder::open(&args.output, &plan, &jobs)?;
    let pending: Vec<&Job> = jobs.iter().filter(|job| !folder.study.has_measured(job)).collect();
    if pending.len() < jobs.len() {
        console::note(&format!("Resuming: {} of {} runs are done.", jobs.len() - pending.len(), jobs.len()));
    }
    for name in plan.paired() {
        console::note(&format!("Weak scaling: each value of {name} goes with one count, in order."));
    }

    let failures = measure(&runner, &mut folder, &pending, args.warmup)?;
    if let Some(signal) = signals::caught() {
        let left = units::counted(folder.study.pending as u64, "run");
        console::note(&format!("Interrupted with {left} to go. The same command resumes the sweep."));
        return Ok(ExitCode::from(128 + signal));
    }
    if args.no_summary || folder.bytes_to_analyze() > super::trace::LARGEST_TO_SUMMARIZE {
        console::note(&format!("To analyze the study: ptrace-run scaling {}", shell_path(&args.output)));
    } else {
        present(&args.output)?;
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Makes the runs until they are done or interrupted, and counts those that failed.
fn measure(
    runner: &Runner,
    folder: &mut StudyFolder,
    pending: &[&Job],
    warmups: u8,
) -> anyhow::Result<usize> {
    let _catcher = signals::Catcher::install();
    folder.save(pending.len())?;
    // The largest count reaches every node, and is mostly the quickest.
    let Some(largest) = pending.iter().rev().max_by_key(|job| job.ranks) else { return Ok(0) };
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} runs, {elapsed} so far; {wide_msg}")?;
    let bar = ProgressBar::new(pending.len() as u64).with_style(style.progress_chars("=> "));
    bar.enable_steady_tick(Duration::from_millis(500));
    for _ in 0..warmups {
        bar.set_message(format!("warming up with {}", printable(&largest.label())));
        let scratch = tempfile::Builder::new().prefix("warm-up-").tempdir_in(&folder.path)?;
        runner.run(largest, scratch.path(), String::new())?;
    }

    let mut failures = 0;
    for (done, job) in pending.iter().enumerate() {
        bar.set_message(format!("running {}", printable(&job.label())));
        let name = folder.study.fresh_folder(&folder.path, job);
        let place = folder.path.join(&name);
        let Some(record) = runner.run(job, &place, name)? else { break };
        let outcome = match &record.failure {
            None => units::time(record.elapsed_s.unwrap_or(record.wall_s)),
            Some(failure) => format!("FAILED: {failure}; see {}", shell_path(&place.join(Record::OUTPUT))),
        };
        failures += usize::from(record.failure.is_some());
        folder.study.record(record);
        folder.save(pending.len() - done - 1)?;
        let line =
            format!("[{}/{}] {}, repeat {}: {outcome}", done + 1, pending.len(), job.label(), job.repeat);
        bar.suspend(|| console::note(&printable(&line)));
        bar.inc(1);
    }
    bar.finish_and_clear();
    Ok(failures)
}

/// Prints the analysis, and leaves the report and its figures in the study.
fn present(study: &Path) -> anyhow::Result<()> {
    let scaling = super::scaling::open(&[study.to_owned()], &Options::default())?;
    console::note("");
    console::print(&show::text(&scaling, console::stdout_style()))?;
    let (report, figures) = (study.join("report.html"), study.join("figures"));
    html::save(&show::html(&scaling)?, &report)?;
    console::note(&format!("\nReport:  {}", shell_path(&report)));
    if scaling.series.iter().any(|series| series.points.len() > 1) {
        show::save_charts(&scaling, &figures)?;
        console::note(&format!("Figures: {}", shell_path(&figures)));
    }
    Ok(())
}
