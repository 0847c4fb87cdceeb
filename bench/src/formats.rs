//! How fast OTF2 is read, beside `otf2-print`, and how fast and in how much memory a run is exported.

use std::fs;

use ptrace_tests::{Scratch, folder_bytes, run, tool};

use crate::generate::Pattern;
use crate::measure::{at_most, interleaved, seconds, with_peak_memory};
use crate::recording::{C_LOOPS, EZTRACE, Loop};

const CALLS: u64 = 10_000_000;
const EXPORTS: [(&str, &[&str]); 4] = [
    ("OTF2", &["--format", "otf2"]),
    ("Perfetto", &["--format", "perfetto"]),
    ("Parquet", &["--format", "parquet"]),
    ("CSV", &["--calls"]),
];

pub fn import() {
    let scratch = Scratch::default();
    Pattern::Stencil.write(&scratch.path("trace"), 2, CALLS);
    run(&mut scratch.tool(&["export", "trace", "--format", "otf2", "-o", "ours"])).success();
    beside_otf2_print("our export", &scratch, "ours/traces.otf2");

    // Each of two ranks sends and receives in an iteration.
    let ping_pong = Loop { iterations: CALLS as u32 / 4, ..C_LOOPS[1] };
    run(&mut scratch.command(&ping_pong.launch(&EZTRACE))).success();
    beside_otf2_print("EZTrace", &scratch, "ez/callcost_trace/eztrace_log.otf2");
}

fn beside_otf2_print(writer: &str, scratch: &Scratch, anchor: &str) {
    let mut first_summary = || {
        let time = seconds(&mut scratch.tool(&["summary", anchor]));
        fs::remove_file(scratch.path(&format!("{anchor}.ptrace-index"))).unwrap();
        time
    };
    let mut print = || run(&mut scratch.command(&["otf2-print", "--silent", anchor])).seconds;
    let [ours, theirs] = interleaved(3, [&mut first_summary, &mut print]);
    let detail = format!("{ours:.2} s, otf2-print {theirs:.2} s");
    at_most(&format!("{writer}: first summary / otf2-print"), ours / theirs, 1.0, "x", &detail);
}

pub fn export() {
    let sizes = [CALLS / 10, CALLS].map(|calls| {
        let scratch = Scratch::default();
        Pattern::Stencil.write(&scratch.path("trace"), 2, calls);
        scratch
    });
    for (name, options) in EXPORTS {
        let [(_, small_peak, _), (time, peak, bytes)] = sizes.each_ref().map(|scratch| {
            fs::create_dir(scratch.path("out")).unwrap();
            let (outcome, peak) =
                with_peak_memory(scratch, &[&[tool(), "export", "trace", "-o", "out/run"], options].concat());
            let bytes = folder_bytes(&scratch.path("out"));
            fs::remove_dir_all(scratch.path("out")).unwrap();
            (outcome.seconds, peak, bytes)
        });
        let detail = format!(
            "{:.1} million calls a second, {} bytes a call",
            CALLS as f64 / time / 1e6,
            bytes / CALLS
        );
        at_most(&format!("{name}: time for a call"), time * 1e9 / CALLS as f64, 200.0, "ns", &detail);
        at_most(
            &format!("{name}: memory at ten times the calls"),
            peak / small_peak,
            1.5,
            "x",
            &format!("{peak:.0} MB"),
        );
    }
}
