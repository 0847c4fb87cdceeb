//! `ptrace-run`: traces a command, or answers questions about a trace.

mod commands;
mod console;
mod progress;
mod selection;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Trace an MPI program and see where its time went.
#[derive(Parser)]
#[command(name = "ptrace-run", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Summary(commands::summary::Args),
    View(commands::view::Args),
    Report(commands::report::Args),
    Export(commands::export::Args),
    Predict(commands::predict::Args),
    Compare(commands::compare::Args),
    Scaling(commands::scaling::Args),
    #[command(external_subcommand)]
    Trace(Vec<OsString>),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Summary(args) => commands::summary::run(&args),
        Command::View(args) => commands::view::run(&args),
        Command::Report(args) => commands::report::run(&args),
        Command::Export(args) => commands::export::run(&args),
        Command::Predict(args) => commands::predict::run(&args),
        Command::Compare(args) => commands::compare::run(&args),
        Command::Scaling(args) => commands::scaling::run(&args),
        Command::Trace(command) => commands::trace::run(&command),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("ptrace-run: {error:#}");
        ExitCode::from(2)
    })
}
