//! The three algorithms in parallel. In each step a rank computes its own vertices from their incoming
//! edges, and then all ranks exchange the values. The results do not depend on the partition.

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::input::Graph;
use crate::partition::{Part, Partition};

/// The chance that PageRank's surfer follows an edge.
pub const DAMPING: f64 = 0.85;

pub struct Solver<'a> {
    world: &'a SimpleCommunicator,
    part: Part,
    vertices: usize,
    counts: Vec<i32>,
    starts: Vec<i32>,
}

/// Each algorithm exchanges on a line of its own, so that a trace tells them apart.
#[collapse_debuginfo(yes)]
macro_rules! exchange {
    ($solver:expr, $own:expr, $all:expr) => {
        $solver.world.all_gather_varcount_into(
            &$own[..],
            &mut PartitionMut::new(&mut $all[..], &$solver.counts[..], &$solver.starts[..]),
        )
    };
}

impl<'a> Solver<'a> {
    pub fn new(world: &'a SimpleCommunicator, graph: &Graph, partition: Partition) -> Self {
        let (bounds, rank) = (partition.bounds(graph, world.size() as u32), world.rank() as usize);
        Self {
            world,
            part: Part::build(graph, bounds[rank]..bounds[rank + 1]),
            vertices: graph.vertices() as usize,
            counts: bounds.windows(2).map(|range| (range[1] - range[0]) as i32).collect(),
            starts: bounds.windows(2).map(|range| range[0] as i32).collect(),
        }
    }

    /// Each vertex's number of edges from `source`; infinite where there is no path.
    pub fn breadth_first(&self, source: u32) -> Vec<f64> {
        let mut levels = self.unreached_but(source);
        for level in (0..).map(f64::from) {
            let own = expand_frontier(&self.part, &levels, level);
            exchange!(self, own, levels);
            if !levels.contains(&(level + 1.0)) {
                break;
            }
        }
        levels
    }

    /// Each vertex's distance from `source`, by Bellman and Ford's method.
    pub fn shortest_paths(&self, source: u32) -> Vec<f64> {
        let (mut distances, mut next) = (self.unreached_but(source), vec![0.0; self.vertices]);
        loop {
            let own = relax_edges(&self.part, &distances);
            exchange!(self, own, next);
            if next == distances {
                return distances;
            }
            std::mem::swap(&mut distances, &mut next);
        }
    }

    pub fn page_rank(&self, steps: u32) -> Vec<f64> {
        let (mut own_edges, mut out_degrees) = (vec![0u64; self.vertices], vec![0u64; self.vertices]);
        self.part.edges.iter().for_each(|edge| own_edges[edge.from as usize] += 1);
        self.world.all_reduce_into(&own_edges[..], &mut out_degrees[..], SystemOperation::sum());

        let mut scores = vec![1.0 / self.vertices as f64; self.vertices];
        for _ in 0..steps {
            // A vertex with no way out hands its score to all.
            let mut stranded = 0.0;
            for (score, &degree) in scores.iter_mut().zip(&out_degrees) {
                if degree == 0 { stranded += *score } else { *score /= degree as f64 }
            }
            let own = gather_scores(
                &self.part,
                &scores,
                (1.0 - DAMPING + DAMPING * stranded) / self.vertices as f64,
            );
            exchange!(self, own, scores);
        }
        scores
    }

    fn unreached_but(&self, source: u32) -> Vec<f64> {
        let mut values = vec![f64::INFINITY; self.vertices];
        values[source as usize] = 0.0;
        values
    }
}

fn expand_frontier(part: &Part, levels: &[f64], level: f64) -> Vec<f64> {
    let rows = part.rows().map(|(vertex, edges)| {
        let is_next =
            levels[vertex].is_infinite() && edges.iter().any(|edge| levels[edge.from as usize] == level);
        if is_next { level + 1.0 } else { levels[vertex] }
    });
    rows.collect()
}

fn relax_edges(part: &Part, distances: &[f64]) -> Vec<f64> {
    let mut own = Vec::with_capacity(part.vertices.len());
    for (vertex, edges) in part.rows() {
        let mut shortest = distances[vertex];
        for edge in edges {
            shortest = shortest.min(distances[edge.from as usize] + f64::from(edge.weight));
        }
        own.push(shortest);
    }
    own
}

fn gather_scores(part: &Part, shares: &[f64], base: f64) -> Vec<f64> {
    let mut own = Vec::with_capacity(part.vertices.len());
    for (_, edges) in part.rows() {
        let mut sum = 0.0;
        for edge in edges {
            sum += shares[edge.from as usize];
        }
        own.push(base + DAMPING * sum);
    }
    own
}
