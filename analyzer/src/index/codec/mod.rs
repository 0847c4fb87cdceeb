//! The bytes of one block: up to [`BLOCK_CALLS`] consecutive calls of one lane, without loss.
//!
//! A block is two streams of bits. [`timings`] has each call's site, times and waiting, which is all
//! that drawing needs; [`details`] has arguments and partners. Both predict each value from the
//! earlier calls at the same site and store the difference, so a loop costs little but its jitter.
//! Every block starts afresh, so that it can be read alone.

mod bits;
mod details;
pub mod path;
mod timings;

use serde::{Deserialize, Serialize};

use self::bits::{BitReader, BitWriter};
use self::details::DetailModel;
use self::timings::TimingModel;
use super::soundness::Bounds;
use super::{Awaited, CallId, IndexedCall, Operation, Span, Timing};
use crate::model::{Nanos, SiteId};

pub const BLOCK_CALLS: u32 = 1024;
/// Bounds what a writer holds for each of thousands of lanes.
const BLOCK_BYTES: usize = 8 << 10;

/// What is known of a block without reading it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    /// From the first call's entry to the last one's exit.
    pub span: Span,
    pub calls: u32,
    pub messages: u32,
    pub longest_wait: Nanos,
    /// How long before `span.start` the earliest of its messages was sent.
    pub lookback: Nanos,
    pub sites: Box<[SiteTotal]>,
    timing_bytes: u32,
}

/// A site's part in one block. The times serve as shares of a pixel, for which `f32` is ample.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SiteTotal {
    pub site: SiteId,
    pub waiting_ns: f32,
    pub rest_ns: f32,
}

#[derive(Default)]
pub struct Encoder {
    digest: Digest,
    timing_model: TimingModel,
    timing_bits: BitWriter,
    detail_model: DetailModel,
    detail_bits: BitWriter,
    /// Waiting and other time, by the timing model's context.
    totals: Vec<(Nanos, Nanos)>,
}

impl Encoder {
    pub fn is_empty(&self) -> bool {
        self.digest.calls == 0
    }

    pub fn is_full(&self, most_calls: u32) -> bool {
        self.digest.calls >= most_calls
            || self.timing_bits.byte_count() + self.detail_bits.byte_count() >= BLOCK_BYTES
    }

    #[inline(always)]
    pub fn push(&mut self, timing: Timing, awaited: Option<Awaited>, operations: &[Operation]) {
        let digest = &mut self.digest;
        if digest.calls == 0 {
            digest.span = timing.span();
            self.timing_model.restart(timing.enter);
        }
        digest.calls += 1;
        digest.span.end = digest.span.end.max(timing.leave);
        digest.longest_wait = digest.longest_wait.max(timing.wait);

        let (context, _) = self.timing_model.code(&mut self.timing_bits, timing);
        if context == self.totals.len() {
            self.totals.push(Default::default());
        }
        let (waiting, rest) = &mut self.totals[context];
        *waiting += timing.wait;
        *rest += timing.duration() - timing.wait;

        for operation in operations {
            if let Operation::Receive { send, .. } = operation {
                digest.messages += 1;
                digest.lookback = digest.lookback.max(digest.span.start - send.time);
            }
        }
        self.detail_model.write(&mut self.detail_bits, context, &timing, awaited, operations);
    }

    /// Appends the block to `out` and starts the next.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Digest {
        let mut digest = std::mem::take(&mut self.digest);
        digest.timing_bytes = self.timing_bits.byte_count() as u32;
        digest.sites = (self.timing_model.sites().zip(self.totals.drain(..)))
            .map(|(site, (waiting, rest))| SiteTotal {
                site,
                waiting_ns: waiting.0 as f32,
                rest_ns: rest.0 as f32,
            })
            .collect();
        self.timing_bits.drain_into(out);
        self.detail_bits.drain_into(out);
        self.detail_model.restart();
        digest
    }
}

/// A block's calls, without their details. They end at one that is out of bounds.
pub struct Timings<'a> {
    model: TimingModel,
    bits: BitReader<'a>,
    left: u32,
    bounds: Bounds,
}

impl<'a> Timings<'a> {
    pub fn new(digest: &Digest, bytes: &'a [u8], bounds: Bounds) -> Self {
        let mut model = TimingModel::default();
        model.restart(digest.span.start);
        Self { model, bits: BitReader::new(bytes), left: digest.calls, bounds }
    }

    #[inline(always)]
    fn next_with_context(&mut self) -> Option<(usize, Timing)> {
        self.left = self.left.checked_sub(1)?;
        Some(self.model.code(&mut self.bits, timings::UNREAD))
            .filter(|(_, timing)| self.bounds.hold_timing(timing))
    }
}

impl Iterator for Timings<'_> {
    type Item = Timing;

    #[inline(always)]
    fn next(&mut self) -> Option<Timing> {
        self.next_with_context().map(|(_, timing)| timing)
    }
}

/// A block's calls in full. Each is lent until the next is read.
pub struct Calls<'a> {
    timings: Timings<'a>,
    model: DetailModel,
    bits: BitReader<'a>,
    next_position: u32,
    current: IndexedCall,
}

impl<'a> Calls<'a> {
    pub fn new(first: CallId, digest: &Digest, bytes: &'a [u8], bounds: Bounds) -> Self {
        Self {
            timings: Timings::new(digest, bytes, bounds),
            model: DetailModel::default(),
            bits: BitReader::new(bytes.get(digest.timing_bytes as usize..).unwrap_or_default()),
            next_position: 0,
            current: IndexedCall {
                id: first,
                timing: timings::UNREAD,
                awaited: None,
                operations: Vec::new(),
            },
        }
    }

    pub fn advance(&mut self) -> Option<&IndexedCall> {
        let (context, timing) = self.timings.next_with_context()?;
        let call = &mut self.current;
        call.id.position = self.next_position;
        self.next_position += 1;
        call.timing = timing;
        call.awaited = self.model.read(&mut self.bits, context, &timing, &mut call.operations);
        self.timings.bounds.hold_call(call).then_some(call)
    }
}
