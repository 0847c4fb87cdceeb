//! Runs scripts as an MPI would. It shares no code with the analyses, whose tests rely on it.

use rustc_hash::FxHashMap;

use super::script::Step;
use super::{MemoryTrace, TraceBuilder, ms};
use crate::model::{
    Batch, Call, CallKind, Collective, Context, Fate, Function, FunctionId, Nanos, Op, Rank, RequestId, Role,
    Run, SendMode, Site, SiteId, ThreadId,
};

/// How long a hung run goes on after the last thing that happens in it.
const HANG: Nanos = ms(1000);

/// Context, sender, receiver and tag.
type Channel = (Context, Rank, Rank, i32);

/// What a call must see happen before it returns.
#[derive(Clone, Copy)]
enum Goal {
    Nothing,
    Arrival(Channel, usize),
    Delivery(Channel, usize),
    Probe(Channel, usize),
    Collective { context: Context, serial: usize, kind: Collective, root: Option<Rank>, bytes: u64 },
}

#[derive(Default)]
struct Process {
    steps: Vec<Step>,
    /// The entry and exit of each step so far.
    times: Vec<(Nanos, Nanos)>,
    /// The entry and the goals of the call that it is in.
    inside: Option<(Nanos, Vec<Goal>)>,
    requests: FxHashMap<RequestId, Goal>,
    collectives: FxHashMap<Context, usize>,
}

#[derive(Default)]
struct World {
    run: Run,
    latency: Nanos,
    bytes_per_second: f64,
    sends: FxHashMap<Channel, Vec<(Nanos, u64, bool)>>,
    posts: FxHashMap<Channel, Vec<Nanos>>,
    entries: FxHashMap<(Context, usize), FxHashMap<Rank, Nanos>>,
    /// The last entry into each collective that all members have entered.
    full: FxHashMap<(Context, usize), Nanos>,
    sites: FxHashMap<(&'static str, String), SiteId>,
}

pub(super) fn run(builder: TraceBuilder) -> MemoryTrace {
    let TraceBuilder { run, scripts, latency, bytes_per_second } = builder;
    let mut world = World { run, latency, bytes_per_second, ..World::default() };
    let mut last_compute = Vec::new();
    let mut processes = Vec::new();
    for mut script in scripts {
        if !script.killed {
            script = script.call("MPI_Finalize", Role::Finalize, Vec::new());
        }
        last_compute.push(script.compute);
        processes.push(Process { steps: script.steps, ..Process::default() });
    }
    while (0..).zip(&mut processes).map(|(rank, p)| world.advance(Rank(rank), p)).sum::<usize>() > 0 {}

    let ends = processes.iter().zip(last_compute).map(|(process, compute)| match process.inside {
        Some((enter, _)) => enter,
        None => process.now() + compute,
    });
    let ends: Vec<Nanos> = ends.collect();
    let last = ends.iter().copied().max().unwrap_or_default();
    let calls = (0..).zip(processes).map(|(rank, p)| world.record(Rank(rank), p, ends[rank as usize], last));
    let calls: Vec<Batch> = calls.collect();
    MemoryTrace { usage: vec![Vec::new(); calls.len()], calls, run: world.run }
}

impl Process {
    fn now(&self) -> Nanos {
        self.times.last().map_or(Nanos::ZERO, |&(_, leave)| leave)
    }

    /// The source and tag with which a receive posted in the current step will complete, if it does.
    fn outcome(&self, posted: RequestId) -> Option<(Rank, i32)> {
        let mut later = self.steps[self.times.len()..].iter().flat_map(|step| &step.ops);
        later.find_map(|op| match *op {
            Op::Received { request, from, tag } if request == posted => Some(Some((from, tag))),
            Op::Cancelled { request } if request == posted => Some(None),
            _ => None,
        })?
    }
}

impl World {
    /// Runs a rank until it blocks, and counts the calls that it entered or left.
    fn advance(&mut self, rank: Rank, process: &mut Process) -> usize {
        let mut moves = 0;
        while let Some(step) = process.steps.get(process.times.len()) {
            let Some((enter, goals)) = &process.inside else {
                let enter = process.now() + step.compute;
                let goals = step.ops.clone().into_iter().map(|op| self.start(rank, process, op, enter));
                process.inside = Some((enter, goals.collect()));
                moves += 1;
                continue;
            };
            let earliest = *enter + step.duration;
            let leave =
                goals.iter().try_fold(earliest, |at, &goal| Some(at.max(self.reached(rank, goal, *enter)?)));
            let Some(leave) = leave else { break };
            process.times.push((*enter, leave));
            process.inside = None;
            moves += 1;
        }
        moves
    }

