//! What the window can have open: a run or a study. Everything here touches files, so it runs on workers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptrace_analyzer::analysis::Progress;
use ptrace_analyzer::index::Analyzed;
use ptrace_analyzer::model::Trace;
use ptrace_analyzer::present::text::printable;
use ptrace_analyzer::scaling::{self, Scaling};
use ptrace_analyzer::{Error, Result, read};

pub enum Document {
    Run(OpenRun),
    Study(OpenStudy),
}

#[derive(Clone)]
pub struct OpenRun {
    pub path: PathBuf,
    pub analyzed: Arc<Analyzed>,
    /// Opens the calls themselves, which only a time range and a replay need.
    pub trace: Arc<dyn Fn() -> Result<Box<dyn Trace>> + Send + Sync>,
}

#[derive(Clone)]
pub struct OpenStudy {
    pub path: PathBuf,
    pub scaling: Arc<Scaling>,
    pub is_read_as_weak: bool,
}

impl Document {
    pub fn open(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let path = path.canonicalize().map_err(Error::io(path))?;
        if scaling::is_study(&path) {
            return Self::open_study(path, false, progress);
        }
        let analyzed = Analyzed::open(&path, progress)?.into();
        let source = path.clone();
        Ok(Self::Run(OpenRun { path, analyzed, trace: Arc::new(move || read::open(&source)) }))
    }

    pub fn open_study(path: PathBuf, weak: bool, progress: &dyn Progress) -> Result<Self> {
        let options = scaling::Options { weak, ..Default::default() };
        let scaling = scaling::open_with_progress(std::slice::from_ref(&path), &options, progress)?.into();
        Ok(Self::Study(OpenStudy { path, scaling, is_read_as_weak: weak }))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Run(run) => &run.path,
            Self::Study(study) => &study.path,
        }
    }
}

/// The last part of a path, fit to be shown.
pub fn name_of(path: &Path) -> String {
    printable(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()).into_owned()
}
