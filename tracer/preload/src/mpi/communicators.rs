//! The communicators and windows that the program holds, by handle.
//!
//! All members must give a communicator the same id without talking to each other. It is a hash of its
//! parent's id, its members, and how many with these members that parent has had before.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use ptrace_format::notes::{Communicator, Group, Note};
use ptrace_format::stable_hash;
use rustc_hash::FxHashMap;

use super::group::OwnedGroup;
use super::{Abi, pmpi, world_ranks};
use crate::process::{lock, storage};

/// What recording a call needs to know of its communicator.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Its number in the trace; 0 if it is unknown.
    pub number: u32,
    pub rank: u32,
    pub size: u32,
    /// The size of the remote group, for an intercommunicator.
    pub remote_size: Option<u32>,
    /// How many neighbors it sends to.
    pub out_degree: u32,
}

struct Entry {
    facts: Facts,
    id: u64,
    members: u64,
    children: Births,
}

/// How many communicators have been made, by the digest of their members.
type Births = FxHashMap<u64, u64>;

#[derive(Default)]
struct Registry {
    entries: FxHashMap<usize, Entry>,
    without_parent: Births,
    count: u32,
}

// Never held during a call to MPI, whose own lock a callback may hold while it waits for this one.
static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
static EPOCH: AtomicU64 = AtomicU64::new(1);

/// Changes whenever a handle may have changed its meaning. Never 0.
#[inline(always)]
pub fn epoch() -> u64 {
    EPOCH.load(Relaxed)
}

pub fn known(handle: usize) -> Option<Facts> {
    lock(&REGISTRY).entries.get(&handle).map(|entry| entry.facts)
}

/// For a handle that MPI has accepted, whether or not its creation was seen.
pub fn known_or_defined(abi: &Abi, handle: usize) -> Option<Facts> {
    static DEFINING: Mutex<()> = Mutex::new(());
    known(handle).or_else(|| {
        let description = describe(abi, handle)?;
        let _one_at_a_time = lock(&DEFINING);
        known(handle).or_else(|| Some(register(handle, None, description)))
    })
}

/// `parent` is the communicator over which the constructor was collective, if there is one.
pub fn define(abi: &Abi, handle: usize, parent: Option<usize>) -> Option<Facts> {
    Some(register(handle, parent, describe(abi, handle)?))
}

/// A duplicate or a window. MPI is asked nothing, so this also serves one that is not ready yet.
pub fn define_copy(handle: usize, parent: usize) -> Option<Facts> {
    let mut registry = lock(&REGISTRY);
    let &Entry { facts, members, .. } = registry.entries.get(&parent)?;
    Some(registry.add(handle, Some(parent), facts, members, |id| Note::Duplicate { id, of: facts.number }))
}

/// Another thread may already have been given the handle again, hence `number`.
pub fn forget(handle: usize, number: u32) {
    let mut registry = lock(&REGISTRY);
    if registry.entries.get(&handle).is_some_and(|entry| entry.facts.number == number) {
        registry.entries.remove(&handle);
        EPOCH.fetch_add(1, Relaxed);
    }
}

fn register(handle: usize, parent: Option<usize>, (facts, note): (Facts, Communicator)) -> Facts {
    // The two sides of an intercommunicator see its groups in opposite order.
    let members = note.group.digest().wrapping_add(note.remote_group.as_ref().map_or(0, Group::digest));
    lock(&REGISTRY).add(handle, parent, facts, members, |id| Note::Communicator(Communicator { id, ..note }))
}

