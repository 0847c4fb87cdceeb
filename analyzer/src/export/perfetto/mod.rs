//! Perfetto's protobuf: a process for each rank, a slice for each call, a flow for each message, and
//! tracks for the user's regions and for counters.

mod event;
mod messages;

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};

use self::event::{Encoder, Kind, Number, Word};
use self::messages::*;
use super::Job;
use super::listing::is_selected;
use super::regions::{self, Edge};
use super::spool::Spool;
use crate::Result;
use crate::analysis::{Moment, Resolved, Scope, Sink, Wait};
use crate::files::{output, unwritable};
use crate::model::{Call, Counter, Fate, NamedSpan, Nanos, Op, Rank, Run, SpanLane, ThreadId, Usage};
use crate::summary::WaitKind;

const BUFFER_BYTES: usize = 256 << 10;

/// The names of a call's arguments by their ids, which start at 1. Those of the kinds of wait follow.
const ARGUMENTS: [&str; 3] = ["payload bytes", "failed polls", "waited for rank"];
const PAYLOAD: u64 = 1;
const POLLS: u64 = 2;
const WAITED_FOR: u64 = 3;
const FIRST_WAIT: u64 = 4;

pub fn write(job: &Job, path: &Path) -> Result<()> {
    let mut start = Vec::new();
    let opening = DefinitionPacket {
        trusted_packet_sequence_id: SEQUENCE,
        sequence_flags: STATE_CLEARED,
        ..Default::default()
    };
    prost::encoding::message::encode(PACKET, &opening, &mut start);
    output::ensure_replaceable(path, &start)?;
    let mut outcome = Ok(());
    let written = output::replace(path, |file| {
        let threads = FxHashMap::default();
        outcome = Writer { job, path, file, bytes: start, tracks: 0, threads }.write();
        outcome.as_ref().map_err(|_| io::ErrorKind::Other.into()).copied()
    });
    outcome.and(written)
}

struct Writer<'a> {
    job: &'a Job<'a>,
    path: &'a Path,
    file: &'a mut (dyn Write + Send),
    bytes: Vec<u8>,
    tracks: u64,
    threads: FxHashMap<(Rank, ThreadId), u64>,
}

fn names(run: &Run) -> InternedData {
    let interned = |(iid, name)| InternedName { iid, name };
    let events = run.functions.iter().map(|each| each.name.clone());
    let events = events.chain(run.span_names.iter().map(|each| each.name.clone()));
    let arguments = ARGUMENTS.map(String::from).into_iter();
    let arguments = arguments.chain(WaitKind::ALL.map(|kind| format!("{} ns", kind.label())));
    let sites = (1..).zip(&run.sites).map(|(iid, site)| SourceLocation {
        iid,
        file_name: site.source.as_ref().map_or(&site.label, |source| &source.file).clone(),
        function_name: site.caller.clone().unwrap_or_default(),
        line_number: site.source.as_ref().map_or(0, |source| source.line),
    });
    InternedData {
        event_names: (1..).zip(events).map(interned).collect(),
        debug_annotation_names: (1..).zip(arguments).map(interned).collect(),
        source_locations: sites.collect(),
    }
}

/// Both ends of a message know this much of it, so neither has to remember the other.
fn flow(sent: Moment, to: Rank, tag: i32) -> u64 {
    let key = [
        sent.time.0 as u64,
        u64::from(sent.rank.0) << 32 | u64::from(to.0),
        u64::from(sent.thread.0) << 32 | u64::from(tag as u32),
    ];
    FxBuildHasher.hash_one(key)
}

fn usage_counters(usage: &[Usage]) -> [Counter; 2] {
    let counter = |name: &str, unit: &str, accumulates, value: fn(&Usage) -> f64| Counter {
        name: name.into(),
        unit: Some(unit.into()),
        accumulates,
        readings: usage.iter().map(|reading| (reading.time, value(reading))).collect(),
    };
    [
        counter("CPU", "core seconds", true, |reading| reading.cpu.seconds()),
        counter("resident memory", "bytes", false, |reading| reading.resident_bytes as f64),
    ]
}

