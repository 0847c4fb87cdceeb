//! A call's operations as OTF2 events.

use std::io;

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::file::ChunkedFile;
use super::file::Field::{Byte, Id, Number};
use crate::analysis::Arrival;
use crate::model::{Call, Collective, CommId, Context, Nanos, Op, Positions, Rank, RequestId, Run, SendMode};
use crate::read::otf2::codes::{self, COLLECTIVES, UNDEFINED, event};
use crate::read::otf2::extension::{Attribute as A, COLLECTIVE_KINDS, SEND_MODES, parameter};

/// OTF2's levels of synchronization: both the processes and their memory.
const FULL_SYNCHRONIZATION: u32 = 3;

/// What a function's name tells a reader, so that no attribute has to.
#[derive(Clone, Copy)]
pub struct Implied {
    pub shape: Shape,
    pub mode: SendMode,
    /// The code of its collective.
    pub code: Option<u8>,
}

/// The definitions that events refer to and the run does not list, numbered as they are first used.
#[derive(Default)]
pub struct Tables {
    pub windows: FxHashMap<CommId, u32>,
    pub groups: FxHashMap<Vec<Rank>, u32>,
    positions: Positions,
}

#[derive(Clone, Copy)]
enum Pending {
    Send,
    Receive(Context),
    /// Its code, communicator, root and bytes.
    Collective(u8, CommId, u32, u64),
}

/// A rank's requests by their ids in the model, with the ids that they have in the archive.
#[derive(Default)]
pub struct Requests {
    open: Vec<Option<(u64, Pending)>>,
    count: u64,
}

impl Requests {
    #[inline]
    fn next_id(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    /// A blocking receive's has the id 0.
    #[inline]
    fn set(&mut self, request: RequestId, id: u64, pending: Pending) -> u64 {
        self.open.resize(self.open.len().max(request.index() + 1), None);
        self.open[request.index()] = Some((id, pending));
        id
    }

    #[inline]
    fn start(&mut self, request: RequestId, pending: Pending) -> u64 {
        let id = self.next_id();
        self.set(request, id, pending)
    }

    #[inline]
    fn end(&mut self, request: RequestId) -> Option<(u64, Pending)> {
        self.open.get_mut(request.index())?.take()
    }
}

pub struct CallWriter<'a> {
    pub run: &'a Run,
    pub tables: &'a mut Tables,
    pub requests: &'a mut Requests,
    pub file: &'a mut ChunkedFile,
    pub rank: Rank,
    pub call: &'a Call,
    pub implied: Implied,
    /// Those of the call that no operation has taken yet.
    pub arrivals: &'a [Arrival],
}

fn channel(context: Context) -> (A, Option<u64>) {
    (A::Channel, (context.channel != 0).then_some(context.channel.into()))
}

fn place<T: PartialEq>(choices: &[T], choice: T) -> Option<u64> {
    choices.iter().position(|each| *each == choice).map(|place| place as u64)
}