impl Registry {
    fn add(
        &mut self,
        handle: usize,
        parent: Option<usize>,
        facts: Facts,
        members: u64,
        note: impl FnOnce(u64) -> Note,
    ) -> Facts {
        let (parent_id, births) = match parent.and_then(|parent| self.entries.get_mut(&parent)) {
            Some(parent) => (parent.id, &mut parent.children),
            None => (0, &mut self.without_parent),
        };
        let ordinal = births.entry(members).or_default();
        *ordinal += 1;
        let id = stable_hash([parent_id, members, *ordinal].into_iter().flat_map(u64::to_le_bytes));
        self.count += 1;
        let facts = Facts { number: self.count, ..facts };
        storage::note(&note(id));
        if self.entries.insert(handle, Entry { facts, id, members, children: Births::default() }).is_some() {
            EPOCH.fetch_add(1, Relaxed);
        }
        facts
    }
}

/// `MPI_COMM_WORLD` and `MPI_COMM_SELF`, whose members need no asking.
pub fn define_predefined(abi: &Abi, rank: u32, size: u32) {
    for (handle, local_rank, ranks) in [(abi.world, rank, 0..size), (abi.comm_self, 0, rank..rank + 1)] {
        let facts = Facts { rank: local_rank, size: ranks.len() as u32, ..Facts::default() };
        let group = Group::of(ranks.map(|rank| rank as i32));
        register(handle, None, (facts, Communicator { group, ..Communicator::default() }));
    }
}

fn describe(abi: &Abi, comm: usize) -> Option<(Facts, Communicator)> {
    let (mut rank, mut is_inter) = (0i32, 0i32);
    pmpi!(Comm_rank(comm, &mut rank))?;
    pmpi!(Comm_test_inter(comm, &mut is_inter))?;
    let group = world_ranks(abi, OwnedGroup::new(|group| pmpi!(Comm_group(comm, group)))?.0)?;
    let mut facts = Facts { rank: rank as u32, size: group.size() as u32, ..Facts::default() };
    let mut note = Communicator { group, ..Communicator::default() };
    if is_inter != 0 {
        let remote = world_ranks(abi, OwnedGroup::new(|group| pmpi!(Comm_remote_group(comm, group)))?.0)?;
        facts.remote_size = Some(remote.size() as u32);
        note.remote_group = Some(remote);
    } else if let Some((sources, out_degree)) = neighbors(abi, comm, rank) {
        facts.out_degree = out_degree as u32;
        note.sources = Some(sources.into_iter().filter_map(|source| source.try_into().ok()).collect());
    }
    Some((facts, note))
}

/// In a process topology, the ranks that this one receives from and the number that it sends to.
fn neighbors(abi: &Abi, comm: usize, rank: i32) -> Option<(Vec<i32>, i32)> {
    let (mut topology, mut count) = (0i32, 0i32);
    pmpi!(Topo_test(comm, &mut topology))?;
    // One spare element, so that MPI never sees a dangling pointer.
    let array = |length: i32| vec![0i32; length.max(0) as usize + 1];
    let (mut sources, out_degree) = if topology == abi.cartesian {
        pmpi!(Cartdim_get(comm, &mut count))?;
        count *= 2;
        let mut sources = array(count);
        for (dimension, [before, after]) in sources.as_chunks_mut().0.iter_mut().enumerate() {
            pmpi!(Cart_shift(comm, dimension, 1, before, after))?;
        }
        (sources, count)
    } else if topology == abi.graph {
        pmpi!(Graph_neighbors_count(comm, rank, &mut count))?;
        let mut sources = array(count);
        pmpi!(Graph_neighbors(comm, rank, count, &mut sources[..]))?;
        (sources, count)
    } else if topology == abi.distributed_graph {
        let (mut out, mut is_weighted) = (0i32, 0i32);
        pmpi!(Dist_graph_neighbors_count(comm, &mut count, &mut out, &mut is_weighted))?;
        let (mut sources, mut weights, mut targets, mut target_weights) =
            (array(count), array(count), array(out), array(out));
        pmpi!(Dist_graph_neighbors(
            comm,
            count,
            &mut sources[..],
            &mut weights[..],
            out,
            &mut targets[..],
            &mut target_weights[..]
        ))?;
        (sources, out)
    } else {
        return None;
    };
    sources.truncate(count as usize);
    Some((sources, out_degree))
}