impl Writer<'_> {
    fn write(mut self) -> Result<()> {
        let (trace, scope) = (self.job.trace, &self.job.scope);
        self.define(DefinitionPacket { interned_data: Some(names(trace.run())), ..Default::default() });
        for (rank, info) in trace.run().rank_ids().zip(&trace.run().ranks) {
            if !scope.selected[rank.index()] || info.fate == Fate::Missing {
                continue;
            }
            let host = info.host.map(|host| format!(" on {}", trace.run().hosts[host.index()].name));
            let process_name = format!("Rank {rank}{}", host.unwrap_or_default());
            let process = Some(ProcessDescriptor { pid: rank.0 + 1, process_name });
            let process = self.track(TrackDescriptor { process, ..Default::default() });
            self.add_regions(rank, process)?;
            for counter in trace.counters(rank)?.into_iter().chain(usage_counters(&trace.usage(rank)?)) {
                self.add_counter(counter, process)?;
            }
        }
        self.job.feed(&mut self)?;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write_all(&self.bytes).map_err(unwritable(self.path))?;
        self.bytes.clear();
        Ok(())
    }

    fn define(&mut self, packet: DefinitionPacket) {
        let packet = DefinitionPacket { trusted_packet_sequence_id: SEQUENCE, ..packet };
        prost::encoding::message::encode(PACKET, &packet, &mut self.bytes);
    }

    fn track(&mut self, track: TrackDescriptor) -> u64 {
        self.tracks += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.tracks, ..track });
        self.define(DefinitionPacket { track_descriptor, ..Default::default() });
        self.tracks
    }

    #[inline(always)]
    fn event(
        &mut self,
        kind: Kind,
        track: u64,
        time: Nanos,
        details: impl FnOnce(&mut Encoder),
    ) -> Result<()> {
        event::append(&mut self.bytes, kind, track, time, details);
        if self.bytes.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn add_regions(&mut self, rank: Rank, parent_uuid: u64) -> Result<()> {
        let (trace, scope) = (self.job.trace, &self.job.scope);
        let overlaps = |span: &NamedSpan| scope.count_from <= span.end && span.start < scope.count_to;
        for (lane, mut edges) in regions::edges(trace, rank, overlaps, &mut Spool::default())? {
            let name = match lane {
                SpanLane::Thread(thread) => format!("Regions of thread {thread}"),
                SpanLane::Queue(queue) => format!("Queue {queue}"),
            };
            let track = self.track(TrackDescriptor { name, parent_uuid, ..Default::default() });
            while let Some(edge) = edges.next(Nanos(i64::MAX)).map_err(unwritable(self.path))? {
                match edge {
                    Edge::Begin(span) => self.event(Kind::SliceBegin, track, span.start, |event| {
                        event.number(
                            Number::NameIid,
                            (trace.run().functions.len() + span.name.index() + 1) as u64,
                        );
                        add_count(event, PAYLOAD, span.bytes);
                    })?,
                    Edge::End(span) => self.event(Kind::SliceEnd, track, span.end, |_| {})?,
                }
            }
        }
        Ok(())
    }

    /// A total is drawn as its rate until the next reading, as a line that only rises shows nothing.
    fn add_counter(&mut self, mut counter: Counter, parent_uuid: u64) -> Result<()> {
        let mut unit_name = counter.unit.unwrap_or_default();
        if counter.accumulates {
            let steps = counter.readings.array_windows().filter(|[(from, _), (to, _)]| from < to);
            counter.readings = steps
                .map(|&[(from, before), (to, after)]| (from, (after - before) / (to - from).seconds()))
                .collect();
            unit_name = format!("{unit_name} per second").trim_start().into();
        }
        counter.readings.retain(|&(time, _)| self.job.scope.counts(time));
        if counter.readings.is_empty() {
            return Ok(());
        }
        let description = Some(CounterDescriptor { unit_name });
        let track = self.track(TrackDescriptor {
            name: counter.name,
            parent_uuid,
            counter: description,
            ..Default::default()
        });
        counter.readings.into_iter().try_for_each(|(time, value)| {
            self.event(Kind::Counter, track, time, |event| {
                event.word(Word::DoubleCounterValue, value.to_bits())
            })
        })
    }

    fn thread_track(&mut self, rank: Rank, thread: ThreadId) -> u64 {
        if let Some(&track) = self.threads.get(&(rank, thread)) {
            return track;
        }
        // Perfetto knows a main thread by its process's id, and any other by one that is unique.
        let pid = rank.0 + 1;
        let tid = if thread == ThreadId(0) {
            pid
        } else {
            (self.job.trace.run().ranks.len() + self.threads.len() + 1) as u32
        };
        let description =
            Some(ThreadDescriptor { pid, tid, thread_name: format!("MPI calls of thread {thread}") });
        let track = self.track(TrackDescriptor { thread: description, ..Default::default() });
        *self.threads.entry((rank, thread)).or_insert(track)
    }
}

#[inline(always)]
fn add_count(event: &mut Encoder, argument: u64, count: u64) {
    if count > 0 {
        event.annotation(argument, count as i64);
    }
}

#[inline(always)]
fn describe(
    event: &mut Encoder,
    resolved: &Resolved,
    call: &Call,
    wait: Option<&Wait>,
    run: &Run,
    scope: &Scope,
) {
    event.number(Number::NameIid, u64::from(run.site(call.site).function.0) + 1);
    event.number(Number::SourceLocationIid, u64::from(call.site.0) + 1);
    let (mut bytes, mut polls) = (0_u64, 0);
    for op in resolved.batch.ops_of(call) {
        bytes = bytes.saturating_add(op.payload_bytes());
        match *op {
            Op::Send { to, tag, .. } if scope.selected[to.index()] => {
                let sent =
                    Moment { time: call.enter, rank: resolved.rank, site: call.site, thread: call.thread };
                event.word(Word::FlowIds, flow(sent, to, tag));
            }
            Op::FailedPolls { count, .. } => polls += count,
            _ => {}
        }
    }
    add_count(event, PAYLOAD, bytes);
    add_count(event, POLLS, polls);
    if let Some(wait) = wait {
        event.annotation(FIRST_WAIT + wait.kind as u64, wait.length.0);
        wait.until.inspect(|until| event.annotation(WAITED_FOR, until.rank.0.into()));
    }
}

impl Sink for Writer<'_> {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        let (rank, run, scope) = (resolved.rank, self.job.trace.run(), &self.job.scope);
        for (call, wait, arrivals) in resolved.each_call().take_while(|_| scope.selected[rank.index()]) {
            if !is_selected(call, scope) {
                continue;
            }
            let track = self.thread_track(rank, call.thread);
            self.event(Kind::SliceBegin, track, call.enter, |event| {
                describe(event, resolved, call, wait, run, scope)
            })?;
            // A flow must end after it starts, and a receive may be entered long before its send.
            let shown = arrivals
                .iter()
                .filter(|each| scope.counts(each.sent.time) && scope.selected[each.sent.rank.index()]);
            self.event(Kind::SliceEnd, track, call.leave, |event| {
                shown.for_each(|each| event.word(Word::TerminatingFlowIds, flow(each.sent, rank, each.tag)));
            })?;
        }
        Ok(())
    }
}
