//! Reads ptrace-run's own traces.
//!
//! Opening reads every rank's notes (`rank`) and merges them into one run (`clocks`, `sites`,
//! `communicators`). A rank's calls then come from its threads' streams (`thread`), merged by time
//! (`stream`) and given their meaning (`operations`, `requests`).

mod clocks;
mod code;
mod communicators;
mod fabric;
mod files;
mod inside;
mod names;
mod operations;
mod rank;
mod requests;
mod sites;
mod spans;
mod stream;
#[cfg(test)]
mod tests;
mod thread;

use std::path::Path;

use ptrace_format::folder::{CUT_SHORT_FILE, LAUNCH_FILE, Launch, further_world, recorded_ranks};
use ptrace_format::notes::Note;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::clocks::Clock;
use self::code::Places;
use self::communicators::LocalComm;
use self::rank::RankRecord;
use self::sites::LocalSite;
use super::catalog::Catalog;
use super::soundness::LATEST;
use crate::files::input;
use crate::limits::{self, Exceeded};
use crate::model::{
    Batch, CallStream, Code, Fate, Host, HostId, NamedSpan, Nanos, Rank, RankInfo, Resources, Run, Samples,
    SiteId, SpanId, Trace, Usage,
};
use crate::{Error, Result};

pub struct NativeTrace {
    run: Run,
    ranks: Vec<Option<RankSource>>,
    flush_site: SiteId,
    places: Places,
}

/// All that is needed to read one rank's calls.
struct RankSource {
    record: RankRecord,
    clock: Clock,
    sites: Vec<LocalSite>,
    comms: Vec<LocalComm>,
    span_ids: Vec<SpanId>,
}

/// Whether `path` is a folder that `ptrace-run` recorded into.
pub fn is_trace(path: &Path) -> bool {
    path.join(LAUNCH_FILE).is_file() || recorded_ranks(path).is_ok_and(|ranks| !ranks.is_empty())
}

impl NativeTrace {
    pub fn open(folder: &Path) -> Result<Self> {
        let was_cut_short = folder.join(CUT_SHORT_FILE).exists();
        let mut run = describe_launch(folder);
        let mut records = read_ranks(folder, was_cut_short, &mut run.caveats)?;
        let (hosts, clocks) = clocks::align(&records);
        let sampled = inside::addresses(&records)?;
        let names = names::resolve(folder, sites::addresses(&records), &sampled);
        let places = if sampled.is_empty() { Places::default() } else { Places::new(&sampled, &names) };
        let mut catalog = Catalog::default();
        let (sites, flush_site) =
            sites::merge(&names, &mut records, &mut catalog, &mut run).map_err(Exceeded::by(folder))?;
        run.caveats.extend(inside::caveat(&records));
        let comms = communicators::merge(folder, &mut records, &mut run)?;
        run.fabric = fabric::merge(&mut records);
        run.mpi_library = records.iter().flatten().find_map(|record| record.process.mpi_library.clone());

        let mut ranks = Vec::with_capacity(records.len());
        for (((record, clock), sites), comms) in records.into_iter().zip(clocks).zip(sites).zip(comms) {
            let Some((record, (host, clock))) = record.zip(clock) else {
                run.ranks.push(RankInfo { fate: Fate::Missing, ..RankInfo::default() });
                ranks.push(None);
                continue;
            };
            let span_ids =
                places.span_ids(&record.inside, &mut catalog, &mut run).map_err(Exceeded::by(folder))?;
            let source = RankSource { record, clock, sites, comms, span_ids };
            run.ranks.push(source.info(host));
            ranks.push(Some(source));
        }
        run.hosts = hosts;
        run.caveats.extend(clock_caveat(&run.hosts));
        Ok(Self { run, ranks, flush_site, places })
    }
}

/// A further world lies inside the trace of the command that started it.
fn describe_launch(folder: &Path) -> Run {
    let launch = |folder: &Path| {
        serde_json::from_slice::<Launch>(&input::read_part(&folder.join(LAUNCH_FILE), limits::NAMES).ok()?)
            .ok()
    };
    let launch = launch(folder).or_else(|| launch(&folder.join("..")));
    let others = (2..).take_while(|&number| further_world(folder, number).is_dir()).count();
    let caveat = match others {
        0 => None,
        1 => Some(
            "The command started one more MPI world, whose trace is the folder world-2 inside this one."
                .into(),
        ),
        _ => Some(format!(
            "The command started {others} more MPI worlds, whose traces are the folders world-2 to world-{} inside this one.",
            others + 1
        )),
    };
    Run {
        date: launch.as_ref().map(|launch| launch.date),
        command: launch.map(|launch| launch.command).unwrap_or_default(),
        caveats: caveat.into_iter().collect(),
        ..Run::default()
    }
}

