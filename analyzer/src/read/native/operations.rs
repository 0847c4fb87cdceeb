//! Gives a recorded call its meaning: from fields and handles to the event model's operations.

use ptrace_format::items::{ANY, Field, Fields, THIS_ROOT};
use ptrace_format::shape::{Shape, Style};
use rustc_hash::FxHashMap;

use super::communicators::LocalComm;
use super::requests::{Pending, Requests};
use super::thread::Outcome;
use crate::limits::LARGEST_AMOUNT;
use crate::model::{Collective, CommId, Context, Op, Rank, RequestId, SendMode, ThreadId};
use crate::read::epochs::Epochs;

pub struct Arguments<'a> {
    pub thread: ThreadId,
    pub fields: &'a Fields,
    pub handles: &'a [u64],
    pub outcomes: &'a [Outcome],
}

/// What each start of a persistent request does.
#[derive(Clone, Copy)]
struct Persistent {
    shape: Shape,
    fields: Fields,
    channel: u32,
    /// For a partitioned send that has been started, how many partitions are not ready yet.
    unready: i64,
}

/// Whether a partitioned request sends, its peer and its tag.
type Envelope = (bool, i64, i64);

pub struct Interpreter<'a> {
    rank: Rank,
    world_size: u64,
    comms: &'a [LocalComm],
    requests: Requests,
    persistent: FxHashMap<u64, Persistent>,
    /// How many persistent collectives each communicator has had, and partitioned pairs each envelope.
    channels: FxHashMap<(CommId, Option<Envelope>), u32>,
    windows: FxHashMap<CommId, Epochs>,
}

/// Messages have handles of their own kind, which may equal a request's.
fn message_key(handle: u64) -> u64 {
    !handle
}

impl<'a> Interpreter<'a> {
    pub fn new(rank: Rank, world_size: u32, comms: &'a [LocalComm]) -> Self {
        let (requests, persistent, channels, windows) = Default::default();
        Self { rank, world_size: world_size.into(), comms, requests, persistent, channels, windows }
    }

