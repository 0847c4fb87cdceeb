//! The order of the lanes on the screen: ranks by host, and under an unfolded rank its other lanes.

use std::collections::BTreeSet;
use std::ops::Range;

use ptrace_analyzer::index::{Analyzed, Lane, LaneId, LaneKind};
use ptrace_analyzer::model::{Fate, HostId, Rank, SpanLane, ThreadId};

pub struct Rows {
    pub lanes: Vec<LaneId>,
    /// By lane. A folded lane has its rank's row.
    row_of: Vec<u32>,
    /// Each run of rows on one host; none unless the ranks are grouped by host.
    pub hosts: Vec<(Range<usize>, Option<HostId>)>,
    /// The rows of the ranks whose record ends before `MPI_Finalize`.
    pub unfinished: Vec<usize>,
    /// Whether these are just the ranks, in the order of their numbers.
    pub is_plain: bool,
}

impl Rows {
    pub fn new(analyzed: &Analyzed, by_host: bool, unfolded: &BTreeSet<Rank>) -> Self {
        let Analyzed { run, timeline, .. } = analyzed;
        let host = |rank: Rank| run.ranks[rank.index()].host;
        let mut ranks: Vec<_> = run.rank_ids().collect();
        if by_host {
            ranks.sort_by_key(|&rank| (host(rank).is_none(), host(rank)));
        }
        let (mut lanes, mut row_of) = (Vec::new(), vec![0; timeline.lanes().len()]);
        let mut hosts: Vec<(Range<usize>, _)> = Vec::new();
        let mut unfinished = Vec::new();
        for &rank in &ranks {
            let first = lanes.len();
            unfinished.extend((run.ranks[rank.index()].fate != Fate::Finalized).then_some(first));
            for (position, lane) in timeline.lanes_of(rank).enumerate() {
                if position == 0 || unfolded.contains(&rank) {
                    lanes.push(lane);
                }
                row_of[lane.index()] = lanes.len() as u32 - 1;
            }
            match hosts.last_mut() {
                Some((rows, last)) if *last == host(rank) => rows.end = lanes.len(),
                _ if by_host => hosts.push((first..lanes.len(), host(rank))),
                _ => {}
            }
        }
        Self { is_plain: lanes.len() == ranks.len() && ranks.is_sorted(), lanes, row_of, hosts, unfinished }
    }

    pub fn of(&self, lane: LaneId) -> usize {
        self.row_of[lane.index()] as usize
    }
}

/// `rank 3` or `rank 3, thread 1`.
pub fn lane_name(lane: &Lane) -> String {
    match lane.kind {
        LaneKind::MAIN | LaneKind::Spans { owner: SpanLane::Thread(ThreadId(0)), .. } => {
            format!("rank {}", lane.rank)
        }
        kind => format!("rank {}, {}", lane.rank, kind_name(kind)),
    }
}

pub fn kind_name(kind: LaneKind) -> String {
    match kind {
        LaneKind::Thread(thread) => format!("thread {thread}"),
        LaneKind::Spans { owner: SpanLane::Queue(queue), .. } => format!("queue {queue}"),
        LaneKind::Spans { owner: SpanLane::Thread(thread), .. } if thread.0 > 0 => format!("thread {thread}"),
        LaneKind::Spans { .. } => "regions".into(),
    }
}
