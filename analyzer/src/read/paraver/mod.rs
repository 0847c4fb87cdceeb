//! Reads Paraver traces, as Extrae writes them.
//!
//! A `.prv` file is one text in the order of time, often compressed, in which a message stands where it
//! was sent. No rank can be read apart from the others, so the calls are held in memory. As in Paraver's
//! own tools, the window is the file's whole length and compute is the state "Running".

mod calls;
mod header;
mod labels;
mod records;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use rustc_hash::FxHashMap;

use self::calls::Assembler;
use self::header::Header;
use self::labels::Labels;
use self::records::{Records, Thread};
use crate::builder::MemoryTrace;
use crate::model::{
    CallStream, Communicator, Counter, Fate, Host, HostId, NamedSpan, Nanos, Rank, RankInfo, Run, SpanLane,
    ThreadId, Trace, Usage,
};
use crate::wording::units::counted;
use crate::{Error, Result};

/// The header lists every task, and is the longest line by far.
const LONGEST_LINE: u64 = 16 << 20;

pub struct ParaverTrace {
    calls: MemoryTrace,
    spans: Vec<Vec<NamedSpan>>,
    counters: Vec<Vec<Counter>>,
}

pub fn is_named_so(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        [&b".prv"[..], b".prv.gz"].iter().any(|end| name.as_encoded_bytes().ends_with(end))
    })
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

/// The files with the names of events and of nodes.
pub fn companions(path: &Path) -> [PathBuf; 2] {
    let plain = if is_compressed(path) { path.with_extension("") } else { path.to_owned() };
    [plain.with_extension("pcf"), plain.with_extension("row")]
}

/// The records up to the file's end, or up to the damage that is described.
fn read_records(path: &Path) -> Result<(Header, Records, Option<String>)> {
    let file = File::open(path).map_err(Error::io(path))?;
    let source: Box<dyn Read> =
        if is_compressed(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut source, mut line) = (BufReader::with_capacity(256 << 10, source), Vec::new());
    source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(Error::io(path))?;
    let header = Header::parse(String::from_utf8_lossy(&line).trim_end()).ok_or_else(|| {
        Error::bad_input(
            path,
            format!("its first line is not a Paraver header, which starts with {}", header::MAGIC),
        )
    })?;
    let (mut records, mut number) = (Records::default(), 1);
    let damage = loop {
        line.clear();
        number += 1;
        match source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            Ok(0) => break None,
            Ok(_) if !line.ends_with(b"\n") => break Some(format!("it is truncated in line {number}")),
            Ok(_) if records.add(line.trim_ascii(), &header).is_some() => {}
            Ok(_) => break Some(format!("line {number} is corrupt")),
            Err(error) => break Some(format!("it cannot be read from line {number} on: {error}")),
        }
    };
    Ok((header, records, damage))
}

impl ParaverTrace {
    pub fn open(path: &Path) -> Result<Self> {
        let [events, nodes] = companions(path);
        let labels = Labels::read(&events)?;
        let (header, mut records, damage) = read_records(path)?;
        let Some(last_event) = records.threads.values().map(|thread| thread.now).max() else {
            return Err(Error::bad_input(path, damage.unwrap_or("it holds no records".into())));
        };
        // A file that was cut between two lines looks whole, but for the length in its header.
        let last = records.threads.values().map(Thread::end).max().unwrap_or_default();
        let is_short = (last.0 as f64) < 0.99 * header.length.0 as f64;
        let damage =
            damage.or(is_short.then(|| "its records end long before the length in its header".into()));
        let mut counters = vec![Vec::new(); header.nodes.len()];
        for (&(rank, id), thread) in &mut records.threads {
            if damage.is_some() {
                // States are written at their start, and may reach far beyond the damage.
                thread.states_end = thread.states_end.map(|end| end.min(last_event));
                thread.stops.iter_mut().for_each(|stop| stop.1 = stop.1.min(last_event));
            }
            thread.now = thread.end();
            thread.close_call();
            while thread.close_function(thread.now).is_some() {}
            counters[rank.index()].extend(take_counters(thread, id, &labels));
        }
        counters.iter_mut().for_each(|counters| counters.sort_by(|one, other| one.name.cmp(&other.name)));

        let mut ranks = vec![Vec::new(); header.nodes.len()];
        records.threads.iter().for_each(|(&(rank, id), thread)| ranks[rank.index()].push((id, thread)));
        ranks.iter_mut().for_each(|threads| threads.sort_by_key(|&(id, _)| id));
        let mut run = describe(&header, &labels::node_names(&nodes), &records);
        let damage = damage.map(|damage| format!("{}: {damage}", path.display()));
        run.caveats
            .extend(damage.iter().map(|damage| format!("The trace was not read to its end: {damage}.")));
        let mut assembler = Assembler::new(&records, &labels, run, &ranks);
        let (mut calls, mut spans) = (Vec::new(), Vec::new());
        for (rank, threads) in (0..).map(Rank).zip(&ranks) {
            let end = threads.iter().map(|(_, thread)| thread.end()).max();
            let end =
                end.map(|end| if end == last && damage.is_none() { end.max(header.length) } else { end });
            let batch =
                end.map(|end| assembler.calls(rank, threads, end, damage.is_none())).unwrap_or_default();
            let info = &mut assembler.run.ranks[rank.index()];
            *info = end.map_or(RankInfo { fate: Fate::Missing, ..RankInfo::default() }, |end| RankInfo {
                fate: damage.clone().map_or(Fate::Finalized, Fate::CutShort),
                started: Some(Nanos::ZERO),
                finalized: damage.is_none().then_some(end),
                last_seen: end,
                stream_size: batch.calls.len() as u64,
                ..info.clone()
            });
            calls.push(batch);
            spans.push(spans_of(threads, &labels, &mut assembler));
        }
        let caveats = caveats(&assembler, ranks.iter().any(|threads| threads.len() > 1));
        let mut run = assembler.run;
        run.caveats.extend(caveats);
        Ok(Self { calls: MemoryTrace { run, calls, ..MemoryTrace::default() }, spans, counters })
    }
}

