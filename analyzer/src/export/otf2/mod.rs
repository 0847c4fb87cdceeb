//! An OTF2 archive: a location for each thread, with the user's regions around its calls, and one for each
//! rank's counters. Ticks are the nanoseconds of the trace's axis.

mod definitions;
mod file;
mod operations;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use self::file::Field::{Byte, Id, Number};
use self::file::{ChunkedFile, EVENT_CHUNK_BYTES};
use self::operations::{CallWriter, Implied, Requests, Tables};
use super::Job;
use super::regions::{self, Edge, Edges};
use super::spool::Spool;
use crate::Result;
use crate::analysis::{Resolved, Sink};
use crate::files::draft::Draft;
use crate::files::unwritable;
use crate::model::{Counter, Function, Nanos, Rank, Role, Run, SendMode, SpanLane, ThreadId, Usage};
use crate::read::meaning::Meaning;
use crate::read::otf2::codes::{COLLECTIVES, event, value};
use crate::read::otf2::extension::{Attribute, CALL_KINDS};

/// The anchor comes last, so that it never stands without the rest.
const NAMES: [&str; 3] = ["traces", "traces.def", "traces.otf2"];
/// Group 0 lists the ranks' locations.
const FIRST_EPOCH_GROUP: u32 = 1;

pub fn write(job: &Job, folder: &Path) -> Result<()> {
    let (draft, run) = (Draft::new(folder, &NAMES)?, job.trace.run());
    let locations = draft.path(NAMES[0]);
    std::fs::create_dir(&locations).map_err(unwritable(folder))?;
    let files = Files { run, folder: locations, lanes: Cell::new(0) };
    let mut contents = Contents {
        end: run.ranks.iter().map(|rank| rank.last_seen).max().unwrap_or_default(),
        ..Contents::default()
    };
    let (mut ranks, mut spool) = (Vec::new(), Spool::default());
    for rank in run.rank_ids() {
        let (usage, counters) = (job.trace.usage(rank)?, job.trace.counters(rank)?);
        files.write_metrics(rank, &usage, counters, &mut contents).map_err(unwritable(folder))?;
        let lanes = regions::edges(job.trace, rank, |_| true, &mut spool)?.into_iter();
        let lanes = lanes.map(|(lane, edges)| (lane, Lane { edges, ..files.lane(rank, lane) }));
        ranks.push(RankWriter { lanes: lanes.collect(), requests: Requests::default() });
    }
    let implied = run.functions.iter().map(implied).collect();
    let mut writer = Writer { export: folder, files, implied, tables: Tables::default(), ranks, contents };
    job.feed(&mut writer)?;
    writer.finish(&draft.path(NAMES[2])).map_err(unwritable(folder))?;
    draft.publish()
}

/// A location; with no lane, that of the rank's counters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    rank: Rank,
    lane: Option<SpanLane>,
}

impl Place {
    /// As in Score-P's archives, a main thread's is its rank.
    fn id(self) -> u64 {
        let slot = match self.lane {
            Some(SpanLane::Thread(thread)) => thread.0.into(),
            Some(SpanLane::Queue(queue)) => 1 << 16 | u64::from(queue),
            None => 2 << 16,
        };
        slot << 32 | u64::from(self.rank.0)
    }
}

/// What the definitions have to say of the events.
#[derive(Default)]
struct Contents {
    end: Nanos,
    events: BTreeMap<Place, u64>,
    /// Each counter's name, unit and whether it is a total, with the id of its set of metrics.
    counters: FxHashMap<(String, Option<String>, bool), u32>,
}

struct Files<'a> {
    run: &'a Run,
    folder: PathBuf,
    /// How many have been opened.
    lanes: Cell<usize>,
}

struct Lane {
    file: ChunkedFile,
    edges: Edges,
}

struct RankWriter {
    lanes: BTreeMap<SpanLane, Lane>,
    requests: Requests,
}

struct Writer<'a> {
    export: &'a Path,
    files: Files<'a>,
    /// By function.
    implied: Vec<Implied>,
    tables: Tables,
    ranks: Vec<RankWriter>,
    contents: Contents,
}

fn implied(function: &Function) -> Implied {
    let meaning = Meaning::of(&function.name);
    let name = function.name.to_lowercase();
    let name = name.trim_start_matches("mpi_").trim_start_matches('i').trim_start_matches("neighbor_");
    let code = COLLECTIVES.iter().position(|(known, _)| *known == name.trim_end_matches("_init"));
    let makes_handle = function.role == Role::Management;
    Implied {
        shape: meaning.as_ref().map_or(Shape::Plain, |meaning| meaning.shape),
        mode: meaning.map_or(SendMode::Standard, |meaning| meaning.send_mode()),
        code: code.or(makes_handle.then_some(COLLECTIVES.len() - 1)).map(|code| code as u8),
    }
}

