//! Gathers the members' calls into collectives: on one context, each member's n-th is the same one.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lane::Stamp;
use crate::analysis::cues::{Cue, CueWriter, LaneId, Slot};
use crate::analysis::slab::Slab;
use crate::model::{Collective, Communicator, Context, Nanos, Rank, Run, SiteId};

/// A member's place in one collective.
#[derive(Clone, Copy)]
pub struct Seat {
    pub instance: u32,
    pub kind: Collective,
    /// Where it was started.
    pub site: SiteId,
    position: u32,
    awaits: Awaits,
}

/// Whom a member depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaits {
    Nobody,
    /// It only sends, but its library may hold it until this side is there to receive.
    Receivers(u8),
    /// All of an intracommunicator, which is side 0, or the other group of an intercommunicator.
    Side(u8),
    Root(Rank),
    Predecessors,
    Sources,
}

#[derive(Clone, Copy, Default)]
struct Side {
    absent: u32,
    last: Option<Stamp>,
}

#[derive(Default)]
pub struct Instance {
    group: u32,
    serial: u64,
    sides: [Side; 2],
    root: Option<Stamp>,
    /// Each member's entry, for the kinds that need it. In a scan, each of the first `prefix` has
    /// become the last entry up to that member.
    entries: Vec<Option<Stamp>>,
    prefix: usize,
    pub watchers: Vec<LaneId>,
    /// The seats that are taken, and its group's queue.
    holders: u32,
}

/// The collectives of one context.
struct Group<'a> {
    context: Context,
    comm: &'a Communicator,
    /// Of the members whose position is not their rank.
    positions: FxHashMap<Rank, u32>,
    /// How many collectives each member has entered.
    entered: Vec<u64>,
    /// The collectives that not all have entered, and the number of the first.
    open: VecDeque<u32>,
    first_open: u64,
    sweep_at: usize,
}

pub struct Collectives<'a> {
    run: &'a Run,
    pub pool: Slab<Instance>,
    groups: Vec<Group<'a>>,
    by_context: FxHashMap<Context, u32>,
    latest: u32,
    swept: u64,
}

pub struct Joining<'s> {
    pub context: Context,
    pub kind: Collective,
    pub root: Option<Rank>,
    pub bytes: u64,
    pub entry: &'s Stamp,
}

impl<'a> Group<'a> {
    const FIRST_SWEEP: usize = 64;

    fn new(context: Context, comm: &'a Communicator) -> Self {
        let members = comm.members.iter().copied().zip(0..);
        let positions = members.filter(|(rank, position)| rank.0 != *position).collect();
        let entered = vec![0; comm.members.len()];
        Self {
            context,
            comm,
            positions,
            entered,
            open: VecDeque::new(),
            first_open: 0,
            sweep_at: Self::FIRST_SWEEP,
        }
    }

    #[inline]
    fn position(&self, rank: Rank) -> Option<usize> {
        if self.comm.members.get(rank.index()) == Some(&rank) {
            return Some(rank.index());
        }
        self.positions.get(&rank).map(|&position| position as usize)
    }

    #[inline]
    fn side(&self, side: u8) -> Range<usize> {
        let count = self.comm.members.len();
        let split = self.comm.second_group.map_or(count, |split| count.min(split as usize));
        if side == 0 { 0..split } else { split..count }
    }

    fn sources(&self, position: u32) -> impl Iterator<Item = usize> {
        self.comm.sources.get(position as usize).into_iter().flatten().filter_map(|&rank| self.position(rank))
    }
}

impl<'a> Collectives<'a> {
    pub fn new(run: &'a Run) -> Self {
        let by_context = FxHashMap::default();
        Self { run, pool: Slab::default(), groups: Vec::new(), by_context, latest: 0, swept: 0 }
    }

