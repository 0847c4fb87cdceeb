//! Messages by pair and by size, and the latency and bandwidth that explain their times.

use std::cmp::Reverse;

use super::binary_digits;
use super::blocks::BlockSums;
use crate::analysis::grid::Grid;
use crate::analysis::scope::Scope;
use crate::analysis::{Moment, Resolved};
use crate::model::{Batch, CallKind, Nanos, Op, Rank, Run};
use crate::summary::{Blocks, Messages, Pair, SiteSummary, SizeClass, WaitKind};

/// Pairs beyond this many get no row of their own, to bound the memory.
const MOST_PAIRS_COUNTED: usize = 1 << 21;

/// Transfer times are sorted into bins, eight for each doubling, to find their median.
const BINS_PER_DOUBLING: usize = 8;

/// In the fit, a size class weighs as much as its messages, up to this many.
const FULL_WEIGHT: u64 = 32;

/// A fitted term is given only if it makes up this share of some size's time.
const TELLING_SHARE: f64 = 0.2;

#[derive(Clone, Default, PartialEq)]
pub struct Link {
    pub count: u64,
    pub bytes: u64,
    pub wait: Nanos,
}

impl Link {
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.wait += other.wait;
    }
}

#[derive(Clone, Copy, Default)]
struct Bin {
    count: u64,
    bytes: f64,
    time: Nanos,
}

/// The messages whose size has the same number of binary digits.
#[derive(Clone, Default)]
struct Class {
    count: u64,
    bytes: u64,
    fastest: Option<Nanos>,
    bins: Vec<Bin>,
}

pub struct Traffic {
    links: Grid<Link>,
    classes: Vec<Class>,
    /// The messages of pairs that got no row, and their traffic.
    pub beyond_pairs: u64,
    beyond: BlockSums,
}

impl Traffic {
    pub fn new(run: &Run) -> Self {
        let classes = vec![Class::default(); u64::BITS as usize + 1];
        Self {
            links: Grid::new(run.ranks.len(), run.ranks.len()),
            classes,
            beyond_pairs: 0,
            beyond: BlockSums::new(run),
        }
    }

    pub fn add(&mut self, resolved: &Resolved, scope: &Scope) {
        let Resolved { rank, batch, waits, arrivals } = resolved;
        for call in batch.calls.iter().filter(|call| call.kind != CallKind::Muted && scope.counts(call.enter))
        {
            for op in batch.ops_of(call) {
                if let Op::Send { to, bytes, .. } = *op
                    && scope.has_pair(*rank, to)
                {
                    self.add_send(*rank, to, bytes);
                }
            }
        }
        let is_collective =
            |call: u32| matches!(batch.ops_of(&batch.calls[call as usize]), [Op::Collective { .. }, ..]);
        for wait in waits {
            let (from, to) = match (wait.kind, wait.until) {
                (WaitKind::LateSender, Some(partner)) => (partner.rank, *rank),
                (WaitKind::LateReceiver, Some(partner)) if !is_collective(wait.call) => (*rank, partner.rank),
                _ => continue,
            };
            let enter = batch.calls[wait.call as usize].enter;
            self.add_link(
                from,
                to,
                Link { wait: scope.counted(enter, enter + wait.length), ..Link::default() },
            );
        }
        // A call shows the transfer time of the message that it waited for last.
        let last_of_each = arrivals
            .chunk_by(|a, b| a.call == b.call)
            .filter_map(|of_call| of_call.iter().max_by_key(|arrival| (arrival.sent.time, arrival.bytes)));
        for arrival in last_of_each {
            let (call, sent) = (&batch.calls[arrival.call as usize], arrival.sent);
            let seen_whole = call.kind == CallKind::Timed
                && (call.enter <= sent.time || was_sending_there(batch, arrival.call as usize, sent));
            if seen_whole && sent.rank != *rank && scope.counts(sent.time) && scope.has_pair(sent.rank, *rank)
            {
                self.classes[binary_digits(arrival.bytes)]
                    .add_transfer(arrival.bytes, call.leave - sent.time);
            }
        }
    }

    #[inline]
    fn add_send(&mut self, from: Rank, to: Rank, bytes: u64) {
        let class = &mut self.classes[binary_digits(bytes)];
        (class.count, class.bytes) = (class.count + 1, class.bytes.saturating_add(bytes));
        self.add_link(from, to, Link { count: 1, bytes, wait: Nanos::ZERO });
    }

    #[inline(always)]
    fn add_link(&mut self, from: Rank, to: Rank, more: Link) {
        match self.links.cell_within(MOST_PAIRS_COUNTED, from, to.0) {
            Some(link) => link.add(&more),
            None => {
                self.beyond_pairs += more.count;
                self.beyond.add(from, to, &more);
            }
        }
    }

    fn blocks(&self) -> Blocks {
        let mut sums = self.beyond.clone();
        self.links.cells().for_each(|(from, to, link)| sums.add(from, Rank(to), link));
        sums.finish()
    }

