//! UCX's transports under Debian's two MPIs, the blocks of collectives, and links between real switches.

use std::fs;

use ptrace_tests::{Cluster, Json, Mpi, Scratch, Switches, number, rows, run, tool, trace};

fn on_ucx() -> [Mpi; 2] {
    [Mpi::open_mpi_on_ucx(), Mpi::mpich()]
}

fn trace_with(transports: &str, launch: &[String]) -> (Json, Scratch) {
    let scratch = Scratch::default();
    let outcome = run(scratch.tracing(launch).env("UCX_TLS", transports).env("MY_SECRET", "hunter2"));
    assert!(outcome.status.success() || outcome.stdout.contains("done"), "{outcome:?}");
    (scratch.summary(), scratch)
}

fn transport(summary: &Json, from: u32, to: u32) -> &Json {
    let found = rows(&summary["transports"]).iter().find(|pair| pair["from"] == from && pair["to"] == to);
    found.unwrap_or_else(|| panic!("nothing from {from} to {to} in {}", summary["transports"]))
}

fn cure(summary: &Json) -> Option<&str> {
    rows(&summary["findings"]).iter().find(|finding| finding["kind"] == "network_within_host")?["advice"]
        .as_str()
}

#[test]
fn tcp_within_a_host_is_flagged_and_its_cure_works() {
    for mpi in on_ucx() {
        let launch = mpi.launch(2, &[&mpi.build("network.c", &[]), "short_and_long", "announce"]);
        let (summary, scratch) = trace_with("tcp", &launch);
        for pair in [transport(&summary, 0, 1), transport(&summary, 1, 0)] {
            assert!(pair["names"][0].as_str().unwrap().starts_with("tcp/") && pair["used"] == true, "{pair}");
        }
        let settings = rows(&summary["network"]["settings"]);
        assert!(
            settings.iter().any(|it| it["name"] == "UCX_TLS" && it["value"] == "tcp" && it["ranks"] == 2)
        );
        let record = fs::read(scratch.path("trace/rank-0.trace")).unwrap();
        assert!(!record.windows(7).any(|bytes| bytes == b"hunter2"));

        let cured = cure(&summary).unwrap().strip_prefix("Set UCX_TLS=").unwrap().split(", ").next().unwrap();
        let (summary, _) = trace_with(cured, &launch);
        assert_eq!((&transport(&summary, 0, 1)["medium"], cure(&summary)), (&"shared_memory".into(), None));
    }
}

#[test]
fn only_what_the_program_sends_counts_as_use() {
    for mpi in on_ucx() {
        let (summary, _) = trace_with("sm,self", &mpi.case(3, "network.c", "short_and_long"));
        let used = rows(&summary["transports"]).iter().filter(|pair| pair["used"] == true);
        let used: Vec<_> = used.map(|pair| (number(&pair["from"]), number(&pair["to"]))).collect();
        assert_eq!(used, [(0.0, 1.0), (1.0, 0.0)], "{}", mpi.cc);
        // Which lanes there are depends on what the kernel allows.
        let lane_use = |from, to, role: &str| {
            let route = number(&transport(&summary, from, to)["endpoints"][0]["route"]) as usize;
            let mut lanes = rows(&summary["network"]["routes"][route]["lanes"]).iter();
            lanes.find(|lane| rows(&lane["roles"]).contains(&role.into())).map(|lane| lane["used"] == true)
        };
        assert_eq!([lane_use(0, 1, "am"), lane_use(1, 0, "am")], [Some(true); 2]);
        assert!(lane_use(0, 1, "rma_bw") != Some(false) && lane_use(1, 0, "rma_bw") != Some(true));
    }
}

#[test]
fn ucx_looks_as_present_or_absent_as_it_is() {
    for mpi in [Mpi::open_mpi(), Mpi::open_mpi_on_ucx(), Mpi::mpich()] {
        let launch = mpi.case(1, "network.c", "probe_for_ucx");
        let untraced = run(&mut Scratch::default().command(&launch)).success();
        let (summary, traced) = trace(&launch);
        if mpi.launcher == Mpi::open_mpi().launcher {
            assert_eq!(untraced, "ucx by name 0, weakly 0\n".repeat(2));
            assert_eq!(
                (rows(&summary["transports"]).len(), &summary["network"]["ucx_version"]),
                (0, &Json::Null)
            );
        }
        assert_eq!(traced, untraced, "{}", mpi.launcher);
    }
}

