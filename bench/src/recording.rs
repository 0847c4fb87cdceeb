//! What tracing costs the program, beside EZTrace.

use std::fs;

use ptrace_tests::{Mpi, Outcome, Scratch, folder_bytes, run, tool};

use crate::measure::{at_most, interleaved, seconds, with_peak_memory};

pub const EZTRACE: [&str; 5] = ["eztrace", "-t", "openmpi", "-o", "ez"];

/// One loop of a benchmark program, which prints rank 0's calls and the loop's seconds.
pub struct Loop {
    pub name: &'static str,
    pub source: &'static str,
    pub ranks: u32,
    pub iterations: u32,
}

pub const C_LOOPS: [Loop; 5] = [
    Loop { name: "self", source: "callcost.c", ranks: 1, iterations: 1_000_000 },
    Loop { name: "pingpong", source: "callcost.c", ranks: 2, iterations: 1_000_000 },
    Loop { name: "allreduce", source: "callcost.c", ranks: 2, iterations: 1_000_000 },
    Loop { name: "iprobe", source: "callcost.c", ranks: 1, iterations: 3_000_000 },
    Loop { name: "irregular", source: "callcost.c", ranks: 2, iterations: 700_000 },
];

impl Loop {
    /// The launch, with `wrapper` around each rank.
    pub fn launch(&self, wrapper: &[&str]) -> Vec<String> {
        let mpi = Mpi::open_mpi();
        let (program, iterations) = (mpi.build(self.source, &["-O2"]), self.iterations.to_string());
        mpi.launch(self.ranks, &[wrapper, &[&program, self.name, &iterations]].concat())
    }

    /// All ranks' calls, and the nanoseconds of one.
    pub fn parse(&self, output: &str) -> (f64, f64) {
        let numbers =
            |line: &str| line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>();
        let printed = output.lines().filter_map(numbers).find(|numbers| numbers.len() == 2).unwrap();
        (printed[0] * f64::from(self.ranks), printed[1] * 1e9 / printed[0])
    }

    /// The nanoseconds of an untraced call, those that we add, and those that EZTrace adds.
    fn added(&self) -> (f64, f64, f64) {
        let time = |wrapper: &[&str], is_traced| {
            self.parse(&run_in_scratch(&self.launch(wrapper), is_traced).success()).1
        };
        let [base, ours, theirs] = interleaved(
            7,
            [&mut || time(&[], false), &mut || time(&[], true), &mut || time(&EZTRACE, false)],
        );
        (base, ours - base, theirs - base)
    }

    fn report_time(&self, label: &str) {
        let (base, ours, theirs) = self.added();
        let detail = format!("EZTrace {theirs:.0} ns, ratio {:.2}; untraced {base:.0} ns", ours / theirs);
        at_most(&format!("{label}: time added per call"), ours, theirs / 4.0, "ns", &detail);
    }

    fn report_disk(&self) {
        let scratch = Scratch::default();
        let (calls, _) = self.parse(&run(&mut scratch.tracing(&self.launch(&[]))).success());
        let bare = folder_bytes(&scratch.path("trace")) as f64 / calls;
        scratch.summary();
        run(&mut scratch.command(&self.launch(&EZTRACE))).success();
        let [ours, theirs] = ["trace", "ez"].map(|folder| folder_bytes(&scratch.path(folder)) as f64 / calls);
        let detail = format!("{bare:.2} B without the index; EZTrace {theirs:.1} B");
        at_most(&format!("{}: disk per call, with the index", self.name), ours, theirs / 4.0, "B", &detail);
    }
}

fn run_in_scratch(launch: &[String], is_traced: bool) -> Outcome {
    let scratch = Scratch::default();
    fs::write(scratch.path("hpccinf.txt"), hpcc_input()).unwrap();
    run(&mut if is_traced { scratch.tracing(launch) } else { scratch.command(launch) })
}

pub fn calls() {
    C_LOOPS.iter().for_each(|each| each.report_time(each.name));
    Loop { name: "self", source: "callcost.F90", ranks: 1, iterations: 1_000_000 }
        .report_time("self from Fortran");
    Loop { name: "threads", source: "callcost.c", ranks: 1, iterations: 3_000_000 }
        .report_time("two threads at once");
}

pub fn footprint() {
    C_LOOPS.iter().for_each(Loop::report_disk);

    let long = Loop { iterations: 20_000_000, ..C_LOOPS[0] };
    let peak = |wrapper: &[&str]| {
        let scratch = Scratch::default();
        let launch = long.launch(&["/usr/bin/time", "-f", "%M", "-o", "rank-peak"]);
        with_peak_memory(
            &scratch,
            &[wrapper, &launch.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
        );
        fs::read_to_string(scratch.path("rank-peak")).unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    at_most("memory added to a rank, 6e7 calls", peak(&[tool(), "--no-summary"]) - peak(&[]), 10.0, "MB", "");

    let empty = Loop { iterations: 0, ..C_LOOPS[1] }.launch(&[]);
    let scratch = Scratch::default();
    let [base, ours] = interleaved(
        15,
        [&mut || seconds(&mut scratch.command(&empty)), &mut || seconds(&mut scratch.tool(&empty))],
    );
    at_most(
        "time added to an empty program, with summary",
        (ours - base) * 1e3,
        50.0,
        "ms",
        &format!("untraced {:.0} ms", base * 1e3),
    );
}

/// HPCC's example input, on a 1 x 2 grid and large enough to run for some seconds.
pub fn hpcc_input() -> String {
    let example = fs::read_to_string("/usr/share/doc/hpcc/examples/_hpccinf.txt").unwrap();
    let line = |line: &str| match line.split_whitespace().nth(1) {
        Some("Ns") => "2000 Ns\n".into(),
        Some("Ps") => "1 Ps\n".into(),
        _ => format!("{line}\n"),
    };
    example.lines().map(line).collect()
}

pub fn hpcc() {
    let time = |is_traced| {
        let outcome = run_in_scratch(&Mpi::open_mpi().launch(2, &["hpcc"]), is_traced);
        assert!(outcome.status.success(), "{outcome:?}");
        outcome.seconds
    };
    let [base, ours] = interleaved(5, [&mut || time(false), &mut || time(true)]);
    at_most(
        "HPCC on two ranks, slowdown",
        (ours / base - 1.0) * 100.0,
        15.0,
        "%",
        &format!("untraced {base:.1} s"),
    );
}
