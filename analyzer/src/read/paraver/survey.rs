//! A first pass over the sorted records, for what the streams must know beforehand: sites, the roots of
//! collectives, and which messages have a call at both ends.

use std::collections::hash_map::Entry;

use ptrace_format::shape::{Shape, Style};
use rustc_hash::FxHashMap;

use super::labels::Labels;
use super::stays::{Activity, Stay};
use super::thread::{CALLER, CALLER_LINE, Event, FLUSH, Part};
use crate::limits::Exceeded;
use crate::model::{CommId, Rank, Role, Run, SiteId, SpanId, SpanKind};
use crate::read::catalog::Catalog;
use crate::read::meaning::{END_OF_TRACE, Meaning, TRACER_FLUSH};
use crate::wording::units::counted;

const NOT_CREATED: u64 = 2;
const INPUT_OUTPUT: u64 = 12;

pub struct Survey {
    catalog: Catalog,
    pub sites: FxHashMap<Activity, (SiteId, Meaning)>,
    pub spans: FxHashMap<Event, SpanId>,
    /// The root of each communicator's n-th collective, which only the root itself records.
    pub roots: FxHashMap<(CommId, u64), Rank>,
    /// By application and number.
    communicators: FxHashMap<(u64, u64), CommId>,
    /// For each message, how many of its two ends lie in an MPI call.
    ends_found: Vec<u8>,
    without_communicator: u64,
    lacks_completions: bool,
}

/// How many collectives a rank has begun on each communicator.
pub type Counts = FxHashMap<CommId, u64>;

pub fn blocks(shape: Shape) -> bool {
    matches!(
        shape,
        Shape::Send(_, Style::Blocking)
            | Shape::SendReceive(Style::Blocking)
            | Shape::Collective(_, Style::Blocking)
    )
}

impl Survey {
    pub fn new(communicators: FxHashMap<(u64, u64), CommId>, messages: u64) -> Self {
        let (catalog, sites, spans, roots) = Default::default();
        let ends_found = vec![0; messages as usize];
        Self {
            catalog,
            sites,
            spans,
            roots,
            communicators,
            ends_found,
            without_communicator: 0,
            lacks_completions: false,
        }
    }

    pub fn add(
        &mut self,
        rank: Rank,
        stay: &Stay,
        counts: &mut Counts,
        labels: &Labels,
        run: &mut Run,
    ) -> Result<(), Exceeded> {
        let collective = self.collective(stay, counts);
        let meaning = match self.sites.entry(stay.activity) {
            Entry::Occupied(known) => &known.into_mut().1,
            Entry::Vacant(new) => &new.insert(site(stay.activity, labels, &mut self.catalog, run)?).1,
        };
        for share in stay.shares.iter().filter(|share| share.part != Part::Post) {
            self.ends_found[share.message as usize] += 1;
            self.lacks_completions |= share.part == Part::Send && !blocks(meaning.shape);
        }
        self.roots.extend(collective.filter(|_| stay.details.is_root).zip(Some(rank)));
        match (meaning.shape, collective) {
            (Shape::Collective(..), Some(_)) => self.lacks_completions |= !blocks(meaning.shape),
            (Shape::Collective(..), None) if meaning.function.role == Role::Collective => {
                self.without_communicator += 1
            }
            _ => {}
        }
        Ok(())
    }

    pub fn add_function(&mut self, event: Event, labels: &Labels, run: &mut Run) -> Result<(), Exceeded> {
        if let Entry::Vacant(new) = self.spans.entry(event) {
            let name = labels.value_name(event.kind, event.value).unwrap_or("unnamed function");
            new.insert(self.catalog.span(run, name, SpanKind::Region)?);
        }
        Ok(())
    }

    /// The site of the call that ends a whole record, so that it waits for the others.
    pub fn ending(&mut self, run: &mut Run) -> Result<SiteId, Exceeded> {
        self.catalog.imported_site(run, &Meaning::plain(END_OF_TRACE, Role::Finalize).function, None, None)
    }

    /// The stay's communicator, if it has one, and its number among the rank's stays on that.
    pub fn collective(&self, stay: &Stay, counts: &mut Counts) -> Option<(CommId, u64)> {
        let comm = *self.communicators.get(&(stay.application, stay.details.communicator?))?;
        Some((comm, *counts.entry(comm).and_modify(|count| *count += 1).or_default()))
    }

    pub fn is_whole(&self, message: u32) -> bool {
        self.ends_found[message as usize] == 2
    }

    pub fn caveats(&self, is_threaded: bool) -> impl Iterator<Item = String> + use<> {
        let strays =
            self.without_communicator + self.ends_found.iter().filter(|&&ends| ends < 2).count() as u64;
        let caveats = [
            (strays > 0).then(|| {
                format!(
                    "Left out, as the trace has no MPI call or no communicator for them: {}.",
                    counted(strays, "operation")
                )
            }),
            self.lacks_completions.then(|| {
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
}

fn site(
    activity: Activity,
    labels: &Labels,
    catalog: &mut Catalog,
    run: &mut Run,
) -> Result<(SiteId, Meaning), Exceeded> {
    let (meaning, caller, source) = match activity {
        Activity::Call { event, caller, line } => {
            let name = labels.value_name(event.kind, event.value).unwrap_or("unnamed MPI call");
            let meaning = match event.kind {
                FLUSH => Meaning::plain(TRACER_FLUSH, Role::Tracer),
                _ if !event.is_mpi() => Meaning::plain("tracer start", Role::Tracer),
                _ => Meaning::of(name).unwrap_or_else(|| Meaning::plain(name, Role::Management)),
            };
            (meaning, labels.value_name(CALLER, caller), labels.source_line(CALLER_LINE, line))
        }
        Activity::Stopped { state } => {
            let name = state.and_then(|state| labels.states.get(&state)).map_or("no state", String::as_str);
            let role = match state {
                None | Some(NOT_CREATED) => Role::Init,
                Some(INPUT_OUTPUT) => Role::Io,
                Some(_) => Role::Management,
            };
            (Meaning::plain(name, role), None, None)
        }
    };
    Ok((catalog.imported_site(run, &meaning.function, caller, source)?, meaning))
}
