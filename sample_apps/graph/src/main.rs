//! Breadth-first search, shortest paths and PageRank on a graph that is divided among the ranks.

mod distributed;
mod input;
mod partition;
#[path = "../../../include/ptrace_regions.rs"]
mod ptrace_regions;
mod serial;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::distributed::Solver;
use crate::input::{Graph, MOST_VERTICES};
use crate::partition::Partition;
use crate::serial::Serial;

/// Runs breadth-first search, shortest paths and PageRank on a directed graph.
#[derive(Parser)]
#[command(version, after_help = "Example: mpirun -n 4 graph --partition edges")]
struct Args {
    /// An edge list, FROM TO [WEIGHT] on each line [default: a generated power-law graph]
    #[arg(conflicts_with_all = ["vertices", "degree", "seed"])]
    edges: Option<PathBuf>,
    /// What the ranks get equal shares of
    #[arg(short, long, value_enum, default_value_t)]
    partition: Partition,
    /// The generated graph's vertices
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..=MOST_VERTICES.into()))]
    vertices: u32,
    /// About how many edges it has for each vertex
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(1..=10_000))]
    degree: u32,
    /// Which of the possible graphs it is
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where the searches start
    #[arg(long, default_value_t = 0)]
    source: u32,
    /// PageRank's steps
    #[arg(long, default_value_t = 100)]
    steps: u32,
    /// Have rank 0 solve it again alone, by other methods, and compare
    #[arg(long)]
    check: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    let graph = load(&args);
    // Each rank reads the input itself. If any fails, all stop, and the first of those says why.
    let (own, mut first_failed) = (if graph.is_ok() { i32::MAX } else { world.rank() }, 0);
    world.all_reduce_into(&own, &mut first_failed, SystemOperation::min());
    let outcome = match graph {
        Ok(graph) if first_failed == i32::MAX => solve(&world, &graph, &args),
        Err(error) if first_failed == own => Err(error),
        _ => return ExitCode::SUCCESS,
    };
    outcome
        .inspect_err(|error| eprintln!("graph: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn load(args: &Args) -> Result<Graph> {
    let generated = Graph::Generated { vertices: args.vertices, degree: args.degree, seed: args.seed };
    let graph = args.edges.as_deref().map_or(Ok(generated), Graph::read)?;
    ensure!(
        args.source < graph.vertices(),
        "--source must be below {}, the number of vertices",
        graph.vertices()
    );
    Ok(graph)
}

fn in_region<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let _region = ptrace_regions::begin(name);
    work()
}

fn solve(world: &SimpleCommunicator, graph: &Graph, args: &Args) -> Result<()> {
    let solver = in_region("build", || Solver::new(world, graph, args.partition));
    let levels = in_region("breadth-first search", || solver.breadth_first(args.source));
    let distances = in_region("shortest paths", || solver.shortest_paths(args.source));
    let scores = in_region("PageRank", || solver.page_rank(args.steps));
    if world.rank() != 0 {
        return Ok(());
    }
    let farthest =
        |values: &[f64]| values.iter().copied().filter(|value| value.is_finite()).fold(0.0, f64::max);
    let reached = levels.iter().filter(|level| level.is_finite()).count();
    println!(
        "{} vertices, {} edges",
        graph.vertices(),
        (0..graph.vertices()).map(|vertex| graph.in_degree(vertex)).sum::<u64>()
    );
    println!(
        "breadth-first search: {reached} vertices within {} edges of vertex {}",
        farthest(&levels),
        args.source
    );
    println!("shortest paths: the longest is {}", farthest(&distances));
    if let Some((vertex, score)) = scores.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)) {
        println!("PageRank: vertex {vertex} leads with {score:.9}");
    }
    if args.check {
        let serial = Serial::new(graph);
        compare("breadth-first search", &levels, &serial.breadth_first(args.source))?;
        compare("shortest paths", &distances, &serial.shortest_paths(args.source))?;
        compare("PageRank", &scores, &serial.page_rank(args.steps))?;
        println!("all three agree with a serial run");
    }
    Ok(())
}

fn compare(what: &str, found: &[f64], expected: &[f64]) -> Result<()> {
    for (vertex, (found, expected)) in found.iter().zip(expected).enumerate() {
        let agrees = found == expected || (found - expected).abs() <= 1e-9 * found.min(*expected);
        ensure!(agrees, "{what} gives {found} for vertex {vertex}, and a serial run gives {expected}");
    }
    Ok(())
}
