//! How each bin of a time range divides among classes of time: the exact content of a row of pixels.
//!
//! A block that lies within one bin contributes its digest, and only those that straddle an edge are
//! read. So a lane costs at most one block per bin, however many calls it has.

use rayon::prelude::*;

use super::timeline::{Stop, unless_stopped};
use super::{LaneId, Span, Timeline};
use crate::Result;
use crate::model::{Nanos, Role, SiteId};

/// Sorts time into numbered classes. Class 0 is the time outside calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    by_site: Vec<SiteClasses>,
    /// By class: how much its time makes a lane the one that others wait for.
    blame: Vec<f32>,
}

/// The classes of a call's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiteClasses {
    pub waiting: u8,
    pub rest: u8,
}

impl Classes {
    pub const COMPUTE: usize = 0;
    /// Its place in [`Timeline::parts`].
    pub const SYNCHRONIZATION: usize = 2;

    /// `by_site` has an item for each of the run's sites and span names, with classes below `count`.
    pub fn new(count: usize, by_site: Vec<SiteClasses>) -> Self {
        // Waiting has a trace of weight, so that a waiting rank beats one that is not recorded.
        let mut blame = vec![1e-3; count];
        for site in &by_site {
            blame[usize::from(site.rest)] = 0.5;
        }
        blame[Self::COMPUTE] = 1.0;
        Self { by_site, blame }
    }

    pub fn count(&self) -> usize {
        self.blame.len()
    }

    pub fn of(&self, site: SiteId) -> SiteClasses {
        self.by_site[site.index()]
    }
}

/// For each class, its share of each bin. They add up to the part of the bin that was recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct ShareRow {
    bins: usize,
    values: Vec<f32>,
}

impl ShareRow {
    pub fn empty(classes: usize, bins: usize) -> Self {
        Self { bins, values: vec![0.0; classes * bins] }
    }

    pub fn class(&self, class: usize) -> &[f32] {
        &self.values[class * self.bins..][..self.bins]
    }

    pub fn classes(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.bins)
    }

    /// Adds `weight` times another row of the same size.
    pub fn add(&mut self, other: &Self, weight: f32) {
        self.values.iter_mut().zip(&other.values).for_each(|(total, share)| *total += weight * share);
    }

    pub(super) fn class_mut(&mut self, class: usize) -> &mut [f32] {
        &mut self.values[class * self.bins..][..self.bins]
    }
}

/// Several lanes in one row.
#[derive(Clone, Debug)]
pub struct Merged {
    pub mean: ShareRow,
    /// In each bin, the lane that computes most and waits least. A mean would hide that straggler.
    pub worst: ShareRow,
}

impl Timeline {
    /// Compute, communication, synchronization and I/O, in this order. Spans count as compute.
    pub fn parts(&self) -> Classes {
        let classes = |role: &Option<Role>| SiteClasses {
            waiting: Classes::SYNCHRONIZATION as u8,
            rest: role.map_or(0, |role| if role == Role::Io { 3 } else { 1 }),
        };
        Classes::new(4, self.roles.iter().map(classes).collect())
    }

    /// One lane's shares of `bins` equal parts of `span`.
    pub fn shares(
        &self,
        lane: LaneId,
        span: Span,
        bins: usize,
        classes: &Classes,
        stop: Stop,
    ) -> Result<ShareRow> {
        self.mean_shares(&[lane], span, bins, classes, stop)
    }

    /// [`Merged::mean`] alone, which needs no row for each lane and so is much quicker.
    pub fn mean_shares(
        &self,
        lanes: &[LaneId],
        span: Span,
        bins: usize,
        classes: &Classes,
        stop: Stop,
    ) -> Result<ShareRow> {
        let sum = |lanes: &[LaneId]| {
            let mut binner = Binner::new(span, bins.max(1), classes.count());
            lanes.iter().try_for_each(|&lane| self.bin_lane(lane, &mut binner, classes, stop))?;
            Ok(binner.finish())
        };
        if lanes.len() <= 1 {
            return sum(lanes);
        }
        let sums: Vec<_> =
            lanes.par_chunks(lanes.len().div_ceil(16).max(16)).map(sum).collect::<Result<_>>()?;
        let mut mean = ShareRow::empty(classes.count(), bins.max(1));
        sums.iter().for_each(|sum| mean.add(sum, 1.0 / lanes.len() as f32));
        Ok(mean)
    }

    fn bin_lane(&self, lane: LaneId, binner: &mut Binner, classes: &Classes, stop: Stop) -> Result<()> {
        let span = binner.span;
        for block in self.blocks_touching(lane, span) {
            let digest = &self.blocks(lane)[block].digest;
            if let Some(bin) = binner.sole_bin(digest.span) {
                for total in &digest.sites {
                    binner.add_to_bin(bin, classes.of(total.site), total.waiting_ns, total.rest_ns);
                }
                continue;
            }
            unless_stopped(stop)?;
            for call in self.read(lane, block)?.timings() {
                if call.enter > span.end {
                    break;
                }
                let site = classes.of(call.site);
                if let Some(bin) = binner.sole_bin(call.span()) {
                    binner.add_to_bin(bin, site, call.wait.0 as f32, (call.duration() - call.wait).0 as f32);
                } else if call.leave > span.start {
                    let wait_end = call.enter + call.wait;
                    binner.spread(site.waiting.into(), Span::new(call.enter, wait_end));
                    binner.spread(site.rest.into(), Span::new(wait_end, call.leave));
                }
            }
        }
        for &recorded in &self.lane(lane).recorded {
            binner.spread(Classes::COMPUTE, recorded);
        }
        Ok(())
    }

