//! The files of a trace folder, and how processes that cannot talk to each other agree on one.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Tells the preloaded library where to record, as [`encode_path`] writes it.
pub const FOLDER_VARIABLE: &str = "PTRACE_RUN_FOLDER";

/// In hexadecimal, which no launcher splits, quotes or expands on the way to a rank.
pub fn encode_path(path: &Path) -> String {
    hex::encode(path.as_os_str().as_bytes())
}

pub fn decode_path(encoded: &OsStr) -> Option<PathBuf> {
    Some(OsString::from_vec(hex::decode(encoded.as_bytes()).ok()?).into())
}

/// A [`Launch`] as JSON. It marks a folder as a trace.
pub const LAUNCH_FILE: &str = "run.json";
/// Holds the key of the MPI job that records here. Any other job takes a [`further_world`].
pub const JOB_FILE: &str = "job";
/// Says whether all ranks take part in measuring the offsets between their clocks.
pub const CLOCK_FILE: &str = "clock-sync";
/// Empty; made by the first rank that had to stop recording.
pub const CUT_SHORT_FILE: &str = "cut-short";
/// The source lines of call sites, kept so that the trace can travel without the program.
pub const NAMES_FILE: &str = "names.json";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub command: Vec<String>,
    /// Seconds since 1970.
    pub date: u64,
    /// The same for all `ptrace-run` processes of one job, and different for any other job.
    pub key: String,
}

pub fn record_file(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank-{rank}.trace"))
}

pub fn live_file(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank-{rank}.live"))
}

/// The ranks that have a record file, in order.
pub fn recorded_ranks(folder: &Path) -> io::Result<Vec<u32>> {
    let mut ranks = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        ranks.extend(
            name.to_str()
                .and_then(|name| name.strip_prefix("rank-")?.strip_suffix(".trace")?.parse::<u32>().ok()),
        );
    }
    ranks.sort_unstable();
    ranks.dedup();
    Ok(ranks)
}

/// The trace of the `number`-th MPI world of one command, from 2: a spawned one, or a later `mpirun`.
pub fn further_world(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("world-{number}"))
}

const ALONE_PREFIX: &str = "alone-";

/// Where a threaded process without MPI records, until it is known to be the program.
pub fn alone_folder(folder: &Path, process: u32, time: u64) -> PathBuf {
    folder.join(format!("{ALONE_PREFIX}{process}-{time:x}"))
}

pub fn alone_folders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?.into_iter();
    let alone = entries.filter(|entry| entry.file_name().as_bytes().starts_with(ALONE_PREFIX.as_bytes()));
    Ok(alone.map(|entry| entry.path()).collect())
}

/// Proposes `proposal` as the contents of `path`, and returns the proposal that came first.
pub fn settle(path: &Path, proposal: &str) -> io::Result<String> {
    match File::create_new(path) {
        Ok(mut file) => file.write_all(format!("{proposal}\n").as_bytes()).map(|()| proposal.to_owned()),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            // The winner may be between creating the file and writing it.
            for _ in 0..2000 {
                if let Some(settled) = settled(path) {
                    return Ok(settled);
                }
                sleep(Duration::from_millis(1));
            }
            Err(io::Error::other(format!("{} stays empty", path.display())))
        }
        Err(error) => Err(error),
    }
}

/// What was settled at `path`, if anything has been.
pub fn settled(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.strip_suffix('\n')?.to_owned())
}
