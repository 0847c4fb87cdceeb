//! Time by function, by call site and by stretch of compute.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Instance, Spread};
use crate::model::{Rank, Role, SiteId};

/// Sums over the ranks and their threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionSummary {
    pub name: String,
    pub role: Role,
    pub calls: u64,
    pub time_s: f64,
    /// The part of `time_s` spent waiting.
    pub wait_s: f64,
    pub payload_bytes: u64,
    pub spread: Spread,
    pub durations: Vec<DurationClass>,
}

/// Sums over the ranks and their threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteSummary {
    pub site_id: SiteId,
    /// The site's label, such as `src/solve.c:88`.
    pub site: String,
    pub function: String,
    pub role: Role,
    pub caller: Option<String>,
    pub calls: u64,
    /// How many of the calls were polls that found nothing.
    pub failed_polls: u64,
    pub time_s: f64,
    /// The part of `time_s` spent waiting.
    pub wait_s: f64,
    pub payload_bytes: u64,
    /// The point-to-point messages sent here, and how many were of at most [`SiteSummary::TINY_BYTES`].
    pub messages: u64,
    pub tiny_messages: u64,
    /// The time inside its calls, less waiting, that lies on the critical path.
    pub critical_s: f64,
    pub spread: Spread,
    pub durations: Vec<DurationClass>,
    pub longest: Option<Instance>,
    /// The [`RankTime::MOST`] ranks that spend most here, most first.
    pub top_ranks: Vec<RankTime>,
}

impl SiteSummary {
    pub const TINY_BYTES: u64 = 1024;
}

/// One rank's share of a site or stretch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankTime {
    pub rank: Rank,
    pub count: u64,
    pub time_s: f64,
    /// The part of `time_s` spent waiting; zero for a stretch.
    pub wait_s: f64,
}

impl RankTime {
    pub const MOST: usize = 8;
}

/// A bar of a histogram whose classes double in width. They run from the first that is not empty to
/// the last. A polling loop is one call here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DurationClass {
    pub from_s: f64,
    pub to_s: f64,
    pub calls: u64,
}

/// The main threads' compute between two MPI calls, named by the call that ends it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    /// None for the compute after a rank's last call.
    pub site_id: Option<SiteId>,
    pub site: String,
    pub function: Option<String>,
    pub caller: Option<String>,
    /// How often it ran, and for how long, summed over the ranks.
    pub count: u64,
    pub time_s: f64,
    pub spread: Spread,
    /// Its time on the critical path, and how far that exceeds its mean over the ranks.
    pub critical_s: f64,
    pub critical_imbalance_s: f64,
    /// The waiting whose root cause it is, on whichever rank.
    pub caused_wait_s: f64,
    /// The part of that which other ranks passed on.
    pub passed_on_s: f64,
    pub longest: Option<Instance>,
    /// The [`RankTime::MOST`] ranks that spend most here, most first.
    pub top_ranks: Vec<RankTime>,
}

impl Stretch {
    /// What stands for the site of a stretch that no call ends.
    pub const LAST: &str = "end of the record";
}

/// Bindings often query the rank or size on the line of the call that the user wrote. For the site of each
/// such query, this is the function of that call.
pub fn written_functions(sites: &[SiteSummary]) -> FxHashMap<SiteId, &str> {
    let (queries, others): (Vec<_>, Vec<_>) = sites.iter().partition(|site| site.role == Role::Management);
    let on_line: FxHashMap<_, _> =
        others.iter().rev().map(|site| (&site.site, site.function.as_str())).collect();
    queries.iter().filter_map(|query| Some((query.site_id, *on_line.get(&query.site)?))).collect()
}
