//! Scaling studies: speedup, efficiency, the laws that fit them, and what the rest is lost to.
//!
//! `sources` reads studies, traces and tables into one list of runs. `arrange` sorts those into series,
//! and `analyze` works out a [`Scaling`]. `docs/scaling.md` has the formulas.

mod analyze;
mod arrange;
mod fit;
mod isoefficiency;
mod laws;
mod loss;
mod measurements;
mod point;
mod profile;
mod result;
mod sources;
pub mod study;
mod table;
#[cfg(test)]
mod tests;
mod transfers;
mod trend;
mod warnings;

use std::path::PathBuf;

pub use fit::MOST_RANKS;
pub(crate) use measurements::group_by;
pub use result::*;
pub use sources::is_study;
pub use table::{Decimal, TableOptions};

use crate::Result;
use crate::analysis::Progress;

#[derive(Clone, Debug)]
pub struct Options {
    /// The problem grows with the count. A study that was swept as weak needs no telling.
    pub weak: bool,
    pub target_efficiency: f64,
    /// The counts to predict; twice and four times the largest if empty.
    pub predict: Vec<u32>,
    /// Its `size` also chooses among a study's parameters.
    pub table: TableOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self { weak: false, target_efficiency: 0.8, predict: Vec::new(), table: TableOptions::default() }
    }
}

/// Analyzes studies, tables and traces together: each study or table, and all the traces, give series.
pub fn open(paths: &[PathBuf], options: &Options) -> Result<Scaling> {
    open_with_progress(paths, options, &|_| {})
}

/// It takes time only where traces have not been analyzed before.
pub fn open_with_progress(paths: &[PathBuf], options: &Options, progress: &dyn Progress) -> Result<Scaling> {
    Ok(analyze::analyze(sources::read(paths, options, progress)?, options))
}
