//! How our own archives say what OTF2 has no record for: in attributes, parameters and a property,
//! which other tools show or ignore. Their ids are their places in the lists here.

use std::sync::Arc;

use super::definitions::Definitions;
use crate::files::input::checksum;
use crate::limits;
use crate::model::{CallKind, Collective, Communicator, Run, SendMode};
use crate::read::soundness;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    /// Its value is a source line, whose id is that of the site.
    Site,
    /// A place in [`CALL_KINDS`], [`SEND_MODES`] or [`COLLECTIVE_KINDS`].
    Kind,
    Comm,
    Channel,
    /// A world rank.
    Peer,
    Tag,
    Bytes,
    Time,
    PollSite,
}

pub const ATTRIBUTES: [&str; 9] = [
    "SOURCE_CODE_LOCATION",
    "kind",
    "communicator",
    "channel",
    "world rank",
    "tag",
    "bytes",
    "nanoseconds",
    "site of the polls",
];

/// The operations that are written as parameters.
pub mod parameter {
    pub const FAILED_POLLS: u32 = 0;
    pub const PROBE: u32 = 1;
    pub const RELEASED: u32 = 2;
    pub const AWAITED: u32 = 3;
    pub const READ: u32 = 4;
    pub const WRITTEN: u32 = 5;
    pub const NAMES: [&str; 6] =
        ["failed polls", "probed tag", "freed request", "awaited request", "bytes read", "bytes written"];
}

pub const CALL_KINDS: [CallKind; 5] =
    [CallKind::Timed, CallKind::Polls, CallKind::Nested, CallKind::Muted, CallKind::Unfinished];
pub const SEND_MODES: [SendMode; 4] =
    [SendMode::Standard, SendMode::Synchronous, SendMode::Buffered, SendMode::Ready];
pub const COLLECTIVE_KINDS: [Collective; 7] = {
    use Collective::*;
    [Barrier, AllToAll, FromRoot, ToRoot, Scan, Neighbors, Window]
};

/// The metrics of set 0, with their units and whether they are totals. The last may be undefined.
pub const USAGE: [(&str, &str, bool); 5] = [
    ("CPU time", "ns", true),
    ("CPU time of the main thread", "ns", true),
    ("main thread in MPI", "#", false),
    ("resident memory", "bytes", false),
    ("main thread's time without a core", "ns", true),
];

/// The name of the properties that, joined, hold a checksum and the [`Run`] as JSON.
pub const NOTES: &str = "ptrace-run::run";

/// The communicators' members are left out, as the groups have them.
pub fn notes(run: &Run) -> serde_json::Result<String> {
    let without_members = |comm: &Communicator| Communicator { members: Arc::default(), ..comm.clone() };
    let communicators = run.communicators.iter().map(without_members).collect();
    let json = serde_json::to_string(&Run { communicators, ..run.clone() })?;
    Ok(format!("{:08x}{json}", checksum(json.as_bytes())))
}

/// None unless the archive is ours and its notes are whole.
pub fn read_notes(definitions: &Definitions) -> Option<Run> {
    let pieces = definitions.node_properties.iter().filter(|&&(name, _)| definitions.string(name) == NOTES);
    let pieces = pieces.map(|&(_, value)| definitions.string(value));
    limits::NAMES.check(pieces.clone().map(str::len).sum::<usize>()).ok()?;
    let text: String = pieces.collect();
    let (stated, json) = text.split_at_checked(8)?;
    let is_whole = u32::from_str_radix(stated, 16) == Ok(checksum(json.as_bytes()));
    let run: Run = serde_json::from_str(json).ok().filter(|_| is_whole)?;
    (run.ranks.len() == definitions.world.as_ref()?.len() && soundness::check(&run).is_ok()).then_some(run)
}
