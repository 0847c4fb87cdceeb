//! Holds a run's definitions to the limits and to each other, so that no analysis has to.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::limits::{self, Exceeded};
use crate::model::{Communicator, Endpoint, Nanos, Rank, Run};

/// The end of the time axis.
pub const LATEST: Nanos = Nanos(limits::LENGTH.most as i64);

/// The error is the problem, worded for the user.
pub fn check(run: &Run) -> Result<(), String> {
    within_limits(run)?;
    if is_consistent(run) {
        Ok(())
    } else {
        Err("it is damaged: its definitions contradict each other".into())
    }
}

fn within_limits(run: &Run) -> Result<(), Exceeded> {
    limits::RANKS.check(run.ranks.len())?;
    limits::COMMUNICATORS.check(run.communicators.len())?;
    limits::FUNCTIONS.check(run.functions.len())?;
    limits::SITES.check(run.sites.len() + run.span_names.len())?;
    let mut names = run.command.iter().chain(run.hosts.iter().map(|host| &host.name)).chain(&run.mpi_library);
    names.try_for_each(|name| limits::NAME.check(name.len()))?;
    let mut cores = run.hosts.iter().flat_map(|host| [host.logical_cores, host.physical_cores]).flatten();
    cores.try_for_each(|count| limits::CORES.check(count))?;
    let times = run.ranks.iter().flat_map(|rank| [rank.started, rank.finalized, Some(rank.last_seen)]);
    let length = times.flatten().map(|time| time.0.unsigned_abs()).max().unwrap_or(0);
    limits::LENGTH.check(length)?;
    limits::LENGTH_IN_ALL.check(length.saturating_mul(run.ranks.len() as u64))
}

/// Whether all that is referred to exists.
pub fn is_consistent(run: &Run) -> bool {
    let is_rank = |rank: &Rank| rank.index() < run.ranks.len();
    let mut seen_lists = FxHashSet::default();
    let is_communicator = |comm: &Communicator| {
        (!seen_lists.insert(Arc::as_ptr(&comm.members)) || comm.members.iter().all(is_rank))
            && comm.sources.iter().flatten().all(is_rank)
    };
    let is_endpoint = |endpoint: &Endpoint| {
        endpoint.to.iter().chain([&endpoint.from]).all(is_rank)
            && (endpoint.route as usize) < run.fabric.routes.len()
    };
    let is_length = |time: Nanos| (Nanos::ZERO..=LATEST + LATEST + LATEST).contains(&time);
    !run.ranks.is_empty()
        && run.ranks.iter().filter_map(|rank| rank.host).all(|host| host.index() < run.hosts.len())
        && run.hosts.iter().filter_map(|host| host.clock_error).all(is_length)
        && run.sites.iter().all(|site| site.function.index() < run.functions.len())
        && run.communicators.iter().all(is_communicator)
        && run.fabric.endpoints.iter().all(is_endpoint)
}
