//! `ptrace-run COMMAND...`: records a run, and says where its time went.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::Context;
use ptrace_analyzer::model::Fate;
use ptrace_analyzer::present::text::shell_path;
use ptrace_format::folder::{CUT_SHORT_FILE, recorded_ranks};
use ptrace_format::launcher;

use crate::console;
use crate::launch::folder::Claimed;
use crate::launch::{self, agent, folder, supervise, untraced};

/// About 2.5e7 calls. Analyzing more could hold a cluster allocation for over ten seconds.
pub const LARGEST_TO_SUMMARIZE: u64 = 100 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Record into this new or empty folder [default: trace-1, trace-2, ...]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Only record; print no summary afterwards
    #[arg(long)]
    no_summary: bool,
    /// The command to trace, such as: mpirun -n 4 ./app
    #[arg(trailing_var_arg = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let rank = launch::own_rank(&args.command[0]);
    let outcome = record(args, rank);
    // All ranks meet the same problem. One on each host says so, and gets the time to before the
    // launcher ends the job.
    if outcome.is_err() && rank.is_some() && launcher::local_rank().or(rank) != Some(0) {
        std::thread::sleep(Duration::from_secs(1));
        return Ok(ExitCode::from(2));
    }
    outcome
}

fn record(args: &Args, rank: Option<u32>) -> anyhow::Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("there is no command to trace")?;
    let folder = folder::claim(args.output.as_deref(), &args.command, rank)?;
    let prepare = || -> anyhow::Result<Command> {
        let mut command = launch::traced(program, arguments, &folder.path)?;
        if rank.is_none() {
            agent::announce(&mut command, &folder.path)?;
        }
        Ok(command)
    };
    let mut command = prepare().inspect_err(|_| folder.release())?;
    let ended = if rank.is_some_and(|rank| rank > 0) { Err(command.exec()) } else { supervise::run(command) };
    let (problem, code) = match ended {
        Ok(status) => {
            if let Err(error) = conclude(args, &folder, rank, status) {
                console::note(&format!("ptrace-run: {error:#}"));
            }
            return Ok(supervise::end_like(status));
        }
        Err(error) => untraced::cannot_start(Path::new(program), &error),
    };
    if rank.unwrap_or(0) == 0 {
        launch::remove_from_trace(&folder.path);
        folder.release();
    }
    console::note(&format!("ptrace-run: {}: {problem}", shell_path(Path::new(program))));
    Ok(ExitCode::from(code))
}

fn conclude(args: &Args, folder: &Claimed, rank: Option<u32>, status: ExitStatus) -> anyhow::Result<()> {
    launch::remove_from_trace(&folder.path);
    launch::alone::settle(&folder.path)?;
    if recorded_ranks(&folder.path)?.is_empty() {
        // A rank that could not record has already said why.
        if !folder.path.join(CUT_SHORT_FILE).exists() {
            folder.release();
            console::note(&format!("ptrace-run: {}", untraced::explain(&args.command, status)));
        }
        return Ok(());
    }
    let later = || {
        console::note(&format!(
            "ptrace-run: for the summary, run: ptrace-run summary {}",
            shell_path(&folder.path)
        ))
    };
    // A failed rank must end at once, for the launcher to stop the others.
    if rank.is_some() && !status.success() {
        later();
        return Ok(());
    }
    // Opening also stores the call sites' names, while the program is still as it ran.
    let trace = ptrace_analyzer::read::open(&folder.path)?;
    let ranks = &trace.run().ranks;
    let is_quick = ranks.iter().map(|rank| rank.stream_size).sum::<u64>() <= LARGEST_TO_SUMMARIZE;
    if args.no_summary {
        return Ok(());
    }
    if !is_quick || (rank.is_some() && ranks.iter().any(|rank| rank.fate == Fate::Running)) {
        later();
        return Ok(());
    }
    super::summary::after_run(&folder.path)
}
