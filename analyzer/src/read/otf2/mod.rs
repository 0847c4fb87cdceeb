//! Reads OTF2 archives, as Score-P, EZTrace and our own export write them.
//!
//! An archive is an anchor file, global definitions, and for each location (a thread, say) its own
//! definitions and events. `records` splits files, `walk` finds the calls among a location's events, and
//! `operations` gives them their meaning. Opening walks all events once, in parallel (`survey`); the
//! streams walk them again and hold only a small buffer each.

mod alignment;
mod anchor;
mod archive;
mod caveats;
pub(crate) mod codes;
mod communicators;
mod definitions;
pub(crate) mod extension;
mod foresight;
mod local;
mod message;
mod metrics;
mod operations;
mod records;
mod regions;
mod stream;
mod survey;
mod threads;
mod walk;

use std::path::Path;

pub use anchor::companions;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::archive::{Archive, Location};
use self::codes::UNDEFINED;
use self::metrics::Metrics;
use self::survey::{Seen, Survey};
use self::walk::{Observer, SiteKey, Walk};
use super::catalog::Catalog;
use crate::limits::Exceeded;
use crate::model::{
    CallStream, Counter, Fate, NamedSpan, Nanos, Rank, RankInfo, Run, SiteId, SpanId, SpanKind, SpanLane,
    Trace, Usage,
};
use crate::wording::units::counted;
use crate::{Error, Result};

pub struct Otf2Trace {
    run: Run,
    archive: Archive,
    surveys: Vec<Survey>,
    sites: FxHashMap<SiteKey, SiteId>,
    /// By the places of the user's regions.
    span_names: FxHashMap<u32, SpanId>,
    /// The ranks whose whole record has no `MPI_Finalize`, and the site that stands in for it.
    made_up_endings: FxHashMap<Rank, SiteId>,
}

