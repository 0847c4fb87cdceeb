//! What to fix, and what fixing it would save.

use serde::{Deserialize, Serialize};

use super::Instance;

/// In order of precedence: of two findings that are one problem, the earlier kind explains the later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    SharedCores,
    NetworkWithinHost,
    SlowHost,
    BusyMaster,
    LateReceiver,
    NeedlessBarrier,
    SerialCode,
    #[default]
    LoadImbalance,
    MovingImbalance,
    WaitChain,
    SlowIo,
    TinyMessages,
    TransferBound,
    ThreadImbalance,
    IdleThreads,
    ThreadSynchronization,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub title: String,
    pub evidence: String,
    pub advice: String,
    /// The elapsed time that replay says the remedy would save.
    pub gain_s: f64,
    /// The label of the site to look at.
    pub site: Option<String>,
    pub worst: Option<Instance>,
}
