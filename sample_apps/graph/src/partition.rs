//! Gives each rank a range of vertices, with the edges that lead to them.

use std::ops::Range;

use crate::input::{Edge, Graph};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Partition {
    /// The same number of vertices for each rank
    #[default]
    Vertices,
    /// About the same number of edges for each rank
    Edges,
}

/// Visiting a vertex takes about as long as this many edges.
const VERTEX_COST: u64 = 4;

impl Partition {
    /// Where each rank's range starts, and where the last one ends.
    pub fn bounds(self, graph: &Graph, ranks: u32) -> Vec<u32> {
        let cost = |vertex| match self {
            Self::Vertices => 1,
            Self::Edges => VERTEX_COST + graph.in_degree(vertex),
        };
        let total: u64 = (0..graph.vertices()).map(cost).sum();
        let (mut bounds, mut before) = (Vec::new(), 0);
        for vertex in 0..graph.vertices() {
            while before * u64::from(ranks) >= total * bounds.len() as u64 {
                bounds.push(vertex);
            }
            before += cost(vertex);
        }
        bounds.resize(ranks as usize + 1, graph.vertices());
        bounds
    }
}

/// The incoming edges of a range of vertices.
pub struct Part {
    pub vertices: Range<u32>,
    pub edges: Vec<Edge>,
    starts: Vec<usize>,
}

impl Part {
    #[inline(never)]
    pub fn build(graph: &Graph, vertices: Range<u32>) -> Self {
        let (mut edges, mut starts) = (Vec::new(), vec![0]);
        for vertex in vertices.clone() {
            graph.append_edges_to(vertex, &mut edges);
            starts.push(edges.len());
        }
        Self { vertices, edges, starts }
    }

    pub fn rows(&self) -> impl Iterator<Item = (usize, &[Edge])> {
        (self.vertices.start as usize..).zip(self.starts.windows(2).map(|row| &self.edges[row[0]..row[1]]))
    }
}
