//! Files with faults, and loads against the formula s(N - s).

use std::path::Path;

use proptest::prelude::*;

use super::Topology;
use crate::analysis::Selection;
use crate::builder::{MemoryTrace, Script, TraceBuilder, ms};
use crate::model::Collective;
use crate::network::tests::dealing;
use crate::summary::LinkReport;

const CASCADE: &str = "SwitchName=a Nodes=n[0-3] Switches=b\nSwitchName=b Nodes=n[4-5]\n";

fn measure(text: &str, bandwidth: Option<f64>, trace: &MemoryTrace) -> crate::Result<LinkReport> {
    Topology::parse(Path::new("topology.conf"), text, bandwidth)?.measure(
        trace,
        &Selection::default(),
        &|_| {},
    )
}

fn hosts(count: u32, script: impl Fn(u32, Script) -> Script) -> MemoryTrace {
    TraceBuilder::with_ranks(count).ranks_per_host(1).each_rank(script).build()
}

fn alltoall(count: u32, block: u64) -> MemoryTrace {
    hosts(count, |_, r| {
        r.bytes(block * u64::from(count)).taking(ms(10)).collective(
            "MPI_Alltoall",
            Collective::AllToAll,
            None,
        )
    })
}

fn bytes(report: &LinkReport, from: &str, to: &str) -> u64 {
    report.links.iter().find(|link| link.from == from && link.to == to).map_or(0, |link| link.bytes)
}

#[test]
fn an_alltoall_is_held_against_its_bottleneck() {
    let report = measure(CASCADE, Some(1e6), &alltoall(6, 1000)).unwrap();
    let (link, exchange) = (&report.links[0], &report.exchanges[0]);
    assert_eq!(
        (&*link.from, &*link.to, link.bytes, link.implied_bytes, link.bound_s),
        ("a", "b", 8000, 8000, Some(0.008))
    );
    assert_eq!((bytes(&report, "n0", "a"), bytes(&report, "b", "n5"), report.links.len()), (5000, 5000, 14));
    assert_eq!((exchange.count, exchange.time_s, exchange.time_over_bound), (1, 0.01, Some(1.25)));
    assert_eq!(measure(CASCADE, None, &alltoall(6, 1000)).unwrap().exchanges[0].bound_s, None);
}

#[test]
fn a_slower_link_is_the_bottleneck_with_fewer_bytes() {
    for (speeds, bandwidth) in [(["8Mbit/s", "100kB/s"], None), (["10", "1"], Some(1e6))] {
        let text = format!(
            "SwitchName=a Nodes=n[0-3] Switches=b LinkSpeed={}\nSwitchName=b Nodes=n[4-5] LinkSpeed={}",
            speeds[0], speeds[1]
        );
        let link = &measure(&text, bandwidth, &alltoall(6, 1000)).unwrap().links[0];
        assert_eq!((&*link.from, &*link.to, link.bound_s), ("b", "n4", Some(0.05)));
    }
}

#[test]
fn copies_and_reductions_cross_a_link_once() {
    let across = |script: &dyn Fn(u32, Script) -> Script| {
        let report = measure(CASCADE, None, &hosts(6, |rank, r| script(rank, r.bytes(60)))).unwrap();
        [bytes(&report, "a", "b"), bytes(&report, "b", "a")]
    };
    let all = |function| move |_, r: Script| r.collective(function, Collective::AllToAll, None);
    assert_eq!(across(&|rank, r| r.bytes(if rank == 0 { 60 } else { 0 }).bcast(0)), [60, 0]);
    assert_eq!(across(&|_, r| r.reduce(5)), [60, 0]);
    assert_eq!(across(&|_, r| r.gather(5)), [240, 0]);
    assert_eq!(across(&|_, r| r.iallreduce().wait()), [60, 60]);
    assert_eq!(across(&|_, r| r.scan()), [60, 0]);
    assert_eq!(across(&all("MPI_Allgather")), [240, 120]);
    assert_eq!(across(&all("MPI_Reduce_scatter_block")), [20, 40]);
    assert_eq!(across(&|_, r| dealing(r, "MPI_Alltoallv", None, &[1, 0, 0, 0, 0, 7])), [28, 2]);
}

#[test]
fn messages_between_collectives_are_one_exchange() {
    let round = |rank: u32, r: Script, bytes| {
        r.compute(ms(50))
            .barrier()
            .bytes(bytes)
            .isend((rank + 3) % 6)
            .taking(ms(30))
            .recv((rank + 3) % 6)
            .wait()
            .barrier()
    };
    let trace =
        hosts(6, |rank, r| [10_000, 10_000, 100].into_iter().fold(r, |r, bytes| round(rank, r, bytes)));
    let report = measure(CASCADE, Some(1e6), &trace).unwrap();
    let found: Vec<_> =
        report.exchanges.iter().map(|it| (it.count, it.link_bytes, it.bound_s, it.time_s)).collect();
    assert_eq!(found, [(2, 20_000, Some(0.02), 0.03), (1, 200, Some(0.0002), 0.03)]);
    assert_eq!((report.links[0].bytes, report.links[0].implied_bytes), (40_200, 0));

    let topology = Topology::parse(Path::new(""), CASCADE, None).unwrap();
    let last =
        topology.measure(&trace, &Selection { from_s: Some(0.18), ..Selection::default() }, &|_| {}).unwrap();
    assert_eq!(last.links[0].bytes, 200);
}

