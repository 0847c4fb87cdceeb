//! Holds the ranks' samples while the calls go by, and notes which stretch each lies in.

use rayon::prelude::*;

use super::Part;
use super::flame::{CallTree, Leaf};
use crate::Result;
use crate::analysis::Selection;
use crate::model::{Batch, CallKind, Op, Rank, Role, Run, Sample, Samples, SiteId, ThreadId, Trace};

/// With their stacks they take some 100 MB. A run with more is thinned out evenly.
const MOST_SAMPLES: usize = 1_000_000;

pub struct Probe<'a> {
    run: &'a Run,
    ranks: Vec<RankSamples>,
}

#[derive(Default)]
struct RankSamples {
    samples: Samples,
    /// For each sample so far, the call that ends its stretch; None during a pause.
    stretches: Vec<Option<SiteId>>,
}

/// A sample in the window.
pub(super) struct Placed {
    pub sample: Sample,
    pub leaf: Leaf,
    /// None after the rank's last call.
    pub stretch: Option<SiteId>,
}

impl<'a> Probe<'a> {
    pub fn new(trace: &'a dyn Trace, selection: &Selection) -> Result<Self> {
        let run = trace.run();
        let wanted = selection.ranks.clone().unwrap_or_else(|| run.rank_ids().collect());
        let most = MOST_SAMPLES / wanted.len().max(1);
        let known = wanted.into_par_iter().filter(|rank| rank.index() < run.ranks.len());
        let read: Vec<_> = known.map(|rank| Ok((rank, trace.samples(rank, most)?))).collect::<Result<_>>()?;
        let mut ranks: Vec<_> = run.rank_ids().map(|_| RankSamples::default()).collect();
        read.into_iter().for_each(|(rank, samples)| ranks[rank.index()].samples = samples);
        Ok(Self { run, ranks })
    }

    /// The tree of all stacks, and the samples of each of the part's ranks.
    pub(super) fn finish<'p>(mut self, part: &Part<'p>) -> (CallTree<'p>, Vec<Vec<Placed>>) {
        let mut tree = CallTree::new(part.trace.code());
        let place = |rank: &Rank| {
            let RankSamples { samples, stretches } = std::mem::take(&mut self.ranks[rank.index()]);
            let leaves = tree.leaves(&samples.frames);
            let placed = samples.samples.into_iter().enumerate().filter_map(|(index, sample)| {
                let stretch = stretches.get(index).map_or(Some(None), |site| site.map(Some))?;
                let leaf = leaves[sample.frame as usize];
                (part.start..part.end).contains(&sample.time).then_some(Placed { sample, leaf, stretch })
            });
            let placed: Vec<_> = placed.collect();
            placed.iter().for_each(|placed| tree.add(&placed.leaf, placed.sample.weight));
            placed
        };
        let ranks = part.ranks.iter().map(place).collect();
        (tree, ranks)
    }

    /// A rank's batches come in order.
    pub fn add_batch(&mut self, rank: Rank, batch: &Batch) {
        let RankSamples { samples, stretches } = &mut self.ranks[rank.index()];
        let mut calls = &batch.calls[..];
        while let Some(sample) = samples.samples.get(stretches.len()) {
            // Most batches hold no sample, which their last call shows.
            if calls.last().is_none_or(|last| last.thread == ThreadId(0) && last.enter <= sample.time) {
                break;
            }
            let Some(ending) = calls.iter().position(|call| {
                call.enter > sample.time
                    && call.thread == ThreadId(0)
                    && !matches!(call.kind, CallKind::Nested | CallKind::Muted)
                    && self.run.function_at(call.site).role != Role::Tracer
            }) else {
                break;
            };
            calls = &calls[ending..];
            let was_paused = batch.ops_of(&calls[0]).contains(&Op::Resume);
            stretches.push((!was_paused).then_some(calls[0].site));
        }
    }
}
