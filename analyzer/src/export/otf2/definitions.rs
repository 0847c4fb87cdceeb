//! The global definitions and the anchor. Each kind's ids count up from 0, and nothing is used before it
//! is defined, as OTF2's tools expect. Regions, source lines and communicators keep the run's ids.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::file::Field::{self, Byte, Id, Number, Text};
use super::file::{ChunkedFile, EVENT_CHUNK_BYTES};
use super::operations::Tables;
use super::{Contents, Place};
use crate::model::{Collective, Rank, Role, Run, SpanLane};
use crate::read::meaning::Meaning;
use crate::read::otf2::codes::{
    MAGIC, PARADIGM_MPI, UNDEFINED, definition as kind, group, location, mark, metric, value,
};
use crate::read::otf2::extension::{self, ATTRIBUTES, NOTES, USAGE, parameter};
use ptrace_format::shape::Shape;

const PARADIGM_USER: u8 = 1;
const PARADIGM_TRACER: u8 = 6;
/// A string must fit in a chunk.
const LONGEST_STRING: usize = 60_000;

/// A chunk has to hold the largest group.
pub fn chunk_bytes(run: &Run) -> u64 {
    (run.ranks.len() as u64 * 16).next_power_of_two().clamp(EVENT_CHUNK_BYTES, 16 << 20)
}

struct Definitions<'a> {
    run: &'a Run,
    file: ChunkedFile,
    strings: FxHashMap<String, u32>,
    /// How many of each kind there are.
    counts: FxHashMap<u8, u32>,
}

/// Writes both files, given the anchor's path.
pub fn write(anchor: &Path, run: &Run, contents: &Contents, tables: &Tables) -> io::Result<()> {
    let file = ChunkedFile::new(anchor.with_extension("def"), chunk_bytes(run), 256 << 10);
    let mut all = Definitions { run, file, strings: FxHashMap::default(), counts: FxHashMap::default() };
    let date = run.date.map_or(u64::MAX, |seconds| seconds.saturating_mul(1_000_000_000));
    all.add(kind::CLOCK, &[1_000_000_000, 0, contents.end.0 as u64, date].map(Number))?;
    let mpi = all.string("MPI")?;
    all.add(kind::PARADIGM, &[Byte(PARADIGM_MPI), mpi, Byte(0)])?;
    all.system(&contents.events)?;
    all.code()?;
    all.communication(tables)?;
    all.metrics(contents)?;
    let count = all.counts.values().map(|&count| u64::from(count)).sum();
    all.file.finish()?;

    let mut bytes = vec![mark::CHUNK, mark::LITTLE_ENDIAN];
    Text(MAGIC).append_to(&mut bytes);
    // The formats of the anchor and of the trace, and the version of OTF2 whose records are used.
    bytes.extend([3, 2, 3, 0, 0]);
    bytes.extend([EVENT_CHUNK_BYTES, chunk_bytes(run)].iter().flat_map(|size| size.to_le_bytes()));
    // Plain files, not compressed.
    bytes.extend([1, 1]);
    bytes.extend([contents.events.len() as u64, count].iter().flat_map(|count| count.to_le_bytes()));
    for text in ["", concat!("ptrace-run ", env!("CARGO_PKG_VERSION")), ""] {
        Text(text).append_to(&mut bytes);
    }
    // No properties, an identifier, no snapshots and no thumbnails.
    let identifier = (contents.end.0 as u64 ^ date).to_le_bytes();
    bytes.extend([&[0; 4][..], &identifier, &[0; 8], &[mark::END_OF_FILE, mark::END_OF_BUFFER]].concat());
    std::fs::write(anchor, bytes)
}

/// OTF2's number for what a function does.
fn region_role(role: Role, shape: Option<Shape>) -> u8 {
    match (role, shape) {
        (Role::Collective, Some(Shape::Collective(kind, _))) => match kind {
            Collective::Barrier => 15,
            Collective::FromRoot => 23,
            Collective::ToRoot => 24,
            Collective::AllToAll => 25,
            _ => 26,
        },
        (Role::Io, _) => 27,
        (Role::PointToPoint, _) => 28,
        (Role::OneSided, _) => 29,
        (Role::Tracer, _) => 31,
        _ => 1,
    }
}

