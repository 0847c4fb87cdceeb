//! The analyses: from the event model to a [`Summary`] and to predictions.
//!
//! The trace is read once, on three threads. `matching` reads the ranks' calls, pairs them and finds their
//! waits. It sends batches of calls to the `profile` and the caller's [`Sink`], and steps to `blame`, which
//! then walks backward for causes and the critical path. It also writes `cues`, from which each `replay` runs.

mod assemble;
mod blame;
mod cues;
mod grid;
mod matching;
mod pass;
mod pauses;
mod pipeline;
mod profile;
mod progress;
mod replay;
mod scenario;
mod scope;
mod sink;
mod slab;
mod spool;
#[cfg(test)]
pub(crate) mod tests;

pub use progress::Progress;
pub use replay::Replayable;
pub use scenario::{Change, Scenario};
pub use scope::{Selection, window};
pub use sink::{Arrival, Moment, PathSegment, Resolved, Sink, Wait};

use self::pass::Pass;
pub(crate) use self::progress::Phase;
pub(crate) use self::scope::Scope;
use crate::Result;
use crate::model::Trace;
use crate::summary::{Prediction, Summary};

/// What the calls alone tell.
pub struct Measured {
    pub summary: Summary,
    /// One for each scenario, on the run's fitted network where the scenario leaves that open.
    pub predictions: Vec<Prediction>,
    pub replayable: Replayable,
}

/// Up to three scenarios cost next to nothing.
pub fn measure(
    trace: &dyn Trace,
    selection: &Selection,
    scenarios: &[Scenario],
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<Measured> {
    Pass::new(trace, selection)?.measure(scenarios, sink, Phase::whole(progress))
}

/// Only matches the calls and hands them to `sink`, which hears of no critical path.
pub fn resolve(
    trace: &dyn Trace,
    selection: &Selection,
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<()> {
    Pass::new(trace, selection)?.resolve(sink, Phase::whole(progress))
}

/// Only matches the calls, for replays.
pub fn replayable(trace: &dyn Trace, selection: &Selection, progress: &dyn Progress) -> Result<Replayable> {
    Pass::new(trace, selection)?.replayable(Phase::whole(progress))
}
