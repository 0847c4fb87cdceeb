//! `ptrace-run`: traces a command, or answers questions about a trace.

mod commands;
mod console;
mod launch;
mod options;
mod progress;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ptrace_analyzer::present::text::printable;

const EXAMPLES: &str = "\
Examples:
  ptrace-run mpirun -n 8 ./app          trace a run and print where its time went
  srun ptrace-run -o big ./app          the same, from inside the launcher
  ptrace-run view trace-1               open the timeline
  ptrace-run report trace-1 -o app.html
  ptrace-run sweep --ranks 1,2,4,8 -o study -- mpirun -n {ranks} ./app";

/// Trace an MPI program and see where its time went.
#[derive(Parser)]
#[command(name = "ptrace-run", version, before_help = EXAMPLES)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
#[command(subcommand_value_name = "ANALYSIS", subcommand_help_heading = "Analyses")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    trace: commands::trace::Args,
    /// Print the man page, or a shell's completions
    #[arg(long, value_name = "WHAT", exclusive = true)]
    generate: Option<commands::generate::What>,
}

#[derive(Subcommand)]
enum Command {
    Summary(commands::summary::Args),
    View(commands::view::Args),
    Report(commands::report::Args),
    Export(commands::export::Args),
    Predict(commands::predict::Args),
    Compare(commands::compare::Args),
    Sweep(commands::sweep::Args),
    Scaling(commands::scaling::Args),
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        console::note(&format!("ptrace-run: {}", printable(&format!("{error:#}"))));
        ExitCode::from(2)
    })
}

/// A mistaken argument is quoted as it is, and may be a file's name with escape codes in it.
fn parse() -> anyhow::Result<Cli> {
    Cli::try_parse().map_err(|error| {
        let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        match words.filter(|_| error.use_stderr()).find(|word| printable(word) != *word) {
            Some(word) => anyhow::anyhow!("{}, and an argument has control characters: {word}", error.kind()),
            None => error.exit(),
        }
    })
}

fn run() -> anyhow::Result<ExitCode> {
    // A rank's own arguments are not for this program to parse.
    if let [_, option, words @ ..] = &std::env::args_os().collect::<Vec<_>>()[..]
        && option == launch::agent::OPTION
    {
        return Err(launch::agent::become_rank(words));
    }
    let cli = parse()?;
    if let Some(what) = cli.generate {
        return commands::generate::run(what, Cli::command());
    }
    let Some(command) = cli.command else { return commands::trace::run(&cli.trace) };
    match command {
        Command::Summary(args) => commands::summary::run(&args),
        Command::View(args) => commands::view::run(&args),
        Command::Report(args) => commands::report::run(&args),
        Command::Export(args) => commands::export::run(&args),
        Command::Predict(args) => commands::predict::run(&args),
        Command::Compare(args) => commands::compare::run(&args),
        Command::Sweep(args) => commands::sweep::run(&args),
        Command::Scaling(args) => commands::scaling::run(&args),
    }
}
