//! Adds the samples up by function, by line, by rank and by stretch.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::flame::{CallTree, LineId};
use super::probe::Placed;
use super::{Part, ratio};
use crate::model::{CodeId, Line, Nanos, Rank, SiteId};
use crate::summary::{Activity, HotLine, Hotspot, Inside, RankHotspot, Sampling, Stretch, StretchHotspot};

const MOST_ROWS: usize = 200;
const MOST_STRETCHES: usize = 100;
/// How many functions are listed for a rank or a stretch.
const MOST_EACH: usize = 5;

/// One function's samples.
#[derive(Default)]
pub struct Tally<'a> {
    pub time: Nanos,
    /// In order of rank.
    ranks: Vec<(Rank, Nanos)>,
    lines: BTreeMap<&'a str, Nanos>,
    callers: BTreeMap<LineId, Nanos>,
}

/// The samples that lie in the program's own work, by function.
#[derive(Default)]
pub struct Tallies<'a>(BTreeMap<CodeId, Tally<'a>>);

impl<'a> Tallies<'a> {
    /// Ranks come in order.
    pub fn add(&mut self, tree: &CallTree<'a>, rank: Rank, placed: &Placed) {
        if placed.leaf.activity != Activity::Compute {
            return;
        }
        let (line, weight) = (tree.line(placed.leaf.line), placed.sample.weight);
        let tally = self.0.entry(line.function).or_default();
        tally.time += weight;
        match tally.ranks.last_mut() {
            Some((last, time)) if *last == rank => *time += weight,
            _ => tally.ranks.push((rank, weight)),
        }
        *tally.lines.entry(&line.label).or_default() += weight;
        let module = |line: &Line| &tree.code.functions[line.function.index()].module;
        let is_library_to = |from: &Line| !line.is_users && (from.is_users || module(from) != module(line));
        if let Some(from) = placed.leaf.from.filter(|&from| is_library_to(tree.line(from))) {
            *tally.callers.entry(from).or_default() += weight;
        }
    }

    fn time(&self) -> Nanos {
        self.0.values().map(|tally| tally.time).sum()
    }

    fn share(&self) -> impl Fn(Nanos) -> f64 + use<> {
        let whole_s = self.time().seconds();
        move |time| ratio(time.seconds(), whole_s).unwrap_or(0.0)
    }

    pub fn costliest_first(&self) -> Vec<(CodeId, &Tally<'a>)> {
        let mut functions: Vec<_> = self.0.iter().map(|(&function, tally)| (function, tally)).collect();
        functions.sort_by_key(|(_, tally)| Reverse(tally.time));
        functions
    }
}

fn costliest<Key: Copy>(times: &BTreeMap<Key, Nanos>) -> Option<Key> {
    times.iter().max_by_key(|(_, time)| **time).map(|(&key, _)| key)
}

impl Tally<'_> {
    pub fn line(&self) -> String {
        costliest(&self.lines).unwrap_or_default().into()
    }

    pub fn called_from(&self, tree: &CallTree) -> Option<String> {
        costliest(&self.callers).map(|from| tree.describe(from))
    }
}

/// The hot spots, and the fields of [`Inside`] that come from samples.
pub fn summarize(part: &Part, tree: &CallTree, profiles: &[Vec<Placed>]) -> (Vec<Hotspot>, Inside) {
    let (mut all, mut stretches) = (Tallies::default(), BTreeMap::<_, Tallies>::new());
    let mut inside = Inside { flame: tree.bars(), ..Inside::default() };
    for (&rank, samples) in part.ranks.iter().zip(profiles) {
        let mut own = Tallies::default();
        for placed in samples {
            for tallies in [&mut all, &mut own, stretches.entry(placed.stretch).or_default()] {
                tallies.add(tree, rank, placed);
            }
        }
        let share = own.share();
        inside.rank_hotspots.extend(own.costliest_first().into_iter().take(MOST_EACH).map(
            |(function, tally)| RankHotspot {
                rank,
                function: tree.name(function).into(),
                time_s: tally.time.seconds(),
                share: share(tally.time),
            },
        ));
    }
    let samples = || profiles.iter().flatten();
    let weight = |placed: &Placed| placed.sample.weight.seconds();
    let sampled_s = samples().map(weight).sum();
    inside.sampling = ratio(samples().filter(|placed| placed.leaf.is_whole).map(weight).sum(), sampled_s)
        .map(|whole_stacks| Sampling {
            samples: samples().count() as u64,
            sampled_s,
            compute_s: all.time().seconds(),
            whole_stacks,
        });
    inside.hot_lines = hot_lines(tree, &all);
    let mut stretches: Vec<_> = stretches.into_iter().collect();
    stretches.sort_by_cached_key(|(_, tallies)| Reverse(tallies.time()));
    let longest = stretches.iter().take(MOST_STRETCHES);
    inside.stretch_hotspots =
        longest.flat_map(|(site, tallies)| of_stretch(part, tree, *site, tallies)).collect();

    let (totals, share) = (tree.totals(), all.share());
    let hotspot = |(function, tally): (CodeId, &Tally)| Hotspot {
        function: tree.name(function).into(),
        time_s: tally.time.seconds(),
        share: share(tally.time),
        total_s: totals.get(&function).map_or(tally.time, |&total| total).seconds(),
        module: tree.code.functions[function.index()].module.clone(),
        line: tally.line(),
        called_from: tally.called_from(tree),
        spread: part.spread(&tally.ranks),
    };
    (all.costliest_first().into_iter().take(MOST_ROWS).map(hotspot).collect(), inside)
}

fn hot_lines(tree: &CallTree, all: &Tallies) -> Vec<HotLine> {
    let lines =
        all.0.iter().flat_map(|(&id, tally)| tally.lines.iter().map(move |(&line, &time)| (id, line, time)));
    let (mut lines, share): (Vec<_>, _) = (lines.collect(), all.share());
    lines.sort_by_key(|&(_, _, time)| Reverse(time));
    let row = |(function, line, time): (CodeId, &str, Nanos)| HotLine {
        line: line.into(),
        function: tree.name(function).into(),
        time_s: time.seconds(),
        share: share(time),
    };
    lines.into_iter().take(MOST_ROWS).map(row).collect()
}

fn of_stretch(
    part: &Part,
    tree: &CallTree,
    site_id: Option<SiteId>,
    tallies: &Tallies,
) -> Vec<StretchHotspot> {
    let (mut functions, share) = (tallies.costliest_first(), tallies.share());
    // What one rank alone runs may be small in the sum, and still be what the others wait for.
    let on_busiest = |tally: &Tally| tally.ranks.iter().map(|&(_, time)| time).max();
    let uneven = functions.iter().skip(MOST_EACH).max_by_key(|(_, tally)| on_busiest(tally)).copied();
    functions.truncate(MOST_EACH);
    let row = |(function, tally): (CodeId, &Tally)| StretchHotspot {
        site_id,
        site: site_id.map_or(Stretch::LAST, |site| &part.trace.run().site(site).label).into(),
        function: tree.name(function).into(),
        line: tally.line(),
        called_from: tally.called_from(tree),
        time_s: tally.time.seconds(),
        share: share(tally.time),
        spread: part.spread(&tally.ranks),
    };
    functions.into_iter().chain(uneven).map(row).collect()
}
