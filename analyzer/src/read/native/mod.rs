//! Reads ptrace-run's own traces.
//!
//! Opening reads every rank's notes (`rank`) and merges them into one run (`clocks`, `sites`,
//! `communicators`). A rank's calls then come from its threads' streams (`thread`), merged by time
//! (`stream`) and given their meaning (`operations`, `requests`).

mod clocks;
mod code;
mod communicators;
mod epochs;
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

use std::fs;
use std::path::Path;

use ptrace_format::MAX_RANKS;
use ptrace_format::folder::{CUT_SHORT_FILE, LAUNCH_FILE, Launch, further_world, recorded_ranks};
use ptrace_format::notes::Note;
use rayon::prelude::*;

use self::clocks::Clock;
use self::code::Places;
use self::communicators::LocalComm;
use self::rank::RankRecord;
use self::sites::LocalSite;
pub(super) use self::{epochs::Epochs, sites::without_parameters};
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
        let (sites, flush_site) = sites::merge(&names, &mut records, &mut run);
        run.caveats.extend(inside::caveat(&records));
        let comms = communicators::merge(&mut records, &mut run)?;
        run.fabric = fabric::merge(&mut records);
        run.mpi_library = records.iter().flatten().find_map(|record| record.process.mpi_library.clone());

        let mut span_names = rustc_hash::FxHashMap::default();
        let mut ranks = Vec::with_capacity(records.len());
        for (((record, clock), sites), comms) in records.into_iter().zip(clocks).zip(sites).zip(comms) {
            let source = record.zip(clock).map(|(record, (host, clock))| {
                let span_ids = places.span_ids(&record.inside, &mut span_names);
                (host, RankSource { record, clock, sites, comms, span_ids })
            });
            let missing = || RankInfo { fate: Fate::Missing, ..RankInfo::default() };
            run.ranks.push(source.as_ref().map_or_else(missing, |(host, source)| source.info(*host)));
            ranks.push(source.map(|(_, source)| source));
        }
        let mut span_names: Vec<_> = span_names.into_iter().collect();
        span_names.sort_by_key(|&(_, id)| id);
        run.span_names = span_names.into_iter().map(|(name, _)| name).collect();
        run.hosts = hosts;
        run.caveats.extend(clock_caveat(&run.hosts));
        Ok(Self { run, ranks, flush_site, places })
    }
}

/// A further world lies inside the trace of the command that started it.
fn describe_launch(folder: &Path) -> Run {
    let launch =
        |folder: &Path| serde_json::from_slice::<Launch>(&fs::read(folder.join(LAUNCH_FILE)).ok()?).ok();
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
    let read: Vec<_> =
        present.par_iter().map(|&rank| RankRecord::read(folder, rank, was_cut_short)).collect();
    let Some(size) = read.iter().flatten().map(|record| record.process.world_size).next() else {
        let problem = match was_cut_short {
            true => "recording failed before anything was written, as on a full disk",
            false => {
                "no MPI rank has recorded anything here. If the job is still starting, try again in a moment"
            }
        };
        let first_error = read.into_iter().find_map(Result::err).filter(|_| !was_cut_short);
        return Err(first_error.unwrap_or_else(|| Error::bad_input(folder, problem)));
    };
    if size > MAX_RANKS {
        return Err(Error::bad_input(
            folder,
            format!("it claims {size} ranks, and the limit is {MAX_RANKS}"),
        ));
    }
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
        caveats
            .push(format!("The files of {} of the ranks were left out; the first: {first}.", problems.len()));
    }
    Ok(records)
}

fn clock_caveat(hosts: &[Host]) -> Option<String> {
    let caveat = "The hosts' clocks could not be compared during the run, so they are aligned by their time of day: \
                  waits between hosts are only as good as that.";
    hosts.iter().any(|host| host.clock_error.is_none()).then(|| caveat.into())
}

impl RankSource {
    fn info(&self, host: HostId) -> RankInfo {
        let record = &self.record;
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
            call_cost_ns: Some(record.process.call_cost.into()),
            poll_cost_ns: Some(record.process.poll_cost.into()),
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
        let sample = |note| match note {
            Note::Usage(usage) if usage.time <= source.record.last_seen => Some(Usage {
                time: source.clock.at(usage.time),
                cpu: Nanos(usage.cpu as i64),
                main_cpu: Nanos(usage.main_cpu as i64),
                main_runnable: usage.main_runnable.map(|time| Nanos(time as i64)),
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
