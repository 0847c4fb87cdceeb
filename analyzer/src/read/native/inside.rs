//! The notes on what ranks did between their calls: samples, resource use and the names of spans.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use ptrace_format::inside::{self as stored, Code, Inside, Origin, Owner, SAMPLING_VARIABLE};
use ptrace_format::notes::{Module, Note};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::RankSource;
use super::code::Places;
use super::rank::RankRecord;
use crate::Result;
use crate::model::{Caller, Frame, Nanos, Resources, Sample, Samples, SpanKind, SpanLane, ThreadId};
use crate::wording::text;

/// What is kept of a rank's notes while the trace is open. Samples are read again when they are wanted.
#[derive(Default)]
pub struct Outline {
    pub modules: Vec<Module>,
    pub span_names: Vec<(SpanKind, String, Vec<Code>)>,
    pub span_streams: BTreeMap<u32, Owner>,
    call_streams: Vec<(u32, u32)>,
    main_thread: Option<u32>,
    pub binding: Vec<u32>,
    pub sample_count: usize,
    has_resources: bool,
    unsampled: Option<i32>,
}

impl Outline {
    pub fn add(&mut self, note: Inside) {
        match note {
            Inside::Module(module) => self.modules.push(module),
            Inside::SpanName { kind, text, code } => self.span_names.push((kind, text, code)),
            Inside::SpanStream { stream, owner } => _ = self.span_streams.insert(stream, owner),
            Inside::CallStream { stream, thread } => self.call_streams.push((stream, thread)),
            Inside::MainThread(thread) => self.main_thread = Some(thread),
            Inside::Binding(cores) => self.binding = cores,
            Inside::Samples(batch) => self.sample_count += batch.samples.len(),
            Inside::Resources(_) => self.has_resources = true,
            Inside::Unsampled { errno } => self.unsampled = Some(errno),
            Inside::Caller { .. } => {}
        }
    }

    pub fn module(&self, code: Code) -> Option<&Module> {
        self.modules.get((code.module as usize).checked_sub(1)?)
    }
}

/// Far deeper than the tracer follows a stack. Each sample costs its depth.
const DEEPEST_STACK: usize = 1024;

fn each_note(record: &RankRecord, is_wanted: bool, visit: impl FnMut(Inside)) -> Result<()> {
    let bytes = if is_wanted { record.files.notes()? } else { Vec::new() };
    let inside = |note| if let Note::Inside(note) = note { Some(note) } else { None };
    Note::decode_all(&bytes).filter_map(inside).for_each(visit);
    Ok(())
}

/// A rank's stacks as a tree, each ending at its first frame in MPI.
struct Stacks {
    frames: Vec<(Caller, Code)>,
    numbers: FxHashMap<(Caller, Code), u32>,
    /// By the tracer's numbers.
    callers: Vec<Caller>,
    is_mpi: Vec<bool>,
}

impl Stacks {
    /// Hands each batch of samples to `visit`.
    fn read(record: &RankRecord, mut visit: impl FnMut(&mut Self, stored::Samples)) -> Result<Self> {
        let is_mpi = record.inside.modules.iter().map(|module| Origin::of(&module.path) == Origin::Mpi);
        let mut stacks = Self {
            frames: Vec::new(),
            numbers: FxHashMap::default(),
            callers: vec![Caller::Nobody, Caller::Unknown],
            is_mpi: [false].into_iter().chain(is_mpi).collect(),
        };
        let mut depths = vec![0; stacks.callers.len()];
        each_note(record, record.inside.sample_count > 0, |note| match note {
            Inside::Caller { caller, code } => {
                let depth = depths.get(caller as usize).map_or(0, |depth| depth + 1) % DEEPEST_STACK;
                let frame = stacks.frame(if depth == 0 { stored::Sample::CUT } else { caller }, code);
                stacks.callers.push(Caller::Frame(frame));
                depths.push(depth);
            }
            Inside::Samples(batch) => visit(&mut stacks, batch),
            _ => {}
        })?;
        Ok(stacks)
    }

    fn frame(&mut self, caller: u32, code: Code) -> u32 {
        match self.callers.get(caller as usize).copied().unwrap_or(Caller::Unknown) {
            Caller::Frame(frame)
                if self.is_mpi.get(self.frames[frame as usize].1.module as usize) == Some(&true) =>
            {
                frame
            }
            caller => *self.numbers.entry((caller, code)).or_insert_with(|| {
                self.frames.push((caller, code));
                self.frames.len() as u32 - 1
            }),
        }
    }
}

pub type Addresses<'a> = BTreeMap<&'a Module, BTreeSet<u64>>;

