//! Reads Paraver traces, as Extrae writes them.
//!
//! A `.prv` file is one text in the order of time, often compressed, in which a message stands where it
//! was sent. Opening deals its `records` out to each `thread`, in a temporary file (`spool`), and goes
//! through those once (`survey`). A rank's `stream` then reads them back as `stays`. What remains in memory
//! is a byte for each message and the root of each collective.
//!
//! As in Paraver's own tools, the window is the file's whole length and compute is the state "Running".

mod header;
mod labels;
mod records;
mod spool;
mod stays;
mod stream;
mod survey;
#[cfg(test)]
mod tests;
mod thread;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use self::header::Header;
use self::labels::Labels;
use self::records::{Records, is_compressed};
use self::spool::Spool;
use self::stays::Stays;
use self::survey::{Counts, Survey};
use self::thread::{Function, Thread};
use super::soundness::LATEST;
use crate::limits::Exceeded;
use crate::model::{
    Call, CallKind, CallStream, CommId, Communicator, Counter, Fate, Host, HostId, NamedSpan, Nanos, Rank,
    RankInfo, Run, SiteId, SpanLane, ThreadId, Trace, Usage,
};
use crate::{Error, Result};

pub struct ParaverTrace {
    run: Run,
    labels: Labels,
    spool: Spool,
    /// Each rank's threads, in order.
    ranks: Vec<Vec<(ThreadId, Thread)>>,
    survey: Survey,
    /// The site that stands in for `MPI_Finalize`, unless the file is damaged.
    ending: Option<SiteId>,
}

pub fn is_named_so(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        [&b".prv"[..], b".prv.gz"].iter().any(|end| name.as_encoded_bytes().ends_with(end))
    })
}

/// The files with the names of events and of nodes.
pub fn companions(path: &Path) -> [PathBuf; 2] {
    let plain = if is_compressed(path) { path.with_extension("") } else { path.to_owned() };
    [plain.with_extension("pcf"), plain.with_extension("row")]
}

impl ParaverTrace {
    pub fn open(path: &Path) -> Result<Self> {
        let [events, nodes] = companions(path);
        let labels = Labels::read(&events)?;
        let Records { header, spool, threads, messages, communicators, communicator_ids, damage, .. } =
            Records::read(path)?;
        let Some(last_event) = threads.values().filter_map(|thread| thread.now).max() else {
            return Err(Error::bad_input(path, damage.unwrap_or("it holds no records".into())));
        };
        // A file that was cut between two lines looks whole, but for the length in its header.
        let last = threads.values().filter_map(|thread| thread.end(LATEST)).max().unwrap_or_default();
        let is_short = (last.0 as f64) < 0.99 * header.length.0 as f64;
        let damage =
            damage.or(is_short.then(|| "its records end long before the length in its header".into()));
        let damage = damage.map(|damage| format!("{}: {damage}", path.display()));

        let mut ranks: Vec<Vec<_>> = header.tasks.iter().map(|_| Vec::new()).collect();
        let recorded = threads.into_iter().filter(|(_, thread)| thread.now.is_some());
        recorded.for_each(|((rank, id), thread)| ranks[rank.index()].push((id, thread)));
        ranks.iter_mut().for_each(|threads| threads.sort_by_key(|&(id, _)| id));
        let run = describe(&header, &labels::node_names(&nodes), communicators);
        let survey = Survey::new(communicator_ids, messages);
        let mut trace = Self { run, labels, spool, ranks, survey, ending: None };
        match &damage {
            Some(damage) => trace.end_ranks(last_event, |end| end, &Fate::CutShort(damage.clone()))?,
            None => trace.end_ranks(
                LATEST,
                |end| if end == last { end.max(header.length) } else { end },
                &Fate::Finalized,
            )?,
        }
        trace.run.rank_ids().try_for_each(|rank| trace.survey(rank, path))?;
        match damage {
            Some(damage) => trace.run.caveats.push(format!("The trace was not read to its end: {damage}.")),
            None => trace.ending = Some(trace.survey.ending(&mut trace.run).map_err(Exceeded::by(path))?),
        }
        trace.run.caveats.extend(trace.survey.caveats(trace.ranks.iter().any(|threads| threads.len() > 1)));
        Ok(trace)
    }

