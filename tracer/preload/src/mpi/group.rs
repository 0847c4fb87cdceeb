//! Turns MPI's groups into world ranks.

use std::sync::Mutex;

use ptrace_format::notes::Group;

use super::{Abi, pmpi};

/// Where the group of all ranks comes from.
pub struct World {
    /// Whether `MPI_COMM_WORLD` may be used.
    pub is_initialized: bool,
    pub sessions: Vec<usize>,
}

static WORLD: Mutex<World> = Mutex::new(World { is_initialized: false, sessions: Vec::new() });

impl World {
    pub fn with<T>(action: impl FnOnce(&mut Self) -> T) -> T {
        action(&mut crate::process::lock(&WORLD))
    }

    /// This rank and the number of ranks.
    pub fn place(abi: &Abi) -> Option<(u32, u32)> {
        let world = OwnedGroup::world(abi)?;
        let mut rank = 0i32;
        pmpi!(Group_rank(world.0, &mut rank))?;
        Some((rank.try_into().ok()?, group_size(world.0)? as u32))
    }
}

/// A group that the tracer asked for, and so must free.
pub struct OwnedGroup(pub usize);

impl OwnedGroup {
    /// `fetch` writes a handle of any size into a zeroed word.
    pub fn new(fetch: impl FnOnce(&mut usize) -> Option<()>) -> Option<Self> {
        let mut handle = 0;
        fetch(&mut handle).map(|()| Self(handle))
    }

    fn world(abi: &Abi) -> Option<Self> {
        match World::with(|world| (world.is_initialized, world.sessions.first().copied())) {
            (true, _) => Self::new(|group| pmpi!(Comm_group(abi.world, group))),
            (false, session) => Self::new(|group| {
                pmpi!(Group_from_session_pset(session?, c"mpi://WORLD".as_ptr() as usize, group))
            }),
        }
    }
}

impl Drop for OwnedGroup {
    fn drop(&mut self) {
        pmpi!(Group_free(&mut self.0));
    }
}

fn group_size(group: usize) -> Option<i32> {
    let mut size = 0i32;
    pmpi!(Group_size(group, &mut size)).map(|()| size)
}

pub fn world_ranks(abi: &Abi, group: usize) -> Option<Group> {
    let size = group_size(group)?;
    let (mut local, mut ranks): (Vec<i32>, Vec<i32>) = (0..size).map(|rank| (rank, 0)).unzip();
    if size > 0 {
        pmpi!(Group_translate_ranks(group, size, &mut local[..], OwnedGroup::world(abi)?.0, &mut ranks[..]))?;
    }
    Some(Group::of(ranks.into_iter().map(|rank| rank.max(Group::FOREIGN))))
}
