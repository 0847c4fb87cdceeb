//! A `.prv` file's first line, such as `#Paraver (09/10/2019 at 16:08):6082352213_ns:1(4):1:2(1:1,1:1),3`:
//! the date, the length, the nodes, and for each application its tasks' threads and nodes.

use crate::limits;
use crate::model::{Nanos, Rank, ThreadId};
use crate::read::soundness::LATEST;

const MAGIC: &str = "#Paraver";

pub struct Task {
    threads: u64,
    /// Counted from 1.
    pub node: u32,
}

pub struct Header {
    pub length: Nanos,
    nanos_per_unit: u64,
    /// The applications follow each other.
    pub tasks: Vec<Task>,
    /// Where in `tasks` each application starts, and where the last one ends.
    applications: Vec<usize>,
}

impl Header {
    /// The error is the problem, worded for the user.
    pub fn parse(line: &str) -> Result<Self, String> {
        let malformed = || format!("its first line is not a Paraver header, which starts with {MAGIC}");
        let header = Self::split(line).ok_or_else(malformed)?;
        limits::LENGTH.check(header.length.0)?;
        limits::RANKS.check(header.tasks.len())?;
        header.tasks.iter().try_for_each(|task| limits::THREADS.check(task.threads))?;
        limits::THREADS_IN_ALL.check(header.thread_count())?;
        Ok(header)
    }

    fn split(line: &str) -> Option<Self> {
        let (_date, rest) = line.strip_prefix(MAGIC)?.split_once("):")?;
        let [length, _nodes, _count, mut rest] = rest.splitn(4, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (length, nanos_per_unit) = match length.split_once('_').unwrap_or((length, "us")) {
            (length, "ns") => (length, 1),
            (length, "us") => (length, 1_000),
            (length, "ms") => (length, 1_000_000),
            _ => return None,
        };
        let length = length.parse::<u64>().ok()?.saturating_mul(nanos_per_unit);
        let length = Nanos(length.try_into().unwrap_or(i64::MAX));
        let mut header = Self { length, nanos_per_unit, tasks: Vec::new(), applications: vec![0] };
        while let Some((_, after)) = rest.split_once('(') {
            let (tasks, after) = after.split_once(')')?;
            for task in tasks.split(',') {
                let (threads, node) = task.split_once(':')?;
                header.tasks.push(Task { threads: threads.parse().ok()?, node: node.parse().ok()? });
            }
            header.applications.push(header.tasks.len());
            rest = after;
        }
        (!header.tasks.is_empty()).then_some(header)
    }

    pub fn time(&self, units: u64) -> Option<Nanos> {
        Some(Nanos(units.checked_mul(self.nanos_per_unit)?.try_into().ok()?)).filter(|&time| time <= LATEST)
    }

    /// At least 1.
    pub fn thread_count(&self) -> usize {
        self.tasks.iter().map(|task| task.threads.max(1) as usize).sum()
    }

    /// All three are counted from 1.
    pub fn thread(&self, application: u64, task: u64, thread: u64) -> Option<(Rank, ThreadId)> {
        let rank = self.rank(application, task)?;
        (1..=self.tasks[rank.index()].threads)
            .contains(&thread)
            .then(|| (rank, ThreadId((thread - 1) as u16)))
    }

    /// Both are counted from 1.
    pub fn rank(&self, application: u64, task: u64) -> Option<Rank> {
        let &[first, end] = self.applications.get((application as usize).checked_sub(1)?..)?.first_chunk()?;
        (1..=(end - first) as u64).contains(&task).then(|| Rank((first as u64 + task - 1) as u32))
    }
}
