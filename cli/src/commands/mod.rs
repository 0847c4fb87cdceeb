//! One module per command: its arguments, and a `run` that gives the exit status.

pub mod summary;
pub mod trace;
