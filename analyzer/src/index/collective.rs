//! Finds every member's call of one collective: who gave how much to whom, and who came last.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::timeline::{Stop, unless_stopped};
use super::{IndexedCall, LaneId, Operation, Timeline};
use crate::Result;
use crate::model::{CommId, Nanos, Rank, Run};
use crate::network::{Contribution, Tally};
use crate::summary::Implied;

/// A member is looked for this many blocks before and after the moment of the call that was asked about.
const FURTHEST_BLOCKS: usize = 256;

#[derive(Clone, Debug)]
pub struct Gathering {
    /// The last to come is the first.
    pub members: Vec<Member>,
    /// Those whose call is not in the trace.
    pub absent: Vec<Rank>,
    pub traffic: Implied,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub rank: Rank,
    pub call: IndexedCall,
    /// How long after the first it came.
    pub lateness: Nanos,
    /// Its payload, its own part included.
    pub bytes: u64,
}

fn collectives(call: &IndexedCall) -> impl Iterator<Item = (CommId, u32)> {
    call.operations.iter().filter_map(|operation| match *operation {
        Operation::Collective { comm, serial, .. } => Some((comm, serial)),
        _ => None,
    })
}

impl Timeline {
    /// None unless the call starts a collective.
    pub fn gathering(&self, run: &Run, call: &IndexedCall, stop: Stop) -> Result<Option<Gathering>> {
        let Some(wanted) = collectives(call).next() else { return Ok(None) };
        let ranks = &run.communicator(wanted.0).members;
        let search = |&rank: &Rank| {
            unless_stopped(stop)?;
            let mut found =
                self.lanes_of(rank).map(|lane| self.collective_near(lane, wanted, call.timing.enter));
            found.find_map(Result::transpose).transpose()
        };
        let calls: Vec<_> = ranks.par_iter().map(search).collect::<Result<_>>()?;
        let first = calls.iter().flatten().map(|call| call.timing.enter).min().unwrap_or_default();
        let (mut members, mut absent, mut tally) = (Vec::new(), Vec::new(), Tally::new(run));
        for (&rank, call) in ranks.iter().zip(calls) {
            let Some(call) = call else {
                absent.push(rank);
                continue;
            };
            let is_other = |operation: &&Operation| !matches!(**operation, Operation::Collective { comm, serial, .. } if (comm, serial) == wanted);
            let mut operations = call.operations.iter().skip_while(is_other);
            let Some(&Operation::Collective { comm, root, bytes, .. }) = operations.next() else { continue };
            let shares = operations.map_while(|operation| match *operation {
                Operation::Share { to, bytes } => Some((to, bytes)),
                _ => None,
            });
            tally.add(Contribution { rank, site: call.timing.site, comm, root }, bytes, shares);
            members.push(Member { rank, lateness: call.timing.enter - first, bytes, call });
        }
        members.sort_by_key(|member| Reverse(member.lateness));
        Ok(Some(Gathering { members, absent, traffic: tally.finish(|_| true) }))
    }

    /// Searches outward from `time`, in each direction until it meets a collective on the far side of the
    /// wanted one. The root of a broadcast can be many calls ahead of the others.
    fn collective_near(
        &self,
        lane: LaneId,
        wanted: (CommId, u32),
        time: Nanos,
    ) -> Result<Option<IndexedCall>> {
        let blocks = self.blocks(lane);
        let start = blocks.partition_point(|block| block.digest.span.end < time);
        let (mut may_be_later, mut may_be_earlier) = (true, true);
        for distance in 0..FURTHEST_BLOCKS {
            for is_later in [true, false] {
                let block = match is_later {
                    true => Some(start + distance).filter(|&block| may_be_later && block < blocks.len()),
                    false => start.checked_sub(distance + 1).filter(|_| may_be_earlier),
                };
                let Some(block) = block else { continue };
                let found = self.read(lane, block)?.find_call(|call| {
                    // The top byte sets persistent collectives apart, which have an order of their own.
                    let alike = collectives(call)
                        .filter(|&(comm, serial)| comm == wanted.0 && serial >> 24 == wanted.1 >> 24);
                    for (_, serial) in alike {
                        may_be_later &= serial < wanted.1;
                        may_be_earlier &= serial > wanted.1;
                    }
                    collectives(call).any(|collective| collective == wanted)
                });
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }
}