    /// Seats a member until [`Self::release`], and adds the lanes that may now go on to `woken`.
    pub fn join(
        &mut self,
        joining: &Joining,
        ended: &[bool],
        woken: &mut Vec<LaneId>,
        cues: &mut CueWriter,
    ) -> Option<Seat> {
        let &Joining { context, kind, root, bytes, entry } = joining;
        if self.groups.get(self.latest as usize).is_none_or(|group| group.context != context) {
            self.latest = *self.by_context.entry(context).or_insert_with(|| {
                self.groups.push(Group::new(context, self.run.communicator(context.comm)));
                self.groups.len() as u32 - 1
            });
        }
        let (group, rank) = (&mut self.groups[self.latest as usize], entry.moment.rank);
        let position = group.position(rank)?;
        let serial = group.entered[position];
        group.entered[position] += 1;
        let id = match group.open.get((serial - group.first_open) as usize) {
            Some(&id) => id,
            None => {
                let id = self.pool.take();
                self.pool[id].reset(self.latest, serial, group);
                group.open.push_back(id);
                cues.put(Cue::Open { collective: id, members: group.entered.len() as u32 });
                id
            }
        };
        let side = u8::from(position >= group.side(0).end);
        let others = if group.comm.second_group.is_some() { 1 - side } else { 0 };
        let is_root = root == Some(rank);
        let awaits = match (kind, root) {
            (Collective::Barrier | Collective::AllToAll | Collective::Window, _) => Awaits::Side(others),
            (Collective::FromRoot | Collective::ToRoot, None) => Awaits::Nobody,
            (Collective::FromRoot, Some(root)) if !is_root => Awaits::Root(root),
            (Collective::ToRoot, _) if is_root => Awaits::Side(others),
            (Collective::FromRoot | Collective::ToRoot, _) => Awaits::Receivers(others),
            (Collective::Scan, _) => Awaits::Predecessors,
            (Collective::Neighbors, _) => Awaits::Sources,
        };
        let instance = &mut self.pool[id];
        instance.holders += 1;
        let ends_phase = entry.lane == rank.0 && group.entered.len() == self.run.ranks.len();
        cues.put(Cue::Join { collective: id, side, bytes, ends_phase });
        let side = &mut instance.sides[side as usize];
        side.absent -= 1;
        side.last.get_or_insert(*entry).take_later(entry);
        let mut news = side.absent == 0;
        if is_root {
            (instance.root, news) = (Some(*entry), true);
            cues.put(Cue::Sit { collective: id, slot: Slot::ROOT });
        } else if matches!(awaits, Awaits::Predecessors | Awaits::Sources) {
            cues.put(Cue::Sit { collective: id, slot: Slot::member(position) });
            let carry = |position| cues.put(Cue::Carry { collective: id, position });
            news |=
                instance.note_entry(group.entered.len(), position, entry, kind == Collective::Scan, carry);
        }
        if news {
            woken.append(&mut instance.watchers);
        }
        if instance.sides.iter().all(|side| side.absent == 0) {
            self.close_first(self.latest);
        } else if group.open.len() >= group.sweep_at {
            self.sweep(self.latest, ended);
        }
        Some(Seat { instance: id, kind, site: entry.moment.site, position: position as u32, awaits })
    }

    fn close_first(&mut self, group: u32) {
        let group = &mut self.groups[group as usize];
        group.first_open += 1;
        if let Some(id) = group.open.pop_front() {
            self.release(id);
        }
    }

    /// Drops the collectives that lack only members whose record has ended.
    #[cold]
    fn sweep(&mut self, id: u32, ended: &[bool]) {
        let group = &self.groups[id as usize];
        let living = group.comm.members.iter().zip(&group.entered).filter(|(rank, _)| !ended[rank.index()]);
        let passed = living.map(|(_, &entered)| entered - group.first_open).min().unwrap_or(0);
        (0..passed).for_each(|_| self.close_first(id));
        self.swept += passed;
        let group = &mut self.groups[id as usize];
        group.sweep_at = Group::FIRST_SWEEP.max(2 * group.open.len());
    }

    #[inline]
    pub fn release(&mut self, instance: u32) {
        self.pool[instance].holders -= 1;
        if self.pool[instance].holders == 0 {
            self.pool.give_back(instance);
        }
    }

    /// Whether all whom a member depends on have entered.
    #[inline]
    pub fn all_came(&self, seat: Seat) -> bool {
        let instance = &self.pool[seat.instance];
        match seat.awaits {
            Awaits::Nobody => true,
            Awaits::Side(side) | Awaits::Receivers(side) => instance.sides[side as usize].absent == 0,
            Awaits::Root(_) => instance.root.is_some(),
            Awaits::Predecessors => instance.prefix > seat.position as usize,
            Awaits::Sources => {
                self.group(seat).sources(seat.position).all(|at| instance.entries[at].is_some())
            }
        }
    }

