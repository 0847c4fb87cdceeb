//! Writes a run's calls and messages in other tools' formats.
//!
//! Each writer is a [`Sink`] of the analysis, so it sees waits and both ends of a message, and holds
//! only buffers; `spool` sorts the spans on disk. The summary's tables as CSV are in
//! [`crate::present`].

mod csv;
mod listing;
mod otf2;
mod parquet;
mod perfetto;
mod regions;
mod spool;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::analysis::{self, Progress, Scope, Selection, Sink};
use crate::model::Trace;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `calls.csv` and `messages.csv` in a folder.
    Csv,
    /// Parts in the folders `calls` and `messages` of a folder.
    Parquet,
    /// One file.
    Perfetto,
    /// An archive in a folder, with the anchor `traces.otf2`.
    Otf2,
}

/// Writes the selected part of `trace` to `path`, where it appears only once it is whole.
pub fn write(
    trace: &dyn Trace,
    selection: &Selection,
    format: Format,
    path: &Path,
    progress: &dyn Progress,
) -> Result<()> {
    let job = Job { trace, scope: Scope::new(trace.run(), selection)?, selection, progress };
    match format {
        Format::Csv => csv::write(&job, path),
        Format::Parquet => parquet::write(&job, path),
        Format::Perfetto => perfetto::write(&job, path),
        Format::Otf2 if *selection == Selection::default() => otf2::write(&job, path),
        Format::Otf2 => Err(Error::BadRequest(
            "an OTF2 archive holds a whole run, as its messages pair up only from the start; leave out \
             --from, --to and --ranks, or choose another format"
                .into(),
        )),
    }
}

struct Job<'a> {
    trace: &'a dyn Trace,
    scope: Scope,
    selection: &'a Selection,
    progress: &'a dyn Progress,
}

impl Job<'_> {
    fn feed(&self, sink: &mut dyn Sink) -> Result<()> {
        analysis::resolve(self.trace, self.selection, sink, self.progress)
    }
}
