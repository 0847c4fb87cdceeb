//! One rank's calls in the event model, with loops of failed polls folded as our own tracer folds them.

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::Otf2Trace;
use super::operations::{Event, Interpreter};
use super::threads::Threads;
use super::walk::{SiteKey, Walk};
use crate::Result;
use crate::model::{Batch, Call, CallKind, CallStream, Nanos, Op, Rank, SiteId, SpanLane, ThreadId};
use crate::read::meaning::Meaning;

/// Polls that follow each other within this time are a loop that does nothing else. It allows for what
/// another tracer spends between two calls.
const TIGHT: Nanos = Nanos::micros(1);

pub struct RankStream<'a> {
    trace: &'a Otf2Trace,
    rank: Rank,
    threads: Threads<'a, ()>,
    /// For each walk, its thread and its place among the rank's locations.
    places: Vec<(ThreadId, usize)>,
    interpreter: Interpreter<'a>,
    /// The sites met so far, with their meanings and whether a call there without a record is a failed poll.
    sites: FxHashMap<SiteKey, (SiteId, &'a Meaning, bool)>,
    polls: Option<Polls>,
    /// The call that stands in for `MPI_Finalize`, until it has been given out.
    ending: Option<Call>,
}

/// Failed polls in a tight loop.
struct Polls {
    thread: ThreadId,
    start: Nanos,
    end: Nanos,
    /// Each site's count and time.
    shares: Vec<(SiteId, u64, Nanos)>,
}

impl<'a> RankStream<'a> {
    pub fn new(trace: &'a Otf2Trace, rank: Rank) -> Self {
        let (archive, survey) = (&trace.archive, &trace.surveys[rank.index()]);
        let locations = &archive.ranks[rank.index()];
        let calling = (0..survey.locations.len()).filter(|&place| survey.locations[place].has_calls);
        let places: Vec<_> = calling
            .filter_map(|place| match locations[place].lane? {
                SpanLane::Thread(thread) => Some((thread, place)),
                SpanLane::Queue(_) => None,
            })
            .collect();
        // All ranks' streams are open at once, and share this much memory for their buffers.
        let buffer_bytes = ((32 << 20) / archive.ranks.len() / places.len().max(1)).clamp(2 << 10, 128 << 10);
        let walks =
            places.iter().map(|&(_, place)| (Walk::new(archive, &locations[place], buffer_bytes), ()));
        let (end, thread) = (survey.last_seen, ThreadId(0));
        let ending = trace.made_up_endings.get(&rank).map(|&site| Call {
            enter: end,
            leave: end,
            site,
            first_op: 0,
            op_count: 0,
            thread,
            kind: CallKind::Timed,
        });
        let interpreter = Interpreter::new(archive, survey, rank, trace.run.sites.len());
        let threads = Threads::new(walks.collect());
        Self { trace, rank, threads, places, interpreter, sites: FxHashMap::default(), polls: None, ending }
    }

    #[cold]
    fn learn_site(&mut self, key: SiteKey) -> Option<(SiteId, &'a Meaning, bool)> {
        let archive = &self.trace.archive;
        let (site, meaning) = (*self.trace.sites.get(&key)?, archive.regions.meaning(key.region)?);
        let tells_success = self.trace.surveys[self.rank.index()].completes_requests && !archive.is_ours;
        let polls = tells_success
            && meaning.shape == Shape::Complete
            && meaning.function.name.starts_with("MPI_Test");
        Some(*self.sites.entry(key).or_insert((site, meaning, polls)))
    }

    /// Adds a call, whose operations are in the batch already, while a loop of polls is open or begins.
    #[inline(never)]
    fn add_with_polls(&mut self, mut call: Call, is_poll: bool, batch: &mut Batch) {
        let goes_on =
            |polls: &Polls| is_poll && polls.thread == call.thread && call.enter - polls.end <= TIGHT;
        if !self.polls.as_ref().is_none_or(goes_on) {
            self.give_up_polls(batch);
        }
        if is_poll && call.op_count == 0 {
            let (thread, start) = (call.thread, call.enter);
            let polls =
                self.polls.get_or_insert_with(|| Polls { thread, start, end: start, shares: Vec::new() });
            polls.end = call.leave;
            match polls.shares.iter_mut().find(|share| share.0 == call.site) {
                Some(share) => *share = (call.site, share.1 + 1, share.2 + (call.leave - call.enter)),
                None => polls.shares.push((call.site, 1, call.leave - call.enter)),
            }
            return;
        }
        if let Some(mut polls) = self.polls.take() {
            // The loop ended in success, so the time between its polls was waiting too.
            let between = call.enter - polls.start - polls.inside();
            polls.shares[0].2 += between;
            call.enter = polls.start;
            call.op_count += polls.shares.len() as u32;
            batch.ops.extend(polls.ops());
        }
        batch.calls.push(call);
    }

    fn give_up_polls(&mut self, batch: &mut Batch) {
        let Some(polls) = self.polls.take() else { return };
        batch.calls.push(Call {
            enter: polls.end - polls.inside(),
            leave: polls.end,
            site: polls.shares[0].0,
            first_op: batch.ops.len() as u32,
            op_count: polls.shares.len() as u32,
            thread: polls.thread,
            kind: CallKind::Polls,
        });
        batch.ops.extend(polls.ops());
    }

    /// Damage that the survey did not meet means that the file has changed or its disk has failed.
    fn finish(&mut self, batch: &mut Batch) -> Result<()> {
        let rank = self.rank.index();
        for ((walk, ()), &(_, place)) in self.threads.walks.iter().zip(&self.places) {
            if let (Some(damage), None) = (walk.damage, self.trace.surveys[rank].locations[place].damage) {
                return Err(damage.of(&self.trace.archive.ranks[rank][place].events));
            }
        }
        self.give_up_polls(batch);
        batch.calls.extend(self.ending.take());
        Ok(())
    }
}

impl Polls {
    fn inside(&self) -> Nanos {
        self.shares.iter().map(|share| share.2).sum()
    }

    fn ops(&self) -> impl Iterator<Item = Op> {
        self.shares.iter().map(|&(site, count, time)| Op::FailedPolls { site, count, time })
    }
}

impl CallStream for RankStream<'_> {
    fn read(&mut self, batch: &mut Batch, limit: usize) -> Result<()> {
        let goal = batch.calls.len() + limit.max(1);
        while batch.calls.len() < goal {
            let Some(place) = self.threads.next() else { return self.finish(batch) };
            let key = &self.threads.walks[place].0.call().key;
            let known = self.sites.get(key).copied();
            let Some((site, meaning, is_poll)) =
                known.or_else(|| self.learn_site(self.threads.walks[place].0.call().key))
            else {
                continue;
            };
            let (walk, first_op) = (&self.threads.walks[place].0, batch.ops.len());
            let raw = walk.call();
            for record in walk.records() {
                self.interpreter.add(&Event { record, walk, meaning }, &mut batch.ops);
            }
            let call = Call {
                enter: raw.enter,
                leave: raw.leave,
                site,
                first_op: first_op as u32,
                op_count: (batch.ops.len() - first_op) as u32,
                thread: self.places[place].0,
                kind: raw.kind,
            };
            if is_poll || self.polls.is_some() {
                self.add_with_polls(call, is_poll && call.kind == CallKind::Timed, batch);
            } else {
                batch.calls.push(call);
            }
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.threads.walks.iter().map(|(walk, ())| walk.position()).sum()
    }
}
