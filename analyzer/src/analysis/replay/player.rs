//! Follows the cues, keeping the clocks of each lane and of all that is in flight.

use super::Replayable;
use super::balance::Balancer;
use super::clocks::Clocks;
use super::network::Volume;
use super::rules::Rules;
use crate::Result;
use crate::analysis::cues::{Cue, Cues, Slot};
use crate::model::{Nanos, Rank, Run, SiteId};

#[derive(Clone, Copy, Default)]
struct Lane {
    /// The entry into its call, or the exit from the last one.
    now: Clocks,
    site: SiteId,
    rank: Rank,
}

#[derive(Default)]
struct Message {
    /// The earliest that it is there.
    arrival: Clocks,
    posted: Clocks,
    bytes: u64,
    sent_at: SiteId,
}

#[derive(Default)]
struct Collective {
    /// By [`Slot`].
    entries: Vec<Clocks>,
    volume: Volume,
    members: u32,
}

pub struct Player<'a> {
    rules: Rules<'a>,
    balancer: Option<Balancer<'a>>,
    lanes: Vec<Lane>,
    current: usize,
    messages: Vec<Message>,
    collectives: Vec<Collective>,
    marks: Vec<Clocks>,
    /// When the last rank ends.
    pub end: Clocks,
}

#[inline(always)]
fn grown_to<T: Default>(items: &mut Vec<T>, index: u32) -> &mut T {
    if index as usize >= items.len() {
        items.resize_with(index as usize + 1, T::default);
    }
    &mut items[index as usize]
}

impl<'a> Player<'a> {
    pub fn new(run: &'a Run, source: &'a Replayable, mut rules: Rules<'a>) -> Self {
        let balanced = std::mem::take(&mut rules.balanced);
        Self {
            rules,
            balancer: (!balanced.is_empty()).then(|| Balancer::new(run, &source.cues, balanced)),
            lanes: source.lanes.iter().map(|&rank| Lane { rank, ..Lane::default() }).collect(),
            current: 0,
            messages: Vec::new(),
            collectives: Vec::new(),
            marks: Vec::new(),
            end: Clocks::default(),
        }
    }

    /// A chunk never ends between a call's dependencies and its exit.
    pub fn play(&mut self, cues: Cues) -> Result<()> {
        let (mut lane, mut ready) = (self.lanes[self.current], Clocks::default());
        for cue in cues {
            match cue {
                Cue::Lane(next) => {
                    self.lanes[self.current] = lane;
                    self.current = next as usize;
                    lane = self.lanes[self.current];
                }
                Cue::Pause(time) => lane.now = lane.now.after(time),
                Cue::Enter { site, after } => {
                    lane.site = site;
                    lane.now = self.compute(lane, Some(site), after)?;
                }
                Cue::Finish { after } => {
                    lane.now = self.compute(lane, None, after)?;
                    self.end = self.end_phase(lane, None)?.max(self.end);
                }
                Cue::Send { message, bytes, travels } => {
                    let message = grown_to(&mut self.messages, message);
                    (message.arrival, message.bytes, message.sent_at) = (lane.now, bytes, lane.site);
                    if travels {
                        self.rules.transmit(&mut message.arrival, lane.rank, bytes);
                    }
                }
                Cue::Post { message } => grown_to(&mut self.messages, message).posted = lane.now,
                Cue::Open { collective, members } => {
                    let collective = grown_to(&mut self.collectives, collective);
                    (collective.volume, collective.members) = (Volume::default(), members);
                    collective.entries.clear();
                    collective.entries.extend([Clocks::default(); Slot::member(0).0 as usize]);
                }
                Cue::Join { collective, side, bytes, ends_phase } => {
                    if ends_phase {
                        lane.now = self.end_phase(lane, Some(lane.site))?;
                    }
                    let collective = &mut self.collectives[collective as usize];
                    collective.volume.add(bytes);
                    let last = &mut collective.entries[Slot::side(side).0 as usize];
                    *last = last.max(lane.now);
                }
                Cue::Sit { collective, slot } => {
                    *grown_to(&mut self.collectives[collective as usize].entries, slot.0) = lane.now;
                }
                Cue::Carry { collective, position } => {
                    let entries = &mut self.collectives[collective as usize].entries;
                    let own = Slot::member(position as usize).0 as usize;
                    entries[own] = entries[own].max(entries[own - 1]);
                }
                Cue::Mark(mark) => *grown_to(&mut self.marks, mark) = lane.now,
                Cue::AwaitMessage { message, receives } => {
                    let Message { mut arrival, posted, bytes, .. } = self.messages[message as usize];
                    if receives {
                        self.rules.await_posting(&mut arrival, posted, bytes);
                    }
                    ready = ready.max(arrival);
                }
                Cue::AwaitSend { message, blocked } => {
                    let Message { arrival, posted, bytes, sent_at } = self.messages[message as usize];
                    let posted = blocked.then_some(posted);
                    if let Some(done) = self.rules.send_ends([sent_at, lane.site], arrival, posted, bytes) {
                        ready = ready.max(done);
                    }
                }
                Cue::AwaitCollective { collective, slot, started_at } => {
                    let Collective { entries, volume, members } = &self.collectives[collective as usize];
                    let came = if slot == Slot::OWN { lane.now } else { entries[slot.0 as usize] };
                    let sites = [started_at, lane.site];
                    ready = ready.max(self.rules.collective_ends(sites, came, *volume, *members as usize));
                }
                Cue::AwaitMark(mark) => ready = ready.max(self.marks[mark as usize]),
                Cue::Leave(exit) => {
                    if let Some(exit) = exit {
                        lane.now = self.rules.leave(lane.site, lane.now, ready.max(lane.now), &exit);
                    }
                    ready = Clocks::default();
                }
            }
        }
        self.lanes[self.current] = lane;
        Ok(())
    }

    /// When the stretch ends that leads to `site`.
    #[inline(always)]
    fn compute(&mut self, lane: Lane, site: Option<SiteId>, time: Nanos) -> Result<Clocks> {
        let is_main = self.current == lane.rank.index();
        let lengths = match &mut self.balancer {
            Some(balancer) if is_main => balancer.stretch(lane.rank, site, time)?,
            _ => Clocks::default().after(time),
        };
        Ok(lane.now.plus(self.rules.speed_up(lengths, lane.rank, site)))
    }

    /// Adds the work that balancing gives to a rank that had none in the phase.
    #[inline(always)]
    fn end_phase(&mut self, lane: Lane, site: Option<SiteId>) -> Result<Clocks> {
        let Some(balancer) = &mut self.balancer else { return Ok(lane.now) };
        Ok(lane.now.plus(self.rules.speed_up(balancer.end_phase(lane.rank)?, lane.rank, site)))
    }
}
