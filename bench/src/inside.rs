//! What sampling and regions cost, and whether the hot spots are those that `perf` finds.

use std::collections::BTreeMap;

use ptrace_tests::ledger::figure;
use ptrace_tests::{Mpi, Scratch, number, row, rows, run, tool, trace};

use crate::measure::{at_most, interleaved};

const MELT: &str = "/usr/share/lammps/examples/melt/in.melt";

pub fn all() {
    let mpi = Mpi::open_mpi();
    let program = mpi.build("samples.c", &["-O2"]);
    let printed = |case: &[&str], wrapper: &[&str], key: &str| {
        let launch = mpi.launch(1, &[wrapper, &[&program], case].concat());
        figure(&run(&mut Scratch::default().command(&launch)).success(), key)
    };
    let traced = [tool(), "--no-summary"];

    let lost = |wrapper: &[&str]| 100.0 * printed(&["gaps"], wrapper, "lost");
    let [base, ours] = interleaved(5, [&mut || lost(&[]), &mut || lost(&traced)]);
    let detail = format!("interruptions take {ours:.2}% of a bound thread's time, and {base:.2}% untraced");
    at_most("time lost to sampling", ours - base, 1.0, "%", &detail);

    let cost = |key| printed(&["cost", "3000000"], &traced, key);
    let [region, call] = interleaved(5, [&mut || cost("region"), &mut || cost("call")]);
    at_most("a region, begun and ended", region, call, "ns", "the target is a traced send to MPI_PROC_NULL");

    let (summary, _) = trace(&mpi.launch(1, &[&program, "split"]));
    let heavy = 100.0 * number(&row(&summary["hotspots"], "function", "heavy")["share"]);
    at_most("error in a planted 3:1 split", (heavy - 75.0).abs(), 5.0, "pt", &format!("{heavy:.1}%"));
    beside_perf(&mpi);
}

/// Both sample one and the same run. Shares are of the time in LAMMPS's own library.
fn beside_perf(mpi: &Mpi) {
    let scratch = Scratch::default();
    let input = std::fs::read_to_string(MELT).unwrap() + "run 2000\n";
    std::fs::write(scratch.path("in.melt"), input).unwrap();
    let perf =
        "perf record -q --no-buildid-cache -e cpu-clock:u -F 997 -o perf.data lmp -in in.melt -log none";
    run(&mut scratch.tracing(&mpi.launch(1, &perf.split(' ').collect::<Vec<_>>()))).success();

    let report = "perf report -i perf.data --stdio -F sample,dso,sym -t ;".split(' ').collect::<Vec<_>>();
    let report = run(&mut scratch.command(&report)).success();
    let in_lammps =
        report.lines().filter_map(|line| match line.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [samples, module, name] if module.starts_with("liblammps") => {
                Some((name.strip_prefix("[.] ")?.to_owned(), samples.parse::<f64>().ok()?))
            }
            _ => None,
        });
    let theirs = shares(in_lammps);
    let summary = scratch.summary();
    let in_lammps = rows(&summary["hotspots"])
        .iter()
        .filter(|row| row["module"].as_str().unwrap().starts_with("liblammps"));
    let ours: BTreeMap<_, _> =
        shares(in_lammps.map(|row| (row["function"].as_str().unwrap().to_owned(), number(&row["time_s"]))))
            .into_iter()
            .collect();
    for (name, share) in theirs.iter().take(3) {
        let own = ours.get(name).copied().unwrap_or(0.0);
        let detail = format!("{own:.1}% against perf's {share:.1}%");
        at_most(name.trim_start_matches("LAMMPS_NS::"), (own - share).abs(), 5.0, "pt", &detail);
    }
}

/// In percent, largest first.
fn shares(amounts: impl Iterator<Item = (String, f64)>) -> Vec<(String, f64)> {
    let mut amounts: Vec<_> = amounts.collect();
    amounts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f64 = amounts.iter().map(|(_, amount)| amount).sum();
    assert!(total > 0.0, "no samples in LAMMPS");
    amounts.into_iter().map(|(name, amount)| (name, 100.0 * amount / total)).collect()
}
