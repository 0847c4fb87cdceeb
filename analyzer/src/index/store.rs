//! Finds a trace's index, or analyzes the trace and writes one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file::{Extent, PartReader, damaged};
use super::timeline::Contents;
use super::writer::IndexWriter;
use super::{Analyzed, Timeline, cache, soundness};
use crate::analysis::{Progress, Selection};
use crate::diagnose;
use crate::files::input;
use crate::model::{Fate, Run, Trace};
use crate::summary::Summary;
use crate::{Error, Result};

/// Checking this much takes about ten milliseconds. Larger indexes are checked as they are read.
const VERIFIED_BYTES: u64 = 16 << 20;

/// The file's table. The fingerprint comes first, so that it is read rightly whatever follows.
#[derive(Serialize, Deserialize)]
struct Table {
    fingerprint: u64,
    run: Extent,
    summary: Extent,
    timeline: Contents,
}

/// One trace and the places where its index may be.
pub(super) struct Store<'a> {
    trace: &'a Path,
    pub places: Vec<PathBuf>,
}

/// An index that is up to date.
pub(super) struct Cached {
    place: PathBuf,
    file: PartReader,
    table: Table,
}

/// A new analysis. Its summary is of use even if the index could not be written.
pub(super) struct Fresh {
    pub run: Run,
    pub summary: Summary,
    pub timeline: Result<Timeline>,
}

impl<'a> Store<'a> {
    pub fn new(trace: &'a Path, cache: Option<&Path>) -> Self {
        Self { trace, places: cache::places(trace, cache) }
    }

    /// What `load` makes of an index that is up to date and that it can read. The user's own comes first:
    /// it may stand in for a damaged one beside the trace, which the user cannot remove.
    pub fn cached<T>(&self, load: impl Fn(Cached) -> io::Result<T>) -> Option<T> {
        self.places.iter().rev().find_map(|place| {
            let file = PartReader::new(input::open_regular(place).ok()?);
            let table: Table = file.table().ok()?;
            let is_current = table.fingerprint == cache::fingerprint(self.trace).ok()?;
            is_current.then(|| load(Cached { place: place.clone(), file, table }).ok())?
        })
    }

    /// Analyzes the trace that `open` gives, and caches the result unless the trace may yet change.
    pub fn analyze(
        &self,
        open: impl Fn() -> Result<Box<dyn Trace>>,
        progress: &dyn Progress,
    ) -> Result<Fresh> {
        let fingerprint = || cache::fingerprint(self.trace).ok();
        let mut before = fingerprint();
        let mut trace = open()?;
        // The first reading of a trace adds the names of its call sites to it.
        let after = fingerprint();
        if after != before {
            (before, trace) = (after, open()?);
        }
        let trace = trace.as_ref();
        let is_running = trace.run().ranks.iter().any(|rank| rank.fate == Fate::Running);
        let Some(fingerprint) = before.filter(|_| !is_running) else {
            return analyze_uncached(trace, progress);
        };
        let Some((place, file)) =
            self.places.iter().find_map(|place| Some((place, cache::begin(place).ok()?)))
        else {
            return analyze_uncached(trace, progress);
        };

        let mut fresh =
            analyze_into(file.try_clone().map_err(Error::io(place))?, place, fingerprint, trace, progress)?;
        if let Ok(timeline) = &mut fresh.timeline
            && cache::publish(&file, place).is_ok()
        {
            timeline.cached_at = Some(place.clone());
        }
        Ok(fresh)
    }
}

impl Cached {
    pub fn summary(&self) -> io::Result<(Run, Summary)> {
        let (run, summary) = (self.file.value(self.table.run)?, self.file.value(self.table.summary)?);
        if soundness::summary_fits(&summary, &run) { Ok((run, summary)) } else { Err(damaged()) }
    }

    pub fn analyzed(self) -> io::Result<Analyzed> {
        let (run, summary) = self.summary()?;
        let is_small = self.file.size()? <= VERIFIED_BYTES;
        let mut timeline = Timeline::load(self.file, self.table.timeline, &run)?;
        if is_small {
            timeline.verify()?;
        }
        timeline.cached_at = Some(self.place);
        Ok(Analyzed { run, summary, timeline })
    }
}

impl Fresh {
    pub fn analyzed(self) -> Result<Analyzed> {
        Ok(Analyzed { run: self.run, summary: self.summary, timeline: self.timeline? })
    }
}

/// Keeps the index in a file without a name.
pub(super) fn analyze_uncached(trace: &dyn Trace, progress: &dyn Progress) -> Result<Fresh> {
    let folder = std::env::temp_dir();
    match tempfile::tempfile_in(&folder) {
        Ok(file) => analyze_into(file, &folder, 0, trace, progress),
        Err(cause) => {
            let summary = diagnose::analyze(trace, &Selection::default(), &mut (), progress)?;
            Ok(Fresh { run: trace.run().clone(), summary, timeline: Err(unwritable(&folder, cause)) })
        }
    }
}

pub(super) fn analyze_into(
    file: File,
    place: &Path,
    fingerprint: u64,
    trace: &dyn Trace,
    progress: &dyn Progress,
) -> Result<Fresh> {
    let run = trace.run().clone();
    let mut writer = IndexWriter::new(file, run.ranks.len());
    let summary = diagnose::analyze(trace, &Selection::default(), &mut writer, progress)?;
    let timeline = writer.finish(trace)?.and_then(|(mut parts, mut timeline)| {
        if let Some(overview) = timeline.overview_worth_storing().map_err(io::Error::other)? {
            timeline.contents.overview = Some(parts.value(&overview)?);
        }
        let (run, summary) = (parts.value(&run)?, parts.value(&summary)?);
        parts.finish(&Table { fingerprint, run, summary, timeline: timeline.contents })?;
        Ok(timeline)
    });
    Ok(Fresh { run, summary, timeline: timeline.map_err(|cause| unwritable(place, cause)) })
}

fn unwritable(place: &Path, cause: io::Error) -> Error {
    let problem =
        format!("the timeline's index cannot be written: {cause}; it needs about 3 bytes for each call");
    Error::bad_input(place, problem)
}
