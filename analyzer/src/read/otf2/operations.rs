//! Turns a call's records into the event model's operations.

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::archive::Archive;
use super::codes::{self, COLLECTIVES, event};
use super::communicators::Comm;
use super::extension::{Attribute, COLLECTIVE_KINDS, SEND_MODES, parameter};
use super::message::Record;
use super::survey::{Completed, Survey};
use super::walk::Walk;
use crate::limits::LARGEST_AMOUNT;
use crate::model::{Collective, CommId, Context, Nanos, Op, Rank, RequestId, Role, SiteId};
use crate::read::epochs::Epochs;
use crate::read::meaning::Meaning;
use crate::read::request_ids::RequestIds;
use crate::read::soundness::LATEST;

pub struct Interpreter<'a> {
    archive: &'a Archive,
    survey: &'a Survey,
    rank: Rank,
    site_count: usize,
    ids: RequestIds,
    /// The requests in flight, by the archive's ids, and whether each is a receive.
    open: FxHashMap<u64, (RequestId, bool)>,
    receives: usize,
    collectives: usize,
    epochs: FxHashMap<CommId, Epochs>,
}

/// One record, with the walk that holds its attributes and the function whose call it lies in.
pub struct Event<'a> {
    pub record: &'a Record,
    pub walk: &'a Walk<'a>,
    pub meaning: &'a Meaning,
}