impl CallWriter<'_> {
    /// A member's rank within its group.
    #[inline]
    fn local(&mut self, id: CommId, rank: Rank) -> u32 {
        let comm = self.run.communicator(id);
        let Some(position) = self.tables.positions.of(comm, rank) else { return UNDEFINED };
        position - comm.second_group.filter(|&split| split <= position).unwrap_or(0)
    }

    fn window(&mut self, comm: CommId) -> u32 {
        let count = self.tables.windows.len() as u32;
        *self.tables.windows.entry(comm).or_insert(count)
    }

    /// Starts take the time of the call's entry, and completions that of its exit.
    #[inline]
    pub fn write(&mut self, ops: &[Op]) -> io::Result<()> {
        let Call { enter, leave, .. } = *self.call;
        for (nth, op) in ops.iter().enumerate() {
            match *op {
                Op::Send { context, to, tag, bytes, mode, request } => {
                    let mode = (mode != self.implied.mode).then(|| place(&SEND_MODES, mode)).flatten();
                    let attributes = [channel(context), (A::Kind, mode)];
                    let [to, comm, tag] = [self.local(context.comm, to), context.comm.0, tag as u32].map(Id);
                    match request.map(|request| self.requests.start(request, Pending::Send)) {
                        None => {
                            self.file.event(enter, event::SEND, attributes, [to, comm, tag, Number(bytes)])?
                        }
                        Some(id) => self.file.event(
                            enter,
                            event::ISEND,
                            attributes,
                            [to, comm, tag, Number(bytes), Number(id)],
                        )?,
                    }
                }
                Op::PostReceive { context, request, .. } if matches!(ops.get(nth + 1), Some(&Op::Received { request: next, .. }) if next == request) =>
                {
                    self.requests.set(request, 0, Pending::Receive(context));
                }
                // A receive that never completes would leave no trace of whom it waits for.
                Op::PostReceive { context, from, tag, request } => {
                    let attributes = [
                        (A::Comm, Some(context.comm.0.into())),
                        channel(context),
                        (A::Peer, from.map(|from| from.0.into())),
                        (A::Tag, tag.map(|tag| (tag as u32).into())),
                    ];
                    let id = self.requests.start(request, Pending::Receive(context));
                    self.file.event(enter, event::IRECV_REQUEST, attributes, [Number(id)])?;
                }
                Op::Received { request, from, tag } => self.received(request, from, tag)?,
                Op::Complete { request } => match self.requests.end(request) {
                    Some((id, Pending::Collective(code, comm, root, bytes))) => {
                        let fields = [Byte(code), Id(comm.0), Id(root), Number(bytes), Number(0), Number(id)];
                        self.file.event(leave, event::COLLECTIVE_COMPLETE, [], fields)?;
                    }
                    Some((id, _)) => self.file.event(leave, event::ISEND_COMPLETE, [], [Number(id)])?,
                    None => {}
                },
                Op::Collective { context, kind, root, bytes, request } => {
                    self.collective(context, kind, root, bytes, request)?
                }
                _ => self.write_rare(op, &ops[nth..], nth == 0 || !is_signal(&ops[nth - 1]))?,
            }
        }
        Ok(())
    }

    /// A message whose send was not recorded has no size.
    #[inline]
    fn received(&mut self, request: RequestId, from: Rank, tag: i32) -> io::Result<()> {
        let Some((id, Pending::Receive(context))) = self.requests.end(request) else { return Ok(()) };
        let is_next = self.arrivals.first().is_some_and(|next| (next.sent.rank, next.tag) == (from, tag));
        let arrival = if is_next { self.arrivals.split_off_first() } else { None };
        let [from, comm, tag] = [self.local(context.comm, from), context.comm.0, tag as u32].map(Id);
        let (leave, bytes) = (self.call.leave, Number(arrival.map_or(0, |arrival| arrival.bytes)));
        match id {
            0 => self.file.event(leave, event::RECV, [channel(context)], [from, comm, tag, bytes]),
            _ => self.file.event(leave, event::IRECV, [], [from, comm, tag, bytes, Number(id)]),
        }
    }

    fn collective(
        &mut self,
        context: Context,
        kind: Collective,
        root: Option<Rank>,
        bytes: u64,
        request: Option<RequestId>,
    ) -> io::Result<()> {
        let (Call { enter, leave, .. }, comm) = (*self.call, context.comm);
        let kind_of = |code: u8| COLLECTIVES[usize::from(code)].1;
        let like = if kind == Collective::Neighbors { Collective::AllToAll } else { kind };
        let any_like = || (0..COLLECTIVES.len() as u8).find(|&code| kind_of(code) == like);
        let code = self.implied.code.filter(|&code| kind_of(code) == like).or_else(any_like).unwrap_or(0);
        let is_inter = self.run.communicator(comm).second_group.is_some();
        let local_root = match root {
            Some(root) if is_inter && root == self.rank => codes::ROOT_SELF,
            Some(root) => self.local(comm, root),
            None if is_inter && matches!(kind, Collective::FromRoot | Collective::ToRoot) => {
                codes::ROOT_THIS_GROUP
            }
            None => UNDEFINED,
        };
        let named_kind = (A::Kind, place(&COLLECTIVE_KINDS, kind));
        if let Some(request) = request {
            let id = self.requests.start(request, Pending::Collective(code, comm, local_root, bytes));
            let root = (A::Peer, root.map(|root| root.0.into()));
            let attributes =
                [named_kind, (A::Comm, Some(comm.0.into())), channel(context), root, (A::Bytes, Some(bytes))];
            self.file.event(enter, event::COLLECTIVE_REQUEST, attributes, [Number(id)])
        } else if kind == Collective::Window {
            let fields = [
                Byte(code),
                Id(FULL_SYNCHRONIZATION),
                Id(self.window(comm)),
                Id(UNDEFINED),
                Number(bytes),
                Number(0),
            ];
            self.file.event(enter, event::RMA_COLLECTIVE_BEGIN, [], [])?;
            self.file.event(leave, event::RMA_COLLECTIVE_END, [], fields)
        } else {
            let attributes = [(A::Kind, named_kind.1.filter(|_| kind != like)), channel(context)];
            self.file.event(enter, event::COLLECTIVE_BEGIN, [], [])?;
            let fields = [Byte(code), Id(comm.0), Id(local_root), Number(bytes), Number(0)];
            self.file.event(leave, event::COLLECTIVE_END, attributes, fields)
        }
    }

    fn parameter(&mut self, id: u32, value: u64, attributes: [(A, Option<u64>); 2]) -> io::Result<()> {
        self.file.event(self.call.enter, event::PARAMETER, attributes, [Id(id), Number(value)])
    }

    /// `rest` starts with `op`. A call's signals are one event, written with the first of them.
    #[inline(never)]
    fn write_rare(&mut self, op: &Op, rest: &[Op], is_first_signal: bool) -> io::Result<()> {
        const NONE: [(A, Option<u64>); 2] = [(A::Kind, None); 2];
        let Call { enter, leave, .. } = *self.call;
        match *op {
            Op::Cancelled { request } => match self.requests.end(request) {
                Some((id, _)) => self.file.event(leave, event::CANCELLED, [], [Number(id)]),
                None => Ok(()),
            },
            Op::Released { request } => self
                .requests
                .end(request)
                .map_or(Ok(()), |(id, _)| self.parameter(parameter::RELEASED, id, NONE)),
            Op::Await { request } => self
                .requests
                .end(request)
                .map_or(Ok(()), |(id, _)| self.parameter(parameter::AWAITED, id, NONE)),
            Op::Probe { context, from, tag } => {
                let attributes = [(A::Comm, Some(context.comm.0.into())), (A::Peer, Some(from.0.into()))];
                self.parameter(parameter::PROBE, (tag as u32).into(), attributes)
            }
            Op::FailedPolls { site, count, time: Nanos(time) } => self.parameter(
                parameter::FAILED_POLLS,
                count,
                [(A::PollSite, Some(site.0.into())), (A::Time, Some(time as u64))],
            ),
            Op::File { bytes, write } => {
                self.parameter(if write { parameter::WRITTEN } else { parameter::READ }, bytes, NONE)
            }
            Op::Pause => self.file.event(leave, event::MEASUREMENT, [], [Byte(codes::MEASUREMENT_OFF)]),
            Op::Resume => self.file.event(enter, event::MEASUREMENT, [], [Byte(codes::MEASUREMENT_ON)]),
            Op::Signal { window, .. } | Op::AwaitSignal { window, .. } if is_first_signal => {
                let partner = |op: &Op| match *op {
                    Op::Signal { to, .. } if self.implied.shape == Shape::Post => Some(to),
                    Op::AwaitSignal { from, .. } => Some(from),
                    _ => None,
                };
                let count = self.tables.groups.len() as u32;
                let group =
                    *self.tables.groups.entry(rest.iter().filter_map(partner).collect()).or_insert(count);
                let fields =
                    [FULL_SYNCHRONIZATION, self.window(window), super::FIRST_EPOCH_GROUP + group].map(Id);
                self.file.event(leave, event::RMA_GROUP_SYNC, [], fields)
            }
            Op::Lock { window, target, exclusive } => {
                let [window, target] = self.window_and_target(window, target).map(Id);
                let kind = Byte(if exclusive { codes::LOCK_EXCLUSIVE } else { codes::LOCK_SHARED });
                self.file.event(enter, event::RMA_REQUEST_LOCK, [], [window, target, Number(0), kind])
            }
            Op::Unlock { window, target } => {
                let [window, target] = self.window_and_target(window, target).map(Id);
                self.file.event(leave, event::RMA_RELEASE_LOCK, [], [window, target, Number(0)])
            }
            Op::Access { window, target, bytes, outgoing } => {
                let [window, target] = self.window_and_target(window, Some(target)).map(Id);
                let (kind, id) =
                    (if outgoing { event::RMA_PUT } else { event::RMA_GET }, Number(self.requests.next_id()));
                self.file.event(enter, kind, [], [window, target, Number(bytes), id])?;
                self.file.event(leave, event::RMA_COMPLETE, [], [window, id])
            }
            _ => Ok(()),
        }
    }

    fn window_and_target(&mut self, window: CommId, target: Option<Rank>) -> [u32; 2] {
        [self.window(window), target.map_or(UNDEFINED, |target| self.local(window, target))]
    }
}

fn is_signal(op: &Op) -> bool {
    matches!(op, Op::Signal { .. } | Op::AwaitSignal { .. })
}