impl Otf2Trace {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut archive, run) = Archive::open(path)?;
        let is_aligned = archive.regions.are_eztraces.then(|| alignment::align(&mut archive));
        let surveys = archive.ranks.par_iter().map(|locations| Survey::new(&archive, locations)).collect();
        let (sites, span_names, made_up_endings) = Default::default();
        let mut trace = Self { run, archive, surveys, sites, span_names, made_up_endings };
        let mut catalog = Catalog::default();
        let mut problems = Vec::new();
        for rank in trace.run.rank_ids() {
            trace.name_sites_and_spans(rank, &mut catalog).map_err(Exceeded::by(path))?;
            problems.extend(trace.describe_rank(rank, &mut catalog).map_err(Exceeded::by(path))?);
        }
        if trace.run.ranks.iter().all(|rank| rank.fate == Fate::Missing) {
            return Err(Error::BadRequest(
                problems
                    .into_iter()
                    .next()
                    .unwrap_or_else(|| format!("{}: the trace holds no events", path.display())),
            ));
        }
        if let Some(first) = problems.first() {
            let files = counted(problems.len() as u64, "file");
            trace.run.caveats.push(format!("{files} could not be read to the end; the first is {first}."));
        }
        if !trace.archive.is_ours {
            trace.run.caveats.extend(caveats::of(&trace.archive, &trace.surveys, is_aligned));
            let command = trace.surveys[0].command(&trace.archive, &trace.archive.ranks[0][0]);
            trace.run.command.extend(command.map_err(Exceeded::by(path))?);
        }
        Ok(trace)
    }

    /// None for a region that is no call.
    fn name_site(&mut self, key: SiteKey, catalog: &mut Catalog) -> Result<Option<SiteId>, Exceeded> {
        if self.archive.is_ours && (key.source_line as usize) < self.run.sites.len() {
            return Ok(Some(SiteId(key.source_line)));
        }
        let Archive { regions, definitions, .. } = &self.archive;
        let Some(meaning) = regions.meaning(key.region) else { return Ok(None) };
        let (caller, source) = (regions.user_name(key.caller), definitions.source_line(key.source_line));
        catalog.imported_site(&mut self.run, &meaning.function, caller, source).map(Some)
    }

    fn name_sites_and_spans(&mut self, rank: Rank, catalog: &mut Catalog) -> Result<(), Exceeded> {
        for nth in 0..self.surveys[rank.index()].sites.len() {
            let (key, _) = self.surveys[rank.index()].sites[nth];
            if !self.sites.contains_key(&key)
                && let Some(site) = self.name_site(key, catalog)?
            {
                self.sites.insert(key, site);
            }
        }
        let seen = self.surveys[rank.index()]
            .locations
            .iter_mut()
            .flat_map(|seen| std::mem::take(&mut seen.regions));
        let mut new: Vec<u32> = seen.filter(|region| !self.span_names.contains_key(region)).collect();
        new.sort_unstable();
        for region in new {
            let Some(name) = self.archive.regions.user_name(region) else { continue };
            // In our own archives the regions are the run's functions and then its span names.
            let noted = (region - regions::END - 1).checked_sub(self.run.functions.len() as u32);
            let noted = noted.filter(|&id| self.archive.is_ours && (id as usize) < self.run.span_names.len());
            let id = noted
                .map_or_else(|| catalog.span(&mut self.run, name, SpanKind::Region), |id| Ok(SpanId(id)));
            self.span_names.insert(region, id?);
        }
        Ok(())
    }

    /// Gives the problems of its files.
    fn describe_rank(&mut self, rank: Rank, catalog: &mut Catalog) -> Result<Vec<String>, Exceeded> {
        let problem = |(location, seen): (&Location, &Seen)| match &location.problem {
            Some(problem) => Some(problem.to_string()),
            None => seen.damage.map(|damage| damage.of(&location.events).to_string()),
        };
        let problems: Vec<String> = self.locations(rank).filter_map(problem).collect();
        let calling = self.locations(rank).filter(|(_, seen)| seen.has_calls);
        let stream_size = calling.map(|(location, _)| location.bytes).sum();
        let (survey, info) = (&self.surveys[rank.index()], &mut self.run.ranks[rank.index()]);
        info.stream_size = stream_size;
        if self.archive.is_ours && problems.is_empty() {
            return Ok(problems);
        }
        if survey.first_seen.is_none() || self.archive.ranks[rank.index()][0].problem.is_some() {
            *info = RankInfo { fate: Fate::Missing, ..RankInfo::default() };
            self.surveys[rank.index()].locations.clear();
            return Ok(problems);
        }
        info.started = survey.started.or(survey.first_seen);
        info.finalized = survey.finalized.filter(|&time| Some(time) >= info.started);
        info.last_seen = survey.last_seen;
        info.fate = match problems.first() {
            _ if info.finalized.is_some() => Fate::Finalized,
            Some(problem) => Fate::CutShort(problem.clone()),
            None if survey.ends_in_call => Fate::Ended,
            None if survey.is_paused => Fate::CutShort("recording was switched off".into()),
            None => {
                info.finalized = Some(survey.last_seen);
                let key = SiteKey { region: regions::END, caller: UNDEFINED, source_line: UNDEFINED };
                let site = self.name_site(key, catalog)?;
                self.made_up_endings.extend(site.map(|site| (rank, site)));
                self.run.ranks[rank.index()].fate = Fate::Finalized;
                return Ok(problems);
            }
        };
        Ok(problems)
    }

    fn locations(&self, rank: Rank) -> impl Iterator<Item = (&Location, &Seen)> {
        self.archive.ranks[rank.index()].iter().zip(&self.surveys[rank.index()].locations)
    }

    fn metrics(&self, rank: Rank) -> impl Iterator<Item = Metrics<'_>> {
        let with_metrics = self.locations(rank).filter(|(_, seen)| seen.has_metrics);
        with_metrics.map(|(location, _)| Metrics::read(&self.archive, location))
    }
}

/// Passes a location's regions on as spans.
struct Spans<'a> {
    names: &'a FxHashMap<u32, SpanId>,
    lane: SpanLane,
    visit: &'a mut dyn FnMut(NamedSpan),
}

impl Observer for Spans<'_> {
    fn region(&mut self, region: u32, start: Nanos, end: Nanos, depth: usize, bytes: u64) {
        if let Some(&name) = self.names.get(&region) {
            let depth = depth.try_into().unwrap_or(u16::MAX);
            (self.visit)(NamedSpan { start, end, name, lane: self.lane, depth, bytes });
        }
    }
}

impl Trace for Otf2Trace {
    fn run(&self) -> &Run {
        &self.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        Ok(Box::new(stream::RankStream::new(self, rank)))
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        Ok(if self.archive.is_ours {
            self.metrics(rank).flat_map(|each| each.usage).collect()
        } else {
            Vec::new()
        })
    }

    fn spans(&self, rank: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        for (location, seen) in self.locations(rank) {
            let Some(lane) = location.lane else { continue };
            let mut spans = Spans { names: &self.span_names, lane, visit };
            if seen.region_count > seen.first_regions.len() {
                Walk::through(&self.archive, location, &mut spans);
                continue;
            }
            for &(region, start, end, depth, bytes) in &seen.first_regions {
                spans.region(region, start, end, depth, bytes);
            }
        }
        Ok(())
    }

    fn counters(&self, rank: Rank) -> Result<Vec<Counter>> {
        Ok(self.metrics(rank).flat_map(Metrics::counters).collect())
    }
}
