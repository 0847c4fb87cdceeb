//! Below MPI: what UCX chose (`transports`), whose data collectives bring to whom (`gifts`, `implied`),
//! and what that asks of a network's links (`topology`). `docs/transports.md` and `docs/alltoall.md`
//! are the manual.

mod gifts;
mod implied;
#[cfg(test)]
mod tests;
pub mod topology;
mod transports;

pub(crate) use gifts::Contribution;
pub(crate) use implied::Tally;
pub(crate) use transports::{SHARED_MEMORY, summarize};
