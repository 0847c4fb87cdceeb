//! Tells the regions that are MPI calls from those that are the user's.

use rustc_hash::FxHashMap;

use super::definitions::Definitions;
use crate::limits::{self, Budget, Exceeded};
use crate::model::{Role, Run};
use crate::read::meaning::{END_OF_TRACE, Meaning, TRACER_FLUSH};
use crate::read::symbols::demangled;

/// The calls that no region of the archive stands for, by their places in [`Regions::all`].
pub const FLUSH: u32 = 0;
pub const SWITCH: u32 = 1;
pub const OUTSIDE_REGIONS: u32 = 2;
pub const END: u32 = 3;

/// EZTrace records neither `MPI_Init` nor `MPI_Finalize`, but enters this region in the latter.
const EZTRACE_FINALIZE: &str = "EZTrace finalize";
/// It wraps each thread in this region.
const EZTRACE_THREAD: &str = "Working";

pub enum Region {
    Call(Meaning),
    User(String),
}

pub struct Regions {
    pub all: Vec<Region>,
    /// By the archive's id. Regions that mean nothing are not listed.
    pub places: FxHashMap<u32, u32>,
    pub are_eztraces: bool,
}

impl Regions {
    /// In our own archives the first regions are the functions of `notes`.
    pub fn new(definitions: &Definitions, notes: Option<&Run>) -> Result<Self, Exceeded> {
        let names = || definitions.regions.iter().map(|(&id, region)| (id, definitions.string(region.name)));
        let are_eztraces = names().any(|(_, name)| name == EZTRACE_FINALIZE);
        let own = [
            (TRACER_FLUSH, Role::Tracer),
            ("recording on or off", Role::Tracer),
            ("MPI outside any region", Role::PointToPoint),
            (END_OF_TRACE, Role::Finalize),
        ];
        let mut all = Vec::from(own.map(|(name, role)| Region::Call(Meaning::plain(name, role))));
        let (mut places, mut text) = (FxHashMap::default(), Budget::new(limits::NAMES));
        for (id, name) in names().filter(|&(_, name)| !(are_eztraces && name == EZTRACE_THREAD)) {
            let meaning = match notes {
                Some(run) => run.functions.get(id as usize).map(|function| Meaning {
                    function: function.clone(),
                    ..Meaning::of(name).unwrap_or_else(|| Meaning::plain(name, function.role))
                }),
                None if name == EZTRACE_FINALIZE => Meaning::of("MPI_Finalize"),
                None => Meaning::of(name).or_else(|| {
                    let is_unlisted = definitions.regions[&id].is_mpi && name.starts_with("MPI");
                    is_unlisted.then(|| Meaning::plain(name, Role::Management))
                }),
            };
            places.insert(id, all.len() as u32);
            let region = meaning.map_or_else(|| Region::User(demangled(name)), Region::Call);
            text.spend(match &region {
                Region::Call(meaning) => meaning.function.name.len(),
                Region::User(name) => name.len(),
            })?;
            all.push(region);
        }
        Ok(Self { all, places, are_eztraces })
    }

    #[inline(always)]
    pub fn meaning(&self, place: u32) -> Option<&Meaning> {
        match self.all.get(place as usize)? {
            Region::Call(meaning) => Some(meaning),
            Region::User(_) => None,
        }
    }

    pub fn user_name(&self, place: u32) -> Option<&str> {
        match self.all.get(place as usize)? {
            Region::User(name) => Some(name),
            Region::Call(_) => None,
        }
    }
}
