//! Who waits for whom at the end of a run that hangs or was killed.

use serde::{Deserialize, Serialize};

use crate::model::{Rank, SiteId, ThreadId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hang {
    /// The diagnosis in a sentence or two.
    pub verdict: String,
    /// The calls that were never left, by rank.
    pub blocked: Vec<Blocked>,
    /// A deadlock: each rank waits for the next, and the last for the first. Empty if there is none.
    pub cycle: Vec<Rank>,
    /// Ranks that others wait for and that wait for nobody: dead, computing or missing.
    pub holding_up: Vec<Rank>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blocked {
    pub rank: Rank,
    pub thread: ThreadId,
    pub function: String,
    pub site: String,
    pub site_id: SiteId,
    /// When it entered the call, and how long it had been there when its record ends.
    pub since_s: f64,
    pub for_s: f64,
    /// The first [`Blocked::MOST_NAMED`] of the `waits_for_count` ranks that have yet to do their part.
    pub waits_for: Vec<Rank>,
    pub waits_for_count: u32,
    /// It waits for a message from any source.
    pub any_source: bool,
    /// The tag of the first message that it waits for.
    pub tag: Option<i32>,
}

impl Blocked {
    pub const MOST_NAMED: usize = 8;
}