impl Files<'_> {
    /// All lanes are written at once, so their buffers shrink as they become more.
    fn events(&self, place: Place) -> ChunkedFile {
        let lanes = self.lanes.get().max(self.run.ranks.len()).max(1);
        let buffer_bytes = ((32 << 20) / lanes).clamp(2 << 10, 256 << 10);
        ChunkedFile::new(self.folder.join(format!("{}.evt", place.id())), EVENT_CHUNK_BYTES, buffer_bytes)
    }

    fn lane(&self, rank: Rank, lane: SpanLane) -> Lane {
        self.lanes.update(|count| count + 1);
        Lane { file: self.events(Place { rank, lane: Some(lane) }), edges: Edges::default() }
    }

    /// A location has no definitions of its own, but some readers insist on their file.
    fn finish(&self, place: Place, file: ChunkedFile, contents: &mut Contents) -> io::Result<()> {
        contents.events.insert(place, file.events);
        ChunkedFile::new(
            self.folder.join(format!("{}.def", place.id())),
            definitions::chunk_bytes(self.run),
            0,
        )
        .finish()?;
        file.finish()
    }

    fn write_metrics(
        &self,
        rank: Rank,
        usage: &[Usage],
        counters: Vec<Counter>,
        contents: &mut Contents,
    ) -> io::Result<()> {
        let mut readings: Vec<_> = (0..).zip(usage).map(|(nth, reading)| (reading.time, 0, nth)).collect();
        for Counter { name, unit, accumulates, readings: values } in counters {
            let next = contents.counters.len() as u32 + 1;
            let set = *contents.counters.entry((name, unit, accumulates)).or_insert(next);
            readings.extend(values.into_iter().map(|(time, value)| (time, set, value.to_bits())));
        }
        readings.sort_by_key(|&(time, ..)| time);
        let Some(&(last, ..)) = readings.last() else { return Ok(()) };
        contents.end = contents.end.max(last);
        let place = Place { rank, lane: None };
        let mut file = self.events(place);
        for (time, set, bits) in readings {
            if set > 0 {
                file.event(time, event::METRIC, [], [Id(set), Byte(1), Byte(value::DOUBLE), Number(bits)])?;
                continue;
            }
            let Usage { cpu, main_cpu, in_mpi, resident_bytes, main_runnable, .. } = usage[bits as usize];
            let runnable = main_runnable.map_or(u64::MAX, |time| time.0 as u64);
            let values = [cpu.0 as u64, main_cpu.0 as u64, in_mpi.into(), resident_bytes, runnable];
            let fields: [_; 12] = std::array::from_fn(|at| match at {
                0 => Id(set),
                1 => Byte(values.len() as u8),
                _ if at % 2 == 0 => Byte(value::UINT64),
                _ => Number(values[at / 2 - 1]),
            });
            file.event(time, event::METRIC, [], fields)?;
        }
        self.finish(place, file, contents)
    }
}

impl Lane {
    /// The regions of the user follow those of the functions.
    #[inline]
    fn write_edges(&mut self, until: Nanos, run: &Run) -> io::Result<()> {
        while let Some(edge) = self.edges.next(until)? {
            let (kind, span, time, bytes) = match edge {
                Edge::Begin(span) => {
                    (event::ENTER, span, span.start, Some(span.bytes).filter(|&bytes| bytes > 0))
                }
                Edge::End(span) => (event::LEAVE, span, span.end, None),
            };
            self.file.event(
                time,
                kind,
                [(Attribute::Bytes, bytes)],
                [Id(run.functions.len() as u32 + span.name.0)],
            )?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    fn write(&mut self, resolved: &Resolved) -> io::Result<()> {
        let (rank, run) = (resolved.rank, self.files.run);
        let RankWriter { lanes, requests } = &mut self.ranks[rank.index()];
        for (call, _, arrivals) in resolved.each_call() {
            let lane = SpanLane::Thread(call.thread);
            let lane = lanes.entry(lane).or_insert_with(|| self.files.lane(rank, lane));
            lane.write_edges(call.enter, run)?;
            let (file, function) = (&mut lane.file, run.site(call.site).function);
            let kind = CALL_KINDS.iter().position(|&kind| kind == call.kind).filter(|&place| place > 0);
            let attributes = [
                (Attribute::Site, Some(call.site.0.into())),
                (Attribute::Kind, kind.map(|place| place as u64)),
            ];
            file.event(call.enter, event::ENTER, attributes, [Id(function.0.into())])?;
            let (tables, implied) = (&mut self.tables, self.implied[function.index()]);
            CallWriter { run, tables, requests, file, rank, call, implied, arrivals }
                .write(resolved.batch.ops_of(call))?;
            file.event(call.leave, event::LEAVE, [], [Id(function.0.into())])?;
            self.contents.end = self.contents.end.max(call.leave);
        }
        Ok(())
    }

    fn finish(mut self, anchor: &Path) -> io::Result<()> {
        let run = self.files.run;
        for (rank, RankWriter { mut lanes, .. }) in run.rank_ids().zip(self.ranks) {
            let main = SpanLane::Thread(ThreadId(0));
            lanes.entry(main).or_insert_with(|| self.files.lane(rank, main));
            for (id, mut lane) in lanes {
                lane.write_edges(Nanos(i64::MAX), run)?;
                self.files.finish(Place { rank, lane: Some(id) }, lane.file, &mut self.contents)?;
            }
        }
        definitions::write(anchor, run, &self.contents, &self.tables)
    }
}

impl Sink for Writer<'_> {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        self.write(resolved).map_err(unwritable(self.export))
    }
}
