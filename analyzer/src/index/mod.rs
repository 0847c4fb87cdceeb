//! The way into a trace for every command and for the viewer: its [`Summary`], computed once and
//! cached, and a [`Timeline`] that answers at any zoom.
//!
//! Both live in one disposable file, `analysis.ptrace-index` in the trace's folder, or in the user's
//! cache if that folder is read-only. It is written in the same pass as the analysis, and rebuilt when
//! the trace or the analyzer has changed or it is damaged. A job that still runs is never cached.
//!
//! The index is complete in itself: each lane's calls in blocks of about a thousand (`codec`), with a
//! digest of each block that stays in memory. Queries use the digests where they can and read the rest.

mod bands;
mod cache;
mod chain;
mod codec;
mod collective;
mod file;
mod links;
mod path;
mod record;
mod search;
mod shares;
mod soundness;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod usage;
mod writer;

use std::path::Path;

pub use bands::{Band, Bands, Shares, even_groups};
pub use chain::{Chain, ChainStep, Root};
pub use collective::{Gathering, Member};
pub use links::{Links, Meeting, Message};
pub use path::PathStep;
pub use record::*;
pub use search::{Cursor, Direction, SiteFilter};
pub use shares::{Classes, Merged, ShareRow, SiteClasses};
pub use timeline::{Stop, Timeline};
pub use usage::{Spread, UsageBin};

use self::store::{Cached, Store};
use crate::analysis::{Progress, Selection};
use crate::diagnose;
use crate::files::user;
use crate::model::{Run, Trace};
use crate::summary::Summary;
use crate::{Result, read};

/// All that is known about a run.
pub struct Analyzed {
    pub run: Run,
    pub summary: Summary,
    pub timeline: Timeline,
}

impl Analyzed {
    /// From the cache if it is there; otherwise the trace is analyzed, and `progress` hears of it.
    pub fn open(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let store = store(path);
        match store.cached(Cached::analyzed) {
            Some(analyzed) => Ok(analyzed),
            None => store.analyze(|| read::open(path), progress)?.analyzed(),
        }
    }

    /// Opens the trace and asks `query`. A large index shows damage only as it is read; it is then rebuilt,
    /// and `query` is asked again.
    pub fn ask<T>(path: &Path, progress: &dyn Progress, query: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let analyzed = Self::open(path, progress)?;
        match query(&analyzed) {
            Err(_) if analyzed.timeline.has_failed() => {
                query(&store(path).analyze(|| read::open(path), progress)?.analyzed()?)
            }
            answer => answer,
        }
    }

    /// Analyzes a trace that is open already, and caches nothing.
    pub fn of(trace: &dyn Trace) -> Result<Self> {
        store::analyze_uncached(trace, &|_| {})?.analyzed()
    }
}

/// Like [`Analyzed::open`], but loads no timeline, and succeeds even where no index can be written.
pub fn summarize(path: &Path, progress: &dyn Progress) -> Result<(Run, Summary)> {
    let store = store(path);
    match store.cached(|cached| cached.summary()) {
        Some(cached) => Ok(cached),
        None => store.analyze(|| read::open(path), progress).map(|fresh| (fresh.run, fresh.summary)),
    }
}

/// The summary of a time range or of some ranks. Only the whole run's is cached.
pub fn summarize_part(path: &Path, selection: &Selection, progress: &dyn Progress) -> Result<(Run, Summary)> {
    if *selection == Selection::default() {
        return summarize(path, progress);
    }
    let trace = read::open(path)?;
    Ok((trace.run().clone(), diagnose::analyze(&*trace, selection, &mut (), progress)?))
}

/// Whether opening the trace will be instant.
pub fn is_cached(path: &Path) -> bool {
    store(path).cached(|_| Ok(())).is_some()
}

fn store(path: &Path) -> Store<'_> {
    Store::new(path, user::cache().map(|cache| cache.join("indexes")).as_deref())
}
