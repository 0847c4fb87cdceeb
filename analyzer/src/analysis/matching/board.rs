//! What is in flight between the ranks. A call posts its operations here on entry, and asks here
//! whether it may leave.

use rustc_hash::FxHashMap;

use super::agenda::Turn;
use super::collectives::{Collectives, Joining};
use super::lane::{Lane, Need};
use super::messages::{Channel, End, MessageId, Messages};
use super::windows::{SignalKey, Windows};
use crate::analysis::cues::{Cue, CueWriter, LaneId};
use crate::analysis::scope::Scope;
use crate::model::{CallKind, Collective, Fate, Nanos, Op, Rank, RequestId, Run, SendMode};

/// Calls without a time of their own run ahead of their partners until this much is in flight.
const UNTIMED_BACKLOG: usize = 4096;

/// How far hosts' clocks are taken to differ beyond their stated error, and where they state none.
const CLOCK_MARGIN: Nanos = Nanos::micros(10);
const UNKNOWN_CLOCK_ERROR: Nanos = Nanos::micros(50);

/// What keeps a call from leaving.
pub enum Obstacle {
    /// Something that must have happened, whatever the clocks say; by this rank, if by one.
    Certain(Option<Rank>),
    /// Something that may have happened before the exit, or not.
    Possible(Turn),
}

/// A rank's open requests.
#[derive(Default)]
pub struct Requests(Vec<Option<Need>>);

impl Requests {
    #[inline]
    fn open(&mut self, request: RequestId, need: Need) {
        if request.index() >= self.0.len() {
            self.0.resize(request.index() + 1, None);
        }
        self.0[request.index()] = Some(need);
    }

    #[inline]
    fn close(&mut self, request: RequestId) -> Option<Need> {
        self.0.get_mut(request.index())?.take()
    }
}

pub struct Board<'a> {
    pub scope: &'a Scope,
    pub messages: Messages,
    pub collectives: Collectives<'a>,
    pub windows: Windows,
    /// The ranks that have entered their last call.
    pub ended: Vec<bool>,
    /// Lanes for which there is news.
    pub woken: Vec<LaneId>,
    /// Lanes parked in a probe, with the message. Several threads can probe for the same one.
    probing: FxHashMap<MessageId, Vec<LaneId>>,
    /// Every rank was recorded to its end, so each collective will get all its members.
    pub complete: bool,
    /// How much later than a call's exit a partner's entry can seem, and still have come before.
    pub tolerance: Nanos,
    /// Nothing is left but `MPI_Finalize`.
    pub closing: bool,
}

impl<'a> Board<'a> {
    pub fn new(run: &'a Run, scope: &'a Scope) -> Self {
        let errors = run.hosts.iter().skip(1).map(|host| host.clock_error.unwrap_or(UNKNOWN_CLOCK_ERROR));
        Self {
            scope,
            messages: Messages::new(run.ranks.len()),
            collectives: Collectives::new(run),
            windows: Windows::default(),
            ended: run.ranks.iter().map(|rank| rank.fate == Fate::Missing).collect(),
            woken: Vec::new(),
            probing: FxHashMap::default(),
            complete: run.ranks.iter().all(|rank| rank.fate == Fate::Finalized),
            tolerance: errors.max().map_or(Nanos::ZERO, |error| error + error + CLOCK_MARGIN),
            closing: false,
        }
    }

    /// Posts an operation of the call that `lane` has just entered.
    #[inline]
    pub fn post(&mut self, op: &Op, lane: &mut Lane, requests: &mut Requests, cues: &mut CueWriter) {
        let rank = lane.entry.moment.rank;
        let (need, request) = match *op {
            Op::Send { context, to, tag, bytes, mode, request } => {
                let counts = self.counts(lane, to);
                let channel = Channel { context, from: rank, to, tag };
                let id = self.messages.claim(channel, End::Send, self.ended[to.index()]);
                let message = &mut self.messages.pool[id];
                (message.send, message.bytes) = (lane.entry, bytes);
                let travels = self.scope.counts(lane.entry.moment.time) && lane.is_timed() && rank != to;
                cues.put(Cue::Send { message: id, bytes, travels });
                let state = &mut message.state;
                (state.sent, state.send_counts) = (true, counts);
                state.synchronous = mode == SendMode::Synchronous;
                if let Some(watcher) = state.watcher.take() {
                    self.woken.push(watcher);
                }
                if !self.probing.is_empty() {
                    self.woken.extend(self.probing.remove(&id).unwrap_or_default());
                }
                lane.moves(bytes);
                if mode == SendMode::Buffered {
                    return self.messages.release(id);
                }
                (Need::Send(id), request)
            }
            Op::PostReceive { context, from, tag, request } => {
                let need = match (from, tag) {
                    (Some(from), Some(tag)) => {
                        self.post_receive(Channel { context, from, to: rank, tag }, lane, cues)
                    }
                    _ => Need::Wildcard { from, tag },
                };
                (need, Some(request).filter(|_| lane.kind != CallKind::Unfinished))
            }
            Op::Received { request, .. } | Op::Complete { request } | Op::Await { request } => {
                let Some(need) = requests.close(request) else { return };
                (need, None)
            }
            Op::Collective { context, kind, root, bytes, request } => {
                let joining = Joining { context, kind, root, bytes, entry: &lane.entry };
                let Some(seat) = self.collectives.join(&joining, &self.ended, &mut self.woken, cues) else {
                    return;
                };
                (Need::Collective(seat), request)
            }
            _ => return self.post_rare(op, lane, requests, cues),
        };
        match request {
            Some(request) => requests.open(request, need),
            None => lane.needs.push(need),
        }
    }

