//! The stream of arguments and partners. Each is a few integer fields, of which only those are stored
//! that differ from the last call at the same site.

use super::bits::{BitReader, BitWriter, Coder, Series};
use crate::index::{Awaited, Entry, Operation, Timing};
use crate::model::{CommId, Nanos, Rank, ThreadId};
use crate::summary::WaitKind;

/// A call's later operations share the last context, as a `Waitall` can have thousands.
const OPERATION_CONTEXTS: usize = 32;

#[derive(Default)]
pub struct DetailModel {
    /// By the timing model's context.
    contexts: Vec<CallContext>,
}

#[derive(Default)]
struct CallContext {
    /// The wait's kind, the rank and thread waited for, and how long after the wait's end they came.
    awaited: Fields<4>,
    operation_count: Fields<1>,
    operations: Vec<OperationContext>,
}

#[derive(Default)]
struct OperationContext {
    /// Kind, place, peer, the step from the last tag, and the size as a power of two and a count.
    fields: Fields<6>,
    tag: i64,
    sent: Series,
}

impl DetailModel {
    pub fn restart(&mut self) {
        self.contexts.clear();
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        bits: &mut BitWriter,
        context: usize,
        call: &Timing,
        awaited: Option<Awaited>,
        operations: &[Operation],
    ) {
        let context = self.context(context);
        context.code_head(bits, call, awaited, operations.len());
        for (position, operation) in operations.iter().enumerate() {
            context.operation(position).code(bits, call, Flat::of(operation));
        }
    }

    pub fn read(
        &mut self,
        bits: &mut BitReader,
        context: usize,
        call: &Timing,
        operations: &mut Vec<Operation>,
    ) -> Option<Awaited> {
        let context = self.context(context);
        let (awaited, count) = context.code_head(bits, call, None, 0);
        operations.clear();
        for position in 0..count.min(bits.left()) {
            operations.push(context.operation(position).code(bits, call, Flat::default()).operation());
        }
        awaited
    }

    #[inline(always)]
    fn context(&mut self, index: usize) -> &mut CallContext {
        grown_to(&mut self.contexts, index)
    }
}

#[inline(always)]
fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.reserve_exact(1);
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}

impl CallContext {
    #[inline(always)]
    fn code_head(
        &mut self,
        coder: &mut impl Coder,
        call: &Timing,
        awaited: Option<Awaited>,
        operation_count: usize,
    ) -> (Option<Awaited>, usize) {
        let awaited = (call.wait != Nanos::ZERO).then(|| {
            let wait_end = call.enter + call.wait;
            let kind = awaited.map_or(0, |awaited| awaited.kind as i64);
            let fields = awaited.and_then(|awaited| awaited.entry).map_or([kind, NONE, 0, 0], |entry| {
                [kind, entry.rank.0.into(), entry.thread.0.into(), (entry.time - wait_end).0]
            });
            let [kind, rank, thread, lateness] = self.awaited.code(coder, fields);
            let time = Nanos(wait_end.0.wrapping_add(lateness));
            Awaited {
                kind: WaitKind::ALL[kind as usize % WaitKind::ALL.len()],
                entry: (rank != NONE).then_some(Entry {
                    rank: Rank(rank as u32),
                    thread: ThreadId(thread as u16),
                    time,
                }),
            }
        });
        let [count] = self.operation_count.code(coder, [operation_count as i64]);
        (awaited, count as usize)
    }

    #[inline(always)]
    fn operation(&mut self, position: usize) -> &mut OperationContext {
        grown_to(&mut self.operations, position.min(OPERATION_CONTEXTS - 1))
    }
}

impl OperationContext {
    #[inline(always)]
    fn code(&mut self, coder: &mut impl Coder, call: &Timing, flat: Flat) -> Flat {
        // Sizes are multiples of an element's size, which the smallest power of two so far stands for.
        let [last_kind, .., last_unit, _] = self.fields.last;
        let unit = i64::from(flat.size.trailing_zeros()).min(if last_kind == 0 { 4 } else { last_unit });
        let fields = [
            flat.kind,
            flat.place,
            flat.peer,
            flat.tag.wrapping_sub(self.tag),
            unit,
            (flat.size >> (unit & 63)) as i64,
        ];
        let [kind, place, peer, step, unit, count] = self.fields.code(coder, fields);
        self.tag = self.tag.wrapping_add(step);

        let wait_end = call.enter + call.wait;
        let sent = match kind {
            RECEIVE if call.wait != Nanos::ZERO && coder.flag(flat.sent == wait_end) => wait_end,
            RECEIVE => Nanos(wait_end.0.wrapping_sub(self.sent.code(coder, (wait_end - flat.sent).0))),
            _ => Nanos::ZERO,
        };
        Flat { kind, place, peer, tag: self.tag, size: (count as u64) << (unit & 63), sent }
    }
}

