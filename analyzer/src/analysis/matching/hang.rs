//! Says who waits for whom in the calls that were never left, and finds a deadlock among them.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::board::Board;
use super::lane::Need;
use crate::analysis::Moment;
use crate::analysis::scope::Scope;
use crate::model::{Fate, Nanos, Rank, Role, Run};
use crate::summary::{Blocked, Hang};

/// A sentence spells out this many ranks' calls.
const MOST_TOLD: usize = 4;

/// A call that was never left.
pub struct Stuck {
    pub entry: Moment,
    pub leave: Nanos,
    pub needs: Vec<Need>,
}

/// The ranks that have yet to do their part. The members of a collective share one list.
type Absent = Rc<[Rank]>;

pub fn diagnose(run: &Run, scope: &Scope, board: &Board, stuck: &[Stuck]) -> Option<Hang> {
    if stuck.is_empty() {
        return None;
    }
    let unfinalized: Absent =
        run.rank_ids().filter(|rank| run.ranks[rank.index()].finalized.is_none()).collect();
    let mut by_collective = FxHashMap::default();
    let mut calls: Vec<(Blocked, Absent)> = Vec::new();
    for call in stuck {
        let (mut lists, mut any_source, mut tag) = (Vec::<Absent>::new(), false, None);
        for &need in &call.needs {
            let (from, message_tag) = match need {
                Need::Send(id) | Need::Receive(id) | Need::Probe(id) => {
                    let message = &board.messages.pool[id];
                    let absent = if message.state.sent { message.channel.to } else { message.channel.from };
                    if message.state.sent && message.state.posted {
                        continue;
                    }
                    (Some(absent), Some(message.channel.tag))
                }
                Need::Wildcard { from, tag } => (from, tag),
                Need::Signal(key, serial) if board.windows.signal_entry(key, serial).is_none() => {
                    (Some(key.from), None)
                }
                Need::Collective(seat) => {
                    let list = || Absent::from(board.collectives.absentees(seat));
                    lists.push(
                        seat.absence_key()
                            .map_or_else(list, |key| by_collective.entry(key).or_insert_with(list).clone()),
                    );
                    continue;
                }
                Need::Finalize => {
                    lists.push(unfinalized.clone());
                    continue;
                }
                Need::Signal(..) | Need::Lock(..) => continue,
            };
            lists.extend(from.map(|rank| Absent::from([rank])));
            (any_source, tag) = (any_source || from.is_none(), tag.or(message_tag));
        }
        let absent = match lists.as_slice() {
            [only] => only.clone(),
            _ => lists
                .iter()
                .flat_map(|list| list.iter().copied())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
        };
        calls.push((Blocked { any_source, tag, ..describe(run, scope, call, &absent) }, absent));
    }
    calls.sort_by_key(|(call, _)| (call.rank, call.thread));

    let mut waiting = vec![false; run.ranks.len()];
    calls
        .iter()
        .for_each(|(call, absent)| waiting[call.rank.index()] |= call.any_source || !absent.is_empty());
    let mut lists: Vec<&Absent> = calls.iter().map(|(_, absent)| absent).collect();
    lists.sort_by_key(|list| list.as_ptr());
    lists.dedup_by_key(|list| list.as_ptr());
    let awaited = lists.into_iter().flat_map(|list| list.iter().copied());
    let holding_up: BTreeSet<Rank> = awaited.filter(|rank| !waiting[rank.index()]).collect();

    let cycle = find_cycle(run.ranks.len(), &calls);
    let blocked = calls.into_iter().map(|(call, _)| call).collect();
    let mut hang =
        Hang { verdict: String::new(), blocked, cycle, holding_up: holding_up.into_iter().collect() };
    hang.verdict = verdict(run, &hang);
    Some(hang)
}

fn describe(run: &Run, scope: &Scope, call: &Stuck, absent: &[Rank]) -> Blocked {
    let Moment { time, rank, site, thread } = call.entry;
    Blocked {
        rank,
        thread,
        function: run.function_at(site).name.clone(),
        site: run.site(site).label.clone(),
        site_id: site,
        since_s: scope.window.moment(time),
        for_s: (call.leave - time).seconds(),
        waits_for: absent.iter().copied().take(Blocked::MOST_NAMED).collect(),
        waits_for_count: absent.len() as u32,
        ..Blocked::default()
    }
}

