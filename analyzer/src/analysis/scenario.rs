//! What a replay is asked to change.

use crate::model::{Rank, SiteId};
use crate::summary::Messages;

/// Changes that apply together. With none, the replay gives back the measured time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario(pub Vec<Change>);

impl Scenario {
    /// Fills in the run's own latency and bandwidth where its network leaves them open.
    pub fn fitted(&self, messages: &Messages) -> Self {
        let mut fitted = self.clone();
        for change in &mut fitted.0 {
            if let Change::Network { latency_s, bandwidth_bytes_per_s, .. } = change {
                *latency_s = latency_s.or(messages.latency_s);
                *bandwidth_bytes_per_s = bandwidth_bytes_per_s.or(messages.bandwidth_bytes_per_s);
            }
        }
        fitted
    }
}

impl From<Change> for Scenario {
    fn from(change: Change) -> Self {
        Self(vec![change])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Transfers are free. Sends that blocked on the receiver still do.
    IdealNetwork,
    /// Transfers take latency + bytes / bandwidth. What is None is the run's own, as fitted, and free
    /// where its messages do not tell. Each rank sends over a link of its own, unless all of them use one `shared_link`.
    Network { latency_s: Option<f64>, bandwidth_bytes_per_s: Option<f64>, shared_link: bool },
    /// Each rank gets the mean compute time between successive collectives of all ranks.
    Balance,
    /// The same, moving only the work of the stretches that end at these sites.
    BalanceStretches(Vec<SiteId>),
    /// The stretches that end at `sites` run `factor` times as fast on `ranks`. None means all.
    Faster { sites: Option<Vec<SiteId>>, ranks: Option<Vec<Rank>>, factor: f64 },
    /// The calls at these sites take no time, and their collectives wait for nobody.
    RemoveBarriers(Vec<SiteId>),
    /// The sends that these sites start or complete never wait for the receiver.
    NeverBlockSends(Vec<SiteId>),
    /// The time inside the calls at `sites`, waiting aside, is multiplied by `factor`.
    ScaleCalls { sites: Vec<SiteId>, factor: f64 },
    /// The same for the point-to-point calls that move only messages of at most `bytes`.
    ScaleSmallMessages { bytes: u64, factor: f64 },
}