/// The last communicator holds all ranks, for the messages.
fn describe(header: &Header, node_names: &[String], records: &Records) -> Run {
    let mut run = Run { communicators: records.communicators.clone(), ..Run::default() };
    let mut hosts = FxHashMap::default();
    for &node in &header.nodes {
        let host = *hosts.entry(node).or_insert_with(|| {
            let name = node_names.get((node as usize).wrapping_sub(1)).cloned();
            run.hosts.push(Host { name: name.unwrap_or_else(|| format!("node {node}")), ..Host::default() });
            HostId(run.hosts.len() as u32 - 1)
        });
        run.ranks.push(RankInfo { host: Some(host), ..RankInfo::default() });
    }
    run.communicators.push(Communicator { members: run.rank_ids().collect(), ..Communicator::default() });
    run
}

fn take_counters(thread: &mut Thread, id: ThreadId, labels: &Labels) -> impl Iterator<Item = Counter> {
    let whose = if id == ThreadId(0) { String::new() } else { format!(" (thread {id})") };
    std::mem::take(&mut thread.counters).into_iter().filter_map(move |(kind, readings)| {
        let name = labels.type_name(kind)?.split(" [").next()?;
        Some(Counter {
            name: format!("{name}{whose}"),
            unit: None,
            accumulates: true,
            readings: readings.finish(),
        })
    })
}

fn spans_of(threads: &[(ThreadId, &Thread)], labels: &Labels, assembler: &mut Assembler) -> Vec<NamedSpan> {
    let functions =
        threads.iter().flat_map(|&(id, thread)| thread.functions.iter().map(move |each| (id, each)));
    let spans = functions.map(|(id, &(function, depth))| {
        let name = labels.value_name(function.kind, function.value).unwrap_or("unnamed function");
        NamedSpan {
            start: function.start,
            end: function.end,
            name: assembler.names.span(&mut assembler.run, name),
            lane: SpanLane::Thread(id),
            depth: depth.try_into().unwrap_or(u16::MAX),
            bytes: 0,
        }
    });
    spans.collect()
}

fn caveats(assembler: &Assembler, is_threaded: bool) -> impl Iterator<Item = String> + use<> {
    let caveats = [
        (assembler.strays > 0).then(|| {
            format!(
                "Left out, as the trace has no MPI call or no communicator for them: {}.",
                counted(assembler.strays, "operation")
            )
        }),
        assembler.lacks_completions.then(|| {
            "A Paraver trace does not say where nonblocking sends and collectives complete: waiting for them \
             counts as communication."
                .into()
        }),
        is_threaded.then(|| {
            "A rank's parts are its first thread's, and the time that it spends in a threading runtime counts \
             as communication."
                .into()
        }),
    ];
    caveats.into_iter().flatten()
}

impl Trace for ParaverTrace {
    fn run(&self) -> &Run {
        self.calls.run()
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        self.calls.calls(rank)
    }

    fn usage(&self, _: Rank) -> Result<Vec<Usage>> {
        Ok(Vec::new())
    }

    fn spans(&self, rank: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        self.spans[rank.index()].iter().copied().for_each(visit);
        Ok(())
    }

    fn counters(&self, rank: Rank) -> Result<Vec<Counter>> {
        Ok(self.counters[rank.index()].clone())
    }
}