    pub fn summary(&self, matched: u64, unmatched: u64) -> Messages {
        let links = self.links.cells().filter(|(_, _, link)| link.count > 0);
        let pairs = links.map(|(from, to, &Link { count, bytes, wait })| Pair {
            from,
            to: Rank(to),
            count,
            bytes,
            wait_s: wait.seconds(),
        });
        let mut pairs: Vec<Pair> = pairs.collect();
        let pairs_left_out = pairs.len().saturating_sub(Pair::MOST) as u64;
        if pairs_left_out > 0 {
            pairs.select_nth_unstable_by_key(Pair::MOST, |pair| (Reverse(pair.bytes), pair.from, pair.to));
            pairs.truncate(Pair::MOST);
        }
        pairs.sort_unstable_by_key(|pair| (pair.from, pair.to));
        let classes = self.classes.iter().enumerate().filter(|(_, class)| class.count > 0);
        let (latency_s, bandwidth_bytes_per_s) = self.fit();
        Messages {
            matched,
            unmatched,
            bytes: self.classes.iter().fold(0, |sum, class| sum.saturating_add(class.bytes)),
            pairs,
            pairs_left_out,
            blocks: (pairs_left_out > 0).then(|| self.blocks()),
            sizes: classes.map(|(digits, class)| class.summary(digits)).collect(),
            latency_s,
            bandwidth_bytes_per_s,
        }
    }

    /// Fits time = latency + bytes / bandwidth to the classes' medians, by relative error.
    fn fit(&self) -> (Option<f64>, Option<f64>) {
        let points = self.classes.iter().filter_map(|class| {
            let (bytes, time) = class.median().filter(|&(_, time)| time > 0.0)?;
            Some((bytes, time, class.timed().min(FULL_WEIGHT) as f64 / (time * time)))
        });
        let points: Vec<(f64, f64, f64)> = points.collect();
        let (Some(&smallest), Some(&largest)) = (points.first(), points.last()) else { return (None, None) };
        let weight: f64 = points.iter().map(|point| point.2).sum();
        let mean =
            |of: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y, w)| w * of(x, y)).sum::<f64>() / weight;
        let (mean_bytes, mean_time) = (mean(&|bytes, _| bytes), mean(&|_, time| time));
        let covariance = mean(&|bytes, time| (bytes - mean_bytes) * (time - mean_time));
        let slope = covariance / mean(&|bytes, _| (bytes - mean_bytes).powi(2));
        if largest.0 < 2.0 * smallest.0.max(1.0) || slope * largest.0 < TELLING_SHARE * largest.1 {
            return ((smallest.0 <= SiteSummary::TINY_BYTES as f64).then_some(mean_time), None);
        }
        let latency = mean_time - slope * mean_bytes;
        if latency < TELLING_SHARE * smallest.1 {
            return (None, Some(mean(&|bytes, _| bytes * bytes) / mean(&|bytes, time| bytes * time)));
        }
        (Some(latency), Some(1.0 / slope))
    }
}

/// In a ping-pong of long messages, the reply starts while the first send is still learning that it is done.
/// The receive then comes late, but not late enough to hold the reply up.
fn was_sending_there(batch: &Batch, receive: usize, reply: Moment) -> bool {
    let [.., before, call] = &batch.calls[..=receive] else { return false };
    let is_prompt = 10 * (call.enter - before.leave).0 <= (call.leave - reply.time).0;
    before.enter <= reply.time
        && is_prompt
        && matches!(batch.ops_of(before), &[Op::Send { to, request: None, .. }] if to == reply.rank)
        && 2 * (call.enter - reply.time).0 <= (call.leave - reply.time).0
}

impl Class {
    #[inline]
    fn add_transfer(&mut self, bytes: u64, time: Nanos) {
        let nanos = time.0.max(0) as u64;
        let doublings = binary_digits(nanos / (2 * BINS_PER_DOUBLING as u64));
        let at = doublings * BINS_PER_DOUBLING + (nanos >> doublings) as usize;
        if at >= self.bins.len() {
            self.bins.resize(at + 1, Bin::default());
        }
        let bin = &mut self.bins[at];
        *bin = Bin { count: bin.count + 1, bytes: bin.bytes + bytes as f64, time: bin.time + time };
        self.fastest = Some(self.fastest.map_or(time, |fastest| fastest.min(time)));
    }

    fn timed(&self) -> u64 {
        self.bins.iter().map(|bin| bin.count).sum()
    }

    /// The mean size and time in the bin that holds the median time.
    fn median(&self) -> Option<(f64, f64)> {
        let (half, mut seen) = (self.timed().div_ceil(2), 0);
        let bin = self.bins.iter().find(|bin| {
            seen += bin.count;
            seen >= half
        })?;
        Some((bin.bytes / bin.count as f64, bin.time.seconds() / bin.count as f64))
    }

    fn summary(&self, digits: usize) -> SizeClass {
        let (max_bytes, timed) = (((1u128 << digits) - 1) as u64, self.timed());
        let mean =
            |of: fn(&Bin) -> f64| (timed > 0).then(|| self.bins.iter().map(of).sum::<f64>() / timed as f64);
        SizeClass {
            min_bytes: max_bytes.div_ceil(2),
            max_bytes,
            count: self.count,
            bytes: self.bytes,
            timed,
            timed_mean_bytes: mean(|bin| bin.bytes),
            min_transfer_s: self.fastest.map(Nanos::seconds),
            median_transfer_s: self.median().map(|(_, time)| time),
            mean_transfer_s: mean(|bin| bin.time.seconds()),
        }
    }
}