/// Codes which of `N` values have changed, in one bit if they are those that changed last time,
/// and then those values.
struct Fields<const N: usize> {
    last: [i64; N],
    series: [Series; N],
    changed: u8,
}

impl<const N: usize> Default for Fields<N> {
    fn default() -> Self {
        Self { last: [0; N], series: [Series::default(); N], changed: 0 }
    }
}

impl<const N: usize> Fields<N> {
    #[inline(always)]
    fn code<C: Coder>(&mut self, coder: &mut C, values: [i64; N]) -> [i64; N] {
        let differences = (0..N).fold(0, |any, field| any | (values[field] ^ self.last[field]));
        if C::WRITES && differences == 0 && self.changed == 0 {
            coder.flag(true);
            return values;
        }
        let changed = (0..N).fold(0, |set, field| set | u8::from(values[field] != self.last[field]) << field);
        if !coder.flag(changed == self.changed) {
            self.changed = coder.bits(changed.into(), N as u32) as u8;
        }
        let mut left = self.changed;
        while left != 0 {
            let field = left.trailing_zeros() as usize;
            self.last[field] = self.series[field].code(coder, values[field]);
            left &= left - 1;
        }
        self.last
    }
}

/// An [`Operation`] as integers.
#[derive(Clone, Copy, Default)]
struct Flat {
    kind: i64,
    /// The communicator, the sending thread, or the direction of a transfer.
    place: i64,
    peer: i64,
    tag: i64,
    size: u64,
    sent: Nanos,
}

// From 1, so that a context can tell its first operation.
const SEND: i64 = 1;
const POST: i64 = 2;
const RECEIVE: i64 = 3;
const UNMATCHED: i64 = 4;
const PROBE: i64 = 5;
const COLLECTIVE: i64 = 6;
const ACCESS: i64 = 7;
const FILE: i64 = 8;
const FAILED_POLLS: i64 = 9;
const COPY: i64 = 10;
const SHARE: i64 = 11;

/// Stands for a wildcard, or a rank that there is none of. MPI's ranks and tags are never negative.
const NONE: i64 = -1;

impl Flat {
    #[inline(always)]
    fn of(operation: &Operation) -> Self {
        let flat = |kind, place: u32, peer: Option<Rank>, tag: i64, size| {
            let peer = peer.map_or(NONE, |peer| peer.0.into());
            Self { kind, place: place.into(), peer, tag, size, sent: Nanos::ZERO }
        };
        match *operation {
            Operation::Send { comm, to, tag, bytes } => flat(SEND, comm.0, Some(to), tag.into(), bytes),
            Operation::Post { comm, from, tag } => flat(POST, comm.0, from, tag.map_or(NONE, i64::from), 0),
            Operation::Receive { send, tag, bytes } => Self {
                sent: send.time,
                ..flat(RECEIVE, send.thread.0.into(), Some(send.rank), tag.into(), bytes)
            },
            Operation::Unmatched { from, tag } => flat(UNMATCHED, 0, Some(from), tag.into(), 0),
            Operation::Probe { comm, from, tag } => flat(PROBE, comm.0, Some(from), tag.into(), 0),
            Operation::Collective { comm, serial, root, bytes } => {
                flat(COLLECTIVE, comm.0, root, serial.into(), bytes)
            }
            Operation::Access { target, bytes, outgoing } => {
                flat(ACCESS, outgoing.into(), Some(target), 0, bytes)
            }
            Operation::Share { to, bytes } => flat(SHARE, 0, Some(to), 0, bytes),
            Operation::File { bytes, write } => flat(FILE, write.into(), None, 0, bytes),
            Operation::FailedPolls { count } => flat(FAILED_POLLS, 0, None, 0, count),
            Operation::Copy { bytes } => flat(COPY, 0, None, 0, bytes),
        }
    }

    fn operation(self) -> Operation {
        let (comm, rank, tag, bytes) =
            (CommId(self.place as u32), Rank(self.peer as u32), self.tag as i32, self.size);
        let named_rank = (self.peer != NONE).then_some(rank);
        match self.kind {
            SEND => Operation::Send { comm, to: rank, tag, bytes },
            POST => Operation::Post { comm, from: named_rank, tag: (self.tag != NONE).then_some(tag) },
            RECEIVE => {
                let send = Entry { rank, thread: ThreadId(self.place as u16), time: self.sent };
                Operation::Receive { send, tag, bytes }
            }
            UNMATCHED => Operation::Unmatched { from: rank, tag },
            PROBE => Operation::Probe { comm, from: rank, tag },
            COLLECTIVE => Operation::Collective { comm, serial: self.tag as u32, root: named_rank, bytes },
            ACCESS => Operation::Access { target: rank, bytes, outgoing: self.place != 0 },
            SHARE => Operation::Share { to: rank, bytes },
            FILE => Operation::File { bytes, write: self.place != 0 },
            COPY => Operation::Copy { bytes },
            _ => Operation::FailedPolls { count: self.size },
        }
    }
}
