//! A first pass over a rank's events, for what the model wants known beforehand and OTF2 does not define:
//! call sites, the rank's start and end, and the outcomes of its requests.

use ptrace_format::shape::Shape;
use rustc_hash::{FxHashMap, FxHashSet};

use super::archive::{Archive, Location};
use super::codes::{MEASUREMENT_OFF, event};
use super::foresight::Foresight;
use super::local::Id;
use super::message::Record;
use super::records::{Damage, Fields};
use super::threads::Threads;
use super::walk::{Observer, RawCall, SiteKey, Walk};
use crate::limits::Exceeded;
use crate::model::{CallKind, Nanos, Role};

/// A location with no more regions than this is not walked again for them.
const REGIONS_KEPT: usize = 64;

/// A nonblocking collective's code, communicator, root and bytes.
pub type Completed = (u8, u32, u32, u64);

#[derive(Default)]
pub struct Survey {
    pub locations: Vec<Seen>,
    /// The sites in the order of their first calls, and whether any call there had a record.
    pub sites: Vec<(SiteKey, bool)>,
    pub receives: Foresight<u32>,
    pub collectives: Foresight<Completed>,
    pub completes_sends: bool,
    pub completes_requests: bool,
    pub first_seen: Option<Nanos>,
    pub started: Option<Nanos>,
    pub finalized: Option<Nanos>,
    pub last_seen: Nanos,
    pub ends_in_call: bool,
    pub was_paused: bool,
    pub is_paused: bool,
    /// Records of communicators that are not defined.
    pub strays: u64,
}

/// What one location holds.
#[derive(Default)]
pub struct Seen {
    pub has_calls: bool,
    pub has_metrics: bool,
    pub damage: Option<Damage>,
    pub regions: FxHashSet<u32>,
    /// All of its regions, if `region_count` says so.
    pub first_regions: Vec<(u32, Nanos, Nanos, usize, u64)>,
    pub region_count: usize,
    first_region: Option<Nanos>,
    /// The location's ids of the program's name and arguments.
    program: Vec<u32>,
}

impl Observer for Seen {
    #[inline]
    fn region(&mut self, region: u32, start: Nanos, end: Nanos, depth: usize, bytes: u64) {
        self.regions.insert(region);
        self.first_region = Some(self.first_region.map_or(start, |first| first.min(start)));
        self.region_count += 1;
        if self.region_count <= REGIONS_KEPT {
            self.first_regions.push((region, start, end, depth, bytes));
        }
    }

    fn metric(&mut self, _: Nanos, _: &mut Fields) {
        self.has_metrics = true;
    }

    fn program(&mut self, f: &mut Fields) {
        self.program.extend(f.id());
        self.program.extend(f.id().and_then(|count| f.ids(count.into())).unwrap_or_default());
    }
}

impl Survey {
    pub fn new(archive: &Archive, locations: &[Location]) -> Self {
        let buffer_bytes = ((256 << 10) / locations.len()).max(4 << 10);
        let walks =
            locations.iter().map(|location| (Walk::new(archive, location, buffer_bytes), Seen::default()));
        let (mut survey, mut threads) = (Self::default(), Threads::new(walks.collect()));
        let mut sites = FxHashMap::default();
        while let Some(place) = threads.next() {
            let (walk, seen) = &mut threads.walks[place];
            seen.has_calls = true;
            let (call, records) = (walk.call(), walk.records());
            let (site, role) = match sites.get(&call.key) {
                Some(&known) => known,
                None => *sites.entry(call.key).or_insert(survey.add_site(archive, call)),
            };
            survey.sites[site as usize].1 |= !records.is_empty();
            match role {
                Role::Init if call.kind == CallKind::Timed => _ = survey.started.get_or_insert(call.leave),
                Role::Finalize => survey.finalized = Some(call.enter),
                _ => {}
            }
            survey.ends_in_call |= call.kind == CallKind::Unfinished;
            records.iter().for_each(|record| survey.note(archive, record));
        }
        for (walk, seen) in threads.walks {
            survey.last_seen = survey.last_seen.max(walk.now());
            survey.first_seen = survey.first_seen.into_iter().chain(seen.first_region).min();
            survey.locations.push(Seen { damage: walk.damage, ..seen });
        }
        survey.receives.finish();
        survey.collectives.finish();
        survey
    }

    #[cold]
    fn add_site(&mut self, archive: &Archive, call: &RawCall) -> (u32, Role) {
        self.first_seen.get_or_insert(call.enter);
        self.sites.push((call.key, false));
        let role =
            archive.regions.meaning(call.key.region).map_or(Role::Management, |each| each.function.role);
        (self.sites.len() as u32 - 1, role)
    }

    #[inline(always)]
    fn note(&mut self, archive: &Archive, record: &Record) {
        match record.kind {
            event::SEND | event::RECV | event::ISEND | event::COLLECTIVE_END => {
                self.strays += u64::from(!archive.communicators.comms.contains_key(&record.comm));
            }
            event::ISEND_COMPLETE => (self.completes_sends, self.completes_requests) = (true, true),
            event::IRECV_REQUEST => self.receives.start(record.request),
            event::IRECV => {
                self.completes_requests = true;
                self.receives.end(record.request, Some(record.comm));
            }
            event::CANCELLED => {
                self.completes_sends = true;
                self.receives.end(record.request, None);
            }
            event::COLLECTIVE_REQUEST => self.collectives.start(record.request),
            event::COLLECTIVE_COMPLETE => {
                self.completes_requests = true;
                self.collectives
                    .end(record.request, Some((record.code, record.comm, record.peer, record.bytes)));
            }
            event::MEASUREMENT => (self.was_paused, self.is_paused) = (true, record.code == MEASUREMENT_OFF),
            _ => {}
        }
    }

    pub fn command(&self, archive: &Archive, main: &Location) -> Result<Vec<String>, Exceeded> {
        let program = self.locations.iter().take(1).flat_map(|seen| &seen.program);
        let ids = program.map(|&id| main.local.global(Id::String, id));
        archive.definitions.within_name_limit(ids.clone())?;
        Ok(ids.map(|id| archive.definitions.string(id).to_owned()).collect())
    }

    /// The functions called here that wait for others, each with whether any of its calls says for whom.
    pub fn communicating<'a>(&'a self, archive: &'a Archive) -> impl Iterator<Item = (&'a str, bool)> {
        self.sites.iter().filter_map(|(key, has_records)| {
            let meaning = archive.regions.meaning(key.region)?;
            let communicates = matches!(
                meaning.shape,
                Shape::Send(..)
                    | Shape::Receive(_)
                    | Shape::SendReceive(_)
                    | Shape::Probe
                    | Shape::Collective(..)
            );
            let name = meaning.function.name.as_str();
            (communicates && !name.ends_with("_init")).then_some((name, *has_records))
        })
    }
}
