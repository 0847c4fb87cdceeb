//! The same results by other methods on one process, which follow edges forward: a queue, Dijkstra's
//! heap, and scores that are pushed.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::distributed::DAMPING;
use crate::input::Graph;
use crate::partition::Part;

/// Each vertex's outgoing edges, with their weights.
pub struct Serial(Vec<Vec<(u32, f32)>>);

impl Serial {
    pub fn new(graph: &Graph) -> Self {
        let mut outgoing = vec![Vec::new(); graph.vertices() as usize];
        for (vertex, edges) in Part::build(graph, 0..graph.vertices()).rows() {
            edges.iter().for_each(|edge| outgoing[edge.from as usize].push((vertex as u32, edge.weight)));
        }
        Self(outgoing)
    }

    pub fn breadth_first(&self, source: u32) -> Vec<f64> {
        let (mut levels, mut queue) = (vec![f64::INFINITY; self.0.len()], VecDeque::from([(source, 0.0)]));
        while let Some((vertex, level)) = queue.pop_front() {
            if levels[vertex as usize].is_infinite() {
                levels[vertex as usize] = level;
                queue.extend(self.0[vertex as usize].iter().map(|&(to, _)| (to, level + 1.0)));
            }
        }
        levels
    }

    pub fn shortest_paths(&self, source: u32) -> Vec<f64> {
        let mut distances = vec![f64::INFINITY; self.0.len()];
        // Numbers from 0 up are in the same order as their bits.
        let mut heap = BinaryHeap::from([Reverse((0, source))]);
        while let Some(Reverse((bits, vertex))) = heap.pop() {
            let distance = f64::from_bits(bits);
            if distances[vertex as usize].is_infinite() {
                distances[vertex as usize] = distance;
                let onward = self.0[vertex as usize].iter();
                heap.extend(
                    onward.map(|&(to, weight)| Reverse(((distance + f64::from(weight)).to_bits(), to))),
                );
            }
        }
        distances
    }

    pub fn page_rank(&self, steps: u32) -> Vec<f64> {
        let count = self.0.len();
        (0..steps).fold(vec![1.0 / count as f64; count], |scores, _| {
            let (mut next, mut for_all) = (vec![0.0; count], 1.0 - DAMPING);
            for (edges, score) in self.0.iter().zip(scores) {
                for_all += if edges.is_empty() { DAMPING * score } else { 0.0 };
                edges.iter().for_each(|&(to, _)| next[to as usize] += DAMPING * score / edges.len() as f64);
            }
            next.into_iter().map(|score| score + for_all / count as f64).collect()
        })
    }
}
