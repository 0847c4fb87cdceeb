//! MPI's collectives for learners: `tour` calls each once, and `deal` uses them to share out work.

mod deal;
mod tour;

use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::deal::Deal;

const ROOT: mpi::Rank = 0;

/// Calls each common collective once, and then deals items to the ranks in three ways.
#[derive(Parser)]
#[command(version, after_help = "Example: ptrace-run mpirun -n 4 collectives --deal remainder")]
struct Args {
    /// Skip the tour, and deal in this way only
    #[arg(long, value_enum)]
    deal: Option<Deal>,
    /// How many items to deal
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(i32).range(1..=1_000_000))]
    items: i32,
    /// How long the work on one item takes
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 30)]
    item_ms: u32,
}

fn main() {
    let args = Args::parse();
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    if args.deal.is_none() {
        tour::run(&world);
    }
    for deal in args.deal.as_ref().map_or(Deal::value_variants(), std::slice::from_ref) {
        deal.run(&world, args.items, Duration::from_millis(args.item_ms.into()));
    }
}

/// Where each rank's part starts, when parts of these lengths lie side by side.
fn starts(counts: &[i32]) -> Vec<i32> {
    counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect()
}
