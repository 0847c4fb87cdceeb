//! Traces in memory, written as the situations that they describe.
//!
//! Each rank gets a [`Script`]; [`TraceBuilder::build`] runs the scripts as an MPI would and records the
//! calls. Transfers are free unless a network is given, and scripts that deadlock give a hung trace.
//!
//! ```
//! use ptrace_analyzer::builder::{TraceBuilder, ms};
//!
//! let trace = TraceBuilder::with_ranks(2)
//!     .rank(0, |r| r.compute(ms(30)).at("solve.c:88").send(1))
//!     .rank(1, |r| r.compute(ms(10)).recv(0))
//!     .build();
//! assert_eq!(trace.run.ranks[1].finalized, Some(ms(30)));
//! ```

mod memory;
mod script;
mod simulate;

pub use memory::MemoryTrace;
pub use script::Script;

use crate::model::{Communicator, Host, HostId, Nanos, Rank, RankInfo, Run};

pub const fn ms(count: i64) -> Nanos {
    Nanos::millis(count)
}

pub const fn us(count: i64) -> Nanos {
    Nanos::micros(count)
}

pub struct TraceBuilder {
    run: Run,
    scripts: Vec<Script>,
    latency: Nanos,
    bytes_per_second: f64,
}

impl TraceBuilder {
    /// Standard sends of more bytes than this wait for their receive.
    pub const EAGER_BYTES: u64 = 64 * 1024;

    pub fn with_ranks(count: u32) -> Self {
        let run = Run {
            command: vec!["./app".into()],
            ranks: vec![RankInfo::default(); count as usize],
            ..Run::default()
        };
        let scripts = (0..count).map(|_| Script::default()).collect();
        let builder = Self { run, scripts, latency: Nanos::ZERO, bytes_per_second: f64::INFINITY };
        builder.ranks_per_host(count).communicator(0..count)
    }

    /// Continues one rank's script.
    pub fn rank(mut self, rank: u32, write: impl FnOnce(Script) -> Script) -> Self {
        let script = &mut self.scripts[rank as usize];
        *script = write(std::mem::take(script));
        self
    }

    /// Continues every rank's script.
    pub fn each_rank(self, write: impl Fn(u32, Script) -> Script) -> Self {
        (0..self.scripts.len() as u32).fold(self, |builder, rank| builder.rank(rank, |r| write(rank, r)))
    }

    /// Adds a communicator for [`Script::on`]. The world is number 0, and the first one added is 1.
    pub fn communicator(mut self, members: impl IntoIterator<Item = u32>) -> Self {
        let members = members.into_iter().map(Rank).collect();
        self.run.communicators.push(Communicator { members, ..Communicator::default() });
        self
    }

    /// Adds a communicator of all ranks, each of which receives from its `sources`.
    pub fn topology(mut self, sources: impl Fn(u32) -> Vec<u32>) -> Self {
        let world = self.run.communicators[0].clone();
        let sources = world.members.iter().map(|rank| sources(rank.0).into_iter().map(Rank).collect());
        self.run.communicators.push(Communicator { sources: sources.collect(), ..world });
        self
    }

    /// Fills the hosts `n0`, `n1` and so on in turn.
    pub fn ranks_per_host(mut self, count: u32) -> Self {
        let hosts = (self.scripts.len() as u32).div_ceil(count);
        self.run.hosts =
            (0..hosts).map(|host| Host { name: format!("n{host}"), ..Host::default() }).collect();
        for (rank, info) in (0..).zip(&mut self.run.ranks) {
            info.host = Some(HostId(rank / count));
        }
        self
    }

    /// A message or collective ends latency + bytes / bandwidth after all who take part have come.
    pub fn network(mut self, latency: Nanos, bytes_per_second: f64) -> Self {
        (self.latency, self.bytes_per_second) = (latency, bytes_per_second);
        self
    }

    /// Every rank leaves `MPI_Init` at time 0 and calls `MPI_Finalize` at the end of its script.
    pub fn build(self) -> MemoryTrace {
        simulate::run(self)
    }
}
