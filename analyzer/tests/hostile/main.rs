//! Files that are cut, damaged, too large or made up, through the analyzer's public interface.

mod cuts;
mod index;
mod lies;
mod limits;
mod recording;
mod text;
mod uses;

use std::fs;
use std::path::{Path, PathBuf};

use ptrace_analyzer::summary::Summary;
use ptrace_analyzer::{Result, diagnose, read};
use tempfile::TempDir;

use self::recording::Recording;

const PARAVER_RECORDS: &str = include_str!("samples/small.prv");
const PARAVER_LABELS: &str = include_str!("samples/small.pcf");

fn saved(ranks: &[Recording]) -> TempDir {
    let folder = TempDir::new().unwrap();
    ranks.iter().for_each(|rank| rank.save(folder.path()));
    folder
}

/// A file in a new folder, with Paraver's labels beside it.
fn file(name: &str, bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    fs::write(folder.path().join("a.pcf"), PARAVER_LABELS).and_then(|()| fs::write(&path, bytes)).unwrap();
    (folder, path)
}

fn summary(trace: &Path) -> Result<Summary> {
    diagnose::summarize(&*read::open(trace)?)
}

/// Puts a trace to each of its uses, which must all succeed.
fn use_fully(trace: &Path) {
    let (trace, scratch) = (read::open(trace).unwrap(), TempDir::new().unwrap());
    for which in 0..uses::TRACE_USES {
        uses::trace(&*trace, which, &scratch.path().join(which.to_string())).unwrap();
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, cause: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("no refusal for {cause}")).to_string();
    assert!(error.contains(cause), "{error}");
}