    #[inline(always)]
    fn comm(&self, number: i64) -> Option<&'a LocalComm> {
        self.comms.get((number as usize).wrapping_sub(1))
    }

    /// Appends the operations of a call that succeeded.
    #[inline(always)]
    pub fn finished(&mut self, shape: Shape, call: &Arguments, ops: &mut Vec<Op>) {
        match shape {
            Shape::Plain | Shape::Control => {}
            Shape::Send(mode, Style::Blocking) => add(ops, self.send(mode, call.fields, 0, None)),
            Shape::Collective(kind, Style::Blocking) => {
                add(ops, self.collective(kind, call.fields, 0, None));
                if !call.handles.is_empty() {
                    self.shares(call.fields, call.handles, ops);
                }
            }
            Shape::Receive(Style::Blocking) => self.receive(call, ops),
            Shape::Send(_, Style::Nonblocking)
            | Shape::Receive(Style::Nonblocking)
            | Shape::Collective(_, Style::Nonblocking) => {
                let id = self.start(shape, call.fields, 0, call.thread, ops);
                if let (Shape::Collective(..), [sizes @ .., _request]) = (shape, call.handles) {
                    self.shares(call.fields, sizes, ops);
                }
                self.file(call, id);
            }
            Shape::Complete => {
                let mut outcomes = call.outcomes.iter().peekable();
                for (position, &handle) in (0..).zip(call.handles) {
                    let outcome = outcomes.next_if(|outcome| outcome.position() == position);
                    if let Some(id) = self.requests.take(handle, call.thread) {
                        self.complete(id, outcome, ops);
                    }
                }
            }
            _ => self.finished_rare(shape, call, ops),
        }
    }

    #[inline(never)]
    fn finished_rare(&mut self, shape: Shape, call: &Arguments, ops: &mut Vec<Op>) {
        match shape {
            Shape::SendReceive(Style::Blocking) => {
                ops.extend(self.send(SendMode::Standard, call.fields, 0, None));
                self.receive(call, ops);
            }
            Shape::SendReceive(_) => {
                let send = self.start(
                    Shape::Send(SendMode::Standard, Style::Nonblocking),
                    call.fields,
                    0,
                    call.thread,
                    ops,
                );
                let receive = self.post(call.fields, 0, call.thread, ops);
                self.requests.get(receive).companion = Some(send);
                self.file(call, receive);
            }
            Shape::Probe | Shape::MatchedProbe => self.probe(shape == Shape::MatchedProbe, call, ops),
            Shape::MatchedReceive(style) => {
                let message = call
                    .handles
                    .first()
                    .and_then(|&handle| self.requests.take(message_key(handle), call.thread));
                match (message, style) {
                    (Some(id), Style::Blocking) => self.complete(id, None, ops),
                    (Some(id), _) => self.file(call, id),
                    (None, _) => {}
                }
            }
            Shape::Send(..) | Shape::Receive(_) | Shape::Collective(..) => {
                self.define_persistent(shape, call)
            }
            Shape::Start | Shape::Ready => {
                call.handles.iter().for_each(|&handle| self.start_persistent(handle, shape, call, ops))
            }
            Shape::FreeRequest => call.handles.iter().for_each(|&handle| self.free(handle, call.thread, ops)),
            Shape::File { write } => ops.push(Op::File { bytes: bytes(call.fields), write }),
            _ => _ = self.one_sided(shape, call, ops),
        }
    }

    /// Appends what is known of a call that was never left.
    pub fn unfinished(&mut self, shape: Shape, call: &Arguments, ops: &mut Vec<Op>) {
        match shape {
            Shape::Send(mode, Style::Blocking) => ops.extend(self.send(mode, call.fields, 0, None)),
            Shape::Receive(Style::Blocking) | Shape::Probe | Shape::MatchedProbe => {
                _ = self.post(call.fields, 0, call.thread, ops)
            }
            Shape::SendReceive(Style::Blocking) => {
                ops.extend(self.send(SendMode::Standard, call.fields, 0, None));
                self.post(call.fields, 0, call.thread, ops);
            }
            Shape::Collective(kind, Style::Blocking) => {
                // The size is written on exit, so the field still holds the previous call's.
                let mut op = self.collective(kind, call.fields, 0, None);
                if let Some(Op::Collective { bytes, .. }) = &mut op {
                    *bytes = 0;
                }
                ops.extend(op);
            }
            Shape::Complete => {
                for &handle in call.handles {
                    let id = self.requests.take(handle, call.thread);
                    let awaited = id.filter(|&id| !matches!(self.requests.get(id).pending, Pending::Nothing));
                    ops.extend(awaited.map(|request| Op::Await { request }));
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn send(&self, mode: SendMode, fields: &Fields, channel: u32, request: Option<RequestId>) -> Option<Op> {
        let comm = self.comm(fields.get(Field::Comm))?;
        let (to, tag) = (comm.peer(fields.get(Field::Peer))?, fields.get(Field::Tag) as i32);
        Some(Op::Send {
            context: Context { comm: comm.id, channel },
            to,
            tag,
            bytes: bytes(fields),
            mode,
            request,
        })
    }

    #[inline(always)]
    fn collective(
        &self,
        kind: Collective,
        fields: &Fields,
        channel: u32,
        request: Option<RequestId>,
    ) -> Option<Op> {
        let comm = self.comm(fields.get(Field::Comm)).filter(|comm| !comm.spans_worlds)?;
        let root = match (kind, fields.get(Field::Peer)) {
            (Collective::FromRoot | Collective::ToRoot, THIS_ROOT) => Some(self.rank),
            (Collective::FromRoot | Collective::ToRoot, root) => comm.peer(root),
            _ => None,
        };
        Some(Op::Collective {
            context: Context { comm: comm.id, channel },
            kind,
            root,
            bytes: bytes(fields),
            request,
        })
    }

    /// The sizes of the blocks that a collective has for its peers, in their order.
    #[inline(never)]
    fn shares(&self, fields: &Fields, sizes: &[u64], ops: &mut Vec<Op>) {
        let Some(comm) = self.comm(fields.get(Field::Comm)).filter(|comm| !comm.spans_worlds) else { return };
        let blocks = (0..).zip(sizes).filter(|&(_, &bytes)| (1..=LARGEST_AMOUNT).contains(&bytes));
        ops.extend(blocks.filter_map(|(peer, &bytes)| Some(Op::Share { to: comm.peer(peer)?, bytes })));
    }

    #[inline(always)]
    fn post(&mut self, fields: &Fields, channel: u32, thread: ThreadId, ops: &mut Vec<Op>) -> RequestId {
        let (number, source, tag) =
            (fields.get(Field::Comm), fields.get(Field::Source), fields.get(Field::SourceTag));
        let Some(comm) = self.comm(number).filter(|comm| source == ANY || comm.peer(source).is_some()) else {
            return self.requests.start(Pending::Nothing, thread);
        };
        let (from, tag) = (comm.peer(source), (tag != ANY).then_some(tag as i32));
        let request = self.requests.start(Pending::Receive { comm: number as u32, from, tag }, thread);
        ops.push(Op::PostReceive { context: Context { comm: comm.id, channel }, from, tag, request });
        request
    }

    #[inline(always)]
    fn receive(&mut self, call: &Arguments, ops: &mut Vec<Op>) {
        let id = self.post(call.fields, 0, call.thread, ops);
        self.complete(id, call.outcomes.first(), ops);
    }

    /// Starts a send, receive or collective that a later call completes.
    #[inline(always)]
    fn start(
        &mut self,
        shape: Shape,
        fields: &Fields,
        channel: u32,
        thread: ThreadId,
        ops: &mut Vec<Op>,
    ) -> RequestId {
        if let Shape::Receive(_) = shape {
            return self.post(fields, channel, thread, ops);
        }
        let id = self.requests.start(Pending::Outgoing, thread);
        let op = match shape {
            Shape::Send(mode, _) => self.send(mode, fields, channel, Some(id)),
            Shape::Collective(kind, _) => self.collective(kind, fields, channel, Some(id)),
            _ => None,
        };
        match op {
            Some(op) => ops.push(op),
            None => self.requests.get(id).pending = Pending::Nothing,
        }
        id
    }

    #[inline(always)]
    fn file(&mut self, call: &Arguments, id: RequestId) {
        if let Some(&handle) = call.handles.last() {
            self.requests.file(handle, id);
        }
    }

    /// The sender and tag of a receive's message; the status is trusted only for wildcards.
    #[inline(always)]
    fn envelope(
        &self,
        comm: u32,
        from: Option<Rank>,
        tag: Option<i32>,
        outcome: Option<&Outcome>,
    ) -> Option<(Rank, i32)> {
        match outcome {
            None => from.zip(tag),
            Some(Outcome::Cancelled { .. }) => None,
            Some(Outcome::Status(status)) => Some((
                from.or_else(|| self.comm(comm.into())?.peer(status.source.into()))?,
                tag.unwrap_or(status.tag),
            )),
        }
    }

    #[inline(always)]
    fn complete(&mut self, request: RequestId, outcome: Option<&Outcome>, ops: &mut Vec<Op>) {
        let state = *self.requests.get(request);
        match (state.pending, outcome) {
            (Pending::Nothing, _) => {}
            (Pending::Outgoing, Some(Outcome::Cancelled { .. })) => ops.push(Op::Cancelled { request }),
            (Pending::Outgoing, _) => ops.push(Op::Complete { request }),
            (Pending::Receive { comm, from, tag }, _) => {
                ops.push(match self.envelope(comm, from, tag, outcome) {
                    Some((from, tag)) => Op::Received { request, from, tag },
                    None => Op::Cancelled { request },
                })
            }
        }
        self.requests.end(request);
        if let Some(send) = state.companion {
            self.end_as(send, |request| Op::Complete { request }, ops);
        }
    }

    fn end_as(&mut self, request: RequestId, op: fn(RequestId) -> Op, ops: &mut Vec<Op>) {
        if !matches!(self.requests.get(request).pending, Pending::Nothing) {
            ops.push(op(request));
        }
        self.requests.end(request);
    }

    fn free(&mut self, handle: u64, thread: ThreadId, ops: &mut Vec<Op>) {
        self.persistent.remove(&handle);
        let Some(id) = self.requests.take(handle, thread) else { return };
        for request in [Some(id), self.requests.get(id).companion].into_iter().flatten() {
            self.end_as(request, |request| Op::Released { request }, ops);
        }
    }

    fn probe(&mut self, takes_message: bool, call: &Arguments, ops: &mut Vec<Op>) {
        let (number, tag) = (call.fields.get(Field::Comm), call.fields.get(Field::SourceTag));
        let Some(comm) = self.comm(number) else { return };
        let (from, tag) = (comm.peer(call.fields.get(Field::Source)), (tag != ANY).then_some(tag as i32));
        let Some((from, tag)) = self.envelope(number as u32, from, tag, call.outcomes.first()) else {
            return;
        };
        ops.push(Op::Probe { context: comm.id.into(), from, tag });
        if let Some(&message) = call.handles.first().filter(|_| takes_message) {
            let (from, tag) = (Some(from), Some(tag));
            let request =
                self.requests.start(Pending::Receive { comm: number as u32, from, tag }, call.thread);
            ops.push(Op::PostReceive { context: comm.id.into(), from, tag, request });
            self.requests.file(message_key(message), request);
        }
    }

    fn define_persistent(&mut self, shape: Shape, call: &Arguments) {
        let (fields, field) = (*call.fields, |field| call.fields.get(field));
        let (Some(comm), Some(&handle)) = (self.comm(field(Field::Comm)), call.handles.last()) else {
            return;
        };
        let mut next_channel =
            |envelope| *self.channels.entry((comm.id, envelope)).and_modify(|count| *count += 1).or_insert(1);
        let channel = match shape {
            Shape::Collective(..) => next_channel(None),
            Shape::Send(_, Style::Partitioned) => {
                next_channel(Some((true, field(Field::Peer), field(Field::Tag))))
            }
            Shape::Receive(Style::Partitioned) => {
                next_channel(Some((false, field(Field::Source), field(Field::SourceTag))))
            }
            _ => 0,
        };
        self.persistent.insert(handle, Persistent { shape, fields, channel, unready: 0 });
    }

    /// A partitioned message is sent when its last partition is ready; all else when it is started.
    fn start_persistent(&mut self, handle: u64, trigger: Shape, call: &Arguments, ops: &mut Vec<Op>) {
        let Some(request) = self.persistent.get_mut(&handle) else { return };
        match (trigger, request.shape) {
            (Shape::Start, Shape::Send(_, Style::Partitioned)) => {
                request.unready = request.fields.get(Field::Count)
            }
            (Shape::Ready, _) if request.unready > 0 => {
                request.unready = request.unready.saturating_sub(call.fields.get(Field::Count))
            }
            (Shape::Ready, _) => return,
            _ => {}
        }
        if let Persistent { shape, fields, channel, unready: ..=0 } = *request {
            let id = self.start(shape, &fields, channel, call.thread, ops);
            self.requests.file(handle, id);
        }
    }

    fn one_sided(&mut self, shape: Shape, call: &Arguments, ops: &mut Vec<Op>) -> Option<()> {
        let comm = self.comm(call.fields.get(Field::Comm)).filter(|comm| !comm.spans_worlds)?;
        let (window, peer, is_set) =
            (comm.id, call.fields.get(Field::Peer), call.fields.get(Field::Count) != 0);
        let target = || if peer == ANY { Some(None) } else { comm.peer(peer).map(Some) };
        match shape {
            Shape::Lock => ops.push(Op::Lock { window, target: target()?, exclusive: is_set }),
            Shape::Unlock => ops.push(Op::Unlock { window, target: target()? }),
            Shape::Access => ops.push(Op::Access {
                window,
                target: comm.peer(peer)?,
                bytes: bytes(call.fields),
                outgoing: is_set,
            }),
            _ => {
                let group = call
                    .handles
                    .iter()
                    .take(self.world_size as usize)
                    .filter(|&&rank| rank < self.world_size)
                    .map(|&rank| Rank(rank as u32));
                self.windows.entry(window).or_default().advance(shape, window, group, ops);
            }
        }
        Some(())
    }
}

#[inline(always)]
fn bytes(fields: &Fields) -> u64 {
    fields.get(Field::Bytes).clamp(0, LARGEST_AMOUNT as i64) as u64
}

/// Unlike `extend`, this is inlined.
#[inline(always)]
fn add(ops: &mut Vec<Op>, op: Option<Op>) {
    if let Some(op) = op {
        ops.push(op);
    }
}