    /// Visits the entries so far of those whom a member depends on; of a whole side, only the last.
    #[inline]
    pub fn each_entry(&self, seat: Seat, mut visit: impl FnMut(Slot, &Stamp)) {
        let (instance, position) = (&self.pool[seat.instance], seat.position as usize);
        let mut slot = |slot, entry: &Option<Stamp>| entry.iter().for_each(|entry| visit(slot, entry));
        let mut member = |at: usize| slot(Slot::member(at), &instance.entries[at]);
        match seat.awaits {
            Awaits::Nobody => {}
            Awaits::Side(side) | Awaits::Receivers(side) => {
                slot(Slot::side(side), &instance.sides[side as usize].last)
            }
            Awaits::Root(_) => slot(Slot::ROOT, &instance.root),
            Awaits::Predecessors if instance.prefix > position => member(position),
            Awaits::Predecessors => (0..position).for_each(member),
            Awaits::Sources => self.group(seat).sources(seat.position).for_each(member),
        }
    }

    #[inline]
    pub fn last_entry(&self, seat: Seat) -> Option<Stamp> {
        let mut last = None;
        self.each_entry(seat, |_, entry| last.get_or_insert(*entry).take_later(entry));
        last
    }

    /// The entry that let a member go that only sends: the last of all, or else the root's.
    pub fn receiver_until(&self, seat: Seat, leave: Nanos) -> Option<(Slot, Stamp)> {
        let mut last = None;
        if self.all_came(seat) {
            self.each_entry(seat, |slot, entry| last = Some((slot, *entry)));
        }
        let root = self.pool[seat.instance].root.map(|entry| (Slot::ROOT, entry));
        [last, root].into_iter().flatten().find(|(_, entry)| entry.moment.time <= leave)
    }

    /// Those whom a member depends on and who have not entered.
    pub fn absentees(&self, seat: Seat) -> Vec<Rank> {
        let (group, serial) = (self.group(seat), self.pool[seat.instance].serial);
        let positions: Vec<usize> = match seat.awaits {
            Awaits::Nobody => Vec::new(),
            Awaits::Side(side) | Awaits::Receivers(side) => group.side(side).collect(),
            Awaits::Root(root) => group.position(root).into_iter().collect(),
            Awaits::Predecessors => (0..seat.position as usize).collect(),
            Awaits::Sources => group.sources(seat.position).collect(),
        };
        positions
            .into_iter()
            .filter(|&at| group.entered[at] <= serial)
            .map(|at| group.comm.members[at])
            .collect()
    }

    #[inline]
    pub fn context(&self, seat: Seat) -> (Context, &'a Communicator) {
        let group = self.group(seat);
        (group.context, group.comm)
    }

    #[inline]
    fn group(&self, seat: Seat) -> &Group<'a> {
        &self.groups[self.pool[seat.instance].group as usize]
    }

    /// How many collectives some member never entered.
    pub fn unmatched(&self) -> u64 {
        self.swept + self.groups.iter().map(|group| group.open.len() as u64).sum::<u64>()
    }
}

impl Seat {
    /// The root of a broadcast or scatter, and the others in a reduce or gather.
    #[inline]
    pub fn only_sends(&self) -> bool {
        matches!(self.awaits, Awaits::Receivers(_))
    }

    /// Seats with equal keys lack the same members.
    pub fn absence_key(&self) -> Option<(u32, u8)> {
        match self.awaits {
            Awaits::Side(side) | Awaits::Receivers(side) => Some((self.instance, side)),
            _ => None,
        }
    }
}

impl Instance {
    #[inline]
    fn reset(&mut self, id: u32, serial: u64, group: &Group) {
        (self.group, self.serial, self.holders, self.prefix) = (id, serial, 1, 0);
        for (side, which) in self.sides.iter_mut().zip(0..) {
            (side.absent, side.last) = (group.side(which).len() as u32, None);
        }
        self.root = None;
        self.entries.clear();
        self.watchers.clear();
    }

    /// Says whether that may let a watcher go on.
    fn note_entry(
        &mut self,
        members: usize,
        position: usize,
        entry: &Stamp,
        scan: bool,
        mut carry: impl FnMut(u32),
    ) -> bool {
        self.entries.resize(members, None);
        self.entries[position] = Some(*entry);
        let before = self.prefix;
        while scan && self.entries.get(self.prefix).is_some_and(Option::is_some) {
            if let [.., Some(earlier), Some(own)] = &mut self.entries[..=self.prefix] {
                own.take_later(earlier);
                carry(self.prefix as u32);
            }
            self.prefix += 1;
        }
        !scan || self.prefix > before
    }
}
