//! Both ways to install, each used away from the checkout.
//!
//! Both build with the profile of the other tests, to share their compiled dependencies.

mod git;
mod tarball;
mod user;

use std::process::Command;

/// Runs a step of a build, which may take longer than a `Job` is allowed to, and gives its stdout.
#[track_caller]
fn build(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
