//! Makes one run of a sweep, by starting this executable as the tracer, and judges how it went.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::Context;
use ptrace_analyzer::model::Fate;
use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::units;
use ptrace_analyzer::scaling::study::{Job, Plan, Record};
use ptrace_analyzer::{analysis, read};
use ptrace_format::folder::recorded_ranks;

use super::signals;
use crate::launch::agent;

/// Ctrl-C has mostly reached the run too, and a second signal would make `mpirun` skip its clean-up.
const TIME_TO_NOTICE: Duration = Duration::from_secs(2);
/// How long a launcher gets to stop its ranks before it is killed.
const TIME_TO_END: Duration = Duration::from_secs(10);

pub struct Runner<'a> {
    pub plan: &'a Plan,
    pub timeout: Option<Duration>,
}

impl Runner<'_> {
    /// Records into `place`, which the study calls `name`. An interrupted run leaves nothing and gives None.
    pub fn run(&self, job: &Job, place: &Path, name: String) -> anyhow::Result<Option<Record>> {
        if signals::caught().is_some() {
            return Ok(None);
        }
        let trace = place.join(Record::TRACE);
        let output = fs::create_dir_all(place).and_then(|()| File::create(place.join(Record::OUTPUT)));
        let output = output.with_context(|| format!("cannot write to {}", shell_path(place)))?;
        let mut command = Command::new(env::current_exe()?);
        command.arg("-o").arg(std::path::absolute(&trace)?).args(["--no-summary", "--"]);
        command
            .args(self.plan.command_of(job)?)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        for setting in &job.env {
            agent::set_on_every_host(&mut command, &setting.name, &setting.value);
        }
        signals::end_with_this_process(&mut command);

        let started = Instant::now();
        let status = self.wait(command.spawn().context("cannot start the tracer")?)?;
        let wall_s = started.elapsed().as_secs_f64();
        if signals::caught().is_some() {
            let _ = fs::remove_dir_all(place);
            return Ok(None);
        }
        let mut record = Record {
            job: job.clone(),
            folder: name,
            failure: None,
            wall_s,
            elapsed_s: None,
            traced_ranks: None,
        };
        record.failure = match status {
            None => Some(format!(
                "it was stopped after {}",
                units::time(self.timeout.unwrap_or_default().as_secs_f64())
            )),
            Some(status) => failure(status, place).or_else(|| time_from_trace(&trace, &mut record).err()),
        };
        Ok(Some(record))
    }

    /// None for a run that had to be stopped.
    fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        let is_over =
            |waited| signals::caught().is_some() || self.timeout.is_some_and(|limit| waited > limit);
        if let Some(status) = wait_until(&mut child, is_over)? {
            return Ok(Some(status));
        }
        let has_noticed = signals::caught().is_some()
            && wait_until(&mut child, |waited| waited > TIME_TO_NOTICE)?.is_some();
        if !has_noticed {
            signals::terminate(&child);
            if wait_until(&mut child, |waited| waited > TIME_TO_END)?.is_none() {
                child.kill().and_then(|()| child.wait())?;
            }
        }
        Ok(None)
    }
}

/// Looks ever more seldom, which times a run to 0.2% and hardly disturbs it.
fn wait_until(child: &mut Child, give_up: impl Fn(Duration) -> bool) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || give_up(started.elapsed()) {
            return Ok(status);
        }
        thread::sleep((started.elapsed() / 500).clamp(Duration::from_millis(1), Duration::from_millis(200)));
    }
}

fn failure(status: ExitStatus, place: &Path) -> Option<String> {
    let lacks_slots = || {
        let opening =
            File::open(place.join(Record::OUTPUT)).and_then(|output| io::read_to_string(output.take(1000)));
        opening.is_ok_and(|text| text.contains("not enough slots"))
    };
    match status.code() {
        Some(0) => None,
        Some(_) if lacks_slots() => {
            Some("the launcher has too few cores; sweep fewer ranks, or give it --oversubscribe".into())
        }
        Some(127) => Some("a command was not found".into()),
        Some(code) => Some(format!("it exited with status {code}")),
        None => Some(format!("it was killed by signal {}", status.signal().unwrap_or(0))),
    }
}

/// The error says why the run's time must not count. A command that left no trace keeps its wall time.
fn time_from_trace(trace: &Path, record: &mut Record) -> Result<(), String> {
    if !recorded_ranks(trace).is_ok_and(|ranks| !ranks.is_empty()) {
        return Ok(());
    }
    let trace = read::open(trace).map_err(|error| format!("its trace is unreadable ({error})"))?;
    let run = trace.run();
    let ranks = run.ranks.len() as u32;
    if let Some(asked) = record.job.ranks.filter(|&asked| asked != ranks) {
        return Err(format!(
            "it ran on {}, not {asked}: {{ranks}} must be the launcher's count, and the launcher that of the \
             program's MPI",
            units::counted(ranks.into(), "rank")
        ));
    }
    let (start, end) = analysis::window(run);
    if end <= start || run.ranks.iter().any(|rank| rank.fate != Fate::Finalized) {
        return Err("not every rank was recorded up to MPI_Finalize".into());
    }
    (record.elapsed_s, record.traced_ranks) = (Some((end - start).seconds()), Some(ranks));
    Ok(())
}
