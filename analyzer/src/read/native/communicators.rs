//! Merges the ranks' definitions of communicators into the run's.

use std::mem;
use std::path::Path;
use std::sync::Arc;

use ptrace_format::notes::{self, Group, Note};
use rustc_hash::FxHashMap;

use super::rank::RankRecord;
use crate::limits::{self, Budget, Exceeded};
use crate::model::{CommId, Communicator, Rank, Run};
use crate::{Error, Result};

/// A communicator as one rank uses it.
#[derive(Clone)]
pub struct LocalComm {
    pub id: CommId,
    /// What local ranks refer to: the remote group, for an intercommunicator.
    peers: Arc<[Rank]>,
    /// Whether some member belongs to another world, and so to another trace.
    pub spans_worlds: bool,
}

const FOREIGN: Rank = Rank(u32::MAX);

impl LocalComm {
    /// None for `MPI_PROC_NULL`, a wildcard and a rank of another world.
    #[inline(always)]
    pub fn peer(&self, local: i64) -> Option<Rank> {
        self.peers.get(local as usize).copied().filter(|&rank| rank != FOREIGN)
    }
}

const DAMAGED: &str = "a communicator in it is damaged";

struct Merger {
    world_size: usize,
    communicators: Vec<Communicator>,
    ids: FxHashMap<u64, CommId>,
    /// Each distinct group, expanded once, and whether it has foreign members.
    groups: FxHashMap<Group, (Arc<[Rank]>, bool)>,
    /// Duplicates and their originals, oldest first.
    copies: Vec<(CommId, CommId)>,
    /// A few bytes can describe a large group.
    members: Budget,
}

/// Fills `run.communicators`, and gives each rank's table by the numbers in its records, less one.
pub fn merge(
    folder: &Path,
    records: &mut [Option<RankRecord>],
    run: &mut Run,
) -> Result<Vec<Vec<LocalComm>>> {
    let (communicators, ids, groups, copies) = Default::default();
    let members = Budget::new(limits::MEMBERS);
    let mut merger = Merger { world_size: records.len(), communicators, ids, groups, copies, members };
    let mut tables = vec![Vec::new(); records.len()];
    for ((rank, record), table) in (0..).map(Rank).zip(records).zip(&mut tables) {
        let Some(record) = record else { continue };
        for note in mem::take(&mut record.communicators) {
            let local = match note {
                Note::Communicator(note) => merger.define(rank, note),
                Note::Duplicate { id, of } if (1..=table.len()).contains(&(of as usize)) => {
                    Ok(merger.copy(id, &table[of as usize - 1]))
                }
                _ => Err(DAMAGED.into()),
            };
            table.push(local.map_err(|problem| Error::bad_input(&record.files.record_path, problem))?);
        }
    }
    // Only now has every member said where it receives from.
    for (copy, original) in merger.copies {
        let sources = &merger.communicators[original.index()].sources;
        merger
            .members
            .spend(sources.iter().map(|ranks| 1 + ranks.len()).sum::<usize>())
            .map_err(Exceeded::by(folder))?;
        merger.communicators[copy.index()].sources = sources.clone();
    }
    if tables.iter().flatten().any(|comm| comm.spans_worlds) {
        run.caveats.push("Messages and collectives with other MPI worlds are timed, but not matched.".into());
    }
    run.communicators = merger.communicators;
    Ok(tables)
}

/// Most groups keep the world's order, and need no search.
fn position(members: &[Rank], rank: Rank) -> Option<usize> {
    let is_in_place = members.get(rank.index()) == Some(&rank);
    if is_in_place { Some(rank.index()) } else { members.iter().position(|&member| member == rank) }
}

impl Merger {
    fn expand(&mut self, group: Group) -> Result<(Arc<[Rank]>, bool), Exceeded> {
        if !self.groups.contains_key(&group) {
            limits::RANKS.check(group.size()).and(self.members.spend(group.size()))?;
        }
        let in_world = |rank: i32| u32::try_from(rank).ok().filter(|&rank| (rank as usize) < self.world_size);
        let expanded = self.groups.entry(group).or_insert_with_key(|group| {
            let ranks: Arc<[Rank]> = group.ranks().map(|rank| in_world(rank).map_or(FOREIGN, Rank)).collect();
            (ranks.clone(), ranks.contains(&FOREIGN))
        });
        Ok(expanded.clone())
    }

    fn intern(&mut self, id: u64, define: impl FnOnce(&[Communicator]) -> Communicator) -> CommId {
        *self.ids.entry(id).or_insert_with(|| {
            self.communicators.push(define(&self.communicators));
            CommId(self.communicators.len() as u32 - 1)
        })
    }

    fn define(&mut self, rank: Rank, note: notes::Communicator) -> Result<LocalComm, String> {
        let (group, is_mixed) = self.expand(note.group)?;
        let remote = note.remote_group.map(|remote| self.expand(remote)).transpose()?;
        let spans_worlds = is_mixed || remote.as_ref().is_some_and(|&(_, is_mixed)| is_mixed);
        let remote = remote.map(|(ranks, _)| ranks);
        if !self.ids.contains_key(&note.id) && (remote.is_some() || spans_worlds || note.sources.is_some()) {
            self.members.spend(group.len() + remote.as_ref().map_or(0, |remote| remote.len()))?;
        }
        let id = self.intern(note.id, |_| match &remote {
            None if !spans_worlds => Communicator { members: group.clone(), ..Communicator::default() },
            _ => Communicator {
                members: group
                    .iter()
                    .chain(remote.as_deref().unwrap_or_default())
                    .copied()
                    .filter(|&rank| rank != FOREIGN)
                    .collect(),
                second_group: (!spans_worlds).then_some(group.len() as u32),
                sources: Vec::new(),
            },
        });
        if let Some(sources) = note.sources.filter(|_| !spans_worlds) {
            let communicator = &mut self.communicators[id.index()];
            let place = position(&communicator.members, rank).ok_or(DAMAGED)?;
            communicator.sources.resize(communicator.members.len(), Vec::new());
            communicator.sources[place] =
                sources.iter().filter_map(|&source| group.get(source as usize).copied()).collect();
        }
        Ok(LocalComm { id, peers: remote.unwrap_or(group), spans_worlds })
    }

    fn copy(&mut self, id: u64, original: &LocalComm) -> LocalComm {
        let known = self.communicators.len();
        let id = self.intern(id, |all| {
            let Communicator { members, second_group, .. } = &all[original.id.index()];
            Communicator { members: members.clone(), second_group: *second_group, sources: Vec::new() }
        });
        if id.index() == known {
            self.copies.push((id, original.id));
        }
        LocalComm { id, ..original.clone() }
    }
}
