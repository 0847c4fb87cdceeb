//! An archive's global definitions, as far as they are used, by the ids that the archive gives them.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::codes::{PARADIGM_MPI, UNDEFINED, definition as kind, group};
use super::records::{Fields, Records};
use crate::limits::{self, Exceeded};
use crate::model::SourceLine;
use crate::{Error, Result};

#[derive(Default)]
pub struct Definitions {
    pub ticks_per_second: u64,
    /// In nanoseconds since 1970.
    pub date: Option<u64>,
    strings: FxHashMap<u32, String>,
    /// The system tree's nodes: their names and parents.
    pub nodes: FxHashMap<u32, (u32, u32)>,
    /// The nodes whose processes share memory.
    pub shared_memory_nodes: Vec<u32>,
    /// Names and values.
    pub node_properties: Vec<(u32, u32)>,
    pub processes: BTreeMap<u32, Process>,
    pub locations: BTreeMap<u64, Location>,
    /// The location of each world rank.
    pub world: Option<Vec<u64>>,
    pub regions: BTreeMap<u32, Region>,
    pub groups: FxHashMap<u32, Group>,
    /// A communicator's group, and for an intercommunicator the second.
    pub comms: BTreeMap<u32, (u32, Option<u32>)>,
    /// A window's communicator.
    pub windows: BTreeMap<u32, u32>,
    source_lines: FxHashMap<u32, (u32, u32)>,
    pub contexts: FxHashMap<u32, Context>,
    pub metrics: FxHashMap<u32, Metric>,
    /// The metrics that one reading holds.
    pub metric_sets: FxHashMap<u32, Vec<u32>>,
}

pub struct Process {
    pub node: u32,
    /// For an accelerator's context, the process that made it.
    pub creator: u32,
}

pub struct Location {
    pub kind: u8,
    pub events: u64,
    pub process: u32,
}

pub struct Region {
    pub name: u32,
    pub is_mpi: bool,
}

pub struct Group {
    pub ranks: Vec<u32>,
    pub is_self: bool,
    pub has_global_members: bool,
}

/// A frame of an unwound call stack.
#[derive(Clone, Copy)]
pub struct Context {
    pub region: u32,
    pub source_line: u32,
    pub parent: u32,
}

pub struct Metric {
    pub name: u32,
    pub unit: u32,
    pub mode: u8,
    pub scale: f64,
}

impl Definitions {
    pub fn read(path: &Path, chunk_bytes: u64) -> Result<Self> {
        let mut all = Self::default();
        Records::definitions(path, chunk_bytes)
            .for_each(|kind, fields| all.add(kind, fields))
            .map_err(|damage| damage.of(path))?;
        if all.ticks_per_second == 0 {
            return Err(Error::bad_input(path, "it does not define the clock's resolution"));
        }
        all.within_limits().map_err(Exceeded::by(path))?;
        Ok(all)
    }

    fn within_limits(&self) -> Result<(), Exceeded> {
        self.strings.values().try_for_each(|text| limits::NAME.check(text.len()))?;
        self.within_name_limit(self.nodes.values().map(|node| node.0))?;
        limits::RANKS.check(self.world.as_ref().map_or(self.processes.len(), Vec::len))?;
        limits::THREADS_IN_ALL.check(self.locations.len())?;
        limits::COMMUNICATORS.check(self.comms.len() + self.windows.len())?;
        limits::SITES.check(self.regions.len())
    }

    /// To be asked before strings are copied, as one long string may be named many times over.
    pub fn within_name_limit(&self, ids: impl Iterator<Item = u32>) -> Result<(), Exceeded> {
        limits::NAMES.check(ids.map(|id| self.string(id).len()).sum::<usize>())
    }

    pub fn string(&self, id: u32) -> &str {
        self.strings.get(&id).map_or("", String::as_str)
    }

    pub fn source_line(&self, id: u32) -> Option<SourceLine> {
        let &(file, line) = self.source_lines.get(&id).filter(|(_, line)| *line > 0)?;
        Some(SourceLine { file: self.string(file).into(), line })
    }

