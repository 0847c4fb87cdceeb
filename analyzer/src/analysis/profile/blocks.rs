//! Sums the messages between blocks of ranks and of hosts, for a run with too many pairs to list.

use super::traffic::Link;
use crate::model::{Rank, Run};
use crate::summary::{BlockPair, BlockTraffic, Blocks};

const MOST_A_SIDE: usize = 256;

#[derive(Clone)]
struct Sums {
    members_each: usize,
    /// By rank.
    block_of: Vec<Option<usize>>,
    /// Empty until it is needed.
    cells: Vec<Link>,
}

impl Sums {
    fn new(count: usize, members: impl Iterator<Item = Option<usize>>) -> Self {
        let members_each = count.div_ceil(MOST_A_SIDE).max(1);
        let block_of = members.map(|member| Some(member? / members_each)).collect();
        Self { members_each, block_of, cells: Vec::new() }
    }

    fn add(&mut self, from: Rank, to: Rank, link: &Link) {
        self.cells.resize_with(MOST_A_SIDE * MOST_A_SIDE, Link::default);
        if let Some((row, column)) = self.block_of[from.index()].zip(self.block_of[to.index()]) {
            self.cells[row * MOST_A_SIDE + column].add(link);
        }
    }

    fn finish(self) -> BlockTraffic {
        let first = |block: usize| (block * self.members_each) as u32;
        let pair = |(at, link): (usize, &Link)| BlockPair {
            from: first(at / MOST_A_SIDE),
            to: first(at % MOST_A_SIDE),
            count: link.count,
            bytes: link.bytes,
            wait_s: link.wait.seconds(),
        };
        let pairs = self.cells.iter().enumerate().filter(|(_, link)| link.count > 0).map(pair).collect();
        BlockTraffic { members_each: self.members_each as u32, pairs }
    }
}

#[derive(Clone)]
pub struct BlockSums {
    ranks: Sums,
    hosts: Sums,
}

impl BlockSums {
    pub fn new(run: &Run) -> Self {
        Self {
            ranks: Sums::new(run.ranks.len(), (0..run.ranks.len()).map(Some)),
            hosts: Sums::new(run.hosts.len(), run.ranks.iter().map(|rank| Some(rank.host?.index()))),
        }
    }

    pub fn add(&mut self, from: Rank, to: Rank, link: &Link) {
        self.ranks.add(from, to, link);
        self.hosts.add(from, to, link);
    }

    pub fn finish(self) -> Blocks {
        Blocks { ranks: self.ranks.finish(), hosts: self.hosts.finish() }
    }
}