/// One entry for each rank of the world; None for those that cannot be read.
fn read_ranks(
    folder: &Path,
    was_cut_short: bool,
    caveats: &mut Vec<String>,
) -> Result<Vec<Option<RankRecord>>> {
    let present = recorded_ranks(folder).map_err(Error::io(folder))?;
    limits::RANKS.check(present.len()).map_err(Exceeded::by(folder))?;
    let read: Vec<_> =
        present.par_iter().map(|&rank| RankRecord::read(folder, rank, was_cut_short)).collect();
    let Some(size) = world_size(read.iter().flatten()) else {
        let problem = match was_cut_short {
            true => "recording failed before anything was written, as on a full disk",
            false => {
                "no MPI rank has recorded anything here. If the job is still starting, try again in a moment"
            }
        };
        let other_version = present.iter().find_map(|&rank| files::other_version(folder, rank));
        let first_error = read.into_iter().find_map(Result::err).filter(|_| !was_cut_short);
        return Err(other_version.or(first_error).unwrap_or_else(|| Error::bad_input(folder, problem)));
    };
    (limits::RANKS.check(size))
        .and(limits::RANKS_WITHOUT_FILES.check((size as usize).saturating_sub(present.len())))
        .map_err(Exceeded::by(folder))?;
    let mut records: Vec<_> = (0..size).map(|_| None).collect();
    let mut problems = Vec::new();
    for (rank, record) in present.into_iter().zip(read) {
        match record {
            Ok(record) if record.process.world_size == size && rank < size => {
                records[rank as usize] = Some(record)
            }
            Ok(_) => problems.push(format!("rank {rank}'s file belongs to another run")),
            Err(error) => problems.push(error.to_string()),
        }
    }
    if let Some(first) = problems.first() {
        if records.iter().all(Option::is_none) {
            return Err(Error::bad_input(folder, first));
        }
        caveats
            .push(format!("The files of {} of the ranks were left out; the first: {first}.", problems.len()));
    }
    Ok(records)
}

/// What most ranks say, so that one damaged file does not disown the others. Of a tie, the smallest.
fn world_size<'a>(records: impl Iterator<Item = &'a RankRecord>) -> Option<u32> {
    let mut votes = FxHashMap::<u32, u32>::default();
    records.for_each(|record| *votes.entry(record.process.world_size).or_default() += 1);
    votes.into_iter().max_by_key(|&(size, votes)| (votes, std::cmp::Reverse(size))).map(|(size, _)| size)
}

fn clock_caveat(hosts: &[Host]) -> Option<String> {
    let caveat = "The hosts' clocks could not be compared during the run, so they are aligned by their time of day: \
                  waits between hosts are only as good as that.";
    hosts.iter().any(|host| host.clock_error.is_none()).then(|| caveat.into())
}

impl RankSource {
    fn info(&self, host: HostId) -> RankInfo {
        let record = &self.record;
        let cost = |nanos: f32| Some(nanos.into()).filter(|nanos| (0.0..1e9).contains(nanos));
        RankInfo {
            host: Some(host),
            fate: record.fate.clone(),
            started: record.started.map(|time| self.clock.at(time)),
            finalized: record.finalizing.map(|time| self.clock.at(time)),
            last_seen: self.clock.at(record.last_seen),
            affinity: std::cmp::max_by_key(&record.process.affinity, &record.inside.binding, |cores| {
                cores.len()
            })
            .clone(),
            call_cost_ns: cost(record.process.call_cost),
            poll_cost_ns: cost(record.process.poll_cost),
            stream_size: record.call_streams().iter().map(|(_, stream)| stream.length).sum(),
        }
    }
}

impl Trace for NativeTrace {
    fn run(&self) -> &Run {
        &self.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        // All ranks' streams are open at once, and share this much memory for their buffers.
        let buffer_bytes = ((8 << 20) / self.ranks.len()).clamp(2 << 10, 64 << 10);
        Ok(match &self.ranks[rank.index()] {
            Some(source) => Box::new(stream::RankStream::new(source, rank, self.flush_site, buffer_bytes)),
            None => Box::new(NoCalls),
        })
    }

    fn may_cancel(&self) -> bool {
        self.run.functions.iter().any(|function| function.name == "MPI_Cancel")
    }

    fn spans(&self, rank: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        self.ranks[rank.index()]
            .as_ref()
            .map_or(Ok(()), |source| spans::read(source, &self.run.span_names, visit))
    }

    fn code(&self) -> &Code {
        &self.places.code
    }

    fn samples(&self, rank: Rank, most: usize) -> Result<Samples> {
        let source = self.ranks[rank.index()].as_ref().filter(|_| !self.places.code.places.is_empty());
        source.map_or(Ok(Samples::default()), |source| inside::samples(source, &self.places, most))
    }

    fn resources(&self, rank: Rank) -> Result<Vec<(Nanos, Resources)>> {
        self.ranks[rank.index()].as_ref().map_or(Ok(Vec::new()), inside::resources)
    }

    fn usage(&self, rank: Rank) -> Result<Vec<Usage>> {
        let Some(source) = &self.ranks[rank.index()] else { return Ok(Vec::new()) };
        let nanos = |count: u64| Nanos(count.min(limits::LENGTH_IN_ALL.most) as i64);
        let sample = |note| match note {
            Note::Usage(usage) if usage.time <= source.record.last_seen => Some(Usage {
                time: source.clock.at(usage.time),
                cpu: nanos(usage.cpu),
                main_cpu: nanos(usage.main_cpu).min(LATEST),
                main_runnable: usage.main_runnable.map(|time| nanos(time).min(LATEST)),
                in_mpi: usage.in_mpi,
                resident_bytes: usage.resident_bytes,
            }),
            _ => None,
        };
        Ok(Note::decode_all(&source.record.files.notes()?).filter_map(sample).collect())
    }
}

struct NoCalls;

impl CallStream for NoCalls {
    fn read(&mut self, _: &mut Batch, _: usize) -> Result<()> {
        Ok(())
    }

    fn position(&self) -> u64 {
        0
    }
}