/// A cycle of ranks that cannot go on without the next. A call that any of several ranks could end is
/// in none.
fn find_cycle(ranks: usize, calls: &[(Blocked, Absent)]) -> Vec<Rank> {
    let mut edges: Vec<&[Rank]> = vec![&[]; ranks];
    for (call, absent) in calls.iter().rev() {
        let needs_all = !call.function.ends_with("any") && !call.function.ends_with("some");
        if !absent.is_empty() && (needs_all || (absent.len() == 1 && !call.any_source)) {
            edges[call.rank.index()] = absent;
        }
    }
    let (mut on_path, mut path) = (vec![false; ranks], Vec::new());
    for start in 0..ranks {
        path.push(Rank(start as u32));
        while let Some(&rank) = path.last() {
            on_path[rank.index()] = true;
            let Some((&next, rest)) = edges[rank.index()].split_first() else {
                on_path[rank.index()] = false;
                path.pop();
                continue;
            };
            edges[rank.index()] = rest;
            if on_path[next.index()] {
                let mut cycle = path.split_off(path.iter().position(|&rank| rank == next).unwrap_or(0));
                let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at]);
                cycle.rotate_left(lowest.unwrap_or(0));
                return cycle;
            }
            if !edges[next.index()].is_empty() {
                path.push(next);
            }
        }
    }
    Vec::new()
}

fn verdict(run: &Run, hang: &Hang) -> String {
    let place = |call: &Blocked| format!("{} at {}", call.function, call.site);
    let calls_of = |rank: Rank| hang.blocked.iter().filter(move |call| call.rank == rank);
    if let Some(&first) = hang.cycle.first() {
        let links = hang.cycle.iter().zip(hang.cycle.iter().skip(1).chain([&first]));
        let links = links.take(MOST_TOLD).filter_map(|(&rank, next)| {
            let call = calls_of(rank).find(|call| call.waits_for_count > 0)?;
            Some(format!("rank {rank} waits in {} for rank {next}", place(call)))
        });
        let rest = match hang.cycle.len() {
            count if count > MOST_TOLD => format!("; and so on around a cycle of {count} ranks"),
            _ => String::new(),
        };
        return format!("Deadlock: {}{rest}.", links.collect::<Vec<_>>().join("; "));
    }
    if let Some(&culprit) = hang.holding_up.first() {
        let state = match (&run.ranks[culprit.index()].fate, calls_of(culprit).next()) {
            (Fate::Running, Some(call)) => format!("is in {}", place(call)),
            (_, Some(call)) if run.function_at(call.site_id).role != Role::Finalize => {
                format!("ended in {}", place(call))
            }
            (Fate::Running, None) => "is busy outside MPI".into(),
            (Fate::Missing, _) => "left no record".into(),
            (Fate::CutShort(_), _) => "was no longer recorded".into(),
            (Fate::Ended, None) => "ended outside MPI".into(),
            _ => "has gone on to MPI_Finalize".into(),
        };
        let waiters = hang.blocked.iter().filter(|call| call.any_source || call.waits_for_count > 0);
        let more = match waiters.clone().count() {
            0 | 1 => String::new(),
            count => format!(" In all, {count} calls are blocked."),
        };
        if let Some(call) = waiters.clone().find(|call| call.waits_for.contains(&culprit)) {
            return format!(
                "Rank {} waits in {} for rank {culprit}, which {state}.{more}",
                call.rank,
                place(call)
            );
        }
    }
    let told = hang.blocked.iter().take(MOST_TOLD).map(|call| {
        let whom = if call.any_source { ", waiting for a message from any rank" } else { "" };
        format!("rank {} in {}{whom}", call.rank, place(call))
    });
    let more = match hang.blocked.len() {
        count if count > MOST_TOLD => format!("; and {} more", count - MOST_TOLD),
        _ => String::new(),
    };
    format!("The record ends with {}{more}.", told.collect::<Vec<_>>().join("; "))
}
