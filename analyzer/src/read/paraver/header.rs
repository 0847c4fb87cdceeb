//! A `.prv` file's first line, such as `#Paraver (09/10/2019 at 16:08):6082352213_ns:1(4):1:2(1:1,1:1),3`:
//! the date, the length, the nodes, and for each application its tasks' threads and nodes.

use crate::model::{Nanos, Rank};
use crate::read::imported::LATEST;

pub const MAGIC: &str = "#Paraver";

pub struct Header {
    pub length: Nanos,
    nanos_per_unit: u64,
    /// Each task's node, counted from 1; the applications follow each other.
    pub nodes: Vec<u32>,
    /// Where in `nodes` each application starts, and where the last one ends.
    applications: Vec<usize>,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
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
        let mut header =
            Self { length: Nanos::ZERO, nanos_per_unit, nodes: Vec::new(), applications: vec![0] };
        header.length = header.time(length.parse().ok()?)?;
        while let Some((_, after)) = rest.split_once('(') {
            let (tasks, after) = after.split_once(')')?;
            for task in tasks.split(',') {
                header.nodes.push(task.split_once(':')?.1.parse().ok()?);
            }
            header.applications.push(header.nodes.len());
            rest = after;
        }
        (!header.nodes.is_empty()).then_some(header)
    }

    pub fn time(&self, units: u64) -> Option<Nanos> {
        Some(Nanos(units.checked_mul(self.nanos_per_unit)?.try_into().ok()?)).filter(|&time| time <= LATEST)
    }

    /// Both are counted from 1.
    pub fn rank(&self, application: u64, task: u64) -> Option<Rank> {
        let &[first, end] = self.applications.get((application as usize).checked_sub(1)?..)?.first_chunk()?;
        (1..=(end - first) as u64).contains(&task).then(|| Rank((first as u64 + task - 1) as u32))
    }
}
