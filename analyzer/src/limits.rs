//! How much input is accepted. `docs/limits.md` lists the same for users.
//!
//! Each limit lies far above real use. A reader checks it before it spends time or memory on the excess.

use std::fmt;
use std::path::Path;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub most: u64,
    /// How many of `most` make one of `what`.
    unit: u64,
    what: &'static str,
}

const fn count(most: u64, what: &'static str) -> Limit {
    Limit { most, unit: 1, what }
}

const fn mebibytes(most: u64, what: &'static str) -> Limit {
    Limit { most: most << 20, unit: 1 << 20, what }
}

const DAY_NS: u64 = 86_400 * 1_000_000_000;

pub const RANKS: Limit = count(ptrace_format::MAX_RANKS as u64, "ranks");
/// They cost memory and time, though the trace spends no byte on them.
pub const RANKS_WITHOUT_FILES: Limit = count(1 << 16, "ranks without a file");
pub const THREADS: Limit = count(u16::MAX as u64, "threads and queues in one rank");
pub const THREADS_IN_ALL: Limit = count(1 << 22, "threads in all");
pub const CORES: Limit = count(1 << 16, "cores in one host");
pub const COMMUNICATORS: Limit = count(1 << 24, "communicators");
/// Communicators with equal groups share one list.
pub const MEMBERS: Limit = count(1 << 27, "members of distinct communicators");
pub const FUNCTIONS: Limit = count(u16::MAX as u64, "MPI functions");
pub const SITES: Limit = count(1 << 22, "call sites and region names");
/// These two keep sums of nanoseconds within 63 bits.
pub const LENGTH: Limit = Limit { most: 52 * DAY_NS, unit: DAY_NS, what: "days of run time" };
pub const LENGTH_IN_ALL: Limit =
    Limit { most: 100 * 365 * DAY_NS, unit: 365 * DAY_NS, what: "years of all ranks' time" };
/// A larger size or count in one call is damage and is taken as this, which keeps sums within 64 bits.
pub const LARGEST_AMOUNT: u64 = 1 << 44;

pub const NAME: Limit = mebibytes(1, "MiB in one name");
pub const NAMES: Limit = mebibytes(1024, "MiB of names");
pub const NOTES: Limit = mebibytes(4096, "MiB of definitions and samples in one rank");

pub const PARAVER_LINE: Limit = mebibytes(16, "MiB in one line");
pub const PARAVER_MESSAGES: Limit = count(u32::MAX as u64, "messages");
/// Real traces unpack to about ten times their size.
pub const GZIP_RATIO: Limit = count(200, "bytes for each compressed byte");

pub const TABLE: Limit = mebibytes(8, "MiB in a table");
pub const TABLE_LINES: Limit = count(100_000, "lines");
pub const TABLE_COLUMNS: Limit = count(1000, "columns");
pub const TABLE_CELLS: Limit = count(1_000_000, "cells");
pub const STUDY: Limit = mebibytes(64, "MiB in a list of runs");
pub const STUDY_RUNS: Limit = count(10_000, "runs in one sweep");
pub const STUDY_RANKS: Limit = count(100_000_000, "ranks or threads in one run");

pub const TOPOLOGY: Limit = mebibytes(16, "MiB in a topology");
pub const TOPOLOGY_NAMES: Limit = count(1 << 20, "hosts and switches");
pub const TOPOLOGY_NAME: Limit = count(255, "bytes in the name of a host or switch");
pub const TOPOLOGY_LEVELS: Limit = count(256, "levels of switches");

impl Limit {
    pub fn check(self, amount: impl TryInto<u64>) -> Result<(), Exceeded> {
        if amount.try_into().is_ok_and(|amount| amount <= self.most) { Ok(()) } else { Err(Exceeded(self)) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.most / self.unit, self.what)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it has more than {0}, which is the limit")]
pub struct Exceeded(pub Limit);

impl Exceeded {
    /// For `map_err`: names the file.
    pub fn by(path: &Path) -> impl Fn(Self) -> Error + '_ {
        move |exceeded| Error::bad_input(path, exceeded)
    }
}

impl From<Exceeded> for String {
    fn from(exceeded: Exceeded) -> Self {
        exceeded.to_string()
    }
}

/// A limit that several things share.
#[derive(Debug)]
pub struct Budget {
    limit: Limit,
    spent: u64,
}

impl Budget {
    pub fn new(limit: Limit) -> Self {
        Self { limit, spent: 0 }
    }

    pub fn spend(&mut self, amount: impl TryInto<u64>) -> Result<(), Exceeded> {
        self.spent = self.spent.saturating_add(amount.try_into().unwrap_or(u64::MAX));
        self.limit.check(self.spent)
    }
}
