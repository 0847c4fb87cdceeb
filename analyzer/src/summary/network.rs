//! What lies below MPI: transports, the traffic that collectives imply, and the links of a topology.

use serde::{Deserialize, Serialize};

use super::Instance;
use crate::model::{Rank, TransportSetting};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// What was asked for.
    pub settings: Vec<TransportSetting>,
    /// None if the ranks did not use UCX.
    pub ucx_version: Option<String>,
    /// The pairs of `transports`, counted by what UCX chose; the most used first.
    pub choices: Vec<Choice>,
    /// What endpoints refer to.
    pub routes: Vec<RouteSummary>,
    /// Those beyond a large run's limit, and those whose other end is not known.
    pub endpoints_left_out: u64,
    pub implied: Implied,
    /// None unless a topology was given.
    pub topology: Option<LinkReport>,
}

/// What UCX chose for one rank's messages to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    pub from: Rank,
    pub to: Rank,
    /// The lanes that can carry data, as `transport/device`.
    pub names: Vec<String>,
    pub medium: Medium,
    /// Whether the program sent anything this way, at any time of the run.
    pub used: bool,
    pub endpoints: Vec<EndpointSummary>,
}

/// What short messages travel through; from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Medium {
    #[default]
    Unknown,
    SharedMemory,
    Network,
    NetworkWithinHost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EndpointSummary {
    pub context: Option<u32>,
    pub worker: u32,
    pub endpoint: u32,
    pub used: bool,
    /// Indexes [`Network::routes`].
    pub route: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RouteSummary {
    pub lanes: Vec<LaneSummary>,
    /// Messages are eager below the first size and rendezvous from the second; between, it depends on the call.
    pub rendezvous_bytes: Option<(u64, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaneSummary {
    pub transport: String,
    pub device: String,
    pub roles: Vec<String>,
    /// Follows from its roles and the sizes that the endpoint sent; None where those leave it open.
    pub used: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub names: Vec<String>,
    pub medium: Medium,
    pub pairs: u64,
    pub used_pairs: u64,
}

/// Whose data collectives bring to whom. What the library really sends for that is not recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Implied {
    /// The sum over all flows and their receivers.
    pub bytes: u64,
    /// Payload whose receivers the trace does not tell.
    pub unattributed_bytes: u64,
    /// By giver, then receivers.
    pub flows: Vec<Flow>,
    pub groups: Vec<Vec<Rank>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub from: Rank,
    pub to: Receivers,
    pub calls: u64,
    /// For each receiver, over all the calls.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Receivers {
    Rank(Rank),
    /// All of one of [`Implied::groups`] but the giver itself.
    Group(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkReport {
    /// Each direction that carries anything. The first is the bottleneck, and the others follow by load.
    pub links: Vec<LinkLoad>,
    /// Longest bound first.
    pub exchanges: Vec<Exchange>,
    /// Payload of collectives that is on no link because its receivers are unknown.
    pub unattributed_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkLoad {
    /// A host or a switch.
    pub from: String,
    pub to: String,
    pub bytes: u64,
    /// The part of `bytes` that is the least any algorithm must send for the collectives.
    pub implied_bytes: u64,
    pub bandwidth_bytes_per_s: Option<f64>,
    /// How long the link takes for its bytes.
    pub bound_s: Option<f64>,
}

/// Exchanges of one kind and size. One exchange is a collective, or the messages that arrive between two
/// collectives of all ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// Of the collective, or of the send of the longest message.
    pub function: String,
    pub site: String,
    /// None for a collective.
    pub longest_message_bytes: Option<u64>,
    pub count: u64,
    /// The link that sets the bound, and the bytes on it in one exchange.
    pub link_from: String,
    pub link_to: String,
    pub link_bytes: u64,
    /// Means for one exchange. Its time runs from the first rank's start to the last one's end.
    pub bound_s: Option<f64>,
    pub time_s: f64,
    /// 1 at the bound.
    pub time_over_bound: Option<f64>,
    /// The one with the least time for its bytes.
    pub best_time_over_bound: Option<f64>,
    pub slowest: Instance,
}
