//! Ranks by time bins, divided into the four parts: the picture of a whole run.
//!
//! For a run with many busy ranks, that picture means reading most of the index. It is then taken
//! once, when the index is written, and stored.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::codec::BLOCK_CALLS;
use super::file::damaged;
use super::shares::Merger;
use super::{LaneId, Merged, ShareRow, Span, Timeline};
use crate::Result;
use crate::model::{Nanos, Rank};

const STORED_ROWS: usize = 512;
const STORED_BINS: usize = 2048;
/// Reading this many calls takes a fifth of a second of one core.
const CALLS_WORTH_STORING: u64 = 15_000_000;

/// The parts of one bin. They add up to less than 1 where a rank was not recording.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    pub compute: f32,
    pub communication: f32,
    pub synchronization: f32,
    pub io: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Band {
    /// Positions in the list of ranks that was asked for.
    pub ranks: Range<usize>,
    pub mean: Vec<Shares>,
    /// In each bin, the rank that computes most and waits least.
    pub worst: Vec<Shares>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bands {
    pub span: Span,
    pub bins: usize,
    pub rows: Vec<Band>,
}

/// Some ranks, and their shares.
type PreviewRow = (Range<usize>, Merged);

/// Each row's mean and then its worst, class by class, in 255ths.
#[derive(Serialize, Deserialize)]
pub(super) struct Overview(Vec<Vec<u8>>);

/// `0..count` in at most `most` nearly equal runs.
pub fn even_groups(count: usize, most: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let groups = count.min(most.max(1));
    (0..groups).map(move |group| group * count / groups..(group + 1) * count / groups)
}

impl Timeline {
    /// The ranks' main threads. Neighbors in `ranks` share a row when there are more than `max_rows`.
    pub fn bands(&self, span: Span, ranks: &[Rank], max_rows: usize, bins: usize) -> Result<Bands> {
        let lanes: Vec<_> = ranks.iter().map(|&rank| self.main_lane(rank)).collect();
        Ok(Bands::new(span, bins, self.merged_rows(span, &lanes, max_rows, bins, band)?))
    }

    /// [`Timeline::bands`] for all ranks and the whole window, quickly at any size.
    pub fn overview(&self, max_rows: usize, bins: usize) -> Result<Bands> {
        let span = self.window();
        let rows = match self.preview(span, max_rows, bins)? {
            Some(rows) => rows.into_iter().map(|(ranks, merged)| band(ranks, merged)).collect(),
            None => self.merged_rows(span, &self.main_lanes(), max_rows, bins, band)?,
        };
        Ok(Bands::new(span, bins, rows))
    }

    /// All ranks' [`Timeline::parts`] from the stored picture, if there is one, with each row's ranks.
    /// It has 2,048 bins across the window and blurs what is finer.
    pub fn preview(&self, span: Span, max_rows: usize, bins: usize) -> Result<Option<Vec<PreviewRow>>> {
        let Some(extent) = self.contents.overview else { return Ok(None) };
        let ranks: Vec<_> = even_groups(self.rank_count(), STORED_ROWS).collect();
        let (window, parts, bins) = (self.window(), self.parts(), bins.max(1));
        let Overview(stored) = self.lazily(&self.overview, || {
            let Overview(rows) = self.file.value(extent)?;
            let is_whole = rows.len() == ranks.len()
                && rows.iter().all(|row| row.len() == 2 * parts.count() * STORED_BINS);
            is_whole.then_some(Overview(rows)).ok_or_else(damaged)
        })?;
        let stored_bin = |time: Nanos| {
            (time - window.start).0 as f64 / window.length().0.max(1) as f64 * STORED_BINS as f64
        };
        let weights = resampling(stored_bin(span.start)..stored_bin(span.end), bins);
        let resampled = |bytes: &[u8], scale: f32| {
            let mut row = ShareRow::empty(parts.count(), bins);
            for (class, bytes) in bytes.chunks_exact(STORED_BINS).enumerate() {
                let shares = row.class_mut(class);
                for &(bin, source, weight) in &weights {
                    shares[bin] += f32::from(bytes[source]) * weight * (scale / 255.0);
                }
            }
            row
        };
        let groups: Vec<_> = even_groups(stored.len(), max_rows).collect();
        let rows = groups.into_par_iter().map(|group| {
            let all = ranks[group.start].start..ranks[group.end - 1].end;
            let mut merger = Merger::new(&parts, bins);
            for row in group {
                let (mean, worst) = stored[row].split_at(stored[row].len() / 2);
                merger.add(
                    &resampled(mean, ranks[row].len() as f32 / all.len() as f32),
                    &resampled(worst, 1.0),
                );
            }
            (all, merger.merged)
        });
        Ok(Some(rows.collect()))
    }

    /// The picture to store, unless it is quickly taken anyway.
    pub(super) fn overview_worth_storing(&self) -> Result<Option<Overview>> {
        let (window, lanes) = (self.window(), self.main_lanes());
        let most_per_lane = STORED_BINS as u64 * u64::from(BLOCK_CALLS);
        let calls: u64 = lanes.iter().map(|&lane| self.calls_near(lane, window).min(most_per_lane)).sum();
        (calls >= CALLS_WORTH_STORING).then(|| self.take_overview()).transpose()
    }

    pub(super) fn take_overview(&self) -> Result<Overview> {
        let bytes = |_, merged: Merged| {
            let shares = merged.mean.classes().chain(merged.worst.classes()).flatten();
            shares.map(|share| (share * 255.0 + 0.5) as u8).collect()
        };
        self.merged_rows(self.window(), &self.main_lanes(), STORED_ROWS, STORED_BINS, bytes).map(Overview)
    }

    pub fn main_lanes(&self) -> Vec<LaneId> {
        (0..self.rank_count() as u32).map(|rank| self.main_lane(Rank(rank))).collect()
    }

    fn merged_rows<T: Send>(
        &self,
        span: Span,
        lanes: &[LaneId],
        max_rows: usize,
        bins: usize,
        keep: impl Fn(Range<usize>, Merged) -> T + Sync,
    ) -> Result<Vec<T>> {
        let parts = self.parts();
        let groups: Vec<_> = even_groups(lanes.len(), max_rows).collect();
        (groups.into_par_iter())
            .map(|group| {
                Ok(keep(group.clone(), self.merged_shares(&lanes[group], span, bins, &parts, &|| false)?))
            })
            .collect()
    }
}

/// For `bins` equal parts of a range of stored bins: which stored bin makes up how much of which part.
fn resampling(range: Range<f64>, bins: usize) -> Vec<(usize, usize, f32)> {
    let width = (range.end - range.start) / bins as f64;
    let sources = |bin: usize| {
        let from = range.start + bin as f64 * width;
        (from as usize..((from + width).ceil() as usize).min(STORED_BINS)).map(move |source| {
            let shared = (from + width).min(source as f64 + 1.0) - from.max(source as f64);
            (bin, source, (shared / width) as f32)
        })
    };
    (0..bins).flat_map(sources).collect()
}

fn band(ranks: Range<usize>, merged: Merged) -> Band {
    let shares = |row: &ShareRow| {
        let [compute, communication, synchronization, io] = [0, 1, 2, 3].map(|class| row.class(class));
        let of_bin = |bin: usize| Shares {
            compute: compute[bin],
            communication: communication[bin],
            synchronization: synchronization[bin],
            io: io[bin],
        };
        (0..compute.len()).map(of_bin).collect()
    };
    Band { ranks, mean: shares(&merged.mean), worst: shares(&merged.worst) }
}

impl Bands {
    fn new(span: Span, bins: usize, rows: Vec<Band>) -> Self {
        Self { span, bins: bins.max(1), rows }
    }
}
