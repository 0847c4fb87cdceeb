//! The analyses against planted delays, against the builder's own simulation, and against a plain twin.

mod endings;
pub mod generate;
mod profile;
mod properties;
mod replay;
mod twin;
mod waits;

use super::*;
use crate::builder::{MemoryTrace, TraceBuilder, ms, us};
use crate::model::*;
use crate::summary::*;

fn summary_of(trace: &MemoryTrace) -> Summary {
    selected(trace, &Selection::default())
}

fn selected(trace: &MemoryTrace, selection: &Selection) -> Summary {
    measure(trace, selection, &[], &mut (), &|_| {}).unwrap().summary
}

fn predicted(trace: &MemoryTrace, scenario: impl Into<Scenario>) -> Nanos {
    let predictions =
        measure(trace, &Selection::default(), &[scenario.into()], &mut (), &|_| {}).unwrap().predictions;
    Nanos::from_seconds(predictions[0].predicted_s)
}

fn elapsed(trace: &MemoryTrace) -> Nanos {
    let (start, end) = window(&trace.run);
    end - start
}

/// Kind, rank and length of all waits but those in `MPI_Finalize`.
fn waits(trace: &MemoryTrace) -> Vec<(WaitKind, u32, Nanos)> {
    let waits = summary_of(trace).waits.into_iter().filter(|wait| wait.kind != WaitKind::Finalize);
    waits.map(|wait| (wait.kind, wait.rank.0, Nanos::from_seconds(wait.time_s))).collect()
}

#[track_caller]
fn assert_near(got: f64, expected: f64) {
    assert!((got - expected).abs() <= 1e-8 * expected.abs().max(1.0), "{got}, expected {expected}");
}

/// Keeps what the analysis hands on.
#[derive(Default)]
pub struct Kept {
    pub batches: Vec<Resolved>,
    pub path: Vec<PathSegment>,
}

impl Sink for Kept {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        self.batches.push(resolved.clone());
        Ok(())
    }

    fn critical_path(&mut self, path: &[PathSegment]) -> Result<()> {
        self.path = path.to_vec();
        Ok(())
    }
}

pub fn kept(trace: &MemoryTrace) -> (Summary, Kept) {
    let mut kept = Kept::default();
    (measure(trace, &Selection::default(), &[], &mut kept, &|_| {}).unwrap().summary, kept)
}
