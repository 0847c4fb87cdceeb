//! Starts a command so that the MPI ranks among its descendants record into a folder.

pub mod agent;
pub mod alone;
pub mod folder;
mod library;
pub mod supervise;
pub mod untraced;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use ptrace_format::folder::{FOLDER_VARIABLE, encode_path};
use ptrace_format::launcher;

pub use library::remove_from_trace;

/// This process's rank, when it is one of several `ptrace-run`s that a launcher started, as in
/// `srun ptrace-run ./app`. A shell inside an allocation has a rank too, but starts a launcher.
pub fn own_rank(program: &OsStr) -> Option<u32> {
    let starts_launcher = launcher::is_launcher(Path::new(program));
    let in_batch_script = env::var_os("SLURM_JOB_ID").is_some()
        && launcher::size().is_none()
        && env::var_os("PMIX_RANK").is_none();
    launcher::rank().filter(|_| !starts_launcher && !in_batch_script && launcher::size() != Some(1))
}

/// `program`, with the library preloaded before any that the user preloads.
pub fn traced(program: &OsStr, arguments: &[OsString], folder: &Path) -> anyhow::Result<Command> {
    let folder = std::path::absolute(folder)?;
    let library = library::install(&folder)?;
    let earlier = env::var_os("LD_PRELOAD").unwrap_or_default();
    let others = env::split_paths(&earlier)
        .filter(|path| !path.as_os_str().is_empty() && !path.ends_with(library::FILE));
    let mut command = Command::new(program);
    command.args(arguments).env("LD_PRELOAD", env::join_paths([library].into_iter().chain(others))?);
    command.env(FOLDER_VARIABLE, encode_path(&folder));
    Ok(command)
}
