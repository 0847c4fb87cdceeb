//! Carries the matching's output to the threads that use it, in parcels that come back empty.

use std::thread::{Scope, ScopedJoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::Resolved;
use super::blame::{Place, Step};
use super::cues::{CueWriter, LaneId};
use super::spool::Spool;
use crate::model::{Nanos, Rank};
use crate::{Error, Result};

/// A parcel holds this many calls or steps: enough to make waking a thread cheap, and few enough for a
/// core's cache.
const PARCEL: usize = 4096;
const PARCELS_ON_THE_WAY: usize = 8;

/// The sending end of a worker thread.
pub struct Stage<T> {
    full: Sender<Vec<T>>,
    used: Receiver<Vec<T>>,
}

impl<T: Send> Stage<T> {
    /// The worker ends when the stage is dropped, or at its first error.
    pub fn spawn<'scope>(
        threads: &'scope Scope<'scope, '_>,
        mut work: impl FnMut(&[T]) -> Result<()> + Send + 'scope,
    ) -> (Self, Worker<'scope>)
    where
        T: 'scope,
    {
        let ((full, parcels), (done, used)) = (bounded::<Vec<T>>(PARCELS_ON_THE_WAY), unbounded());
        let worker = threads.spawn(move || {
            for parcel in parcels {
                work(&parcel)?;
                done.send(parcel).ok();
            }
            Ok(())
        });
        (Self { full, used }, Worker(worker))
    }

    /// Sends the parcel, and leaves a used one in its place.
    fn exchange(&self, parcel: &mut Vec<T>) -> Result<()> {
        let used = self.used.try_recv().unwrap_or_default();
        // The worker's own error replaces this one.
        self.full
            .send(std::mem::replace(parcel, used))
            .map_err(|_| Error::BadRequest("the analysis stopped".into()))
    }
}

pub struct Worker<'scope>(ScopedJoinHandle<'scope, Result<()>>);

impl Worker<'_> {
    pub fn join(self) -> Result<()> {
        self.0.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Empties what another thread has read. Overwriting it in one sweep fetches its cache lines many at a time;
/// single writes would wait for each, which is slow between cores that share no cache.
fn reclaim<T: Copy>(items: &mut Vec<T>) {
    if let Some(&first) = items.first() {
        items.fill(first);
    }
    items.clear();
}

/// Where the matching puts its batches, steps and cues. What no stage takes is dropped.
#[derive(Default)]
pub struct Outlet {
    batch_stage: Option<Stage<Resolved>>,
    step_stage: Option<Stage<Step>>,
    batches: Vec<Resolved>,
    batched_calls: usize,
    spare: Vec<Resolved>,
    steps: Vec<Step>,
    pub cues: CueWriter,
}

impl Outlet {
    pub fn new(batches: Stage<Resolved>, steps: Stage<Step>) -> Self {
        Self { step_stage: Some(steps), cues: CueWriter::keeping(), ..Self::for_batches(batches) }
    }

    pub fn for_cues() -> Self {
        Self { cues: CueWriter::keeping(), ..Self::default() }
    }

    pub fn for_batches(batches: Stage<Resolved>) -> Self {
        Self { batch_stage: Some(batches), ..Self::default() }
    }

    /// Batches pass from rank to rank, so none keeps far more room than `calls` usually need.
    pub fn empty_batch(&mut self, rank: Rank, calls: usize) -> Resolved {
        let mut resolved = self.spare.pop().unwrap_or_default();
        resolved.rank = rank;
        reclaim(&mut resolved.batch.calls);
        reclaim(&mut resolved.batch.ops);
        reclaim(&mut resolved.waits);
        reclaim(&mut resolved.arrivals);
        resolved.batch.ops.shrink_to(4 * calls);
        resolved.arrivals.shrink_to(calls);
        resolved
    }

    pub fn batch(&mut self, resolved: Resolved) -> Result<()> {
        match &self.batch_stage {
            Some(stage) if !resolved.batch.calls.is_empty() => {
                self.batched_calls += resolved.batch.calls.len();
                self.batches.push(resolved);
                if self.batched_calls >= PARCEL {
                    stage.exchange(&mut self.batches)?;
                    self.spare.append(&mut self.batches);
                    self.batched_calls = 0;
                }
            }
            _ => self.spare.push(resolved),
        }
        Ok(())
    }

    #[inline]
    pub fn step(&mut self, step: Step) {
        if self.step_stage.is_some() {
            self.steps.push(step);
        }
    }

    /// Adds a stretch to the step of the call before it, if that is the last one here.
    #[inline]
    pub fn compute(&mut self, lane: LaneId, place: Place, from: Nanos, to: Nanos) {
        match self.steps.last_mut() {
            Some(step) if step.lane == lane && step.next == step.leave => {
                (step.stretch, step.next) = (place, to)
            }
            _ => self.step(Step { stretch: place, next: to, ..Step::inside(lane, Place::END, from, from) }),
        }
    }

    /// Sends the steps on if they fill a parcel, and puts the cues away if they fill a chunk.
    #[inline]
    pub fn pass_on(&mut self) -> Result<()> {
        if let Some(stage) = self.step_stage.as_ref().filter(|_| self.steps.len() >= PARCEL) {
            stage.exchange(&mut self.steps)?;
            reclaim(&mut self.steps);
        }
        self.cues.put_away_if_full()
    }

    pub fn finish(mut self) -> Result<Spool> {
        self.batch_stage.map_or(Ok(()), |stage| stage.exchange(&mut self.batches))?;
        self.step_stage.map_or(Ok(()), |stage| stage.exchange(&mut self.steps))?;
        self.cues.finish()
    }
}
