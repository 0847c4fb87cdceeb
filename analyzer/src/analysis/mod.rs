//! The analyses: from the event model to a [`Summary`] and to predictions.
//!
//! One pass does everything, on three threads. `matching` reads the ranks' calls, pairs them, finds
//! their waits and runs the `replay`s. It sends batches of calls to the `profile` and the caller's
//! [`Sink`], and steps to `blame`, which then walks backward for causes and the critical path.

mod assemble;
mod blame;
mod grid;
mod matching;
mod pass;
mod pauses;
mod pipeline;
mod profile;
mod replay;
mod scenario;
mod scope;
mod sink;
mod slab;
#[cfg(test)]
pub(crate) mod tests;

pub use scenario::{Change, Scenario};
pub use scope::{Selection, window};
pub use sink::{Arrival, Moment, PathSegment, Resolved, Sink, Wait};

use self::pass::Passes;
pub(crate) use self::pass::Phase;
pub(crate) use self::scope::Scope;
use crate::Result;
use crate::model::Trace;
use crate::summary::{Prediction, Summary};

/// Hears how far a long job has come. Any `Fn(f64)` is one.
pub trait Progress: Sync {
    /// `fraction` rises from 0 to 1.
    fn advance(&self, fraction: f64);

    /// Once this is true, the job stops soon, with an error.
    fn cancelled(&self) -> bool {
        false
    }
}

impl<F: Fn(f64) + Sync> Progress for F {
    fn advance(&self, fraction: f64) {
        self(fraction);
    }
}

/// What the calls alone tell, and a replay of each scenario. Up to 15 scenarios need no second
/// pass, unless one needs the run's fitted network; up to 3 cost next to nothing.
pub fn measure(
    trace: &dyn Trace,
    selection: &Selection,
    scenarios: &[Scenario],
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<(Summary, Vec<Prediction>)> {
    let (passes, phase) =
        (Passes { trace, scope: Scope::new(trace.run(), selection)? }, Phase::whole(progress));
    if scenarios.len() <= Passes::ALONGSIDE && !scenarios.iter().any(Scenario::needs_fit) {
        return passes.measure(scenarios, sink, phase);
    }
    let (summary, _) = passes.measure(&[], sink, phase.part(0.0, 0.6))?;
    let scenarios: Vec<Scenario> =
        scenarios.iter().map(|scenario| scenario.fitted(&summary.messages)).collect();
    Ok((summary, passes.replay(&scenarios, phase.part(0.6, 1.0))?))
}

/// Only matches the calls and hands them to `sink`, which hears of no critical path.
pub fn resolve(
    trace: &dyn Trace,
    selection: &Selection,
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<()> {
    Passes { trace, scope: Scope::new(trace.run(), selection)? }.resolve(sink, Phase::whole(progress))
}

/// Replays the scenarios, 16 in a pass.
pub fn predict(
    trace: &dyn Trace,
    selection: &Selection,
    scenarios: &[Scenario],
    progress: &dyn Progress,
) -> Result<Vec<Prediction>> {
    if scenarios.iter().any(Scenario::needs_fit) {
        return Ok(measure(trace, selection, scenarios, &mut (), progress)?.1);
    }
    Passes { trace, scope: Scope::new(trace.run(), selection)? }.replay(scenarios, Phase::whole(progress))
}