    fn start(&mut self, rank: Rank, process: &mut Process, op: Op, now: Nanos) -> Goal {
        let (goal, request) = match op {
            Op::Send { context, to, tag, bytes, mode, request } => {
                let blocks = mode == SendMode::Synchronous || bytes > TraceBuilder::EAGER_BYTES;
                let sends = self.sends.entry((context, rank, to, tag)).or_default();
                sends.push((now, bytes, blocks));
                let delivery = Goal::Delivery((context, rank, to, tag), sends.len() - 1);
                (if blocks { delivery } else { Goal::Nothing }, request)
            }
            Op::PostReceive { context, request, .. } => {
                let Some((from, tag)) = process.outcome(request) else { return Goal::Nothing };
                let posts = self.posts.entry((context, from, rank, tag)).or_default();
                posts.push(now);
                (Goal::Arrival((context, from, rank, tag), posts.len() - 1), Some(request))
            }
            Op::Probe { context, from, tag } => {
                let channel = (context, from, rank, tag);
                (Goal::Probe(channel, self.posts.get(&channel).map_or(0, Vec::len)), None)
            }
            Op::Collective { context, kind, root, bytes, request } => {
                let count = process.collectives.entry(context).or_default();
                let serial = std::mem::replace(count, *count + 1);
                let entries = self.entries.entry((context, serial)).or_default();
                entries.insert(rank, now);
                if entries.len() == self.run.communicator(context.comm).members.len() {
                    self.full.insert((context, serial), entries.values().copied().fold(now, Nanos::max));
                }
                (Goal::Collective { context, serial, kind, root, bytes }, request)
            }
            Op::Received { request, .. } | Op::Complete { request } => {
                (process.requests.remove(&request).unwrap_or(Goal::Nothing), None)
            }
            _ => (Goal::Nothing, None),
        };
        let Some(request) = request else { return goal };
        process.requests.insert(request, goal);
        Goal::Nothing
    }

    fn transfer(&self, bytes: u64) -> Nanos {
        self.latency + Nanos::from_seconds(bytes as f64 / self.bytes_per_second)
    }

    /// When a goal is reached, if the other ranks have come far enough to tell.
    fn reached(&self, rank: Rank, goal: Goal, enter: Nanos) -> Option<Nanos> {
        Some(match goal {
            Goal::Nothing => enter,
            Goal::Probe(channel, serial) => self.sends.get(&channel)?.get(serial)?.0 + self.latency,
            Goal::Arrival(channel, serial) | Goal::Delivery(channel, serial) => {
                let &(sent, bytes, blocks) = self.sends.get(&channel)?.get(serial)?;
                let posted = *self.posts.get(&channel)?.get(serial)?;
                (if blocks { sent.max(posted) } else { sent }) + self.transfer(bytes)
            }
            Goal::Collective { context, serial, kind, root, bytes } => {
                let (entries, comm) =
                    (&self.entries[&(context, serial)], self.run.communicator(context.comm));
                let last_of = |ranks: &[Rank]| {
                    ranks.iter().try_fold(entries[&rank], |last, rank| Some(last.max(*entries.get(rank)?)))
                };
                let position = || comm.members.iter().position(|&member| member == rank);
                let ready = match kind {
                    Collective::FromRoot => last_of(root.as_slice())?,
                    Collective::ToRoot if root != Some(rank) => entries[&rank],
                    Collective::Scan => last_of(&comm.members[..position()?])?,
                    Collective::Neighbors => last_of(comm.sources.get(position()?)?)?,
                    _ => *self.full.get(&(context, serial))?,
                };
                ready + self.transfer(bytes)
            }
        })
    }

    /// A rank's calls. Its script ends at `end`, and the last one's at `last`.
    fn record(&mut self, rank: Rank, process: Process, end: Nanos, last: Nanos) -> Batch {
        let mut batch = Batch::default();
        let mut push = |site, (enter, leave), kind, ops: &[Op]| {
            let (first_op, op_count) = (batch.ops.len() as u32, ops.len() as u32);
            batch.calls.push(Call { enter, leave, site, first_op, op_count, thread: ThreadId(0), kind });
            batch.ops.extend_from_slice(ops);
        };
        push(self.site("MPI_Init", Role::Init, "app.c:1"), (Nanos::ZERO, Nanos::ZERO), CallKind::Timed, &[]);
        let (mut finalized, mut last_seen) = (None, end);
        for (index, step) in process.steps.iter().enumerate().take(process.times.len() + 1) {
            let site = self.site(step.function, step.role, &step.label);
            match process.times.get(index) {
                Some(_) if step.role == Role::Finalize => {
                    (finalized, last_seen) = (Some(end), last);
                    push(site, (end, last), CallKind::Timed, &[]);
                }
                Some(&times) => push(site, times, CallKind::Timed, &step.ops),
                None => {
                    last_seen = last + HANG;
                    push(site, (end, last_seen), CallKind::Unfinished, &known_on_entry(&step.ops));
                }
            }
        }
        let info = &mut self.run.ranks[rank.index()];
        info.fate = if finalized.is_some() { Fate::Finalized } else { Fate::Ended };
        (info.started, info.finalized, info.last_seen) = (Some(Nanos::ZERO), finalized, last_seen);
        info.stream_size = batch.calls.len() as u64;
        batch
    }

    fn site(&mut self, name: &'static str, role: Role, label: &str) -> SiteId {
        *self.sites.entry((name, label.into())).or_insert_with(|| {
            let functions = &mut self.run.functions;
            let function = functions.iter().position(|known| known.name == name).unwrap_or_else(|| {
                functions.push(Function { name: name.into(), role });
                functions.len() - 1
            });
            let function = FunctionId(function as u16);
            self.run.sites.push(Site { function, label: label.into(), caller: None, source: None });
            SiteId(self.run.sites.len() as u32 - 1)
        })
    }
}

fn known_on_entry(ops: &[Op]) -> Vec<Op> {
    let blocking_receive = ops.iter().any(|op| matches!(op, Op::PostReceive { .. }));
    let known = ops.iter().filter_map(|&op| match op {
        Op::Received { .. } if blocking_receive => None,
        Op::Received { request, .. } | Op::Complete { request } => Some(Op::Await { request }),
        Op::Probe { .. } => None,
        other => Some(other),
    });
    known.collect()
}
