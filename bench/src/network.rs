//! All-to-all schedules on rate-limited switches, and the ping-pong sample beside NetPIPE.

use std::fs;

use ptrace_tests::{Cluster, Json, Mpi, Scratch, Switches, number, project_root, rows, run, tool};

use crate::measure::{at_most, median};

const BLOCK: &str = "1048576";

fn sample(name: &str) -> String {
    project_root().join("target/release").join(name).to_str().unwrap().to_owned()
}

/// Traces `program` on one rank of each host, keeps the trace in `target/bench`, and gives its long exchanges.
fn exchanges(cluster: &Cluster, switches: Switches, mpi: &Mpi, name: &str, program: &[&str]) -> Vec<Json> {
    let folder =
        project_root().join(format!("target/bench/alltoall-{}x{}", switches.count, switches.hosts_each));
    let [trace, topology] =
        [name, "topology.conf"].map(|name| folder.join(name).to_str().unwrap().to_owned());
    fs::create_dir_all(&folder).unwrap();
    fs::remove_dir_all(&trace).ok();
    fs::write(&topology, switches.topology()).unwrap();
    let scratch = Scratch::default();
    let tracing = cluster.on(0, &[tool(), "-o", &trace, "--no-summary"]);
    let outcome = run(scratch.command(&tracing).args(cluster.launch(mpi, 1, program)));
    assert!(outcome.status.success() || outcome.stdout.contains("done"), "{outcome:?}");
    let summary = scratch.ask(&["summary", &trace, "--topology", &topology]);
    let all = rows(&summary["network"]["topology"]["exchanges"]);
    all.iter().filter(|exchange| number(&exchange["link_bytes"]) > 1e6).cloned().collect()
}

pub fn alltoall() {
    for switches in [
        Switches { count: 4, hosts_each: 2, host_rate: 100, trunk_rate: 100 },
        Switches { count: 2, hosts_each: 4, host_rate: 100, trunk_rate: 100 },
    ] {
        let Switches { count, hosts_each, host_rate, trunk_rate } = switches;
        let (cluster, mpich) = (switches.cluster(), Mpi::mpich());
        let tree = vec![format!("({hosts_each})"); count].join(",");
        let program = [&sample("alltoall"), "--tree", &tree, "--block", BLOCK];
        let ours = exchanges(&cluster, switches, &Mpi::open_mpi(), "open-mpi", &program);
        // The samples are built for one MPI only, so MPICH's turn is a C program's.
        let program =
            ["env", &format!("BLOCK={BLOCK}"), &mpich.build("network.c", &[]), "alltoall", "announce"];
        let theirs = exchanges(&cluster, switches, &mpich, "mpich", &program);

        let with_longest = |bytes: Option<usize>| {
            ours.iter().find(|exchange| exchange["longest_message_bytes"] == Json::from(bytes)).unwrap()
        };
        let [open_mpi_s, mpich_s] =
            [with_longest(None), &theirs[0]].map(|exchange| number(&exchange["time_s"]));
        let bound_s = number(&theirs[0]["bound_s"]);
        println!(
            "  {count} switches of {hosts_each} hosts at {host_rate} Mbit/s, trunks at {trunk_rate}: bound {bound_s:.3} s; \
             MPI_Alltoall takes {open_mpi_s:.3} s in Open MPI and {mpich_s:.3} s in MPICH"
        );
        for (name, blocks) in [("direct", 1), ("combining", hosts_each)] {
            let time_s = number(&with_longest(Some(blocks * BLOCK.parse::<usize>().unwrap()))["time_s"]);
            let detail = format!(
                "{time_s:.3} s: {:.2} of Open MPI's, {:.2} of MPICH's",
                time_s / open_mpi_s,
                time_s / mpich_s
            );
            // On two switches, combining ends with phases in which the link between them idles.
            let by_design = match (name, count) {
                ("combining", 2) => {
                    format!("; {:.2}x by design", 1.0 + (blocks - 1) as f64 / blocks.pow(2) as f64)
                }
                _ => String::new(),
            };
            at_most(
                &format!("{name} schedule over the bound"),
                time_s / bound_s,
                1.1,
                "x",
                &(detail + &by_design),
            );
        }
    }
}

pub fn ping_pong() {
    const ROUNDS: usize = 5;
    const SIZES: [f64; 4] = [8.0, 1024.0, 65536.0, 1048576.0];
    let mpi = Mpi::open_mpi_on_ucx();
    for transport in ["sm", "tcp"] {
        let (mut ours, mut theirs) = (SIZES.map(|_| Vec::new()), SIZES.map(|_| Vec::new()));
        for _ in 0..ROUNDS {
            let scratch = Scratch::default();
            let launch = mpi.launch(2, &[&sample("pingpong"), "--largest", BLOCK, "--trips", "500"]);
            run(scratch.tracing(&launch).env("UCX_TLS", transport)).success();
            let summary = scratch.summary();
            let launch = mpi.launch(2, &["NPopenmpi", "-p", "0", "-n", "100", "-u", BLOCK, "-o", "np.out"]);
            run(scratch.command(&launch).env("UCX_TLS", transport)).success();
            let netpipe = fs::read_to_string(scratch.path("np.out")).unwrap();
            for (index, size) in SIZES.into_iter().enumerate() {
                let class = rows(&summary["messages"]["sizes"])
                    .iter()
                    .find(|class| number(&class["min_bytes"]) == size);
                ours[index].push(number(&class.unwrap()["median_transfer_s"]));
                let mut lines = netpipe
                    .lines()
                    .map(|line| line.split_whitespace().flat_map(str::parse).collect::<Vec<f64>>());
                theirs[index].push(lines.find(|line| line[0] == size).unwrap()[2]);
            }
        }
        for ((size, ours), theirs) in SIZES.into_iter().zip(ours).zip(theirs) {
            let spread =
                theirs.iter().copied().fold(0.0, f64::max) - theirs.iter().copied().fold(f64::MAX, f64::min);
            let (ours, theirs) = (median(ours), median(theirs));
            let detail = format!("{:.2} µs in the trace, {:.2} µs in NetPIPE", ours * 1e6, theirs * 1e6);
            // The noise is the range of NetPIPE's own runs, and no less than a tenth.
            let (what, noise) =
                (format!("{transport}, {size} B: difference from NetPIPE"), (spread / theirs).max(0.1));
            at_most(&what, 100.0 * (ours / theirs - 1.0).abs(), 100.0 * noise, "%", &detail);
        }
    }
}
