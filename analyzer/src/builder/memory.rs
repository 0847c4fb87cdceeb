//! A trace held in memory.

use crate::Result;
use crate::model::{Batch, Call, CallStream, Fate, Nanos, Rank, RankInfo, Run, SiteId, Trace, Usage};

/// Its fields are open, so that a test can add what no script says.
#[derive(Clone, Debug, Default)]
pub struct MemoryTrace {
    pub run: Run,
    /// Each rank's calls.
    pub calls: Vec<Batch>,
    /// Each rank's resource use.
    pub usage: Vec<Vec<Usage>>,
}

impl MemoryTrace {
    /// The sites with this label.
    pub fn sites(&self, label: &str) -> Vec<SiteId> {
        (0..self.run.sites.len() as u32).map(SiteId).filter(|&id| self.run.site(id).label == label).collect()
    }

    /// As if the rank's files were lost.
    pub fn without_rank(mut self, rank: u32) -> Self {
        self.run.ranks[rank as usize] = RankInfo { fate: Fate::Missing, ..RankInfo::default() };
        self.calls[rank as usize].clear();
        self
    }

    /// As if the rank's clock were ahead by `offset`.
    pub fn with_clock_offset(mut self, rank: u32, offset: Nanos) -> Self {
        let info = &mut self.run.ranks[rank as usize];
        let calls = self.calls[rank as usize].calls.iter_mut().flat_map(|c| [&mut c.enter, &mut c.leave]);
        for time in calls.chain(&mut info.started).chain(&mut info.finalized).chain([&mut info.last_seen]) {
            *time += offset;
        }
        self
    }
}

impl Trace for MemoryTrace {
    fn run(&self) -> &Run {
        &self.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        Ok(Box::new(Stream { all: &self.calls[rank.index()], next: 0 }))
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        Ok(self.usage.get(rank.index()).cloned().unwrap_or_default())
    }
}

struct Stream<'a> {
    all: &'a Batch,
    next: usize,
}

impl CallStream for Stream<'_> {
    fn read(&mut self, batch: &mut Batch, limit: usize) -> Result<()> {
        for call in self.all.calls[self.next..].iter().take(limit) {
            batch.calls.push(Call { first_op: batch.ops.len() as u32, ..*call });
            batch.ops.extend_from_slice(self.all.ops_of(call));
            self.next += 1;
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.next as u64
    }
}
