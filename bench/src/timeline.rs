//! The timeline at size: frames while zooming and panning, the wait for a sharp picture, and memory.

use std::process::Command;

use ptrace_tests::{Scratch, project_root, run};

use crate::generate::Pattern;
use crate::measure::at_most;

pub fn at_size() {
    // An example of the viewer does the measuring, so that this crate needs no GUI library.
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--quiet", "-p", "ptrace-view", "--example", "timeline_speed"]);
    assert!(build.current_dir(project_root()).status().unwrap().success(), "timeline_speed does not build");

    for (ranks, calls) in [(2, 100_000_000), (10_000, 10_000_000)] {
        let scratch = Scratch::default();
        Pattern::Stencil.write(&scratch.path("trace"), ranks, calls);
        run(&mut scratch.tool(&["summary", "trace"])).success();
        let mut example = Command::new(project_root().join("target/release/examples/timeline_speed"));
        let printed = run(example.arg(scratch.path("trace"))).success();
        let figure = |name: &str| -> f64 {
            printed.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).expect(name)
        };
        let what = |figure: &str| format!("{calls:.0e} calls on {ranks} ranks: {figure}");
        let median = |name| format!("median {:.1} ms", figure(name));
        at_most(&what("99% of frames"), figure("frame_p99_ms"), 8.0, "ms", &median("frame_median_ms"));
        at_most(&what("sharp, at worst"), figure("sharp_max_ms"), 100.0, "ms", &median("sharp_median_ms"));
        at_most(&what("memory"), figure("peak_memory_mb"), 500.0, "MB", "");
    }
}