#[test]
fn tcp_between_hosts_is_not_flagged() {
    let (cluster, mpi, scratch) = (Cluster::new(2), Mpi::open_mpi_on_ucx(), Scratch::default());
    let launch = cluster.launch(&mpi, 1, &[&mpi.build("network.c", &[]), "short_and_long"]);
    run(scratch.command(&cluster.on(0, &[tool(), "-o", "trace"])).args(launch)).success();
    let summary = scratch.summary();
    let pair = transport(&summary, 0, 1);
    assert_eq!(
        (&pair["names"][0], &pair["medium"], cure(&summary)),
        (&"tcp/eth0".into(), &"network".into(), None)
    );
}

#[test]
fn one_sweep_compares_transports() {
    let (mpi, scratch) = (Mpi::open_mpi_on_ucx(), Scratch::default());
    let sweep = ["sweep", "--repeat", "1", "--env", "UCX_TLS=sm,tcp", "-o", "study", "--"];
    let outcome = run(scratch.tool(&sweep).args(mpi.case(2, "network.c", "sizes")));
    assert!(
        outcome.stdout.contains("Bandwidth tcp") && outcome.stdout.contains("UCX chose tcp/"),
        "{outcome:?}"
    );
    for series in rows(&scratch.ask(&["scaling", "study"])["series"]) {
        let sizes: Vec<f64> =
            rows(&series["transfers"]).iter().map(|point| number(&point["bytes"])).collect();
        assert_eq!(sizes, [1.0, 32.0, 1024.0, 32768.0, 1048576.0], "{}", series["label"]);
    }
    run(&mut scratch.tool(&["export", "study", "--format", "svg", "-o", "charts"])).success();
    assert!(scratch.path("charts/latency.svg").exists() && scratch.path("charts/bandwidth.svg").exists());
}

#[test]
fn unequal_blocks_reach_their_ranks_on_any_mpi() {
    for mpi in Mpi::all() {
        let (summary, _) = trace(&mpi.case(3, "network.c", "unequal_blocks"));
        let flows = rows(&summary["network"]["implied"]["flows"]);
        assert_eq!((flows.len(), number(&summary["network"]["implied"]["unattributed_bytes"])), (6, 0.0));
        for flow in flows {
            let (from, to) = (number(&flow["from"]), number(&flow["to"]["rank"]));
            let scattered = if from == 1.0 { 8.0 * (to + 1.0) } else { 0.0 };
            assert_eq!(number(&flow["bytes"]), 2.0 * 4.0 * (10.0 * from + to) + scattered, "{flow}");
        }
    }
}

#[test]
fn a_real_link_keeps_to_the_bound() {
    let switches = Switches { count: 2, hosts_each: 2, host_rate: 1000, trunk_rate: 80 };
    let (cluster, mpi, scratch) = (switches.cluster(), Mpi::open_mpi(), Scratch::default());
    let launch = cluster.launch(&mpi, 1, &["env", "BLOCK=250000", &mpi.build("network.c", &[]), "alltoall"]);
    run(scratch.command(&cluster.on(0, &[tool(), "-o", "trace"])).args(launch)).success();
    fs::write(scratch.path("topology.conf"), switches.topology()).unwrap();
    let summary = scratch.ask(&["summary", "trace", "--topology", "topology.conf"]);
    let exchange = &summary["network"]["topology"]["exchanges"][0];
    assert_eq!(
        [&exchange["count"], &exchange["link_bytes"], &exchange["bound_s"]].map(number),
        [3.0, 1e6, 0.1]
    );
    // The shaper lets two frames through at once.
    assert!(number(&exchange["best_time_over_bound"]) > 0.98, "{exchange}");

    fs::write(scratch.path("topology.conf"), "SwitchName=only Nodes=node[0-2]").unwrap();
    let refused = run(&mut scratch.tool(&["report", "trace", "--topology", "topology.conf"]));
    assert!(
        !refused.status.success() && refused.stderr.contains("lacks the run's host node3"),
        "{refused:?}"
    );
}
