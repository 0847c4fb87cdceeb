//! Runs the built `ptrace-run` on real MPIs. Several tests time planted delays, so run them one at a
//! time: `cargo test -p ptrace-tests -- --test-threads=1`.

mod commands;
mod endings;
mod findings;
mod formats;
mod hardships;
mod hostile;
mod hosts;
mod languages;
mod launching;
mod network;
mod report;
mod sample_apps;
mod samples;
mod spans;
mod sweep;
mod traffic;
mod waits;