    #[inline(always)]
    fn post_receive(&mut self, channel: Channel, lane: &mut Lane, cues: &mut CueWriter) -> Need {
        let id = self.messages.claim(channel, End::Receive, self.ended[channel.from.index()]);
        let message = &mut self.messages.pool[id];
        (message.post, message.state.posted) = (lane.entry, true);
        lane.moves(if message.state.sent { message.bytes } else { 0 });
        if let Some(watcher) = message.state.watcher.take() {
            self.woken.push(watcher);
        }
        cues.put(Cue::Post { message: id });
        Need::Receive(id)
    }

    fn post_rare(&mut self, op: &Op, lane: &mut Lane, requests: &mut Requests, cues: &mut CueWriter) {
        let rank = lane.entry.moment.rank;
        match *op {
            Op::Probe { context, from, tag } => {
                let channel = Channel { context, from, to: rank, tag };
                lane.needs.push(Need::Probe(self.messages.claim(
                    channel,
                    End::Probe,
                    self.ended[from.index()],
                )));
            }
            Op::Released { request } | Op::Cancelled { request } => {
                let Some(need) = requests.close(request) else { return };
                if let Need::Receive(id) = need {
                    self.messages.pool[id].state.received = true;
                }
                self.release(need);
            }
            Op::Signal { window, to, signal } => {
                self.windows.signal(SignalKey { window, from: rank, to, signal }, &lane.entry, cues);
            }
            Op::AwaitSignal { window, from, signal, serial } => {
                lane.needs.push(Need::Signal(SignalKey { window, from, to: rank, signal }, serial));
            }
            Op::Lock { window, target, exclusive } => {
                self.windows.lock(rank, (window, target), exclusive);
                lane.needs.push(Need::Lock((window, target), exclusive));
            }
            Op::Unlock { window, target } => {
                let exclusive = self.windows.unlock((window, target), &lane.entry, lane.leave, cues);
                lane.needs.push(Need::Lock((window, target), exclusive));
            }
            _ => {}
        }
    }

    /// Whether a message between the lane's call and `partner` lies in the selection.
    #[inline]
    pub fn counts(&self, lane: &Lane, partner: Rank) -> bool {
        let moment = &lane.entry.moment;
        lane.kind != CallKind::Muted
            && self.scope.counts(moment.time)
            && self.scope.has_pair(moment.rank, partner)
    }

    #[inline]
    pub fn release(&mut self, need: Need) {
        match need {
            Need::Send(id) | Need::Receive(id) | Need::Probe(id) => self.messages.release(id),
            Need::Collective(seat) => self.collectives.release(seat.instance),
            Need::Signal(key, serial) => self.windows.forget_signals_before(key, serial),
            Need::Wildcard { .. } | Need::Lock(..) | Need::Finalize => {}
        }
    }

    /// What has to be known about a need before the lane's call can be judged.
    #[inline]
    pub fn obstacle(&self, need: Need, lane: &Lane) -> Option<Obstacle> {
        let finished = lane.kind != CallKind::Unfinished;
        let backlog = || self.messages.pool.in_use() + self.collectives.pool.in_use() > UNTIMED_BACKLOG;
        let possible = |turn| lane.is_timed().then_some(Obstacle::Possible(turn));
        match need {
            Need::Receive(id) | Need::Probe(id) => {
                let message = &self.messages.pool[id];
                if message.state.sent || self.ended[message.channel.from.index()] {
                    None
                } else if finished && (lane.is_timed() || backlog()) {
                    Some(Obstacle::Certain(Some(message.channel.from)))
                } else {
                    possible(Turn::GiveUp)
                }
            }
            Need::Send(id) => {
                let state = &self.messages.pool[id].state;
                match state.synchronous {
                    _ if state.posted => None,
                    true => possible(Turn::GiveUp),
                    false => possible(Turn::GiveUpOnReceiver).filter(|_| lane.leave > lane.entry.moment.time),
                }
            }
            Need::Collective(seat) if self.collectives.all_came(seat) => None,
            Need::Collective(seat) if seat.only_sends() && lane.is_timed() => {
                possible(Turn::GiveUpOnReceiver).filter(|_| lane.leave > lane.entry.moment.time)
            }
            Need::Collective(seat) => {
                let certain = if lane.is_timed() { seat.kind == Collective::Barrier } else { backlog() };
                if certain && self.complete { Some(Obstacle::Certain(None)) } else { possible(Turn::GiveUp) }
            }
            Need::Signal(key, serial) if self.windows.signal_entry(key, serial).is_some() => None,
            Need::Signal(..) | Need::Lock(..) => possible(Turn::GiveUp),
            Need::Finalize => (!self.closing).then_some(Obstacle::Certain(None)),
            Need::Wildcard { .. } => None,
        }
    }

    /// Has the lane woken when there is news about a need.
    #[inline]
    pub fn watch(&mut self, need: Need, lane: LaneId) {
        match need {
            Need::Send(id) | Need::Receive(id) => self.messages.pool[id].state.watcher = Some(lane),
            Need::Probe(id) => self.probing.entry(id).or_default().push(lane),
            Need::Collective(seat) => self.collectives.pool[seat.instance].watchers.push(lane),
            _ => {}
        }
    }
}
