//! Chooses and claims the folder for a new trace. An earlier run is never overwritten.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io, process};

use anyhow::{Context, bail};
use ptrace_analyzer::present::text::shell_path;
use ptrace_format::folder::{LAUNCH_FILE, Launch, record_file, settle};
use ptrace_format::launcher;

pub struct Claimed {
    pub path: PathBuf,
    was_created: bool,
}

enum Refusal {
    EarlierRun,
    OtherFiles,
}

/// All `ptrace-run`s of one job get the same folder; `rank` says that this is one of several.
pub fn claim(wanted: Option<&Path>, command: &[OsString], rank: Option<u32>) -> anyhow::Result<Claimed> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let launch = Launch {
        command: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        date: now.as_secs(),
        key: rank
            .map_or_else(|| format!("{}-{}", process::id(), now.subsec_nanos()), |_| launcher::job_key()),
    };
    for number in 1.. {
        let path = wanted.map_or_else(|| format!("trace-{number}").into(), Path::to_owned);
        let (shown, was_created) = (shell_path(&path), !path.exists());
        let refusal = try_claim(&path, &launch, rank).with_context(|| {
            format!("cannot record into {shown}; name a folder that you can write with -o")
        })?;
        match refusal {
            None => return Ok(Claimed { path, was_created }),
            Some(_) if wanted.is_none() => {}
            Some(Refusal::EarlierRun) => {
                bail!("{shown} holds an earlier run. Name another folder with -o, or remove that one")
            }
            Some(Refusal::OtherFiles) => {
                bail!("{shown} exists and is not an empty folder. Name a new or empty folder with -o")
            }
        }
    }
    unreachable!("every number has been tried")
}

fn try_claim(path: &Path, launch: &Launch, rank: Option<u32>) -> io::Result<Option<Refusal>> {
    if path.is_file() {
        return Ok(Some(Refusal::OtherFiles));
    }
    fs::create_dir_all(path)?;
    // The launch file is the first that any rank makes, so it is looked for after the listing.
    let marker = path.join(LAUNCH_FILE);
    if fs::read_dir(path)?.next().is_some() && !marker.exists() {
        return Ok(Some(Refusal::OtherFiles));
    }
    let first = settle(&marker, &serde_json::to_string(launch)?)?;
    let is_ours = serde_json::from_str::<Launch>(&first).is_ok_and(|first| first.key == launch.key)
        && rank.is_none_or(|rank| !record_file(path, rank).exists());
    Ok((!is_ours).then_some(Refusal::EarlierRun))
}

impl Claimed {
    /// Undoes the claim when nothing was recorded, so that the next attempt can use the same name.
    pub fn release(&self) {
        let _ = fs::remove_file(self.path.join(LAUNCH_FILE));
        if self.was_created {
            let _ = fs::remove_dir(&self.path);
        }
    }
}
