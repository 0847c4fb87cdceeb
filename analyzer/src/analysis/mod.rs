//! The analyses: from the event model to a [`Summary`] and to predictions.

mod scenario;
#[allow(dead_code)]
mod scope;
mod sink;

pub use scenario::{Change, Scenario};
pub use scope::{Selection, window};
pub use sink::{Arrival, Moment, PathSegment, Resolved, Sink, Wait};

use crate::model::Trace;
use crate::summary::{Prediction, Summary};
use crate::{Error, Result};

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

/// Every analysis, findings included.
pub fn analyze(
    trace: &dyn Trace,
    selection: &Selection,
    sink: &mut dyn Sink,
    progress: &dyn Progress,
) -> Result<Summary> {
    crate::findings::diagnose(trace, selection, sink, progress)
}

/// [`analyze`] for the whole run, with no sink and no progress.
pub fn summarize(trace: &dyn Trace) -> Result<Summary> {
    analyze(trace, &Selection::default(), &mut (), &|_| {})
}

/// Every analysis but the findings, and a replay of each scenario, in one pass.
pub fn measure(
    _trace: &dyn Trace,
    _selection: &Selection,
    _scenarios: &[Scenario],
    _sink: &mut dyn Sink,
    _progress: &dyn Progress,
) -> Result<(Summary, Vec<Prediction>)> {
    Err(Error::BadRequest("the analysis is not built yet".into()))
}

/// Replays each scenario, all in one pass.
pub fn predict(
    trace: &dyn Trace,
    selection: &Selection,
    scenarios: &[Scenario],
    progress: &dyn Progress,
) -> Result<Vec<Prediction>> {
    Ok(measure(trace, selection, scenarios, &mut (), progress)?.1)
}
