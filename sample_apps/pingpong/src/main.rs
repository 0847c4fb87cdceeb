//! Bounces a message between the first rank and the last, for each size. Half a round trip is the
//! time of one transfer.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use mpi::topology::Process;
use mpi::traits::{Communicator, Destination, Source};

/// Enough for a steady median, however long the messages are.
const FEWEST_TRIPS: usize = 20;
/// Long messages make fewer trips, so that no size moves much more than this.
const BYTES_PER_SIZE: usize = 200 << 20;

/// Measures latency and bandwidth between two ranks, by message size.
#[derive(Parser)]
#[command(version, after_help = "Example: mpirun -n 2 pingpong --largest 1048576")]
struct Args {
    /// Sizes double from one byte up to this many
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    largest: u32,
    /// Round trips for each size; long messages make fewer
    #[arg(long, value_name = "N", default_value_t = 2000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    trips: u32,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    let last = world.size() - 1;
    if last == 0 {
        eprintln!("pingpong: it takes two ranks; start it with mpirun -n 2");
        return ExitCode::FAILURE;
    }
    let mut buffer = vec![1u8; args.largest as usize];
    for size in (0..=args.largest.ilog2()).map(|power| 1 << power) {
        let trips = (args.trips as usize).min(FEWEST_TRIPS.max(BYTES_PER_SIZE / size));
        let message = &mut buffer[..size];
        if world.rank() == 0 {
            report(size, ping(&world.process_at_rank(last), message, trips));
        } else if world.rank() == last {
            pong(&world.process_at_rank(0), message, trips);
        }
    }
    ExitCode::SUCCESS
}

/// Half of the median round trip, in seconds. The median ignores the first trips, which set up the
/// connection.
fn ping(partner: &Process, message: &mut [u8], trips: usize) -> f64 {
    let mut clock = Vec::with_capacity(trips + 1);
    clock.push(Instant::now());
    for _ in 0..trips {
        partner.send(message);
        partner.receive_into(message);
        clock.push(Instant::now());
    }
    let mut times: Vec<_> = clock.windows(2).map(|pair| pair[1] - pair[0]).collect();
    times.select_nth_unstable(trips / 2).1.as_secs_f64() / 2.0
}

fn pong(partner: &Process, message: &mut [u8], trips: usize) {
    for _ in 0..trips {
        partner.receive_into(message);
        partner.send(message);
    }
}

fn report(size: usize, seconds: f64) {
    if size == 1 {
        println!("{:>10} {:>12} {:>12}", "bytes", "microseconds", "MB/s");
    }
    println!("{size:>10} {:>12.3} {:>12.1}", seconds * 1e6, size as f64 / seconds / 1e6);
}
