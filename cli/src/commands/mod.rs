//! One module per command: its arguments, and a `run` that gives the exit status.

pub mod compare;
pub mod export;
pub mod generate;
pub mod predict;
pub mod report;
pub mod scaling;
pub mod summary;
pub mod sweep;
pub mod trace;
pub mod view;
