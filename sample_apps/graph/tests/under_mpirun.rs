//! Runs the program under a real `mpirun`, and under `ptrace-run`.

use std::fs;
use std::sync::RwLock;

use ptrace_tests::{Mpi, Outcome, Scratch, number, row, run, trace};

/// The test that measures needs the cores to itself.
static CORES: RwLock<()> = RwLock::new(());

fn launch(ranks: u32, options: &[&str]) -> Vec<String> {
    Mpi::open_mpi().launch(ranks, &[&[env!("CARGO_BIN_EXE_graph")], options].concat())
}

fn on_edges(ranks: u32, edges: &str) -> Outcome {
    let (_cores, scratch) = (CORES.read(), Scratch::default());
    fs::write(scratch.path("edges"), edges).unwrap();
    run(&mut scratch.command(&launch(ranks, &["edges", "--check"])))
}

#[test]
fn any_partition_gives_the_serial_results() {
    let _cores = CORES.read();
    let outputs = [(1, "vertices"), (3, "vertices"), (4, "edges")].map(|(ranks, partition)| {
        let options = ["--vertices", "3000", "--degree", "4", "--steps", "20", "--check", "-p", partition];
        run(&mut Scratch::default().command(&launch(ranks, &options))).success()
    });
    assert!(outputs[0].ends_with("agree with a serial run\n"), "{}", outputs[0]);
    assert!(outputs.iter().all(|output| *output == outputs[0]), "{outputs:?}");
}

/// Vertex 3 only leads to vertex 0, so with a = 0.15 / 4 and d = 0.85 the scores are: x3 = a,
/// x0 = a + d (x2 + x3), x1 = a + d x0 / 2 and x2 = a + d (x0 / 2 + x1).
#[test]
fn a_small_edge_list_gives_what_is_worked_out_by_hand() {
    let (a, d) = (0.15 / 4.0, 0.85);
    let x0 = (a + d * (2.0 * a + d * a)) / (1.0 - d * d * (1.0 + d) / 2.0);
    let expected = format!(
        "4 vertices, 5 edges\nbreadth-first search: 3 vertices within 1 edges of vertex 0\nshortest paths: the longest \
         is 3.5\nPageRank: vertex 0 leads with {x0:.9}\nall three agree with a serial run\n"
    );
    assert_eq!(on_edges(5, "# a comment\n0 1 1.5\n1 2 2\n0 2 9\n\n2 0\n3 0\n").success(), expected);
}

#[test]
fn a_bad_line_is_named_once() {
    let outcome = on_edges(2, "0 1\n1 2 -4\n");
    assert!(!outcome.status.success());
    assert_eq!(outcome.stderr.matches("edges, line 2: a weight is").count(), 1, "{}", outcome.stderr);
}

#[test]
fn the_findings_locate_the_imbalance_that_the_edge_partition_removes() {
    let _cores = CORES.write();
    let [by_vertices, by_edges] =
        ["vertices", "edges"].map(|partition| trace(&launch(2, &["--vertices", "50000", "-p", partition])).0);
    let evidence = row(&by_vertices["findings"], "kind", "load_imbalance")["evidence"].as_str().unwrap();
    assert!(evidence.starts_with("Rank 0 computes") && evidence.contains("gather_scores"), "{evidence}");
    assert_eq!(row(&by_vertices["inside"]["spans"], "name", "PageRank")["count"], 2);
    let balance = [&by_vertices, &by_edges].map(|summary| number(&summary["efficiency"]["load_balance"]));
    assert!(balance[0] < 0.72 && balance[1] > 0.8, "{balance:?}");
}
