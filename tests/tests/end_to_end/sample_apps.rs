//! The ping-pong, collectives and all-to-all samples, traced.

use std::process::Command;
use std::sync::Once;

use ptrace_tests::{Mpi, Scratch, assert_near, number, project_root, rows, run, trace};

fn launch(ranks: u32, name: &str, options: &str) -> Vec<String> {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        // All together, as `make test` has built them already.
        let samples = std::fs::read_dir(project_root().join("sample_apps")).unwrap();
        let packages = samples.map(|folder| format!("-p{}", folder.unwrap().file_name().display()));
        let mut cargo = Command::new(env!("CARGO"));
        assert!(cargo.args(["build", "--quiet", "--release"]).args(packages).status().unwrap().success());
    });
    let program = project_root().join("target/release").join(name);
    let words: Vec<&str> = program.to_str().into_iter().chain(options.split_whitespace()).collect();
    Mpi::open_mpi().launch(ranks, &words)
}

#[test]
fn ping_pong_bounces_every_size() {
    let (summary, output) = trace(&launch(2, "pingpong", "--largest 5000 --trips 30"));
    let sizes = rows(&summary["messages"]["sizes"])
        .iter()
        .map(|class| [&class["min_bytes"], &class["count"]].map(number));
    assert!(sizes.eq((0..=12).map(|power| [f64::from(1 << power), 60.0])));
    assert_eq!(output.lines().count(), 1 + 13);
}

#[test]
fn the_tour_gives_the_textbook_results() {
    let output = run(&mut Scratch::default().command(&launch(3, "collectives", "--item-ms 0"))).success();
    let expected = "\
        Barrier 3 ranks | Bcast 42 | Scatter 10 | Gather [10, 20, 30] | Scatterv [0] | Gatherv [0, 101, 102, 203, 204, 205] | \
        Allgather [0, 1, 4] | Alltoall [0, 100, 200] | Reduce (sum) 60 | Reduce (maxloc) 7 on rank 1 | Allreduce 3 | \
        Padded [4, 4, 4] items; their squares add up to 385 | Remainder [3, 3, 4] items; their squares add up to 385 | \
        Even [4, 3, 3] items; their squares add up to 385";
    assert_eq!(
        output.replace('\n', " | ").split_whitespace().collect::<Vec<_>>().join(" "),
        format!("{expected} |")
    );
}

#[test]
fn the_trace_tells_the_deals_apart() {
    // Ten items on four ranks: 3 3 3 3, 2 2 2 4 and 3 3 2 2.
    for (deal, load_balance) in [("padded", 1.0), ("remainder", 2.5 / 4.0), ("even", 2.5 / 3.0)] {
        let (summary, _) = trace(&launch(4, "collectives", &format!("--deal {deal} --item-ms 100")));
        assert_near(deal, number(&summary["efficiency"]["load_balance"]), load_balance, 0.07);
    }
}

#[test]
fn every_schedule_delivers_its_data() {
    for (ranks, tree, algorithms) in
        [(6, "(2),(2),(2)", 3), (6, "3,(3)", 3), (5, "1,(2,(2))", 2), (1, "1", 2)]
    {
        let launch = launch(ranks, "alltoall", &format!("--tree {tree} --block 70001 --repeat 2"));
        let output = run(&mut Scratch::default().command(&launch)).success();
        assert_eq!(output.matches("data checked").count(), algorithms, "{tree}: {output}");
    }
    let refused = run(&mut Scratch::default().command(&launch(2, "alltoall", "--tree 3")));
    assert_eq!(
        (refused.status.success(), refused.stderr.matches("the tree has 3 hosts").count()),
        (false, 1)
    );
}
