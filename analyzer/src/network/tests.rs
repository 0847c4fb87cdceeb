//! Transports and implied traffic on planted runs.

use std::collections::BTreeMap;

use crate::analysis::Selection;
use crate::builder::{MemoryTrace, Script, TraceBuilder, ms, us};
use crate::diagnose::{analyze, summarize};
use crate::index::{Analyzed, Span};
use crate::model::*;
use crate::present::matrix::Matrix;
use crate::summary::{FindingKind, Medium, Summary};

/// A collective whose blocks have these sizes, for ranks 0, 1 and so on.
pub fn dealing(script: Script, function: &'static str, root: Option<u32>, sizes: &[u64]) -> Script {
    let kind = if root.is_some() { Collective::FromRoot } else { Collective::AllToAll };
    let (context, root, bytes) = (CommId(0).into(), root.map(Rank), sizes.iter().sum());
    let shares = (0..).zip(sizes).map(|(to, &bytes)| Op::Share { to: Rank(to), bytes });
    let ops = [Op::Collective { context, kind, root, bytes, request: None }].into_iter().chain(shares);
    script.call(function, Role::Collective, ops.collect())
}

fn implied_cells(matrix: &Matrix) -> BTreeMap<(usize, usize), u64> {
    matrix.used_cells().map(|(row, column, cell)| ((row, column), cell.implied_bytes)).collect()
}

