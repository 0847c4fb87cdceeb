//! Point-to-point traffic.

use serde::{Deserialize, Serialize};

use crate::model::Rank;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Messages {
    pub matched: u64,
    /// Sends that no receive completed, and completed receives without a send.
    pub unmatched: u64,
    /// All that was sent.
    pub bytes: u64,
    /// By sender, then receiver. Beyond [`Pair::MOST`], those with the fewest bytes are left out.
    pub pairs: Vec<Pair>,
    pub pairs_left_out: u64,
    /// All messages, in sums, if pairs are left out.
    pub blocks: Option<Blocks>,
    /// Smallest first; none that is empty.
    pub sizes: Vec<SizeClass>,
    /// Fitted as time = latency + bytes / bandwidth; None where the messages do not tell.
    pub latency_s: Option<f64>,
    pub bandwidth_bytes_per_s: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub from: Rank,
    pub to: Rank,
    pub count: u64,
    pub bytes: u64,
    /// How long either end waited for the other over these messages.
    pub wait_s: f64,
}

impl Pair {
    pub const MOST: usize = 1 << 18;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blocks {
    pub ranks: BlockTraffic,
    pub hosts: BlockTraffic,
}

/// The messages between blocks of consecutive ranks or hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockTraffic {
    pub members_each: u32,
    pub pairs: Vec<BlockPair>,
}

/// Like a [`Pair`]. A block goes by the number of its first member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockPair {
    pub from: u32,
    pub to: u32,
    pub count: u64,
    pub bytes: u64,
    pub wait_s: f64,
}

/// Messages of `min_bytes` to `max_bytes`, both included. The classes double in width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SizeClass {
    pub min_bytes: u64,
    pub max_bytes: u64,
    pub count: u64,
    pub bytes: u64,
    /// How many show their transfer time, because the receiver was there for all of it.
    pub timed: u64,
    /// The mean size of those, and the time of one transfer.
    pub timed_mean_bytes: Option<f64>,
    pub min_transfer_s: Option<f64>,
    pub median_transfer_s: Option<f64>,
    pub mean_transfer_s: Option<f64>,
}
