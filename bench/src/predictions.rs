//! Holds predictions to reality: predict what a change would do, make the change, and measure.

use ptrace_tests::{Cluster, Json, Mpi, Scratch, number, project_root, rows, run, tool, trace};

use crate::measure::{at_most, median};

const ROUNDS: usize = 3;
/// A core for each, or the ranks would speed each other up by finishing.
const RANKS: u32 = 2;

pub fn fixes() {
    let mpi = Mpi::open_mpi();
    let (mt2d, model) = (path("target/release/mt2d"), path("sample_apps/mt2d/models/graben.toml"));
    let solver = |distribution| mpi.launch(RANKS, &[&*mt2d, &model, "-d", distribution]);
    fix("mt2d, block to cyclic", "load_imbalance", &solver("block"), &solver("cyclic"));
    fix(
        "LAMMPS, with balance",
        "load_imbalance",
        &mpi.launch(RANKS, &lammps(0, 500)),
        &mpi.launch(RANKS, &lammps(1, 500)),
    );

    let program = mpi.build("quadrature.c", &["-O2", "-lm"]);
    for (flaw, kind) in
        [("serial", "serial_code"), ("barrier", "needless_barrier"), ("receiver", "late_receiver")]
    {
        let (flawed, fixed) =
            (mpi.launch(RANKS, &[&program, flaw]), mpi.launch(RANKS, &[&program, flaw, "fixed"]));
        fix(&format!("quadrature, {}", kind.replace('_', " ")), kind, &flawed, &fixed);
    }
}

/// Sets the gain of the finding of this `kind` against the time that the fix really saves. Without such
/// a finding, the prediction is that nothing is saved.
fn fix(what: &str, kind: &str, flawed: &[String], fixed: &[String]) {
    let round = |_| {
        let (before, after) = (trace(flawed).0, trace(fixed).0);
        let finding = rows(&before["findings"]).iter().find(|finding| finding["kind"] == kind);
        let gain_s = finding.map_or(0.0, |finding| number(&finding["gain_s"]));
        [elapsed(&before), elapsed(&before) - gain_s, elapsed(&after)]
    };
    report(what, (0..ROUNDS).map(round).collect(), 5.0, |before, _| before);
}

/// Traces LAMMPS over shared memory, predicts it on two hosts with a slow link, and runs it there.
pub fn slow_link() {
    /// A full Ethernet frame of 1,514 bytes carries 1,448 of TCP's payload.
    const PAYLOAD_SHARE: f64 = 1448.0 / 1514.0;
    let (mpi, cluster, command) = (Mpi::open_mpi(), Cluster::new(RANKS as usize), lammps(1, 200));
    for megabits in [200.0, 50.0] {
        // The smallest bucket, one frame: a real link saves up no idle time, but here that much of each message is free.
        let limit = |port| {
            format!("tc qdisc replace dev port{port} root tbf rate {megabits}mbit burst 1600 limit 16mb")
        };
        cluster.on_switch(&format!("{}; {}", limit(0), limit(1)));
        let bandwidth = (megabits * 1e6 / 8.0 * PAYLOAD_SHARE).to_string();
        let round = |_| {
            let (near, far) = (Scratch::default(), Scratch::default());
            run(&mut near.tracing(&mpi.launch(RANKS, &command))).success();
            let prediction = near.ask(&["predict", "trace", "--latency", "20us", "--bandwidth", &bandwidth]);
            let tracing = [tool(), "-o", "trace", "--no-summary"].map(String::from);
            let launch = [&tracing[..], &cluster.launch(&mpi, 1, &command)].concat();
            run(&mut far.command(&cluster.on(0, &launch))).success();
            [number(&prediction["measured_s"]), number(&prediction["predicted_s"]), elapsed(&far.summary())]
        };
        report(
            &format!("LAMMPS, over {megabits} Mbit/s"),
            (0..ROUNDS).map(round).collect(),
            10.0,
            |_, after| after,
        );
    }
}

/// Each round holds the time before, the predicted time and the time after. The error is a share of `base`.
fn report(what: &str, rounds: Vec<[f64; 3]>, target: f64, base: impl Fn(f64, f64) -> f64) {
    let [before, predicted, after] =
        [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column]).collect()));
    let detail = format!("{before:.2} s before, {predicted:.2} s predicted, {after:.2} s measured");
    at_most(what, 100.0 * (predicted - after).abs() / base(before, after), target, "%", &detail);
}

fn lammps(balanced: u8, steps: u32) -> Vec<String> {
    let options = format!("-log none -var balanced {balanced} -var steps {steps}");
    ["lmp", "-in", &path("tests/programs/slab.lmp")]
        .into_iter()
        .chain(options.split(' '))
        .map(Into::into)
        .collect()
}

fn path(in_project: &str) -> String {
    project_root().join(in_project).to_str().unwrap().into()
}

fn elapsed(summary: &Json) -> f64 {
    number(&summary["elapsed_s"])
}