/// The implied bytes from each rank to each, a row to a word.
fn implied(trace: &MemoryTrace, summary: &Summary) -> String {
    let all = 0..trace.run.ranks.len();
    let matrix = Matrix::of_ranks(&summary.messages, all.clone(), all.clone(), 100);
    let cells = implied_cells(&matrix.with_implied(&summary.network.implied, &trace.run));
    let row =
        |from| all.clone().map(|to| cells.get(&(from, to)).unwrap_or(&0).to_string()).collect::<Vec<_>>();
    all.clone().map(|from| row(from).join(",")).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_collective_implies_what_the_standard_says() {
    use Collective::*;
    let cases = [
        ("MPI_Barrier", Barrier, None, [0, 0, 0], "0,0,0 0,0,0 0,0,0"),
        ("MPI_Ibcast", FromRoot, Some(1), [0, 6, 0], "0,0,0 6,0,6 0,0,0"),
        ("MPI_Scatter", FromRoot, Some(1), [0, 6, 0], "0,0,0 2,0,2 0,0,0"),
        ("MPI_Gatherv", ToRoot, Some(2), [1, 2, 3], "0,0,1 0,0,2 0,0,0"),
        ("MPI_Reduce", ToRoot, Some(0), [4, 4, 4], "0,0,0 4,0,0 4,0,0"),
        ("MPI_Allgatherv", AllToAll, None, [1, 2, 3], "0,1,1 2,0,2 3,3,0"),
        ("MPI_Allreduce", AllToAll, None, [8, 8, 8], "0,8,8 8,0,8 8,8,0"),
        ("MPI_Alltoall", AllToAll, None, [9, 9, 9], "0,3,3 3,0,3 3,3,0"),
        ("MPI_Reduce_scatter_block", AllToAll, None, [6, 6, 6], "0,2,2 2,0,2 2,2,0"),
        ("MPI_Exscan", Scan, None, [5, 5, 5], "0,5,0 0,0,5 0,0,0"),
    ];
    for (function, kind, root, bytes, expected) in cases {
        let once = |rank: u32, r: Script| r.bytes(bytes[rank as usize]).collective(function, kind, root);
        let trace = TraceBuilder::with_ranks(3).each_rank(once).build();
        let summary = summarize(&trace).unwrap();
        assert_eq!(implied(&trace, &summary), expected, "{function}");
        let total: u64 = expected.split([',', ' ']).map(|bytes| bytes.parse::<u64>().unwrap()).sum();
        assert_eq!((summary.network.implied.bytes, summary.messages.bytes), (total, 0), "{function}");
    }
}

#[test]
fn unequal_blocks_are_exact_where_listed_and_never_guessed() {
    let listed = |rank: u32, r| dealing(r, "MPI_Alltoallv", None, &[[9, 1], [2, 9]][rank as usize]);
    let unlisted = |_, r: Script| r.bytes(50).collective("MPI_Alltoallv", Collective::AllToAll, None);
    let trace = TraceBuilder::with_ranks(2).each_rank(listed).each_rank(unlisted).build();
    let summary = summarize(&trace).unwrap();
    assert_eq!((&*implied(&trace, &summary), summary.network.implied.unattributed_bytes), ("0,1 2,0", 100));
}

#[test]
fn subgroups_neighbors_and_selections_reach_only_their_ranks() {
    let trace = TraceBuilder::with_ranks(4)
        .communicator([3, 1])
        .topology(|rank| vec![(rank + 1) % 4])
        .each_rank(|rank, r| if rank % 2 == 1 { r.on(1).bytes(10).allreduce().allreduce() } else { r })
        .each_rank(|_, r| r.on(2).bytes(1).collective("MPI_Neighbor_allgather", Collective::Neighbors, None))
        .each_rank(|_, r| r.on(0).bytes(100).allreduce())
        .build();
    assert_eq!(
        implied(&trace, &summarize(&trace).unwrap()),
        "0,100,100,101 101,0,100,120 100,101,0,100 100,120,101,0"
    );
    let selection = Selection { ranks: Some(vec![Rank(0)]), ..Selection::default() };
    let part = analyze(&trace, &selection, &mut (), &|_| {}).unwrap();
    assert_eq!(implied(&trace, &part), "0,100,100,101 101,0,0,0 100,0,0,0 100,0,0,0");
}

#[test]
fn an_allreduce_of_many_ranks_stays_small_and_fills_blocks_and_hosts() {
    let trace = TraceBuilder::with_ranks(200).ranks_per_host(150).each_rank(|_, r| r.allreduce()).build();
    let summary = summarize(&trace).unwrap();
    let implied = &summary.network.implied;
    assert_eq!((implied.flows.len(), implied.bytes), (200, 8 * 200 * 199));
    let hosts = Matrix::of_hosts(&summary.messages, &trace.run, 10).with_implied(implied, &trace.run);
    let pairs = [((0, 0), 150 * 149), ((0, 1), 150 * 50), ((1, 0), 150 * 50), ((1, 1), 50 * 49)];
    assert_eq!(implied_cells(&hosts), pairs.map(|(cell, pairs)| (cell, 8 * pairs)).into());
}

#[test]
fn a_collective_is_found_on_ranks_that_are_far_apart() {
    // The root runs through its broadcasts at once, blocks of the index ahead of the slowest rank.
    let trace = TraceBuilder::with_ranks(3)
        .each_rank(|rank, r| r.repeat(3000, |_, r| r.compute(us(1 + 10 * i64::from(rank))).bcast(0)))
        .each_rank(|rank, r| {
            dealing(
                r.compute(ms(1)).taking(us(5)),
                "MPI_Scatterv",
                Some(0),
                if rank == 0 { &[1, 2, 3] } else { &[] },
            )
        })
        .build();
    let Analyzed { run, timeline, .. } = Analyzed::of(&trace).unwrap();
    let gathering = |rank: u32, time: Nanos| {
        let call = timeline.call_in(timeline.main_lane(Rank(rank)), Span::new(time, time)).unwrap().unwrap();
        timeline.gathering(&run, &call, &|| false).unwrap().unwrap()
    };
    for (rank, step) in [(0, 1), (2, 21)] {
        let found = gathering(rank, us(2500 * step));
        let lateness: Vec<_> = found.members.iter().map(|member| (member.rank.0, member.lateness)).collect();
        assert_eq!(lateness, [(2, ms(50)), (1, ms(25)), (0, ms(0))]);
    }
    let scatter = gathering(1, ms(34)).traffic;
    let matrix = Matrix::of_ranks(&Default::default(), 0..3, 0..3, 3).with_implied(&scatter, &run);
    assert_eq!(implied_cells(&matrix), [((0, 1), 2), ((0, 2), 3)].into());
}

const SHORT: Transfer = Transfer::Message { least_bytes: 0, most_bytes: 255 };
const LONG: Transfer = Transfer::Message { least_bytes: 1 << 20, most_bytes: u64::MAX };

/// Two ranks bounce a message that takes 10 µs, for 100 ms, beside `compute`.
fn wired(
    per_host: u32,
    lanes: &[&str],
    transfers: &[Transfer],
    setting: (&str, &str),
    compute: Nanos,
) -> Summary {
    let mut trace = TraceBuilder::with_ranks(2)
        .ranks_per_host(per_host)
        .network(us(10), 1e12)
        .rank(0, |r| r.repeat(5000, |_, r| r.send(1).recv(1)).compute(compute))
        .rank(1, |r| r.repeat(5000, |_, r| r.recv(0).send(0)).compute(compute))
        .build();
    let lane = |text: &&str| {
        let words: Vec<String> = text.split(['/', ' ']).map(String::from).collect();
        Lane { transport: words[0].clone(), device: words[1].clone(), roles: words[2..].into() }
    };
    let endpoint = |from: u32| Endpoint {
        from: Rank(from),
        to: Some(Rank(1 - from)),
        transfers: transfers.into(),
        ..Endpoint::default()
    };
    trace.run.mpi_library = Some("Open MPI v4".into());
    trace.run.fabric = Fabric {
        settings: vec![TransportSetting { name: setting.0.into(), value: setting.1.into(), ranks: 2 }],
        routes: vec![Route {
            lanes: lanes.iter().map(lane).collect(),
            rendezvous_bytes: Some((8192, 1 << 18)),
        }],
        endpoints: if lanes.is_empty() { Vec::new() } else { vec![endpoint(0), endpoint(1)] },
        ..Fabric::default()
    };
    summarize(&trace).unwrap()
}

fn cure(summary: &Summary) -> Option<&str> {
    let finding = summary.findings.iter().find(|finding| finding.kind == FindingKind::NetworkWithinHost)?;
    finding.advice.split(" The gain").next()
}

#[test]
fn a_network_within_a_host_is_flagged_with_its_cure_and_gain() {
    let verbs = ["ud_verbs/mlx5_0:1 am am_bw"];
    let summary = wired(2, &verbs, &[SHORT], ("UCX_TLS", "ud_verbs"), ms(0));
    assert_eq!(
        (&summary.transports[0].names[..], summary.transports[0].medium),
        (&["ud_verbs/mlx5_0:1".into()][..], Medium::NetworkWithinHost)
    );
    // Each of 10,000 transfers shrinks from 10 µs to two calls of 0.4 µs, which leaves tiny messages no finding.
    assert_eq!(summary.findings.len(), 1, "{:?}", summary.findings);
    assert!((summary.findings[0].gain_s - 0.092).abs() < 1e-3, "{:?}", summary.findings);
    for (list, expected) in [
        ("ud_verbs", "Set UCX_TLS=ud_verbs,sm,self, or unset it."),
        ("rc,cma,self", "Set UCX_TLS=rc,cma,self,sm, or unset it."),
        ("^sm", "Unset UCX_TLS."),
        ("^posix,tcp,sysv", "Set UCX_TLS='^tcp', or unset it."),
        ("$(x)", "Set UCX_TLS='$(x),sm,self', or unset it."),
    ] {
        // However little it costs this run.
        assert_eq!(cure(&wired(2, &verbs, &[SHORT], ("UCX_TLS", list), ms(60_000))), Some(expected));
    }
    let over_tcp = |compute| wired(2, &[], &[], ("OMPI_MCA_btl", "tcp,self"), compute);
    assert_eq!(cure(&over_tcp(ms(0))), Some("Set OMPI_MCA_btl=tcp,self,vader, or unset it."));
    assert_eq!(cure(&over_tcp(ms(60_000))), None);
}

#[test]
fn two_hosts_idle_endpoints_and_shared_memory_are_not_flagged() {
    let setting = ("UCX_TLS", "tcp");
    assert_eq!(cure(&wired(1, &["tcp/eth0 am"], &[SHORT], setting, ms(0))), None);
    assert_eq!(cure(&wired(2, &["tcp/eth0 am"], &[], setting, ms(0))), None);
    assert_eq!(cure(&wired(2, &["posix/memory am", "tcp/eth0 wireup"], &[SHORT], setting, ms(0))), None);
    assert_eq!(cure(&wired(2, &[], &[], ("OMPI_MCA_btl", "^openib,sm"), ms(0))), None);
}

#[test]
fn a_lane_is_used_or_unused_only_where_the_sizes_settle_it() {
    let lanes = ["sysv/memory am am_bw", "cma/memory rma_bw", "tcp/lo wireup"];
    let between = Transfer::Message { least_bytes: 1 << 14, most_bytes: (1 << 15) - 1 };
    let (yes, no) = (Some(true), Some(false));
    for (transfers, expected) in [
        (&[][..], [no, no, no]),
        (&[SHORT], [yes, no, no]),
        (&[between], [yes, None, no]),
        (&[SHORT, LONG], [yes, yes, no]),
        (&[Transfer::OneSided], [None, None, no]),
    ] {
        let summary = wired(2, &lanes, transfers, ("UCX_TLS", "all"), ms(0));
        assert_eq!(summary.transports[1].names, ["sysv/memory", "cma/memory"]);
        assert!(summary.network.routes[0].lanes.iter().map(|lane| lane.used).eq(expected), "{transfers:?}");
    }
}
