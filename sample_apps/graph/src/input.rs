//! The graph: generated with a power law, or read from an edge list. It is directed and weighted.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Each rank holds a few numbers for every vertex.
pub const MOST_VERTICES: u32 = 100_000_000;

/// An edge, as the vertex that it leads to sees it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub weight: f32,
}

pub enum Graph {
    /// Any rank can make any vertex's edges, so none makes more than its own.
    Generated { vertices: u32, degree: u32, seed: u64 },
    /// Each vertex's incoming edges.
    Listed(Vec<Vec<Edge>>),
}

/// Vertex v has edges in proportion to v^-SKEW, which gives degrees a power law with exponent 2.3.
const SKEW: f64 = 0.75;

impl Graph {
    pub fn vertices(&self) -> u32 {
        match self {
            Self::Generated { vertices, .. } => *vertices,
            Self::Listed(edges) => edges.len() as u32,
        }
    }

    pub fn in_degree(&self, vertex: u32) -> u64 {
        match *self {
            Self::Generated { vertices, degree, .. } => {
                let place = (f64::from(vertex) + 1.0) / f64::from(vertices);
                (f64::from(degree) * (1.0 - SKEW) * place.powf(-SKEW)).round().max(1.0) as u64
            }
            Self::Listed(ref edges) => edges[vertex as usize].len() as u64,
        }
    }

    pub fn append_edges_to(&self, vertex: u32, edges: &mut Vec<Edge>) {
        match *self {
            Self::Generated { vertices, seed, .. } => {
                let stream = mix(mix(seed) ^ u64::from(vertex));
                edges.extend((0..self.in_degree(vertex)).map(|nth| {
                    let bits = mix(stream.wrapping_add(nth));
                    let uniform = (bits >> 11) as f64 / (1u64 << 53) as f64;
                    // The fourth power inverts the distribution that SKEW gives.
                    Edge {
                        from: (uniform.powi(4) * f64::from(vertices)) as u32,
                        weight: (1 + bits % 100) as f32,
                    }
                }));
            }
            Self::Listed(ref listed) => edges.extend(&listed[vertex as usize]),
        }
    }

    /// Lines of `FROM TO [WEIGHT]`. Those that start with `#` or `%` are comments.
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut edges = Vec::<Vec<Edge>>::new();
        for (number, line) in (1..).zip(BufReader::new(file).lines()) {
            let parsed = line.map_err(Into::into).and_then(|line| parse(&line));
            if let Some((to, edge)) = parsed.with_context(|| format!("{}, line {number}", path.display()))? {
                edges.resize_with(edges.len().max(to.max(edge.from) as usize + 1), Vec::new);
                edges[to as usize].push(edge);
            }
        }
        ensure!(
            !edges.is_empty(),
            "{} has no edges; give one on each line, as FROM TO [WEIGHT]",
            path.display()
        );
        Ok(Self::Listed(edges))
    }
}

fn parse(line: &str) -> Result<Option<(u32, Edge)>> {
    let vertex = |word: &str| {
        let vertex = word.parse().ok().filter(|&vertex| vertex < MOST_VERTICES);
        vertex.with_context(|| format!("a vertex is a whole number below {MOST_VERTICES}, not {word:?}"))
    };
    let (from, to, weight) = match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] => return Ok(None),
        [first, ..] if first.starts_with(['#', '%']) => return Ok(None),
        [from, to] => (from, to, "1"),
        [from, to, weight] => (from, to, weight),
        _ => bail!("an edge is FROM TO [WEIGHT]"),
    };
    let length = weight.parse().ok().filter(|length: &f32| length.is_finite() && *length >= 0.0);
    let weight = length.with_context(|| format!("a weight is a number from 0 up, not {weight:?}"))?;
    Ok(Some((vertex(to)?, Edge { from: vertex(from)?, weight })))
}

/// SplitMix64's step.
fn mix(state: u64) -> u64 {
    let bits = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
