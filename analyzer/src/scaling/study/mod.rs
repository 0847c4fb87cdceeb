//! A study on disk: `study.json`, which lists the runs of a sweep, and their traces under `runs/`.
//!
//! The list is replaced by rename after every run, so an interrupted sweep leaves a valid study. It holds
//! each run's time, which lets the traces be deleted at the price of the loss split.

mod plan;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::plan::{Job, Plan, Variable};
use crate::files::input;
use crate::files::output;
use crate::{Error, Result, limits};

pub const MANIFEST: &str = "study.json";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    format: u32,
    /// With its placeholders.
    pub command: Vec<String>,
    pub weak: bool,
    /// A hash of each program that the command names, to tell a rebuilt one from the one that was measured.
    pub programs: BTreeMap<String, String>,
    /// How many runs the latest sweep has yet to make.
    pub pending: usize,
    pub runs: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub job: Job,
    /// Relative to the study. It holds the command's output and the trace.
    pub folder: String,
    /// Why the run does not count.
    pub failure: Option<String>,
    /// The time of the whole command, launcher included.
    pub wall_s: f64,
    /// What the trace says; None for a command that left none.
    pub elapsed_s: Option<f64>,
    pub traced_ranks: Option<u32>,
}

impl Record {
    pub const TRACE: &str = "trace";
    pub const OUTPUT: &str = "output.txt";
}

impl Study {
    pub fn new(plan: &Plan, programs: BTreeMap<String, String>) -> Self {
        Self {
            format: FORMAT,
            command: plan.command.clone(),
            weak: plan.weak,
            programs,
            pending: 0,
            runs: Vec::new(),
        }
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).is_file()
    }

    pub fn load(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder.join(MANIFEST);
        let bytes = input::read_part(&path, limits::STUDY)?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::bad_input(
                &path,
                format!("is damaged ({cause}); `scaling` can still read the traces in runs/*/trace"),
            )
        };
        let Version { format } = serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
        if format > FORMAT {
            return Err(Error::bad_input(
                &path,
                format!(
                    "it has format version {format}, and this ptrace-run reads version {FORMAT}. Use a newer one"
                ),
            ));
        }
        let study: Self = serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
        let is_inside = |run: &Record| {
            Path::new(&run.folder).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let is_time = |seconds: f64| (1e-12..1e15).contains(&seconds);
        let is_count = |ranks: u32| (1..=super::MOST_RANKS).contains(&ranks);
        let is_sound = |run: &Record| {
            is_inside(run)
                && run.job.ranks.into_iter().chain(run.traced_ranks).all(is_count)
                && (run.failure.is_some() || run.elapsed_s.into_iter().chain([run.wall_s]).all(is_time))
        };
        match study.runs.iter().position(|run| !is_sound(run)) {
            Some(index) => {
                Err(damaged(&format_args!("run {} has an impossible folder, count or time", index + 1)))
            }
            None => Ok(study),
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        output::replace(&folder.join(MANIFEST), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            writeln!(file)
        })
    }

    pub fn has_measured(&self, job: &Job) -> bool {
        self.runs.iter().any(|run| run.job == *job && run.failure.is_none())
    }

    /// Adds a run, in place of an earlier failure of the same job.
    pub fn record(&mut self, record: Record) {
        self.runs.retain(|run| run.job != record.job);
        self.runs.push(record);
    }

    /// A name for a job's folder that nothing in the study at `folder` has yet.
    pub fn fresh_folder(&self, folder: &Path, job: &Job) -> String {
        let name = |number: usize| format!("runs/{number:03}{}", job.slug());
        let is_free =
            |name: &String| !folder.join(name).exists() && self.runs.iter().all(|run| run.folder != *name);
        (self.runs.len() + 1..).map(name).find(is_free).unwrap_or_default()
    }

    pub fn trace_of(folder: &Path, run: &Record) -> PathBuf {
        folder.join(&run.folder).join(Record::TRACE)
    }
}