impl Event<'_> {
    #[inline(always)]
    fn get(&self, attribute: Attribute) -> Option<u64> {
        self.walk.attribute(self.record, attribute)
    }

    #[inline(always)]
    fn choice<T: Copy>(&self, choices: &[T]) -> Option<T> {
        choices.get(self.get(Attribute::Kind)? as usize).copied()
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(archive: &'a Archive, survey: &'a Survey, rank: Rank, site_count: usize) -> Self {
        let (ids, open, epochs) = Default::default();
        Self { archive, survey, rank, site_count, ids, open, receives: 0, collectives: 0, epochs }
    }

    #[inline(always)]
    fn comm(&self, id: u32, event: &Event) -> Option<(&'a Comm, Context)> {
        let comm = self.archive.communicators.comms.get(&id)?;
        let context = comm.context(self.rank);
        let channel = event.get(Attribute::Channel).map_or(context.channel, |channel| channel as u32);
        Some((comm, Context { channel, ..context }))
    }

    #[inline(always)]
    fn envelope(&self, event: &Event) -> Option<(Context, Rank, i32)> {
        let (comm, context) = self.comm(event.record.comm, event)?;
        Some((context, comm.peer(self.rank, event.record.peer)?, event.record.tag as i32))
    }

    fn noted_peer(&self, event: &Event) -> Option<Rank> {
        event
            .get(Attribute::Peer)
            .filter(|&rank| rank < self.archive.ranks.len() as u64)
            .map(|rank| Rank(rank as u32))
    }

    /// An id that is used again before it has completed stands for a request that was let go.
    #[inline(always)]
    fn start(&mut self, request: u64, is_receive: bool, ops: &mut Vec<Op>) -> RequestId {
        let id = self.ids.take();
        if let Some((earlier, _)) = self.open.insert(request, (id, is_receive)) {
            self.ids.give_back(earlier);
            ops.push(Op::Released { request: earlier });
        }
        id
    }

    #[inline(always)]
    fn end(&mut self, request: u64) -> Option<(RequestId, bool)> {
        self.open.remove(&request).inspect(|&(id, _)| self.ids.give_back(id))
    }

    /// Appends what the record means. None if that is nothing.
    #[inline(always)]
    pub fn add(&mut self, event: &Event, ops: &mut Vec<Op>) -> Option<()> {
        let record = event.record;
        let op = match record.kind {
            event::SEND | event::ISEND => {
                let (context, to, tag) = self.envelope(event)?;
                let mode = event.choice(&SEND_MODES).unwrap_or(event.meaning.send_mode());
                let send = |request| Op::Send {
                    context,
                    to,
                    tag,
                    bytes: record.bytes.min(LARGEST_AMOUNT),
                    mode,
                    request,
                };
                if record.kind == event::SEND {
                    send(None)
                } else if self.survey.completes_sends || self.archive.is_ours {
                    send(Some(self.start(record.request, false, ops)))
                } else {
                    let request = self.ids.borrow();
                    ops.push(send(Some(request)));
                    Op::Released { request }
                }
            }
            event::RECV | event::IRECV => {
                let posted = if record.kind == event::IRECV { self.end(record.request) } else { None };
                match (posted, self.envelope(event)) {
                    (Some((request, true)), Some((_, from, tag))) => Op::Received { request, from, tag },
                    (Some((request, _)), _) => Op::Cancelled { request },
                    (None, envelope) => {
                        let ((context, from, tag), request) = (envelope?, self.ids.borrow());
                        ops.push(Op::PostReceive { context, from: Some(from), tag: Some(tag), request });
                        Op::Received { request, from, tag }
                    }
                }
            }
            event::IRECV_REQUEST => {
                self.receives += 1;
                let noted = event.get(Attribute::Comm).map(|comm| comm as u32);
                let (_, context) =
                    self.comm(noted.or_else(|| self.survey.receives.get(self.receives - 1))?, event)?;
                let (from, tag) = (self.noted_peer(event), event.get(Attribute::Tag).map(|tag| tag as i32));
                Op::PostReceive { context, from, tag, request: self.start(record.request, true, ops) }
            }
            event::ISEND_COMPLETE | event::COLLECTIVE_COMPLETE => match self.end(record.request)? {
                (request, false) if event.meaning.shape != Shape::FreeRequest => Op::Complete { request },
                (request, _) => Op::Released { request },
            },
            // EZTrace may end a nonblocking collective in a wait, and Score-P begins its run with one.
            event::COLLECTIVE_END
                if !matches!(event.meaning.function.role, Role::Init | Role::Completion) =>
            {
                self.collective((record.code, record.comm, record.peer, record.bytes), event)?
            }
            _ => return self.add_rare(event, ops),
        };
        ops.push(op);
        Some(())
    }

    #[inline(always)]
    fn collective(&self, (code, comm, root, sent): Completed, event: &Event) -> Option<Op> {
        let (comm, context) = self.comm(comm, event)?;
        let &(name, kind) = COLLECTIVES.get(usize::from(code))?;
        let is_of_neighbors = matches!(event.meaning.shape, Shape::Collective(Collective::Neighbors, _));
        let kind = event.choice(&COLLECTIVE_KINDS).unwrap_or(if is_of_neighbors {
            Collective::Neighbors
        } else {
            kind
        });
        let root = match (kind, root) {
            (Collective::FromRoot | Collective::ToRoot, codes::ROOT_SELF) => Some(self.rank),
            (Collective::FromRoot | Collective::ToRoot, _) if root < codes::ROOT_THIS_GROUP => {
                comm.peer(self.rank, root)
            }
            _ => None,
        };
        let bytes = if kind == Collective::FromRoot && root != Some(self.rank) && !self.archive.is_ours {
            0
        } else if self.archive.anchor.is_score_ps && !is_of_neighbors {
            self.without_copies(name, sent, comm)
        } else {
            sent
        };
        Some(Op::Collective { context, kind, root, bytes: bytes.min(LARGEST_AMOUNT), request: None })
    }

    /// Score-P counts a buffer once for each rank that gets it, but for the rank's own if it works in place.
    fn without_copies(&self, collective: &str, sent: u64, comm: &Comm) -> u64 {
        let later = || comm.size() - comm.position(self.rank).unwrap_or(0) as u64;
        let copies = match collective {
            "bcast" | "allreduce" | "allgather" | "allgatherv" => comm.size(),
            "scan" => later(),
            "exscan" => later().saturating_sub(1),
            _ => return sent,
        };
        // Which it was is not recorded, so the first reading that gives whole words is taken, or else bytes.
        let readings =
            [(copies, 4), (copies.saturating_sub(1), 4), (copies, 1), (copies.saturating_sub(1), 1)];
        let fits =
            readings.into_iter().find(|&(copies, unit)| copies > 0 && sent.is_multiple_of(copies * unit));
        fits.map_or(sent, |(copies, _)| sent / copies)
    }

    #[inline(never)]
    fn add_rare(&mut self, event: &Event, ops: &mut Vec<Op>) -> Option<()> {
        let record = event.record;
        let bytes = record.bytes.min(LARGEST_AMOUNT);
        let op = match (record.kind, record.comm) {
            (event::CANCELLED, _) => Op::Cancelled { request: self.end(record.request)?.0 },
            (event::COLLECTIVE_REQUEST, _) => self.start_collective(event, ops)?,
            (event::MEASUREMENT, _) if record.code == codes::MEASUREMENT_OFF => Op::Pause,
            (event::MEASUREMENT, _) => Op::Resume,
            (event::IO_BEGIN, _) if record.code < 2 && event.meaning.function.role == Role::Io => {
                Op::File { bytes, write: record.code == 1 }
            }
            (event::PARAMETER, parameter::READ) => Op::File { bytes, write: false },
            (event::PARAMETER, parameter::WRITTEN) => Op::File { bytes, write: true },
            (event::PARAMETER, parameter::RELEASED) => Op::Released { request: self.end(record.bytes)?.0 },
            (event::PARAMETER, parameter::AWAITED) => Op::Await { request: self.open.get(&record.bytes)?.0 },
            (event::PARAMETER, parameter::PROBE) => {
                let (_, context) = self.comm(event.get(Attribute::Comm)? as u32, event)?;
                Op::Probe { context, from: self.noted_peer(event)?, tag: record.bytes as i32 }
            }
            (event::PARAMETER, parameter::FAILED_POLLS) => {
                let site = event.get(Attribute::PollSite).filter(|&site| site < self.site_count as u64)?;
                let time = Nanos(event.get(Attribute::Time)?.min(LATEST.0 as u64) as i64);
                Op::FailedPolls { site: SiteId(site as u32), count: bytes, time }
            }
            (event::RMA_COLLECTIVE_END..=event::RMA_ATOMIC, _) => self.one_sided(event, ops)?,
            _ => return None,
        };
        ops.push(op);
        Some(())
    }

    fn start_collective(&mut self, event: &Event, ops: &mut Vec<Op>) -> Option<Op> {
        self.collectives += 1;
        let mut op = match event.get(Attribute::Comm) {
            Some(comm) => Op::Collective {
                context: self.comm(comm as u32, event)?.1,
                kind: event.choice(&COLLECTIVE_KINDS)?,
                root: self.noted_peer(event),
                bytes: event.get(Attribute::Bytes)?.min(LARGEST_AMOUNT),
                request: None,
            },
            None => self.collective(self.survey.collectives.get(self.collectives - 1)?, event)?,
        };
        if let Op::Collective { request, .. } = &mut op {
            *request = Some(self.start(event.record.request, false, ops));
        }
        Some(op)
    }

    fn one_sided(&mut self, event: &Event, ops: &mut Vec<Op>) -> Option<Op> {
        let (record, shape) = (event.record, event.meaning.shape);
        let comm = self.archive.communicators.windows.get(&record.comm)?;
        let (context, bytes) = (comm.context(self.rank), record.bytes.min(LARGEST_AMOUNT));
        let (window, target) = (context.comm, comm.peer(self.rank, record.peer));
        match record.kind {
            event::RMA_COLLECTIVE_END => {
                Some(Op::Collective { context, kind: Collective::Window, root: None, bytes, request: None })
            }
            event::RMA_GROUP_SYNC => {
                let group = self.archive.communicators.groups.get(&record.peer)?.iter().copied();
                if matches!(
                    shape,
                    Shape::Post | Shape::StartAccess | Shape::CompleteAccess | Shape::AwaitAccesses
                ) {
                    self.epochs.entry(window).or_default().advance(shape, window, group, ops);
                }
                None
            }
            // A call may record both the request and the grant.
            event::RMA_REQUEST_LOCK | event::RMA_ACQUIRE_LOCK => {
                let lock = Op::Lock { window, target, exclusive: record.code == codes::LOCK_EXCLUSIVE };
                let is_granting = record.kind == event::RMA_ACQUIRE_LOCK;
                (!is_granting || (shape == Shape::Lock && ops.last() != Some(&lock))).then_some(lock)
            }
            event::RMA_RELEASE_LOCK => Some(Op::Unlock { window, target }),
            kind => Some(Op::Access { window, target: target?, bytes, outgoing: kind != event::RMA_GET }),
        }
    }
}