    /// No state counts beyond `cut`. `rank_end` gives the end of a rank from that of its records.
    fn end_ranks(&mut self, cut: Nanos, rank_end: impl Fn(Nanos) -> Nanos, fate: &Fate) -> Result<()> {
        for (threads, info) in self.ranks.iter_mut().zip(&mut self.run.ranks) {
            let Some(end) = threads.iter().filter_map(|(_, thread)| thread.end(cut)).max().map(&rank_end)
            else {
                *info = RankInfo { fate: Fate::Missing, ..RankInfo::default() };
                continue;
            };
            threads.iter_mut().for_each(|(_, thread)| thread.finish(cut, end, &mut self.spool));
            (info.started, info.last_seen) = (Some(Nanos::ZERO), end);
            (info.fate, info.finalized) = (fate.clone(), (*fate == Fate::Finalized).then_some(end));
        }
        self.spool.check()
    }

    fn survey(&mut self, rank: Rank, path: &Path) -> Result<()> {
        let Self { run, labels, spool, ranks, survey, .. } = self;
        let (threads, mut counts) = (&ranks[rank.index()], Counts::default());
        let mut stays = Stays::new(threads, run.ranks[rank.index()].last_seen, spool)?;
        while let Some(stay) = stays.next()? {
            survey.add(rank, &stay, &mut counts, labels, run).map_err(Exceeded::by(path))?;
            run.ranks[rank.index()].stream_size += 1;
        }
        for (_, thread) in threads {
            let mut functions = thread.functions.read(spool);
            while let Some(Function(call, _)) = functions.next()? {
                survey.add_function(call.event, labels, run).map_err(Exceeded::by(path))?;
            }
        }
        Ok(())
    }
}

/// The last communicator holds all ranks, for the messages.
fn describe(header: &Header, node_names: &[String], communicators: Vec<Communicator>) -> Run {
    let mut run = Run { communicators, ..Run::default() };
    let mut hosts = FxHashMap::default();
    for node in header.tasks.iter().map(|task| task.node) {
        let host = *hosts.entry(node).or_insert_with(|| {
            let name = node_names.get((node as usize).wrapping_sub(1)).cloned();
            run.hosts.push(Host { name: name.unwrap_or_else(|| format!("node {node}")), ..Host::default() });
            HostId(run.hosts.len() as u32 - 1)
        });
        run.ranks.push(RankInfo { host: Some(host), ..RankInfo::default() });
    }
    run.communicators.push(Communicator { members: run.rank_ids().collect(), ..Communicator::default() });
    run
}

impl Trace for ParaverTrace {
    fn run(&self) -> &Run {
        &self.run
    }

    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>> {
        let info = &self.run.ranks[rank.index()];
        let stays = Stays::new(&self.ranks[rank.index()], info.last_seen, &self.spool)?;
        let ending = self.ending.zip(info.finalized).map(|(site, end)| Call {
            enter: end,
            leave: end,
            site,
            first_op: 0,
            op_count: 0,
            thread: ThreadId(0),
            kind: CallKind::Timed,
        });
        let world = CommId(self.run.communicators.len() as u32 - 1);
        Ok(Box::new(stream::RankStream::new(rank, &self.survey, stays, world, ending)))
    }

    fn usage(&self, _: Rank) -> Result<Vec<Usage>> {
        Ok(Vec::new())
    }

    fn spans(&self, rank: Rank, visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        for (id, thread) in &self.ranks[rank.index()] {
            let mut functions = thread.functions.read(&self.spool);
            while let Some(Function(call, depth)) = functions.next()? {
                let (name, lane) = (self.survey.spans[&call.event], SpanLane::Thread(*id));
                visit(NamedSpan { start: call.start, end: call.end, name, lane, depth, bytes: 0 });
            }
        }
        Ok(())
    }

    fn counters(&self, rank: Rank) -> Result<Vec<Counter>> {
        let mut counters = Vec::new();
        for (id, thread) in &self.ranks[rank.index()] {
            let whose = if *id == ThreadId(0) { String::new() } else { format!(" (thread {id})") };
            counters.extend(thread.counters.iter().filter_map(|(&kind, readings)| {
                let name = format!("{}{whose}", self.labels.type_name(kind)?.split(" [").next()?);
                Some(Counter { name, unit: None, accumulates: true, readings: readings.kept() })
            }));
        }
        counters.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(counters)
    }
}
