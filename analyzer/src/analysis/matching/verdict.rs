//! Judges a call once its partners are known: how long it waited, for whom, and when it really ended.

use super::board::Board;
use super::collectives::Seat;
use super::lane::{Lane, Need, Stamp};
use super::messages::MessageId;
use crate::analysis::cues::{Cue, CueWriter, LaneId, Slot};
use crate::analysis::{Arrival, Moment};
use crate::model::{CallKind, Collective, CommId, Nanos};
use crate::summary::WaitKind;

pub struct Verdict {
    enter: Nanos,
    /// The exit, moved to where no arrow runs backwards.
    pub leave: Nanos,
    /// When the last partner came that it depends on.
    pub ready: Nanos,
    /// The end of the longest wait, and of the longest for a sender. The entry, if there is none.
    pub wait_end: Nanos,
    sender_came: Nanos,
    kind: WaitKind,
    pub until: Option<(Moment, LaneId)>,
    /// All members of this communicator met when the last one came.
    met: Option<(CommId, Nanos)>,
}

impl Verdict {
    #[inline]
    pub fn new(lane: &Lane) -> Self {
        let enter = lane.entry.moment.time;
        Self {
            enter,
            leave: lane.leave,
            ready: enter,
            wait_end: enter,
            sender_came: enter,
            kind: WaitKind::LateSender,
            until: None,
            met: None,
        }
    }

    /// A late sender names the wait whenever it accounts for half of it. A partner that sends and then
    /// posts its receive would otherwise count as a late receiver.
    #[inline]
    pub fn kind(&self) -> WaitKind {
        let sender_first = self.sender_came - self.enter >= self.wait_end - self.sender_came;
        if sender_first { WaitKind::LateSender } else { self.kind }
    }

    /// The communicator whose members all met at the end of the wait.
    #[inline]
    pub fn met(&self) -> Option<CommId> {
        self.met.filter(|&(_, time)| time == self.wait_end).map(|(comm, _)| comm)
    }

    /// The call could not end before `partner`.
    #[inline]
    fn depend(&mut self, kind: WaitKind, partner: &Stamp) {
        let time = partner.moment.time;
        (self.leave, self.ready) = (self.leave.max(time), self.ready.max(time));
        self.wait(kind, time, Some((partner.moment, partner.lane)));
    }

    /// The partner did not come during the call.
    fn wait_in_vain(&mut self, kind: WaitKind) {
        self.wait(kind, self.leave, None);
    }

    #[inline]
    fn wait(&mut self, kind: WaitKind, end: Nanos, until: Option<(Moment, LaneId)>) {
        let late_sender = kind == WaitKind::LateSender;
        if end > self.wait_end || (late_sender && end == self.wait_end && end > self.sender_came) {
            (self.wait_end, self.kind, self.until) = (end, kind, until);
        }
        if late_sender {
            self.sender_came = self.sender_came.max(end);
        }
    }
}

