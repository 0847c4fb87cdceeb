//! Makes a rank's calls from its threads' records, and gives each the messages and collective that lie in it.

use ptrace_format::shape::{Shape, Style};
use rustc_hash::FxHashMap;

use super::labels::Labels;
use super::records::{CALLER, CALLER_LINE, Details, End, FLUSH, Interval, Message, Records, Thread};
use crate::model::{
    Batch, Call, CallKind, Collective, CommId, Context, Nanos, Op, Rank, RequestId, Role, Run, SiteId,
    ThreadId,
};
use crate::read::imported::{END_OF_TRACE, Meaning, Names, RequestIds, TRACER_FLUSH};

/// What a message needs of one call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Send,
    Post,
    Receive,
}

/// A message's part in a thread's call with this number.
type Share = (usize, Part, u32);

pub struct Assembler<'a> {
    records: &'a Records,
    labels: &'a Labels,
    pub run: Run,
    pub names: Names,
    /// By the type and value of a call's event, its caller and its line.
    sites: FxHashMap<[u64; 4], (SiteId, Meaning)>,
    shares: FxHashMap<(Rank, ThreadId), Vec<Share>>,
    /// The root of each communicator's n-th collective, which only the root itself records.
    roots: FxHashMap<(CommId, u64), Rank>,
    /// Messages with an end outside any MPI call, and collectives with no communicator.
    pub strays: u64,
    pub lacks_completions: bool,
}

/// What one rank's calls have in common.
#[derive(Default)]
struct Progress {
    batch: Batch,
    ids: RequestIds,
    receives: FxHashMap<u32, RequestId>,
    collectives: FxHashMap<CommId, u64>,
}

impl Records {
    /// The call in which a message's end lies. Where one call ends as the next begins, a `physical`
    /// time belongs to the earlier.
    fn call_at(&self, end: End, time: Nanos, is_physical: bool) -> Option<usize> {
        let calls = &self.threads.get(&(end.rank, end.thread))?.calls;
        let last = calls.partition_point(|(call, _)| call.start <= time).checked_sub(1)?;
        let holds = |&at: &usize| calls[at].0.is_mpi() && time <= calls[at].0.end;
        let earlier = last.checked_sub(1).filter(holds);
        let later = Some(last).filter(holds);
        if is_physical { earlier.or(later) } else { later.or(earlier) }
    }

    fn communicator_of(&self, thread: &Thread, details: &Details) -> Option<CommId> {
        self.communicator_ids.get(&(thread.application, details.communicator?)).copied()
    }

    /// The calls of a rank's threads in the order of their entry: each one's thread and number.
    fn in_order<'a>(threads: &[(ThreadId, &'a Thread)]) -> Vec<(Nanos, ThreadId, usize, &'a Thread)> {
        let calls_of = |&(id, thread): &(ThreadId, &'a Thread)| {
            thread.calls.iter().enumerate().map(move |(nth, (call, _))| (call.start, id, nth, thread))
        };
        let mut calls: Vec<_> = threads.iter().flat_map(calls_of).collect();
        calls.sort_by_key(|&(start, ..)| start);
        calls
    }
}

impl<'a> Assembler<'a> {
    pub fn new(
        records: &'a Records,
        labels: &'a Labels,
        run: Run,
        ranks: &[Vec<(ThreadId, &Thread)>],
    ) -> Self {
        let (names, sites, shares, roots) = Default::default();
        let mut this =
            Self { records, labels, run, names, sites, shares, roots, strays: 0, lacks_completions: false };
        for (id, message) in (0..).zip(&records.messages) {
            this.strays += u64::from(this.share_out(id, message).is_none());
        }
        this.shares.values_mut().for_each(|shares| shares.sort_unstable());
        for (rank, threads) in (0..).map(Rank).zip(ranks) {
            let mut counts = FxHashMap::<CommId, u64>::default();
            for (_, _, nth, thread) in Records::in_order(threads) {
                let details = &thread.calls[nth].1;
                let Some(comm) = records.communicator_of(thread, details) else { continue };
                let count = *counts.entry(comm).and_modify(|count| *count += 1).or_default();
                this.roots.extend(details.is_root.then_some(((comm, count), rank)));
            }
        }
        this
    }

