//! The event model: what every reader yields and all that the analyses know of a trace.
//!
//! A [`Trace`] is its definitions, a [`Run`], which are small and held in memory, and one stream of
//! [`Call`]s per rank, which are read in batches. Ranks are world ranks and times lie on one axis:
//! readers translate both.

mod call;
mod fabric;
mod ids;
mod positions;
mod run;
mod sample;
mod span;

pub use call::*;
pub use fabric::*;
pub use ids::*;
pub use positions::Positions;
pub use ptrace_format::shape::{Collective, Role, SendMode};
pub use run::*;
pub use sample::*;
pub use span::*;

use crate::Result;

pub trait Trace: Send + Sync {
    fn run(&self) -> &Run;

    /// A rank's calls from the start; none for a missing rank. A stream holds no open file between
    /// reads and a few kilobytes of memory, so that one can be open for each of 10,000 ranks.
    fn calls(&self, rank: Rank) -> Result<Box<dyn CallStream + '_>>;

    /// False if no send or receive with a named partner and tag ends as [`Op::Cancelled`].
    fn may_cancel(&self) -> bool {
        true
    }

    /// A rank's resource use over time, in order; empty where the trace has none.
    fn usage(&self, rank: Rank) -> Result<Vec<Usage>>;

    /// Hands a rank's spans to `visit`, each lane's in the order of their ends. There are none unless
    /// [`Run::span_names`] has some.
    fn spans(&self, _rank: Rank, _visit: &mut dyn FnMut(NamedSpan)) -> Result<()> {
        Ok(())
    }

    /// What the frames of [`Self::samples`] refer to.
    fn code(&self) -> &Code {
        static NONE: Code = Code { functions: Vec::new(), places: Vec::new() };
        &NONE
    }

    /// About `most` samples at most: of more, every n-th is kept, with n times the weight.
    fn samples(&self, _rank: Rank, _most: usize) -> Result<Samples> {
        Ok(Samples::default())
    }

    /// In order of time.
    fn resources(&self, _rank: Rank) -> Result<Vec<(Nanos, Resources)>> {
        Ok(Vec::new())
    }

    fn counters(&self, _rank: Rank) -> Result<Vec<Counter>> {
        Ok(Vec::new())
    }
}

/// One rank's calls in the order of entry, its threads merged. The calls of one thread do not overlap.
pub trait CallStream: Send {
    /// Appends about `limit` calls to `batch`. Appends none only at the end.
    fn read(&mut self, batch: &mut Batch, limit: usize) -> Result<()>;

    /// How much of [`RankInfo::stream_size`] has been read.
    fn position(&self) -> u64;
}
