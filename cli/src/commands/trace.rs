//! `ptrace-run COMMAND...`: records a run.

use std::ffi::OsString;
use std::process::ExitCode;

pub fn run(command: &[OsString]) -> anyhow::Result<ExitCode> {
    anyhow::bail!("cannot trace {command:?} yet")
}
