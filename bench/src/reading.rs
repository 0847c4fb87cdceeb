//! How fast a trace is analyzed: beside `otf2-print`, and at sizes that cannot be run here.

use std::process::Command;

use ptrace_tests::{Scratch, run, tool};

use crate::generate::Pattern;
use crate::measure::{at_most, interleaved, seconds, with_peak_memory};
use crate::recording::{C_LOOPS, EZTRACE};

pub fn beside_otf2() {
    for each in &C_LOOPS {
        let scratch = Scratch::default();
        let (calls, _) = each.parse(&run(&mut scratch.tracing(&each.launch(&[]))).success());
        run(&mut scratch.command(&each.launch(&EZTRACE))).success();
        let mut first_summary = || {
            // A copy that has never been analyzed.
            let fresh = Scratch::default();
            run(Command::new("cp").arg("-r").arg(scratch.path("trace")).arg(fresh.path("trace"))).success();
            seconds(&mut fresh.tool(&["summary", "trace"]))
        };
        let mut read_otf2 = || {
            run(&mut scratch.command(&["otf2-print", "--silent", "ez/callcost_trace/eztrace_log.otf2"]))
                .seconds
        };
        let [ours, theirs] = interleaved(5, [&mut first_summary, &mut read_otf2]);
        let detail =
            format!("{:.0} ns a call, otf2-print {:.0} ns", ours * 1e9 / calls, theirs * 1e9 / calls);
        at_most(&format!("{}: first summary / otf2-print", each.name), ours / theirs, 0.5, "x", &detail);
    }
}

pub fn at_size() {
    let analyze = |ranks: u32, calls: u64| {
        let scratch = Scratch::default();
        Pattern::Stencil.write(&scratch.path("trace"), ranks, calls);
        let limited = ["sh", "-c", r#"ulimit -n 1024 && exec "$0" summary trace"#, tool()];
        let (first, peak) = with_peak_memory(&scratch, &limited);
        let what = format!("{calls:.0e} calls on {ranks} ranks");
        at_most(
            &format!("{what}: memory"),
            peak,
            500.0,
            "MB",
            &format!("first summary {:.2} s", first.seconds),
        );
        at_most(&format!("{what}: second summary"), seconds(&mut scratch.command(&limited)), 0.5, "s", "");
        at_most(
            &format!("{what}: report"),
            seconds(&mut scratch.tool(&["report", "trace", "-o", "report.html"])),
            2.0,
            "s",
            "",
        );
        let page = scratch.path("report.html").metadata().unwrap().len();
        at_most(&format!("{what}: report size"), page as f64 / 1e6, 5.0, "MB", "");
        first.seconds
    };
    let (small, large) = (analyze(2, 10_000_000), analyze(2, 100_000_000));
    at_most("ten times the calls: time", large / small, 10.0, "x", "");
    analyze(10_000, 10_000_000);
}
