//! All-to-all on a tree of switches: two schedules that never share a link, beside `MPI_Alltoall`.
//!
//! Each rank stands for one host. `schedule` says who sends what in each phase, `plan` picks out one
//! rank's part, and `exchange` carries it out.

mod exchange;
mod plan;
mod schedule;
#[cfg(test)]
mod tests;
mod tree;

use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::plan::Step;
use crate::tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Algorithm {
    /// Each block by itself, in as many phases as the bound; for any tree
    Direct,
    /// Fewer and longer messages; for two or more equal switches
    Combining,
    /// MPI_Alltoall
    Library,
}

/// Times all-to-all exchanges between hosts on a tree of switches, and checks what arrives.
#[derive(Parser)]
#[command(version, after_help = "Example: mpirun -n 8 --map-by node alltoall --tree '4,(4)'")]
struct Args {
    /// What hangs on the top switch, in the order of the ranks: a number is that many hosts, and
    /// parentheses hold a further switch [default: two cascaded switches]
    #[arg(long)]
    tree: Option<Tree>,
    /// Which to run [default: all that fit the tree]
    #[arg(short, long, value_enum, value_delimiter = ',')]
    algorithm: Vec<Algorithm>,
    /// What each rank has for each other
    #[arg(long, value_name = "BYTES", default_value_t = 256 << 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    block: u32,
    /// Exchanges with each algorithm; the median time is printed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    let Err(problem) = compare(&world, &args) else { return ExitCode::SUCCESS };
    if world.rank() == 0 {
        eprintln!("alltoall: {problem}");
    }
    ExitCode::FAILURE
}

/// All ranks come to the same result.
fn compare(world: &SimpleCommunicator, args: &Args) -> Result<(), String> {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let halves = if ranks == 1 { "1".into() } else { format!("{},({})", ranks.div_ceil(2), ranks / 2) };
    let tree = args.tree.clone().map_or_else(|| halves.parse(), Ok)?;
    if tree.host_count() != ranks {
        return Err(format!("the tree has {} hosts, but the job has {ranks} ranks", tree.host_count()));
    }
    if args.block as usize * ranks > i32::MAX as usize {
        return Err("a rank's blocks must add up to less than 2 GiB; choose a smaller --block".into());
    }
    let switches = tree.equal_switches();
    if switches.is_none() && args.algorithm.contains(&Algorithm::Combining) {
        return Err(
            "combining needs two or more equal switches that meet in one point, as in (2),(2),(2)".into()
        );
    }
    if rank == 0 {
        println!("The busiest link carries {} blocks of {} bytes each way.", tree.bound(), args.block);
    }
    for &algorithm in if args.algorithm.is_empty() { Algorithm::value_variants() } else { &args.algorithm } {
        let phases = match (algorithm, &switches) {
            (Algorithm::Direct, _) => Some(schedule::direct(&tree)),
            (Algorithm::Combining, Some(switches)) => Some(schedule::combining(switches)),
            (Algorithm::Combining, None) => continue,
            (Algorithm::Library, _) => None,
        };
        let steps = phases.map(|phases| plan::steps(&tree, &phases, rank));
        let name = format!("{algorithm:?}").to_lowercase();
        let times = (0..args.repeat).map(|round| time(world, steps.as_deref(), args.block as usize, round));
        let mut times: Vec<f64> =
            times.collect::<Option<_>>().ok_or(format!("{name} delivered wrong data"))?;
        times.sort_by(f64::total_cmp);
        if rank == 0 {
            let phases = steps.map(|steps| format!(" in {} phases", steps.len())).unwrap_or_default();
            println!("{name:<10}{:>10.6} s{phases}, data checked", times[times.len() / 2]);
        }
    }
    Ok(())
}

/// The slowest rank's seconds for one exchange; None if any rank received a wrong byte.
fn time(world: &SimpleCommunicator, steps: Option<&[Step]>, block: usize, round: u32) -> Option<f64> {
    let (me, everyone) = (world.rank(), 0..world.size());
    let given: Vec<u8> = everyone.clone().flat_map(|to| contents(me, to, round).take(block)).collect();
    let mut taken = vec![0u8; given.len()];

    world.barrier();
    let start = Instant::now();
    match steps {
        Some(steps) => exchange::run(world, steps, &given, &mut taken),
        None => world.all_to_all_into(&given, &mut taken),
    }
    let (mut slowest, mut faulty_ranks) = (0.0, 0);
    world.all_reduce_into(&start.elapsed().as_secs_f64(), &mut slowest, SystemOperation::max());

    let is_faulty = everyone.flat_map(|from| contents(from, me, round).take(block)).ne(taken);
    world.all_reduce_into(&i32::from(is_faulty), &mut faulty_ranks, SystemOperation::sum());
    (faulty_ranks == 0).then_some(slowest)
}

/// Bytes that differ with the sender, the receiver, the round and the position.
fn contents(from: i32, to: i32, round: u32) -> impl Iterator<Item = u8> {
    let mut state = (from as u64) << 48 | (to as u64) << 32 | u64::from(round);
    std::iter::repeat_with(move || {
        state = (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        (state >> 56) as u8
    })
}
