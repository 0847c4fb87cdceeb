//! What lies below MPI: the transport settings that the ranks ran with, and the endpoints that UCX made.

pub use ptrace_format::transport::{Lane, Route, Transfer};
use serde::{Deserialize, Serialize};

use super::Rank;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fabric {
    /// By name, then value.
    pub settings: Vec<TransportSetting>,
    pub ucx_version: Option<String>,
    pub routes: Vec<Route>,
    /// In the order of the ranks that own them.
    pub endpoints: Vec<Endpoint>,
    /// Of a large run's, those beyond each rank's share.
    pub endpoints_left_out: u64,
}

/// A variable of the environment, and how many ranks had it with this value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransportSetting {
    pub name: String,
    pub value: String,
    pub ranks: u32,
}

/// Contexts, workers and endpoints are numbered on each rank, in the order of their creation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub from: Rank,
    /// None if no rank of the trace is known to own the other end.
    pub to: Option<Rank>,
    pub context: Option<u32>,
    pub worker: u32,
    pub number: u32,
    /// Indexes [`Fabric::routes`].
    pub route: u32,
    /// The kinds of transfer that the program sent through it.
    pub transfers: Vec<Transfer>,
}
