//! The definitions of `docs/numbers.md`, computed by searching a whole trace in memory.

use std::collections::BTreeMap;

use super::*;

/// A rank and the number of one of its calls.
type At = (usize, usize);

#[derive(Clone, Copy, Debug)]
pub struct Waited {
    pub at: At,
    pub kind: WaitKind,
    pub until: At,
}

/// A rank, a site, and whether the call is meant and not the stretch before it.
pub type Doing = (usize, SiteId, bool);

pub struct Twin<'a> {
    trace: &'a MemoryTrace,
    /// Every operation, with its call and the call and operation that end it.
    ops: Vec<(At, Op, At, Op)>,
    pub waits: Vec<Waited>,
    /// The members who met, the call in which one of them did, and when.
    meetings: Vec<(&'a [Rank], At, Nanos)>,
}

impl<'a> Twin<'a> {
    pub fn new(trace: &'a MemoryTrace) -> Self {
        let mut twin = Self { trace, ops: Vec::new(), waits: Vec::new(), meetings: Vec::new() };
        for (rank, batch) in trace.calls.iter().enumerate() {
            let calls = batch.calls.iter().enumerate();
            let ops: Vec<_> = calls
                .flat_map(|(at, call)| batch.ops_of(call).iter().map(move |&op| ((rank, at), op)))
                .collect();
            for (position, &(at, op)) in ops.iter().enumerate() {
                let started = match op {
                    Op::Send { request, .. } | Op::Collective { request, .. } => request,
                    Op::PostReceive { request, .. } => Some(request),
                    _ => None,
                };
                let end = ops[position..].iter().find(|(_, end)| {
                    matches!(end, Op::Received { request, .. } | Op::Complete { request } | Op::Cancelled { request } if Some(*request) == started)
                });
                let (end_at, end) = end.copied().unwrap_or((at, op));
                if !matches!(end, Op::Cancelled { .. }) {
                    twin.ops.push((at, op, end_at, end));
                }
            }
        }
        twin.find_waits();
        twin
    }

    pub fn call(&self, (rank, index): At) -> Call {
        self.trace.calls[rank].calls[index]
    }

    fn enter(&self, at: At) -> Nanos {
        self.call(at).enter
    }

    /// The sends, and the postings, of one channel.
    fn channel(&self, on: Context, from: usize, to: usize, with: i32) -> [Vec<At>; 2] {
        let sends = self.ops.iter().filter(|(at, op, ..)| {
            at.0 == from && matches!(*op, Op::Send { context, to: peer, tag, .. } if (context, peer.index(), tag) == (on, to, with))
        });
        let posts = self.ops.iter().filter(|(at, op, _, end)| {
            at.0 == to
                && matches!(*op, Op::PostReceive { context, .. } if context == on)
                && matches!(*end, Op::Received { from: peer, tag, .. } if (peer.index(), tag) == (from, with))
        });
        [sends.map(|op| op.0).collect(), posts.map(|op| op.0).collect()]
    }

    fn collectives(&self, rank: Rank, on: Context) -> Vec<At> {
        let own = self.ops.iter().filter(|(at, op, ..)| {
            at.0 == rank.index() && matches!(op, Op::Collective { context, .. } if *context == on)
        });
        own.map(|op| op.0).collect()
    }

    fn find_waits(&mut self) {
        let mut partners = BTreeMap::<At, Vec<(WaitKind, At)>>::new();
        for &(at, op, end_at, end) in &self.ops {
            let earlier = |calls: &[At]| calls.iter().filter(|&&other| other < at).count();
            let partner = match (op, end) {
                (Op::Send { context, to, tag, .. }, _) => {
                    let [sends, posts] = self.channel(context, at.0, to.index(), tag);
                    let post = posts[earlier(&sends)];
                    (self.enter(post) <= self.call(end_at).leave).then_some((WaitKind::LateReceiver, post))
                }
                (Op::PostReceive { context, .. }, Op::Received { from, tag, .. })
                | (Op::Probe { context, from, tag }, _) => {
                    let [sends, posts] = self.channel(context, from.index(), at.0, tag);
                    Some((WaitKind::LateSender, sends[earlier(&posts)]))
                }
                (Op::Collective { context, kind, root, .. }, _) => {
                    let (comm, rank) = (self.trace.run.communicator(context.comm), Rank(at.0 as u32));
                    let position = comm.members.iter().position(|&member| member == rank).unwrap();
                    let serial = earlier(&self.collectives(rank, context));
                    let entry_of = |&member: &Rank| self.collectives(member, context)[serial];
                    if root.is_some() && (kind == Collective::FromRoot) == (root == Some(rank)) {
                        let Call { enter, leave, .. } = self.call(end_at);
                        let last = comm.members.iter().map(entry_of).max_by_key(|&at| self.enter(at));
                        let came = last
                            .into_iter()
                            .chain(root.iter().map(entry_of))
                            .find(|&at| self.enter(at) <= leave);
                        let held = came.filter(|&at| self.enter(at) - enter >= leave - self.enter(at));
                        partners
                            .entry(end_at)
                            .or_default()
                            .extend(held.map(|at| (WaitKind::LateReceiver, at)));
                        continue;
                    }
                    let (kind, needed): (_, &[Rank]) = match kind {
                        Collective::Barrier => (WaitKind::Barrier, &comm.members),
                        Collective::AllToAll => (WaitKind::AllToAll, &comm.members),
                        Collective::Window => (WaitKind::Window, &comm.members),
                        Collective::FromRoot => (WaitKind::LateRoot, root.as_slice()),
                        Collective::ToRoot => (WaitKind::EarlyRoot, &comm.members),
                        Collective::Scan => (WaitKind::Scan, &comm.members[..position]),
                        Collective::Neighbors => (WaitKind::Neighbors, &comm.sources[position]),
                    };
                    let last = needed.iter().map(entry_of).max_by_key(|&at| self.enter(at));
                    let time = last.map(|last| self.enter(last)).filter(|&time| time >= self.enter(end_at));
                    if let (WaitKind::Barrier | WaitKind::AllToAll, Some(time)) = (kind, time) {
                        self.meetings.push((&comm.members, end_at, time));
                    }
                    last.map(|last| (kind, last))
                }
                _ => None,
            };
            partners.entry(end_at).or_default().extend(partner);
        }
        let meetings = std::mem::take(&mut self.meetings).into_iter();
        let ends_the_wait = |at, time| partners[&at].iter().all(|partner| self.enter(partner.1) <= time);
        self.meetings = meetings.filter(|&(_, at, time)| ends_the_wait(at, time)).collect();
        for (at, partners) in partners {
            let length = |&(_, until): &(WaitKind, At)| (self.enter(until) - self.enter(at)).0;
            let longest = partners.iter().rev().max_by_key(|partner| length(partner));
            let Some(longest) = longest.filter(|longest| length(longest) > 0) else { continue };
            let sender =
                partners.iter().any(|p| p.0 == WaitKind::LateSender && 2 * length(p) >= length(longest));
            self.waits.push(Waited {
                at,
                kind: if sender { WaitKind::LateSender } else { longest.0 },
                until: longest.1,
            });
        }
        for rank in 0..self.trace.calls.len() {
            let at = self.finalize(rank);
            if self.enter(at) < self.enter(self.last_finalize()) {
                self.waits.push(Waited { at, kind: WaitKind::Finalize, until: self.last_finalize() });
            }
        }
    }