impl Board<'_> {
    /// Adds one need of the lane's call to its verdict, and tells the replays what it depends on.
    #[inline]
    pub fn judge(&self, need: Need, lane: &Lane, cues: &mut CueWriter, verdict: &mut Verdict) {
        let unfinished = lane.kind == CallKind::Unfinished;
        match need {
            Need::Receive(id) | Need::Probe(id) => {
                let message = &self.messages.pool[id];
                if message.state.sent && (!unfinished || message.send.moment.time <= verdict.leave) {
                    cues.put(Cue::AwaitMessage { message: id, receives: matches!(need, Need::Receive(_)) });
                    verdict.depend(WaitKind::LateSender, &message.send);
                } else if unfinished {
                    verdict.wait_in_vain(WaitKind::LateSender);
                }
            }
            Need::Send(id) => self.judge_send(id, lane, cues, verdict),
            Need::Collective(seat) => self.judge_collective(seat, lane, cues, verdict),
            Need::Wildcard { .. } if unfinished => verdict.wait_in_vain(WaitKind::LateSender),
            Need::Signal(key, serial) => match self.windows.signal_entry(key, serial) {
                Some(signal) if signal.entry.moment.time <= verdict.leave => {
                    cues.put(Cue::AwaitMark(signal.mark));
                    verdict.depend(WaitKind::Window, &signal.entry);
                }
                _ if unfinished => verdict.wait_in_vain(WaitKind::Window),
                _ => {}
            },
            Need::Lock(key, exclusive) => {
                if let Some(holder) = self.windows.holder(key, exclusive, &lane.entry, verdict.leave) {
                    cues.put(Cue::AwaitMark(holder.mark));
                    verdict.depend(WaitKind::Window, &holder.entry);
                }
            }
            Need::Wildcard { .. } | Need::Finalize => {}
        }
    }

    #[inline]
    fn judge_send(&self, id: MessageId, lane: &Lane, cues: &mut CueWriter, verdict: &mut Verdict) {
        let message = &self.messages.pool[id];
        let (posted, unfinished) = (message.post.moment.time, lane.kind == CallKind::Unfinished);
        let blocked = match message.state.synchronous {
            _ if !message.state.posted => false,
            true if !unfinished => posted <= verdict.leave + self.tolerance,
            _ => verdict.enter < posted && posted <= verdict.leave,
        };
        cues.put(Cue::AwaitSend { message: id, blocked });
        if blocked {
            verdict.depend(WaitKind::LateReceiver, &message.post);
        } else if unfinished && (!message.state.posted || posted > verdict.leave) {
            verdict.wait_in_vain(WaitKind::LateReceiver);
        }
    }

    fn judge_collective(&self, seat: Seat, lane: &Lane, cues: &mut CueWriter, verdict: &mut Verdict) {
        let kind = match seat.kind {
            Collective::Barrier => WaitKind::Barrier,
            Collective::AllToAll => WaitKind::AllToAll,
            Collective::FromRoot => WaitKind::LateRoot,
            Collective::ToRoot => WaitKind::EarlyRoot,
            Collective::Scan => WaitKind::Scan,
            Collective::Neighbors => WaitKind::Neighbors,
            Collective::Window => WaitKind::Window,
        };
        let (all_came, unfinished) = (self.collectives.all_came(seat), lane.kind == CallKind::Unfinished);
        let (context, comm) = self.collectives.context(seat);
        let mut awaits =
            |slot| cues.put(Cue::AwaitCollective { collective: seat.instance, slot, started_at: seat.site });
        if seat.only_sends() {
            // A receiver that comes early in the call most likely did not hold it up.
            let held = |(_, entry): &(Slot, Stamp)| {
                let time = entry.moment.time;
                time > verdict.enter && time - verdict.enter >= verdict.leave - time
            };
            match self.collectives.receiver_until(seat, verdict.leave).filter(held) {
                Some((slot, receiver)) => {
                    awaits(slot);
                    verdict.depend(WaitKind::LateReceiver, &receiver);
                }
                None if unfinished && !all_came => verdict.wait_in_vain(WaitKind::LateReceiver),
                None => {}
            }
            return awaits(Slot::OWN);
        }
        // A member that is not recorded may have come at any time, so only the others are waited for.
        if !all_came && (self.complete || unfinished) {
            return verdict.wait_in_vain(kind);
        }
        let Some(last) = self.collectives.last_entry(seat) else { return };
        let latest = match kind {
            _ if unfinished => verdict.leave,
            WaitKind::Barrier if self.complete => Nanos(i64::MAX),
            _ => verdict.leave + self.tolerance,
        };
        if last.moment.time > latest {
            return verdict.wait_in_vain(kind);
        }
        self.collectives.each_entry(seat, |slot, _| awaits(slot));
        verdict.depend(kind, &last);
        let of_all = matches!(kind, WaitKind::Barrier | WaitKind::AllToAll | WaitKind::Window);
        if of_all && comm.second_group.is_none() && last.moment.time == verdict.wait_end {
            verdict.met = Some((context.comm, last.moment.time));
        }
    }

    /// Ends a need of a call that has returned, and describes the message that it received.
    #[inline]
    pub fn complete(&mut self, need: Need, lane: &mut Lane, call: u32) -> Option<Arrival> {
        let mut arrival = None;
        if let Need::Send(id) | Need::Receive(id) | Need::Probe(id) = need {
            let message = &self.messages.pool[id];
            if message.state.sent {
                lane.moves(message.bytes);
            }
            if matches!(need, Need::Receive(_)) {
                let (tag, bytes, posted) = (message.channel.tag, message.bytes, message.post.moment.time);
                arrival = message.state.sent.then_some(Arrival {
                    call,
                    tag,
                    bytes,
                    sent: message.send.moment,
                    posted,
                });
                let counts = arrival.is_none() && self.counts(lane, message.channel.from);
                let state = &mut self.messages.pool[id].state;
                (state.received, state.receive_counts) = (true, counts);
            }
        }
        self.release(need);
        arrival
    }
}
