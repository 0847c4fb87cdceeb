//! The folder that a sweep writes to: a new study, or one that the same command began.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use ptrace_analyzer::index;
use ptrace_analyzer::present::text::{shell_line, shell_path};
use ptrace_analyzer::scaling::study::{Job, Plan, Study};

pub struct StudyFolder {
    pub path: PathBuf,
    pub study: Study,
    /// Keeps a second sweep out.
    _lock: File,
}

impl StudyFolder {
    pub fn open(path: &Path, plan: &Plan, jobs: &[Job]) -> anyhow::Result<Self> {
        let name = shell_path(path);
        let lock = fs::create_dir_all(path).and_then(|()| File::open(path));
        let lock = lock.with_context(|| format!("cannot make the folder {name}"))?;
        // Some cluster file systems have no locks, which must not stop a sweep.
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!("another sweep is writing to {name}; wait for it, or choose another -o");
        }
        let mut study = Study::new(plan, program_hashes(plan, jobs)?);
        if Study::is_in(path) {
            let earlier = Study::load(path)?;
            // With nothing measured yet, a mistyped command may be corrected.
            if earlier.runs.iter().any(|run| run.failure.is_none()) {
                study =
                    resumed(earlier, &study).with_context(|| format!("cannot add to the study in {name}"))?;
            }
        } else if fs::read_dir(path)?.next().is_some() {
            bail!("{name} holds other files; choose a new or empty folder with -o");
        }
        Ok(Self { path: path.to_owned(), study, _lock: lock })
    }

    pub fn save(&mut self, pending: usize) -> anyhow::Result<()> {
        self.study.pending = pending;
        Ok(self.study.save(&self.path)?)
    }

    /// The size of the traces that have not been analyzed yet.
    pub fn bytes_to_analyze(&self) -> u64 {
        let measured = self.study.runs.iter().filter(|run| run.elapsed_s.is_some());
        let traces =
            measured.map(|run| Study::trace_of(&self.path, run)).filter(|trace| !index::is_cached(trace));
        let files = traces.filter_map(|trace| fs::read_dir(trace).ok()).flatten();
        files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
    }
}

fn resumed(mut earlier: Study, now: &Study) -> anyhow::Result<Study> {
    let difference = if earlier.command != now.command {
        format!("it measured another command ({})", shell_line(&earlier.command))
    } else if earlier.weak != now.weak {
        format!("it was run {} --weak", if earlier.weak { "with" } else { "without" })
    } else if earlier
        .programs
        .iter()
        .any(|(file, hash)| now.programs.get(file).is_some_and(|now| now != hash))
    {
        "the program has changed since".into()
    } else {
        earlier.programs.extend(now.programs.clone());
        return Ok(earlier);
    };
    bail!("{difference}; choose another -o, and compare the two with `ptrace-run scaling`")
}

/// The programs and scripts that the commands name by their path. Other files may be the runs' own output.
fn program_hashes(plan: &Plan, jobs: &[Job]) -> anyhow::Result<BTreeMap<String, String>> {
    let mut words = BTreeSet::new();
    for job in jobs {
        words.extend(plan.command_of(job)?);
    }
    let is_program = |word: &String| {
        let runs = |file: fs::Metadata| {
            file.is_file() && (file.permissions().mode() & 0o111 != 0 || word.ends_with(".py"))
        };
        fs::metadata(word).is_ok_and(runs)
    };
    Ok(words
        .into_iter()
        .filter(is_program)
        .filter_map(|word| Some((word.clone(), hash(&word).ok()?)))
        .collect())
}

fn hash(path: &str) -> io::Result<String> {
    let bytes = BufReader::new(File::open(path)?).bytes().map_while(Result::ok);
    Ok(format!("{:016x}", ptrace_format::stable_hash(bytes)))
}
