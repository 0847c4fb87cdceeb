//! Whose data a collective brings to whom, by the MPI standard's definition of each function.

use rustc_hash::FxHashMap;

use crate::model::{CommId, Op, Positions, Rank, Role, Run, SiteId};
use crate::summary::Receivers;

/// One rank's part in a collective, or the sum of many alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Contribution {
    pub rank: Rank,
    pub site: SiteId,
    pub comm: CommId,
    pub root: Option<Rank>,
}

/// The sizes of the blocks that follow a collective among a call's operations.
#[inline]
pub fn shares(following: &[Op]) -> impl Iterator<Item = (Rank, u64)> {
    following.iter().map_while(|op| match *op {
        Op::Share { to, bytes } => Some((to, bytes)),
        _ => None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    Root,
    Peers,
    /// The payload is cut into equal blocks, one for each peer.
    Dealt,
    /// Only a list of shares can tell.
    Listed,
    /// A scan's running result goes on to the next rank.
    Next,
    Neighbors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    reach: Reach,
    /// The receivers get the same data, so one copy can serve many.
    pub is_copied: bool,
    /// The givers' data is reduced, so many can travel as one.
    pub is_combined: bool,
}

impl Pattern {
    /// A persistent collective's data moves in `MPI_Start`, whose name tells nothing.
    const UNKNOWN: Self = Self { reach: Reach::Listed, is_copied: false, is_combined: false };

    fn of(function: &str) -> Self {
        let name = function.to_lowercase();
        let name = name.trim_start_matches("mpi_").trim_start_matches('i');
        let (reach, is_copied, is_combined) = match name {
            "bcast" | "allgather" | "allgatherv" => (Reach::Peers, true, false),
            "allreduce" => (Reach::Peers, true, true),
            "gather" | "gatherv" => (Reach::Root, false, false),
            "reduce" => (Reach::Root, true, true),
            "scatter" | "alltoall" => (Reach::Dealt, false, false),
            "reduce_scatter_block" => (Reach::Dealt, false, true),
            "reduce_scatter" => (Reach::Listed, false, true),
            "scan" | "exscan" => (Reach::Next, true, true),
            "neighbor_allgather" | "neighbor_allgatherv" => (Reach::Neighbors, true, false),
            _ => return Self::UNKNOWN,
        };
        Self { reach, is_copied, is_combined }
    }
}

pub struct Gifts<'a> {
    run: &'a Run,
    /// By site.
    patterns: Vec<Pattern>,
    /// What [`Receivers::Group`] indexes.
    pub groups: Vec<&'a [Rank]>,
    /// By where a group lies in memory, which duplicates of a communicator share.
    group_numbers: FxHashMap<(usize, usize), u32>,
    positions: Positions,
    /// For each process topology, the ranks that receive from each rank.
    destinations: FxHashMap<CommId, FxHashMap<Rank, Vec<Rank>>>,
}

impl<'a> Gifts<'a> {
    pub fn new(run: &'a Run) -> Self {
        let of_function = |function: &crate::model::Function| match function.role {
            Role::Collective => Pattern::of(&function.name),
            _ => Pattern::UNKNOWN,
        };
        let by_function: Vec<_> = run.functions.iter().map(of_function).collect();
        let patterns = run.sites.iter().map(|site| by_function[site.function.index()]).collect();
        Self {
            run,
            patterns,
            groups: Vec::new(),
            group_numbers: Default::default(),
            positions: Default::default(),
            destinations: Default::default(),
        }
    }

    pub fn pattern(&self, site: SiteId) -> Pattern {
        self.patterns[site.index()]
    }

    /// Hands `give` the receivers of a payload that came without shares, and what each of them gets.
    /// None if they are unknown.
    pub fn deal(
        &mut self,
        part: Contribution,
        bytes: u64,
        mut give: impl FnMut(Receivers, u64),
    ) -> Option<()> {
        let (comm, pattern) = (self.run.communicator(part.comm), self.pattern(part.site));
        let members = &comm.members[..];
        let mut position = || Some(self.positions.of(comm, part.rank)? as usize);
        match pattern.reach {
            Reach::Listed => return None,
            Reach::Root => give(Receivers::Rank(part.root?), bytes),
            Reach::Next => {
                members.get(position()? + 1).into_iter().for_each(|&next| give(Receivers::Rank(next), bytes))
            }
            Reach::Peers | Reach::Dealt => {
                let peers = match comm.second_group.and_then(|split| members.split_at_checked(split as usize))
                {
                    Some((first, second)) if position()? < first.len() => second,
                    Some((first, _)) => first,
                    None => members,
                };
                let blocks = if pattern.reach == Reach::Dealt { peers.len() as u64 } else { 1 };
                give(self.group(peers), bytes.checked_div(blocks)?);
            }
            Reach::Neighbors => {
                comm.sources.first()?;
                let destinations = self.destinations.entry(part.comm).or_insert_with(|| {
                    let mut by_source: FxHashMap<Rank, Vec<Rank>> = FxHashMap::default();
                    for (&member, sources) in members.iter().zip(&comm.sources) {
                        sources.iter().for_each(|&source| by_source.entry(source).or_default().push(member));
                    }
                    by_source
                });
                destinations
                    .get(&part.rank)
                    .into_iter()
                    .flatten()
                    .for_each(|&to| give(Receivers::Rank(to), bytes));
            }
        }
        Some(())
    }

    fn group(&mut self, ranks: &'a [Rank]) -> Receivers {
        Receivers::Group(*self.group_numbers.entry((ranks.as_ptr() as usize, ranks.len())).or_insert_with(
            || {
                self.groups.push(ranks);
                self.groups.len() as u32 - 1
            },
        ))
    }
}