    fn share_out(&mut self, id: u32, &Message { send, receive, .. }: &Message) -> Option<()> {
        let sent = self.records.call_at(send, send.logical, false)?;
        let received = self.records.call_at(receive, receive.physical, true)?;
        let posted =
            self.records.call_at(receive, receive.logical, false).map_or(received, |at| at.min(received));
        self.shares.entry((send.rank, send.thread)).or_default().push((sent, Part::Send, id));
        let shares = self.shares.entry((receive.rank, receive.thread)).or_default();
        shares.extend([(posted, Part::Post, id), (received, Part::Receive, id)]);
        Some(())
    }

    /// Learns the site if it is new, and gives its key.
    fn site_of(&mut self, call: &Interval, details: &Details) -> [u64; 4] {
        let key = [call.kind, call.value, details.caller, details.line];
        self.sites.entry(key).or_insert_with(|| {
            let name = self.labels.value_name(call.kind, call.value).unwrap_or("unnamed MPI call");
            let meaning = match call.kind {
                FLUSH => Meaning::plain(TRACER_FLUSH, Role::Tracer),
                _ if !call.is_mpi() => Meaning::plain("tracer start", Role::Tracer),
                _ => Meaning::of(name).unwrap_or_else(|| Meaning::plain(name, Role::Management)),
            };
            let caller = self.labels.value_name(CALLER, details.caller);
            let source = self.labels.source_line(CALLER_LINE, details.line);
            (self.names.site(&mut self.run, &meaning.function, caller, source), meaning)
        });
        key
    }

    /// The rank's record ends at `end`. A whole one gets a last call there, so that it waits for the others.
    pub fn calls(
        &mut self,
        rank: Rank,
        threads: &[(ThreadId, &Thread)],
        end: Nanos,
        is_whole: bool,
    ) -> Batch {
        let mut progress = Progress::default();
        for (_, id, nth, thread) in Records::in_order(threads) {
            let (call, details) = &thread.calls[nth];
            let (key, first_op) = (self.site_of(call, details), progress.batch.ops.len() as u32);
            self.add_messages((rank, id), nth, key, &mut progress);
            self.add_own_operation(
                rank,
                self.records.communicator_of(thread, details),
                details,
                key,
                &mut progress,
            );
            let (site, op_count) = (self.sites[&key].0, progress.batch.ops.len() as u32 - first_op);
            let kind = CallKind::Timed;
            progress.batch.calls.push(Call {
                enter: call.start,
                leave: call.end,
                site,
                first_op,
                op_count,
                thread: id,
                kind,
            });
        }
        let mut batch = progress.batch;
        if let Some(&(ThreadId(0), main)) = threads.first() {
            self.add_stops(main, end, &mut batch.calls);
        }
        if is_whole {
            batch.calls.push(self.plain_call(END_OF_TRACE, Role::Finalize, end, end));
        }
        batch
    }

    fn plain_call(&mut self, name: &str, role: Role, enter: Nanos, leave: Nanos) -> Call {
        let site = self.names.site(&mut self.run, &Meaning::plain(name, role).function, None, None);
        Call { enter, leave, site, first_op: 0, op_count: 0, thread: ThreadId(0), kind: CallKind::Timed }
    }