    /// Fields that later versions of the format added are optional.
    fn add(&mut self, kind: u8, f: &mut Fields) -> Option<()> {
        match kind {
            kind::CLOCK => {
                (self.ticks_per_second, ..) = (f.number()?, f.number()?, f.number()?);
                self.date = f.number().filter(|&date| date != u64::MAX && date > 0);
            }
            kind::STRING => _ = self.strings.insert(f.id()?, f.text()?),
            kind::NODE => {
                let (id, name, _class, parent) = (f.id()?, f.id()?, f.id()?, f.id()?);
                self.nodes.insert(id, (name, parent));
            }
            kind::NODE_DOMAIN => {
                let (node, domain) = (f.id()?, f.byte()?);
                self.shared_memory_nodes.extend((domain == 1).then_some(node));
            }
            kind::NODE_PROPERTY => {
                let (_node, name, value) = (f.id()?, f.id()?, f.id()?);
                self.node_properties.push((name, value));
            }
            kind::PROCESS => {
                let (id, _name, _kind, node) = (f.id()?, f.id()?, f.byte()?, f.id()?);
                self.processes.insert(id, Process { node, creator: f.id().unwrap_or(UNDEFINED) });
            }
            kind::LOCATION => {
                let (id, _name) = (f.number()?, f.id()?);
                self.locations
                    .insert(id, Location { kind: f.byte()?, events: f.number()?, process: f.id()? });
            }
            kind::REGION => {
                let (id, name, _description, _old_kind) = (f.id()?, f.id()?, f.id()?, f.byte()?);
                let _place_name_and_role = (f.ids(3)?, f.id(), f.byte());
                self.regions.insert(id, Region { name, is_mpi: f.byte() == Some(PARADIGM_MPI) });
            }
            kind::GROUP => self.add_group(f)?,
            kind::COMM | kind::INTERCOMM => {
                let (id, _name, group) = (f.id()?, f.id()?, f.id()?);
                self.comms.insert(id, (group, f.id().filter(|_| kind == kind::INTERCOMM)));
            }
            kind::WINDOW => {
                let (id, _name, comm) = (f.id()?, f.id()?, f.id()?);
                self.windows.insert(id, comm);
            }
            kind::SOURCE_LINE => _ = self.source_lines.insert(f.id()?, (f.id()?, f.id()?)),
            kind::CONTEXT => {
                self.contexts
                    .insert(f.id()?, Context { region: f.id()?, source_line: f.id()?, parent: f.id()? });
            }
            kind::METRIC_MEMBER => {
                let (id, name, _description, _source) = (f.id()?, f.id()?, f.id()?, f.byte()?);
                let (mode, _value_kind, base, exponent) = (f.byte()?, f.byte()?, f.byte()?, f.number()?);
                let scale = if base == 0 { 2.0_f64 } else { 10.0 }.powi(exponent as i32);
                self.metrics.insert(id, Metric { name, mode, scale, unit: f.id()? });
            }
            kind::METRIC_CLASS => {
                let (id, count) = (f.id()?, f.byte()?);
                self.metric_sets.insert(id, f.ids(count.into())?);
            }
            kind::METRIC_INSTANCE => {
                let (id, class) = (f.id()?, f.id()?);
                self.metric_sets.insert(id, self.metric_sets.get(&class).cloned().unwrap_or_default());
            }
            _ => {}
        }
        Some(())
    }

    /// The world's locations are kept apart, as EZTrace gives them the id of another group.
    fn add_group(&mut self, f: &mut Fields) -> Option<()> {
        let (id, _name, old_kind, count) = (f.id()?, f.id()?, f.byte()?, f.id()?);
        let members: Vec<u64> = (0..count).map(|_| f.number()).collect::<Option<_>>()?;
        let (kind, paradigm, flags) = match (f.byte(), old_kind) {
            (Some(kind), _) => (kind, f.byte()?, f.id()?),
            (None, 4) => (group::RANKS, PARADIGM_MPI, 0),
            (None, 5) => (group::SELF, PARADIGM_MPI, 0),
            (None, 6) => (group::LOCATIONS, PARADIGM_MPI, 0),
            (None, _) => return Some(()),
        };
        match (paradigm, kind) {
            (PARADIGM_MPI, group::LOCATIONS) => _ = self.world.get_or_insert(members),
            (PARADIGM_MPI, group::RANKS | group::SELF) => {
                let ranks = members.iter().map(|&rank| rank.try_into().unwrap_or(UNDEFINED)).collect();
                let has_global_members = flags & group::GLOBAL_MEMBERS != 0;
                self.groups.insert(id, Group { ranks, is_self: kind == group::SELF, has_global_members });
            }
            _ => {}
        }
        Some(())
    }
}
