//! Decides, once the command has ended, whether a threaded process without MPI was the program.

use std::path::Path;
use std::{fs, io};

use ptrace_analyzer::model::{Nanos, Rank};
use ptrace_format::folder::{alone_folders, live_file, record_file, recorded_ranks};

use crate::console;

/// Without any MPI rank, the process that used most CPU time becomes rank 0. The others were steps on
/// the way to the program, and their records are dropped.
pub fn settle(folder: &Path) -> io::Result<()> {
    let candidates = alone_folders(folder)?;
    let program = match &candidates[..] {
        _ if !recorded_ranks(folder)?.is_empty() => None,
        [only] => Some(only),
        several => several.iter().max_by_key(|candidate| cpu_time(candidate)),
    };
    if let Some(program) = program {
        for file in [record_file, live_file].into_iter().filter(|file| file(program, 0).exists()) {
            fs::rename(file(program, 0), file(folder, 0))?;
        }
        if candidates.len() > 1 {
            console::note(&format!(
                "ptrace-run: the command ran {} threaded processes and no MPI; the trace is of the busiest.",
                candidates.len()
            ));
        }
    }
    // One that still runs in the background may keep its folder from going.
    candidates.iter().for_each(|candidate| _ = fs::remove_dir_all(candidate));
    Ok(())
}

fn cpu_time(trace: &Path) -> Option<Nanos> {
    Some(ptrace_analyzer::read::open(trace).ok()?.usage(Rank(0)).ok()?.last()?.cpu)
}