    /// Only the state "Running" is compute, so any other time outside calls becomes a call named after its state.
    fn add_stops(&mut self, main: &Thread, end: Nanos, calls: &mut Vec<Call>) {
        const NOT_CREATED: u64 = 2;
        const INPUT_OUTPUT: u64 = 12;
        let mut busy = main.calls.iter().map(|(call, _)| call).peekable();
        let tail = main.states_end.map(|start| (start, end, None));
        for (mut start, stop_end, state) in main.stops.iter().copied().chain(tail) {
            let name =
                state.and_then(|state| self.labels.states.get(&state)).map_or("no state", String::as_str);
            let role = match state {
                None | Some(NOT_CREATED) => Role::Init,
                Some(INPUT_OUTPUT) => Role::Io,
                Some(_) => Role::Management,
            };
            while start < stop_end {
                while busy.next_if(|call| call.end <= start).is_some() {}
                let (until, resume) = busy.peek().map_or((stop_end, stop_end), |call| (call.start, call.end));
                if start < until {
                    calls.push(self.plain_call(name, role, start, until.min(stop_end)));
                }
                start = resume;
            }
        }
        calls.sort_by_key(|call| (call.enter, call.leave));
    }

    /// The trace has paired its messages but names no communicators, so each gets a channel of its own.
    fn add_messages(&mut self, whose: (Rank, ThreadId), nth: usize, key: [u64; 4], progress: &mut Progress) {
        let (meaning, ops) = (&self.sites[&key].1, &mut progress.batch.ops);
        let shares = self.shares.get(&whose).map_or(&[][..], Vec::as_slice);
        for &(_, part, id) in
            shares[shares.partition_point(|share| share.0 < nth)..].iter().take_while(|share| share.0 == nth)
        {
            let Message { send, receive, bytes, tag } = self.records.messages[id as usize];
            let context = Context { comm: CommId(self.records.communicators.len() as u32), channel: id };
            match part {
                Part::Send => {
                    let blocks = matches!(
                        meaning.shape,
                        Shape::Send(_, Style::Blocking) | Shape::SendReceive(Style::Blocking)
                    );
                    let request = (!blocks).then(|| progress.ids.borrow());
                    ops.push(Op::Send {
                        context,
                        to: receive.rank,
                        tag,
                        bytes,
                        mode: meaning.send_mode(),
                        request,
                    });
                    ops.extend(request.map(|request| Op::Released { request }));
                    self.lacks_completions |= !blocks;
                }
                Part::Post => {
                    let request = *progress.receives.entry(id).or_insert(progress.ids.take());
                    ops.push(Op::PostReceive { context, from: Some(send.rank), tag: Some(tag), request });
                }
                Part::Receive => {
                    let Some(request) = progress.receives.remove(&id) else { continue };
                    progress.ids.give_back(request);
                    ops.push(Op::Received { request, from: send.rank, tag });
                }
            }
        }
    }

    fn add_own_operation(
        &mut self,
        rank: Rank,
        comm: Option<CommId>,
        details: &Details,
        key: [u64; 4],
        progress: &mut Progress,
    ) {
        let (meaning, ops) = (&self.sites[&key].1, &mut progress.batch.ops);
        let count = comm.map(|comm| {
            (comm, *progress.collectives.entry(comm).and_modify(|count| *count += 1).or_default())
        });
        match (meaning.shape, count) {
            (Shape::Collective(kind, style), Some((comm, count))) => {
                let root = self.roots.get(&(comm, count)).copied();
                let bytes = match kind {
                    Collective::FromRoot if root != Some(rank) => 0,
                    // The root of a reduction records its buffer as received.
                    Collective::ToRoot if details.sent == 0 && meaning.function.name.ends_with("educe") => {
                        details.received
                    }
                    _ => details.sent,
                };
                let request = (style != Style::Blocking).then(|| progress.ids.borrow());
                ops.push(Op::Collective { context: comm.into(), kind, root, bytes, request });
                ops.extend(request.map(|request| Op::Released { request }));
                self.lacks_completions |= request.is_some();
            }
            (Shape::Collective(..), None) => {
                self.strays += u64::from(meaning.function.role == Role::Collective)
            }
            (Shape::File { write }, _) => ops.push(Op::File { bytes: details.sent, write }),
            _ => {}
        }
    }
}
