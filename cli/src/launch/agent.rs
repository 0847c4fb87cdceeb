//! Reaches Open MPI's ranks on other hosts, to which its launcher does not pass `LD_PRELOAD`.
//!
//! Open MPI starts each rank through an "agent" if one is set. Ours is this executable, which adds the
//! library to the environment and becomes the rank.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Context;
use ptrace_format::folder::{decode_path, encode_path};
use ptrace_format::stable_hash;

use super::library;

pub const OPTION: &str = "--as-rank-of";

/// Open MPI 4's name for the setting, and Open MPI 5's.
const SETTINGS: [&str; 2] = ["OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"];

/// Open MPI passes on the variables that start with `OMPI_`, so others travel behind this prefix.
const CARRIER: &str = "OMPI_PTRACE_RUN_SET_";

/// Sets a variable for the command and for its ranks on every host.
pub fn set_on_every_host(command: &mut Command, name: &str, value: &str) {
    command.env(name, value).env(format!("{CARRIER}{name}"), value);
}

/// An agent that the user has set runs after ours.
pub fn announce(command: &mut Command, folder: &Path) -> anyhow::Result<()> {
    let folder = std::path::absolute(folder)?;
    let ours = format!("{} {OPTION} {}", plain_executable(&folder)?.display(), encode_path(&folder));
    for setting in SETTINGS {
        command.env(setting, env::var(setting).map_or(ours.clone(), |theirs| format!("{ours} {theirs}")));
    }
    Ok(())
}

/// Open MPI splits the setting at spaces, so an executable with one in its path gets a link.
fn plain_executable(folder: &Path) -> anyhow::Result<PathBuf> {
    let executable = env::current_exe()?;
    if library::is_plain(&executable) {
        return Ok(executable);
    }
    let name =
        format!("agent-{:016x}", stable_hash(executable.as_os_str().as_encoded_bytes().iter().copied()));
    let link = library::install(folder)?.with_file_name(name);
    match symlink(&executable, &link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(error).context(link.display().to_string())
        }
        _ => Ok(link),
    }
}

/// Becomes the rank; returns only if that fails. `words` are the encoded folder and the rank's command.
pub fn become_rank(words: &[OsString]) -> anyhow::Error {
    let [folder, program, arguments @ ..] = words else {
        return anyhow::anyhow!("{OPTION} needs a folder and a command");
    };
    // Open MPI also looks where its --path option says, and in the working directory.
    let search = [env::var_os("OMPI_exec_path"), env::var_os("PATH"), Some(".".into())];
    let path = search.into_iter().find_map(|folders| which::which_in(program, folders, ".").ok());
    let executable = path.as_ref().map_or(program.as_os_str(), |path| path.as_os_str());
    let traced = decode_path(folder)
        .context("its folder is unreadable")
        .and_then(|folder| super::traced(executable, arguments, &folder));
    let mut command = traced.unwrap_or_else(|error| {
        crate::console::note(&format!("ptrace-run: a rank runs untraced: {error:#}"));
        let mut untraced = Command::new(executable);
        untraced.args(arguments);
        untraced
    });
    command.envs(
        env::vars_os()
            .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix(CARRIER)?.to_owned(), value))),
    );
    anyhow::Error::new(command.arg0(program).exec()).context(format!("cannot run {}", program.display()))
}
