//! Notes on what lies below MPI: the transport settings that a rank ran with, and what UCX made of them.
//!
//! Contexts, workers and endpoints are numbered from 0 in the order of their creation, and routes in the
//! order of their notes.

use serde::{Deserialize, Serialize};

/// The only variables of the environment that are ever recorded.
pub const SETTINGS: &[&str] = &[
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "UCX_SHM_DEVICES",
    "UCX_RNDV_THRESH",
    "OMPI_MCA_pml",
    "OMPI_MCA_btl",
    "OMPI_MCA_mtl",
    "OMPI_MCA_osc",
    "OMPI_MCA_pml_ucx_tls",
    "OMPI_MCA_pml_ucx_devices",
    "OMPI_MCA_opal_common_ucx_tls",
    "OMPI_MCA_opal_common_ucx_devices",
    "OMPI_MCA_btl_tcp_if_include",
    "OMPI_MCA_btl_tcp_if_exclude",
    "MPIR_CVAR_NOLOCAL",
    "MPIR_CVAR_CH4_NETMOD",
    "FI_PROVIDER",
    "I_MPI_FABRICS",
    "I_MPI_OFI_PROVIDER",
    "I_MPI_SHM",
    "MV2_USE_SHARED_MEM",
];

/// A rank's first endpoints are noted when they are created, and all others when they are first used:
/// MPICH creates one for every rank of the job.
pub const ENDPOINTS_NOTED_UNUSED: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TransportNote {
    Setting {
        name: String,
        value: String,
    },
    Context {
        ucx_version: Option<String>,
    },
    /// `uid` is the same in all processes; None before UCX could tell it.
    Worker {
        context: Option<u32>,
        uid: Option<u64>,
    },
    Route(Route),
    /// `peer` is the uid of the worker at the other end.
    Endpoint {
        number: u32,
        worker: u32,
        peer: Option<u64>,
        route: u32,
    },
    /// The program sent something of this kind for the first time.
    Used {
        endpoint: u32,
        transfer: Transfer,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Transfer {
    /// Its size lies in this range, both ends included.
    Message {
        least_bytes: u64,
        most_bytes: u64,
    },
    OneSided,
}

/// The lanes that UCX chose for an endpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub lanes: Vec<Lane>,
    /// The lowest and the highest size from which a kind of send turns to the rendezvous protocol.
    pub rendezvous_bytes: Option<(u64, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub transport: String,
    pub device: String,
    /// In UCX's words: `am`, `rma_bw`, `wireup` and so on.
    pub roles: Vec<String>,
}

impl Route {
    /// Reads what `ucp_ep_print_info` writes, which is all that every version of UCX offers.
    pub fn parse(info: &str) -> Self {
        let thresholds = || {
            let sends = info.lines().filter(|line| line.contains("tag_send") || line.contains("am_send"));
            sends.filter_map(|line| {
                line.split_once("..<rndv>")?.0.rsplit(['.', ' ']).next()?.parse::<u64>().ok()
            })
        };
        Self {
            lanes: info.lines().filter_map(Lane::parse).collect(),
            rendezvous_bytes: thresholds().min().zip(thresholds().max()),
        }
    }
}

impl Lane {
    /// `lane[1]:  3:rc_mlx5/mlx5_0:1.0 md[3] -> md[3]/ib/sysdev[255] rma_bw#0 am`, where `.0` is a path's number.
    fn parse(line: &str) -> Option<Self> {
        let (own, remote) = line.split_once("lane[")?.1.split_once("]:")?.1.split_once("->")?;
        let (transport, device) = own.split_whitespace().next()?.split_once(':')?.1.split_once('/')?;
        let device = device.rsplit_once('.').map_or(device, |(device, _path)| device);
        let roles = remote.split_whitespace().filter(|word| !word.contains('['));
        let roles = roles.filter_map(|word| word.split('#').next()).map(str::to_owned);
        Some(Self { transport: transport.into(), device: device.into(), roles: roles.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_and_thresholds_are_read() {
        let route = Route::parse(
            "#               peer: <no debug data>
             #                 lane[0]:  1:sysv/memory.0 md[1]     -> md[1]/sysv/sysdev[255] am am_bw#0
             #                 lane[1]: 12:rc_mlx5/mlx5_0:1.1 md[3] -> md[3]/ib/sysdev[0] rma_bw#0 wireup
             #                 lane[2]:  4:tcp/eth0.100.0 md[0]    -> addr[2].md[0]/tcp/sysdev[255] keepalive
             #                 lane[3]: cm tcp
             #                tag_send: 0..<egr/short>..93..<egr/bcopy>..8256..<rndv>..(inf)
             #            tag_send_nbr: 0..<egr/short>..93..<egr/bcopy>..262144..<rndv>..(inf)
             #           tag_send_sync: 0..<egr/bcopy>..(inf)",
        );
        let lanes = route
            .lanes
            .iter()
            .map(|lane| format!("{} {} {}", lane.transport, lane.device, lane.roles.join("+")));
        assert_eq!(
            lanes.collect::<Vec<_>>(),
            ["sysv memory am+am_bw", "rc_mlx5 mlx5_0:1 rma_bw+wireup", "tcp eth0.100 keepalive"]
        );
        assert_eq!(route.rendezvous_bytes, Some((8256, 262144)));
        assert_eq!(Route::parse("tag_send: 0..<rndv>..(inf)").rendezvous_bytes, Some((0, 0)));
        assert_eq!(Route::parse("something else"), Route::default());
    }
}