/// Every instruction that a sample or a span's name refers to.
pub fn addresses(records: &[Option<RankRecord>]) -> Result<Addresses<'_>> {
    fn add<'a>(mut all: Addresses<'a>, record: &'a RankRecord) -> Result<Addresses<'a>> {
        let stacks = Stacks::read(record, |stacks, batch| {
            batch.samples.iter().for_each(|sample| _ = stacks.frame(sample.caller, sample.code));
        })?;
        let named = record.inside.span_names.iter().flat_map(|(_, _, code)| code.iter().copied());
        for code in stacks.frames.into_iter().map(|(_, code)| code).chain(named) {
            record.inside.module(code).map(|module| all.entry(module).or_default().insert(code.address));
        }
        Ok(all)
    }
    records.par_iter().flatten().try_fold(Addresses::new, add).try_reduce(Addresses::new, |mut all, more| {
        more.into_iter().for_each(|(module, addresses)| all.entry(module).or_default().extend(addresses));
        Ok(all)
    })
}

/// Threads that call MPI have the numbers that their calls have. Then come those with spans.
pub struct ThreadNumbers {
    numbers: FxHashMap<u32, ThreadId>,
    next: u16,
}

impl ThreadNumbers {
    pub fn new(record: &RankRecord) -> Self {
        let (outline, streams) = (&record.inside, record.call_streams());
        let places: FxHashMap<u32, ThreadId> =
            streams.iter().map(|&(number, _)| number).zip((0..).map(ThreadId)).collect();
        let callers =
            outline.call_streams.iter().filter_map(|(stream, thread)| Some((*thread, *places.get(stream)?)));
        let main = outline.main_thread.map(|thread| (thread, ThreadId(0)));
        let mut numbers = Self { numbers: callers.chain(main).collect(), next: streams.len().max(1) as u16 };
        outline.span_streams.values().for_each(|&owner| _ = numbers.lane(owner));
        numbers
    }

    fn of(&mut self, thread: u32) -> ThreadId {
        *self.numbers.entry(thread).or_insert_with(|| {
            let number = self.next;
            self.next = number.saturating_add(1);
            ThreadId(number)
        })
    }

    pub fn lane(&mut self, owner: Owner) -> SpanLane {
        match owner {
            Owner::Thread(thread) => SpanLane::Thread(self.of(thread)),
            Owner::Queue(queue) => SpanLane::Queue(queue),
        }
    }
}

pub fn samples(source: &RankSource, places: &Places, most: usize) -> Result<Samples> {
    let record = &source.record;
    let keep_one_in = record.inside.sample_count.div_ceil(most.max(1)).max(1);
    let (mut threads, mut samples, mut seen) = (ThreadNumbers::new(record), Vec::new(), FxHashMap::default());
    let stacks = Stacks::read(record, |stacks, batch| {
        let (thread, weight) =
            (threads.of(batch.thread), Nanos(i64::from(batch.period_ns) * keep_one_in as i64));
        let (seen, mut ticks) = (seen.entry(thread).or_insert(keep_one_in / 2), 0u64);
        for sample in batch.samples {
            ticks = ticks.saturating_add(sample.after);
            *seen += 1;
            if *seen % keep_one_in == 0 {
                let (time, frame) = (source.clock.at(ticks), stacks.frame(sample.caller, sample.code));
                samples.push(Sample { time, weight, frame, thread, core: sample.core });
            }
        }
    })?;
    samples.sort_by_key(|sample| sample.time);
    let frame = |(caller, code)| Frame { caller, place: places.at(record.inside.module(code), code.address) };
    Ok(Samples { frames: stacks.frames.into_iter().map(frame).collect(), samples })
}

pub fn resources(source: &RankSource) -> Result<Vec<(Nanos, Resources)>> {
    let (record, mut readings) = (&source.record, Vec::new());
    each_note(record, record.inside.has_resources, |note| match note {
        Inside::Resources(reading) if reading.time <= record.last_seen => {
            readings.push((source.clock.at(reading.time), *reading))
        }
        _ => {}
    })?;
    Ok(readings)
}

/// Says, once for the whole run, that the kernel did not let ranks be sampled.
pub fn caveat(records: &[Option<RankRecord>]) -> Option<String> {
    let refusal = |record: &Option<RankRecord>| record.as_ref()?.inside.unsampled.filter(|&errno| errno != 0);
    let error = io::Error::from_raw_os_error(records.iter().find_map(refusal)?);
    let refused = (0..).zip(records).filter(|(_, record)| refusal(record).is_some());
    Some(format!(
        "There are no hot spots for {}, as the kernel forbids sampling: {error}. It needs kernel.perf_event_paranoid \
         at 2 or less, and in a container the right to call perf_event_open. {SAMPLING_VARIABLE}=off stops this note.",
        text::ranks(refused.map(|(rank, _)| crate::model::Rank(rank)))
    ))
}
