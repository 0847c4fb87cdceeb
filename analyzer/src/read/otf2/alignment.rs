//! Aligns the ranks' clocks in EZTrace's archives, where each starts at 0 when its own rank is ready.
//!
//! All ranks leave a barrier or an allreduce at nearly the same time; the median over the first few
//! discounts a rank that was off its core. A rank is then moved on until none of its first messages
//! arrives before it was sent.

use ptrace_format::shape::Shape;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::archive::Archive;
use super::codes::{COLLECTIVES, event};
use super::walk::Walk;
use crate::model::{Nanos, Rank};

/// How far into a rank's calls these many meetings and messages are looked for.
const CALLS: usize = 200_000;
const MEETINGS: usize = 15;
const MESSAGES: usize = 500;
/// Messages whose bounds have not settled after this many rounds were paired wrongly.
const ROUNDS: usize = 64;

/// The other rank, the communicator and the tag.
type Channel = (Rank, u32, u32);

/// The start of one rank's record, by its own clock.
#[derive(Default)]
struct Opening {
    meeting_exits: Vec<Nanos>,
    sends: FxHashMap<Channel, Vec<Nanos>>,
    receives: FxHashMap<Channel, Vec<Nanos>>,
}

/// Says whether the ranks met at all.
pub fn align(archive: &mut Archive) -> bool {
    let ranks = (0..archive.ranks.len() as u32).into_par_iter();
    let openings: Vec<_> = ranks.map(|rank| Opening::read(archive, Rank(rank))).collect();
    let shifts = shifts(&openings);
    for (locations, &shift) in archive.ranks.iter_mut().zip(&shifts) {
        locations.iter_mut().for_each(|location| location.shift = shift);
    }
    openings.iter().any(|opening| !opening.meeting_exits.is_empty())
}

fn shifts(openings: &[Opening]) -> Vec<Nanos> {
    let reference = openings.iter().map(|each| &each.meeting_exits).find(|exits| !exits.is_empty());
    let median_lag = |own: &Opening| {
        let pairs = reference.into_iter().flatten().zip(&own.meeting_exits);
        let mut lags: Vec<_> = pairs.map(|(&theirs, &own)| theirs - own).collect();
        lags.sort_unstable();
        lags.get(lags.len() / 2).copied().unwrap_or_default()
    };
    let lags: Vec<_> = openings.iter().map(median_lag).collect();
    let shifts = causal(openings, lags.clone()).unwrap_or(lags);
    let least = shifts.iter().copied().min().unwrap_or_default();
    shifts.into_iter().map(|shift| shift - least).collect()
}

fn causal(openings: &[Opening], mut shifts: Vec<Nanos>) -> Option<Vec<Nanos>> {
    let mut bounds = Vec::new();
    for (to, opening) in openings.iter().enumerate() {
        for (&(from, comm, tag), receives) in &opening.receives {
            let sends = openings[from.index()].sends.get(&(Rank(to as u32), comm, tag));
            let lead =
                sends.into_iter().flatten().zip(receives).map(|(&sent, &received)| sent - received).max();
            bounds.extend(lead.map(|lead| (from.index(), to, lead)));
        }
    }
    for _ in 0..ROUNDS {
        let before = shifts.clone();
        for &(from, to, lead) in &bounds {
            shifts[to] = shifts[to].max(before[from] + lead);
        }
        if shifts == before {
            return Some(shifts);
        }
    }
    None
}

impl Opening {
    fn read(archive: &Archive, rank: Rank) -> Self {
        let (mut opening, mut messages) = (Self::default(), 0);
        let mut walk = Walk::new(archive, &archive.ranks[rank.index()][0], 64 << 10);
        for _ in 0..CALLS {
            if !walk.next_elsewhere(&mut ())
                || (opening.meeting_exits.len() >= MEETINGS && messages >= MESSAGES)
            {
                break;
            }
            let call = walk.call();
            // Its message is not recorded, and later ones would be paired with the wrong receives.
            if archive
                .regions
                .meaning(call.key.region)
                .is_some_and(|each| matches!(each.shape, Shape::SendReceive(_)))
            {
                messages = MESSAGES;
            }
            for record in walk.records() {
                let Some(comm) = archive.communicators.comms.get(&record.comm) else { continue };
                let (times, time) = match record.kind {
                    event::SEND | event::ISEND if messages < MESSAGES => (&mut opening.sends, call.enter),
                    event::RECV if messages < MESSAGES => (&mut opening.receives, call.leave),
                    kind => {
                        let is_meeting = kind == event::COLLECTIVE_END
                            && matches!(
                                COLLECTIVES.get(usize::from(record.code)),
                                Some(("barrier" | "allreduce", _))
                            )
                            && comm.size() == archive.ranks.len() as u64
                            && opening.meeting_exits.len() < MEETINGS;
                        opening.meeting_exits.extend(is_meeting.then_some(call.leave));
                        continue;
                    }
                };
                let Some(peer) = comm.peer(rank, record.peer) else { continue };
                times.entry((peer, record.comm, record.tag)).or_default().push(time);
                messages += 1;
            }
        }
        opening
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rank 1's clock reads 1000 less. Its one barrier exit was 300 late, and messages take 2.
    #[test]
    fn messages_correct_what_a_late_barrier_exit_suggests() {
        let times = |peer, time| FxHashMap::from_iter([((Rank(peer), 0, 0), vec![Nanos(time)])]);
        let openings = [
            Opening { meeting_exits: vec![Nanos(1000)], sends: times(1, 1500), receives: times(1, 1602) },
            Opening { meeting_exits: vec![Nanos(300)], sends: times(0, 600), receives: times(0, 502) },
        ];
        assert_eq!(shifts(&openings), [Nanos(0), Nanos(998)]);
    }
}
