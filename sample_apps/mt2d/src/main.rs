//! A parallel finite-element solver for two-dimensional magnetotellurics.
//!
//! Rank 0 reads the model and broadcasts it, the ranks solve their tasks independently, and rank 0
//! gathers the responses by task index, so the output is the same for any number of ranks.

mod distribute;
mod elements;
mod eliminate;
mod exchange;
mod model;
mod response;
mod tridiagonal;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use crate::distribute::Distribution;
use crate::exchange::ROOT;
use crate::model::Model;

/// Computes apparent resistivity and phase over a two-dimensional earth.
#[derive(Parser)]
#[command(version, after_help = "Example: mpirun -n 4 mt2d models/graben.toml -o responses.csv")]
struct Args {
    /// The model, in TOML
    model: PathBuf,
    /// How the tasks (one frequency in one mode) are dealt to the ranks
    #[arg(short, long, value_enum, default_value_t)]
    distribution: Distribution,
    /// Write the CSV here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    let is_root = world.rank() == ROOT;
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(message) => {
            if is_root {
                let _ = message.print();
            }
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    let outcome = if is_root { lead(&world, &args) } else { follow(&world, &args) };
    outcome.map_or_else(
        |error| {
            eprintln!("mt2d: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Rank 0 finds every fault in the input before any work starts, and is the only one to report it.
fn lead(world: &SimpleCommunicator, args: &Args) -> Result<()> {
    let prepared = read_model(&args.model).and_then(|model| Ok((model, open_output(args)?)));
    exchange::share_text(world, prepared.as_ref().map_or("", |((text, _), _)| text));
    let ((_, model), output) = prepared?;
    let responses = distribute::solve(world, &model, args.distribution);
    response::write_csv(&model, &responses, BufWriter::new(output))
}

fn follow(world: &SimpleCommunicator, args: &Args) -> Result<()> {
    let text = exchange::share_text(world, "");
    if !text.is_empty() {
        distribute::solve(world, &Model::parse(&text)?, args.distribution);
    }
    Ok(())
}

fn read_model(path: &Path) -> Result<(String, Model)> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let model = Model::parse(&text).with_context(|| path.display().to_string())?;
    Ok((text, model))
}

fn open_output(args: &Args) -> Result<Box<dyn Write>> {
    let Some(path) = &args.output else { return Ok(Box::new(io::stdout())) };
    Ok(Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?))
}
