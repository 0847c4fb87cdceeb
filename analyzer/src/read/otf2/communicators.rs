//! The archive's communicators and windows as the run's, and their local ranks as world ranks.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Definitions;
use crate::limits::{self, Budget, Exceeded};
use crate::model::{CommId, Communicator, Context, Rank, Run};

#[derive(Clone)]
pub struct Comm {
    id: CommId,
    /// None for the likes of `MPI_COMM_SELF`, which the archive defines once for all ranks. Each rank
    /// has one communicator for them all, and `channel` tells them apart.
    group: Option<Communicator>,
    channel: u32,
    /// The world's size, if its events name world ranks.
    global_size: Option<u32>,
    /// The members' local ranks, once one is asked for that differs from the world rank.
    positions: OnceLock<FxHashMap<Rank, u32>>,
}

#[derive(Default)]
pub struct Communicators {
    pub comms: FxHashMap<u32, Comm>,
    pub windows: FxHashMap<u32, Comm>,
    pub groups: FxHashMap<u32, Arc<[Rank]>>,
}

impl Communicators {
    /// Fills `run.communicators`. Those of our own archives keep their ids and topologies, and
    /// their windows have communicators of their own already.
    pub fn new(definitions: &Definitions, run: &mut Run, is_ours: bool) -> Result<Self, Exceeded> {
        let size = run.ranks.len() as u32;
        let is_sound = |ranks: &[u32]| {
            ranks.iter().all(|&rank| rank < size) && FxHashSet::from_iter(ranks).len() == ranks.len()
        };
        let groups = definitions.groups.iter().filter(|(_, group)| is_sound(&group.ranks));
        let groups = groups.map(|(&id, group)| (id, group.ranks.iter().copied().map(Rank).collect()));
        let mut this = Self { groups: groups.collect(), ..Self::default() };
        let mut noted = std::mem::take(&mut run.communicators);
        let (mut first_self, mut joined) = (None, Budget::new(limits::MEMBERS));
        for (&id, &(first, second)) in &definitions.comms {
            let Some((group, members)) = definitions.groups.get(&first).zip(this.groups.get(&first)) else {
                continue;
            };
            if group.is_self && second.is_none() {
                let first = *first_self.get_or_insert_with(|| {
                    let alone =
                        |rank| Communicator { members: [Rank(rank)].into(), ..Communicator::default() };
                    run.communicators.extend((0..size).map(alone));
                    CommId(run.communicators.len() as u32 - size)
                });
                this.comms.insert(
                    id,
                    Comm {
                        id: first,
                        group: None,
                        channel: id,
                        global_size: None,
                        positions: OnceLock::new(),
                    },
                );
                continue;
            }
            let mut comm = Communicator { members: members.clone(), ..Communicator::default() };
            if let Some(second) = second {
                let Some(others) = this.groups.get(&second) else { continue };
                joined.spend(members.len() + others.len())?;
                comm.members = members.iter().chain(others.iter()).copied().collect();
                comm.second_group = Some(members.len() as u32);
            }
            let global_size = group.has_global_members.then_some(size);
            let own = CommId(run.communicators.len() as u32);
            this.comms.insert(
                id,
                Comm {
                    id: own,
                    group: Some(comm.clone()),
                    channel: 0,
                    global_size,
                    positions: OnceLock::new(),
                },
            );
            comm.sources = noted
                .get_mut(id as usize)
                .map(|noted| std::mem::take(&mut noted.sources))
                .unwrap_or_default();
            run.communicators.push(comm);
        }
        for (&id, comm) in &definitions.windows {
            let Some(mut window) = this.comms.get(comm).cloned() else { continue };
            if let Some(group) = window.group.as_ref().filter(|_| !is_ours) {
                window.id = CommId(run.communicators.len() as u32);
                run.communicators.push(group.clone());
            }
            this.windows.insert(id, window);
        }
        Ok(this)
    }
}

impl Comm {
    #[inline(always)]
    pub fn context(&self, rank: Rank) -> Context {
        let comm = if self.group.is_some() { self.id } else { CommId(self.id.0 + rank.0) };
        Context { comm, channel: self.channel }
    }

    pub fn size(&self) -> u64 {
        self.group.as_ref().map_or(1, |group| group.members.len() as u64)
    }

    pub fn position(&self, rank: Rank) -> Option<usize> {
        let Some(Communicator { members, .. }) = &self.group else { return Some(0) };
        if members.get(rank.index()) == Some(&rank) {
            return Some(rank.index());
        }
        let positions = self.positions.get_or_init(|| members.iter().copied().zip(0..).collect());
        positions.get(&rank).map(|&position| position as usize)
    }

    /// The world rank that `rank` means by `peer`.
    #[inline(always)]
    pub fn peer(&self, rank: Rank, peer: u32) -> Option<Rank> {
        let Some(group) = &self.group else { return Some(rank) };
        let peers = match (self.global_size, group.second_group.map(|split| split as usize)) {
            (Some(size), _) => return (peer < size).then_some(Rank(peer)),
            (None, None) => &group.members[..],
            (None, Some(split)) if self.position(rank)? < split => &group.members[split..],
            (None, Some(split)) => &group.members[..split],
        };
        peers.get(peer as usize).copied()
    }
}