#[test]
fn ranks_of_one_host_use_no_link() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.send(1).allreduce())
        .rank(1, |r| r.recv(0).allreduce())
        .build();
    assert_eq!(measure(CASCADE, Some(1e6), &trace).unwrap(), LinkReport::default());
}

#[test]
fn the_file_may_be_written_in_any_of_slurms_ways() {
    let expected = measure(CASCADE, None, &alltoall(6, 8)).unwrap();
    let text = "\u{feff}# Two switches\r\n\r\n switchname = a \\\r\n\tNODES=n0, N[1-2,3].example.org Switches=\"b\" # top\r\nSwitchName=b Nodes=n4,n5,spare";
    let found = measure(text, None, &alltoall(6, 8)).unwrap();
    assert_eq!((found.exchanges, found.links.len()), (expected.exchanges, expected.links.len()));
}

#[test]
fn each_fault_is_named() {
    for (text, complaint) in [
        ("SwitchName=a Nodes=n[0-3]", "lacks the run's hosts n4, n5"),
        (
            "SwitchName=a Nodes=n[0-5] Switches=b\nSwitchName=b Switches=c\nSwitchName=c Switches=a",
            "line 3: the switches form a loop, a - b - c - a",
        ),
        ("SwitchName=a Nodes=n[0-5] Switches=a", "loop, a - a"),
        (
            "SwitchName=a Nodes=n[0-5]\nSwitchName=x Switches=a\nSwitchName=y Switches=a",
            "line 3: a hangs on both x and y",
        ),
        ("SwitchName=a Nodes=n[0-3] Switches=b\nSwitchName=b Nodes=n[3-5]", "n3 hangs on both a and b"),
        ("SwitchName=a Nodes=n[0-3]\nSwitchName=b Nodes=n[4-5]", "no switch joins the hosts n0 and n4"),
        ("SwitchName=a Nodes=n[0-5] Switches=b", "switch b has no line"),
        ("SwitchName=a Nodes=n0\nSwitchName=a Nodes=n1", "already defined on line 1"),
        ("SwitchName=a Nodes=n0 SwitchName=b", "repeats a key"),
        ("SwitchName=a Node=n0", "\"Node=n0\" is not part of"),
        ("Nodes=n0", "no name"),
        ("SwitchName=a Nodes=n[0-5] LinkSpeed=0", "LinkSpeed=0"),
        ("SwitchName=a Switches=b LinkSpeed=1GB/s\nSwitchName=b Nodes=n[0-5]", "--link-bandwidth"),
        ("SwitchName=a Nodes=n[0-9999999]", "more than 1048576 hosts"),
        ("# nothing", "lists no switch"),
    ] {
        let error = measure(text, None, &alltoall(6, 8)).unwrap_err().to_string();
        assert!(error.starts_with("topology.conf: ") && error.contains(complaint), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    /// The collective's closed form and the messages' routes are two ways to the same loads.
    #[test]
    fn an_alltoall_loads_links_like_its_messages(
        parents in prop::collection::vec(0..100usize, 0..5),
        homes in prop::collection::vec(0..100usize, 2..8),
    ) {
        let (switches, count) = (parents.len() + 1, homes.len() as u32);
        let line = |switch: usize| {
            let below = (1..switches).filter(|&child| parents[child - 1] % child == switch).map(|child| format!("s{child},"));
            let own = (0..homes.len()).filter(|&host| homes[host] % switches == switch).map(|host| format!("n{host},"));
            format!("SwitchName=s{switch} Switches=\"{}\" Nodes=\"{}\"\n", below.collect::<String>(), own.collect::<String>())
        };
        let text: String = (0..switches).map(line).collect();
        let shifts = hosts(count, |rank, r| {
            (1..count).fold(r.bytes(10), |r, shift| r.send((rank + shift) % count).recv((rank + count - shift) % count))
        });
        let loads = |trace| {
            let links = measure(&text, None, trace).unwrap().links;
            links.into_iter().map(|link| (link.from, link.to, link.bytes)).collect::<Vec<_>>()
        };
        let collective = alltoall(count, 10);
        let expected = loads(&collective);
        prop_assert!(expected.iter().all(|link| (1..count).any(|side| link.2 == u64::from(10 * side * (count - side)))));
        prop_assert_eq!(loads(&shifts), expected);
    }
}