    fn finalize(&self, rank: usize) -> At {
        (rank, self.trace.calls[rank].calls.iter().rposition(|call| call.thread == ThreadId(0)).unwrap())
    }

    fn last_finalize(&self) -> At {
        (0..self.trace.calls.len()).map(|rank| self.finalize(rank)).max_by_key(|&at| self.enter(at)).unwrap()
    }

    pub fn length(&self, wait: &Waited) -> Nanos {
        self.enter(wait.until) - self.enter(wait.at)
    }

    /// A rank's time, waiting aside, from a moment to the entry into one of its calls.
    fn doings(&self, from: Nanos, (rank, last): At) -> BTreeMap<Doing, i64> {
        let mut doings = BTreeMap::new();
        for index in 1..=last {
            let (before, call) = (self.call((rank, index - 1)), self.call((rank, index)));
            let wait = self.waits.iter().find(|wait| wait.at == (rank, index - 1));
            let busy_from = wait.map_or(before.enter, |wait| self.enter(wait.until));
            *doings.entry((rank, before.site, true)).or_default() +=
                (before.leave - busy_from.max(from)).0.max(0);
            *doings.entry((rank, call.site, false)).or_default() +=
                (call.enter - before.leave.max(from)).0.max(0);
        }
        doings
    }

    pub fn critical_path(&self) -> BTreeMap<Doing, i64> {
        let (mut path, mut end) = (BTreeMap::new(), Some(self.last_finalize()));
        while let Some(at) = end {
            let wait =
                self.waits.iter().filter(|wait| wait.at.0 == at.0 && wait.at < at).max_by_key(|wait| wait.at);
            end = wait.map(|wait| wait.until);
            for (doing, time) in self.doings(end.map_or(Nanos::ZERO, |end| self.enter(end)), at) {
                *path.entry(doing).or_default() += time;
            }
        }
        path
    }

    /// Each cause's direct and passed-on cost, in nanoseconds.
    pub fn costs(&self) -> BTreeMap<Doing, [f64; 2]> {
        let mut waits = self.waits.clone();
        waits.sort_by_key(|wait| self.enter(wait.until));
        let (mut costs, mut inherited) = (BTreeMap::<Doing, [f64; 2]>::new(), vec![0.0; waits.len()]);
        while let (Some(wait), Some(caused)) = (waits.pop(), inherited.pop()) {
            let (own, late) = (wait.at.0, wait.until.0);
            let as_pair = waits.iter().filter(|w| [(own, late), (late, own)].contains(&(w.at.0, w.until.0)));
            let in_group = self.meetings.iter().filter(|(members, at, _)| {
                at.0 == own && *at < wait.at && members.contains(&Rank(late as u32))
            });
            let meetings = as_pair.map(|w| self.enter(w.until)).chain(in_group.map(|meeting| meeting.2));
            let since = meetings.filter(|&time| time <= self.enter(wait.at)).max().unwrap_or_default();
            let done = self.doings(since, wait.at);
            let excess = |(doing, time): (Doing, i64)| {
                (doing, (time - done.get(&(own, doing.1, doing.2)).unwrap_or(&0)).max(0))
            };
            let delays: Vec<(Doing, i64)> = self.doings(since, wait.until).into_iter().map(excess).collect();
            let passing = |w: &Waited| w.at.0 == late && w.at < wait.until && self.enter(w.until) > since;
            let waiting: i64 = waits.iter().filter(|w| passing(w)).map(|w| self.length(w).0).sum();
            let whole = (waiting + delays.iter().map(|delay| delay.1).sum::<i64>()) as f64;
            let direct = self.length(&wait).0 as f64;
            for (doing, time) in delays {
                let cost = costs.entry(doing).or_default();
                *cost = [cost[0] + direct * time as f64 / whole, cost[1] + caused * time as f64 / whole];
            }
            for (earlier, inherits) in waits.iter().zip(&mut inherited).filter(|(w, _)| passing(w)) {
                *inherits += (direct + caused) * self.length(earlier).0 as f64 / whole;
            }
        }
        costs
    }
}
