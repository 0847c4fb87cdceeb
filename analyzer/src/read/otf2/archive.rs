//! An archive's definitions, arranged by rank: all that is needed to walk its events.

use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::anchor::{self, Anchor};
use super::codes::location;
use super::communicators::Communicators;
use super::definitions::Definitions;
use super::extension;
use super::local::{Axis, Local};
use super::records::{Damage, Records};
use super::regions::Regions;
use crate::limits::{self, Exceeded};
use crate::model::{Host, HostId, Nanos, RankInfo, Run, SpanLane, ThreadId};
use crate::{Error, Result};

pub struct Archive {
    pub anchor: Anchor,
    pub definitions: Definitions,
    pub regions: Regions,
    pub communicators: Communicators,
    /// Each rank's locations, the main thread first.
    pub ranks: Vec<Vec<Location>>,
    pub axis: Axis,
    /// Whether `extension` applies.
    pub is_ours: bool,
}

pub struct Location {
    pub events: PathBuf,
    pub bytes: u64,
    /// None for a location that only holds metrics.
    pub lane: Option<SpanLane>,
    pub local: Local,
    /// What is added to its times to align them.
    pub shift: Nanos,
    /// What keeps all of its events from being read.
    pub problem: Option<Error>,
}

impl Archive {
    /// Also gives the run as far as the definitions describe it.
    pub fn open(path: &Path) -> Result<(Self, Run)> {
        let anchor = Anchor::read(path)?;
        let [global, folder] = anchor::companions(path);
        let definitions = Definitions::read(&global, anchor.definition_chunk_bytes)?;
        let notes = extension::read_notes(&definitions);
        let (is_ours, regions) =
            (notes.is_some(), Regions::new(&definitions, notes.as_ref()).map_err(Exceeded::by(&global))?);
        let lanes = lanes(&definitions).map_err(|problem| Error::bad_input(&global, problem))?;
        let mut run = notes.unwrap_or_else(|| describe(&definitions, &lanes, regions.are_eztraces));
        let communicators =
            Communicators::new(&definitions, &mut run, is_ours).map_err(Exceeded::by(&global))?;
        let open = |&(id, lane): &(u64, Option<SpanLane>)| Location::open(&folder, id, lane, &anchor);
        let ranks: Vec<Vec<_>> = lanes.par_iter().map(|lanes| lanes.iter().map(open).collect()).collect();
        let firsts =
            ranks.par_iter().flatten().filter(|_| !is_ours).filter_map(|each| each.first_ticks(&anchor));
        let nanos_per_tick = 1e9 / definitions.ticks_per_second as f64;
        let axis = Axis { origin: firsts.min().unwrap_or(0), nanos_per_tick };
        Ok((Self { anchor, definitions, regions, communicators, ranks, axis, is_ours }, run))
    }
}

impl Location {
    fn open(folder: &Path, id: u64, lane: Option<SpanLane>, anchor: &Anchor) -> Self {
        let [events, own] = ["evt", "def"].map(|extension| folder.join(format!("{id}.{extension}")));
        let (local, problem) = match Local::read(&own, anchor.definition_chunk_bytes) {
            Ok(local) => (local, None),
            // The file is optional, but Score-P's events mean something else without it.
            Err(Damage::Io(io::ErrorKind::NotFound)) if !anchor.is_score_ps => (Local::default(), None),
            Err(damage) => (Local::default(), Some(damage.of(&own))),
        };
        let (bytes, problem) = match events.metadata() {
            Ok(metadata) => (metadata.len(), problem),
            Err(error) => (0, Some(Damage::from(error).of(&events))),
        };
        Self { events, bytes, lane, local, shift: Nanos::ZERO, problem }
    }

    fn first_ticks(&self, anchor: &Anchor) -> Option<i128> {
        let mut records = Records::events(&self.events, anchor.event_chunk_bytes, 128);
        let (_, ticks, _) = records.next().ok()??;
        self.problem.is_none().then(|| self.local.common_ticks(ticks))
    }
}

type Lanes = Vec<(u64, Option<SpanLane>)>;

/// A trace without MPI's list of locations has a rank for each process.
fn lanes(definitions: &Definitions) -> Result<Vec<Lanes>, String> {
    let mut by_process = FxHashMap::<u32, Vec<u64>>::default();
    for (&id, location) in &definitions.locations {
        let creator = definitions.processes.get(&location.process).map(|process| process.creator);
        let creator = creator.filter(|creator| definitions.processes.contains_key(creator));
        let owner = creator.filter(|_| location.kind == location::ACCELERATOR).unwrap_or(location.process);
        by_process.entry(owner).or_default().push(id);
    }
    let first_thread = |process| {
        by_process.get(process)?.iter().copied().find(|id| definitions.locations[id].kind == location::THREAD)
    };
    let world = definitions
        .world
        .clone()
        .unwrap_or_else(|| definitions.processes.keys().filter_map(first_thread).collect());
    let mains: FxHashSet<u64> = world.iter().copied().collect();
    if world.is_empty() || mains.len() < world.len() {
        return Err("it defines no processes, or two ranks with one location".into());
    }
    let mut ranks = Vec::new();
    for main in world {
        let location = definitions.locations.get(&main).ok_or(format!("location {main} is not defined"))?;
        let mut lanes = vec![(main, Some(SpanLane::Thread(ThreadId(0))))];
        let (mut threads, mut queues) = (1..=u16::MAX, 0..=u16::MAX);
        let mut others = by_process.remove(&location.process).unwrap_or_default();
        others.retain(|id| !mains.contains(id));
        limits::THREADS.check(1 + others.len())?;
        for id in others {
            let lane = match definitions.locations[&id].kind {
                location::METRIC => None,
                location::ACCELERATOR => queues.next().map(SpanLane::Queue),
                _ => threads.next().map(|thread| SpanLane::Thread(ThreadId(thread))),
            };
            lanes.extend((definitions.locations[&id].events > 0).then_some((id, lane)));
        }
        ranks.push(lanes);
    }
    Ok(ranks)
}

/// A rank's host is the nearest node above it whose processes share memory.
fn describe(definitions: &Definitions, lanes: &[Lanes], is_eztraces: bool) -> Run {
    const DEEPEST_TREE: usize = 16;
    let mut run = Run { date: definitions.date.map(|nanos| nanos / 1_000_000_000), ..Run::default() };
    let shares_memory: FxHashSet<_> = definitions.shared_memory_nodes.iter().collect();
    let mut hosts = FxHashMap::default();
    for lanes in lanes {
        let own =
            definitions.processes.get(&definitions.locations[&lanes[0].0].process).map(|each| each.node);
        let above = std::iter::successors(own, |node| Some(definitions.nodes.get(node)?.1));
        let node = above.take(DEEPEST_TREE).find(|node| shares_memory.contains(node)).or(own);
        let host = *hosts.entry(node).or_insert_with(|| {
            let name =
                node.and_then(|node| definitions.nodes.get(&node)).map(|node| definitions.string(node.0));
            // EZTrace's only node is named after the program.
            if is_eztraces {
                run.command = Vec::from_iter(name.map(Into::into));
            }
            let name = name.filter(|_| !is_eztraces).unwrap_or("unknown").into();
            run.hosts.push(Host { name, ..Host::default() });
            HostId(run.hosts.len() as u32 - 1)
        });
        run.ranks.push(RankInfo { host: Some(host), ..RankInfo::default() });
    }
    run
}