impl Definitions<'_> {
    fn add(&mut self, kind: u8, fields: &[Field]) -> io::Result<()> {
        *self.counts.entry(kind).or_default() += 1;
        self.file.definition(kind, fields)
    }

    /// Adds a definition that starts with the next id of its kind and a name, and gives that id.
    fn named(&mut self, kind: u8, name: &str, fields: &[Field]) -> io::Result<Field<'static>> {
        let (name, id) = (self.string(name)?, Id(self.counts.get(&kind).copied().unwrap_or(0)));
        self.add(kind, &[&[id, name], fields].concat())?;
        Ok(id)
    }

    fn string(&mut self, text: &str) -> io::Result<Field<'static>> {
        let (text, id) = (&text[..text.floor_char_boundary(LONGEST_STRING)], self.strings.len() as u32);
        if let Some(&known) = self.strings.get(text) {
            return Ok(Id(known));
        }
        self.strings.insert(text.into(), id);
        self.add(kind::STRING, &[Id(id), Text(text)])?;
        Ok(Id(id))
    }

    fn system(&mut self, events: &BTreeMap<Place, u64>) -> io::Result<()> {
        let (machine, node, notes_name) =
            (self.string("machine")?, self.string("node")?, self.string(NOTES)?);
        let root = self.named(kind::NODE, "machine", &[machine, Id(UNDEFINED)])?;
        let notes = extension::notes(self.run)?;
        let mut rest = notes.as_str();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(LONGEST_STRING));
            let piece = self.string(piece)?;
            self.add(kind::NODE_PROPERTY, &[root, notes_name, piece, Byte(value::STRING), piece])?;
            rest = later;
        }
        for host in &self.run.hosts {
            let host = self.named(kind::NODE, &host.name, &[node, root])?;
            self.add(kind::NODE_DOMAIN, &[host, Byte(1)])?;
        }
        for (rank, info) in self.run.ranks.iter().enumerate() {
            let node = info.host.map_or(root, |host| Id(host.0 + 1));
            self.named(kind::PROCESS, &format!("MPI Rank {rank}"), &[Byte(1), node, Id(UNDEFINED)])?;
        }
        for (place, &count) in events {
            let (name, kind) = match place.lane {
                Some(SpanLane::Thread(thread)) => (format!("Thread {thread}"), location::THREAD),
                Some(SpanLane::Queue(queue)) => (format!("Queue {queue}"), location::ACCELERATOR),
                None => ("Counters".into(), location::METRIC),
            };
            let name = self.string(&name)?;
            self.add(
                kind::LOCATION,
                &[Number(place.id()), name, Byte(kind), Number(count), Id(place.rank.0)],
            )?;
        }
        Ok(())
    }

    fn code(&mut self) -> io::Result<()> {
        let (run, nothing) = (self.run, self.string("")?);
        let functions = run.functions.iter().map(|function| {
            let paradigm = if function.role == Role::Tracer { PARADIGM_TRACER } else { PARADIGM_MPI };
            (
                &function.name,
                region_role(function.role, Meaning::of(&function.name).map(|each| each.shape)),
                paradigm,
            )
        });
        for (name, role, paradigm) in
            functions.chain(run.span_names.iter().map(|span| (&span.name, 1, PARADIGM_USER)))
        {
            let canonical = self.string(name)?;
            let fields =
                [nothing, Byte(0), Id(UNDEFINED), Id(0), Id(0), canonical, Byte(role), Byte(paradigm), Id(0)];
            self.named(kind::REGION, name, &fields)?;
        }
        for site in &run.sites {
            let (file, line) =
                site.source.as_ref().map_or((&site.label, 0), |source| (&source.file, source.line));
            self.named(kind::SOURCE_LINE, file, &[Id(line)])?;
        }
        for (id, name) in ATTRIBUTES.iter().enumerate() {
            let kind =
                if id == extension::Attribute::Site as usize { value::SOURCE_LINE } else { value::UINT64 };
            self.named(kind::ATTRIBUTE, name, &[Byte(kind), nothing])?;
        }
        const UNSIGNED: u8 = 2;
        parameter::NAMES
            .iter()
            .try_for_each(|name| self.named(kind::PARAMETER, name, &[Byte(UNSIGNED)]).map(drop))
    }

    fn group(&mut self, kind: u8, members: &[Rank]) -> io::Result<Field<'static>> {
        // The first field is the kind as OTF2 1.1 numbered it.
        let mut fields = vec![Byte(if kind == group::LOCATIONS { 6 } else { 4 }), Id(members.len() as u32)];
        fields.extend(members.iter().map(|rank| Number(rank.0.into())));
        fields.extend([Byte(kind), Byte(PARADIGM_MPI), Id(0)]);
        self.named(kind::GROUP, "", &fields)
    }

    fn communication(&mut self, tables: &Tables) -> io::Result<()> {
        let world: Vec<Rank> = self.run.rank_ids().collect();
        self.group(group::LOCATIONS, &world)?;
        for (members, _) in by_id(&tables.groups) {
            self.group(group::RANKS, members)?;
        }
        let (mut groups, mut has_world) = (FxHashMap::default(), false);
        for (id, comm) in (0..).zip(&self.run.communicators) {
            let is_world = !has_world && comm.second_group.is_none() && *comm.members == *world;
            has_world |= is_world;
            let mut fields = vec![
                Id(id),
                self.string(&if is_world { "MPI_COMM_WORLD".into() } else { format!("Comm {id}") })?,
            ];
            let sides =
                match comm.second_group.and_then(|split| comm.members.split_at_checked(split as usize)) {
                    Some(both) => Vec::from(<[_; 2]>::from(both)),
                    None => vec![&comm.members[..]],
                };
            for &side in &sides {
                if !groups.contains_key(side) {
                    groups.insert(side, self.group(group::RANKS, side)?);
                }
                fields.push(groups[side]);
            }
            fields.extend([Id(UNDEFINED), Id(0)]);
            self.add(if sides.len() == 2 { kind::INTERCOMM } else { kind::COMM }, &fields)?;
        }
        for (comm, id) in by_id(&tables.windows) {
            self.named(kind::WINDOW, &format!("Win {id}"), &[Id(comm.0), Id(0)])?;
        }
        Ok(())
    }

    /// Set 0 is the resource use, and each counter is a set of its own.
    fn metrics(&mut self, contents: &Contents) -> io::Result<()> {
        const OTHER: u8 = 0;
        const DECIMAL: u8 = 1;
        const ASYNCHRONOUS: u8 = 2;
        const ABSTRACT: u8 = 1;
        let counters = by_id(&contents.counters).into_iter().map(|((name, unit, is_total), _)| {
            (vec![(name.as_str(), unit.as_deref().unwrap_or("#"), *is_total)], value::DOUBLE)
        });
        for (id, (members, value)) in (0..).zip([(USAGE.to_vec(), value::UINT64)].into_iter().chain(counters))
        {
            let mut fields = vec![Id(id), Byte(members.len() as u8)];
            for (name, unit, is_total) in members {
                let mode = if is_total { metric::TOTAL } else { metric::LEVEL };
                let member = [
                    self.string("")?,
                    Byte(OTHER),
                    Byte(mode),
                    Byte(value),
                    Byte(DECIMAL),
                    Number(0),
                    self.string(unit)?,
                ];
                fields.push(self.named(kind::METRIC_MEMBER, name, &member)?);
            }
            fields.extend([Byte(ASYNCHRONOUS), Byte(ABSTRACT)]);
            self.add(kind::METRIC_CLASS, &fields)?;
        }
        Ok(())
    }
}

fn by_id<K>(ids: &FxHashMap<K, u32>) -> Vec<(&K, &u32)> {
    let mut all: Vec<_> = ids.iter().collect();
    all.sort_by_key(|&(_, id)| id);
    all
}