    /// [`Timeline::shares`] of several lanes together.
    pub fn merged_shares(
        &self,
        lanes: &[LaneId],
        span: Span,
        bins: usize,
        classes: &Classes,
        stop: Stop,
    ) -> Result<Merged> {
        let merger = || Merger::new(classes, bins.max(1));
        let mut merged = (lanes.par_iter().with_min_len(lanes.len().div_ceil(4).min(64)))
            .try_fold(merger, |mut merger, &lane| {
                let row = self.shares(lane, span, bins, classes, stop)?;
                merger.add(&row, &row);
                Ok(merger)
            })
            .try_reduce_with(|mut one: Merger, other| -> Result<Merger> {
                one.add(&other.merged.mean, &other.merged.worst);
                Ok(one)
            })
            .unwrap_or_else(|| Ok(merger()))?
            .merged;
        let weight = 1.0 / lanes.len().max(1) as f32;
        merged.mean.values.iter_mut().for_each(|sum| *sum *= weight);
        Ok(merged)
    }

    /// The lane that [`Merged::worst`] shows for `span`.
    pub fn straggler(&self, lanes: &[LaneId], span: Span, stop: Stop) -> Result<Option<LaneId>> {
        let (parts, mut worst) = (self.parts(), None);
        for &lane in lanes {
            let shares = self.shares(lane, span, 1, &parts, stop)?;
            let blame: f32 =
                shares.classes().zip(&parts.blame).map(|(share, weight)| share[0] * weight).sum();
            if worst.is_none_or(|(most, _)| blame > most) {
                worst = Some((blame, lane));
            }
        }
        Ok(worst.map(|(_, lane)| lane))
    }
}

struct Binner {
    span: Span,
    bins_per_ns: f64,
    row: ShareRow,
}

impl Binner {
    fn new(span: Span, bins: usize, classes: usize) -> Self {
        Self {
            span,
            bins_per_ns: bins as f64 / span.length().0.max(1) as f64,
            row: ShareRow::empty(classes, bins),
        }
    }

    #[inline(always)]
    fn position(&self, time: Nanos) -> f64 {
        (time - self.span.start).0 as f64 * self.bins_per_ns
    }

    /// The bin that holds all of `span`, if one does.
    #[inline(always)]
    fn sole_bin(&self, span: Span) -> Option<usize> {
        let bin = self.position(span.start) as i64;
        let inside = span.start >= self.span.start && (bin as usize) < self.row.bins;
        (inside && self.position(span.end) <= (bin + 1) as f64).then_some(bin as usize)
    }

    #[inline(always)]
    fn add_to_bin(&mut self, bin: usize, site: SiteClasses, waiting_ns: f32, rest_ns: f32) {
        let (bins, scale) = (self.row.bins, self.bins_per_ns as f32);
        self.row.values[usize::from(site.waiting) * bins + bin] += waiting_ns * scale;
        self.row.values[usize::from(site.rest) * bins + bin] += rest_ns * scale;
    }

    #[inline]
    fn spread(&mut self, class: usize, span: Span) {
        let (from, to) =
            (self.position(span.start).max(0.0), self.position(span.end).min(self.row.bins as f64));
        if from >= to {
            return;
        }
        let values = self.row.class_mut(class);
        let (first, last) = (from as usize, (to as usize).min(values.len() - 1));
        if first == last {
            values[first] += (to - from) as f32;
        } else {
            values[first] += ((first + 1) as f64 - from) as f32;
            values[first + 1..last].iter_mut().for_each(|value| *value += 1.0);
            values[last] += (to - last as f64) as f32;
        }
    }

    /// Until now, the compute class has held all the recorded time.
    fn finish(mut self) -> ShareRow {
        let (compute, inside_calls) = self.row.values.split_at_mut(self.row.bins);
        for class in inside_calls.chunks_exact(compute.len()) {
            compute.iter_mut().zip(class).for_each(|(compute, share)| *compute = (*compute - share).max(0.0));
        }
        self.row
    }
}

/// Sums rows, and keeps the worst of each bin.
pub(super) struct Merger<'a> {
    classes: &'a Classes,
    pub merged: Merged,
    worst_blame: Vec<f32>,
    blame: Vec<f32>,
}

impl<'a> Merger<'a> {
    pub fn new(classes: &'a Classes, bins: usize) -> Self {
        let row = ShareRow::empty(classes.count(), bins);
        let merged = Merged { mean: row.clone(), worst: row };
        Self { classes, merged, worst_blame: vec![-1.0; bins], blame: vec![0.0; bins] }
    }

    /// Plain loops over slices, which the compiler turns into vector code.
    pub fn add(&mut self, sum: &ShareRow, worst: &ShareRow) {
        self.merged.mean.add(sum, 1.0);
        self.blame.fill(0.0);
        for (shares, weight) in worst.classes().zip(&self.classes.blame) {
            self.blame.iter_mut().zip(shares).for_each(|(blame, share)| *blame += weight * share);
        }
        for (kept, shares) in self.merged.worst.values.chunks_exact_mut(sum.bins).zip(worst.classes()) {
            let blames = self.blame.iter().zip(&self.worst_blame);
            for ((kept, &share), (blame, most)) in kept.iter_mut().zip(shares).zip(blames) {
                *kept = if blame > most { share } else { *kept };
            }
        }
        self.worst_blame.iter_mut().zip(&self.blame).for_each(|(most, &blame)| *most = most.max(blame));
    }
}
