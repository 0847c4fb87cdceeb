//! The real window under Xvfb: how soon its first picture comes, and what it costs while nobody uses it.

use std::path::Path;
use std::sync::LazyLock;

use ptrace_tests::{Scratch, run, tool};

use crate::generate::Pattern;
use crate::measure::{at_most, interleaved, seconds, with_peak_memory};

/// Starts the viewer and prints the clock ticks that it uses in five seconds, after five to settle.
const IDLE_TICKS: &str = r#""$0" "$1" --view timeline & viewer=$!
ticks() { awk '{ print $14 + $15 }' /proc/$viewer/stat; }
sleep 5; before=$(ticks); sleep 5; after=$(ticks); kill $viewer && echo $((after - before))"#;

const SCREEN: [&str; 6] =
    ["env", "XDG_STATE_HOME=/dev/null", "xvfb-run", "-a", "-s", "-screen 0 1400x900x24"];

static VIEWER: LazyLock<String> =
    LazyLock::new(|| Path::new(tool()).with_file_name("ptrace-view").to_str().unwrap().to_owned());

/// The command that ends when a view's first picture is finished.
pub fn screenshot<'a>(trace: &'a str, view: &'a str) -> Vec<&'a str> {
    [&SCREEN[..], &[&VIEWER, trace, "--view", view, "--screenshot", "shot.png"]].concat()
}

pub fn window() {
    let scratch = Scratch::default();
    let analyzed = |name: &str, ranks, calls| {
        Pattern::Stencil.write(&scratch.path(name), ranks, calls);
        run(&mut scratch.tool(&["summary", name])).success();
    };
    analyzed("tiny", 2, 1000);
    for (name, ranks, calls) in [("long", 2, 100_000_000), ("wide", 10_000, 10_000_000)] {
        analyzed(name, ranks, calls);
        let what = format!("{calls:.0e} calls on {ranks} ranks");
        for view in ["overview", "timeline"] {
            let shot = |trace| screenshot(trace, view);
            let time = |trace| seconds(&mut scratch.command(&shot(trace)));
            let [tiny, large] = interleaved(3, [&mut || time("tiny"), &mut || time(name)]);
            let detail = format!("later than a tiny trace's {tiny:.2} s");
            at_most(&format!("{what}: first {view}"), large - tiny, 0.5, "s", &detail);
            at_most(
                &format!("{what}: {view} memory"),
                with_peak_memory(&scratch, &shot(name)).1,
                500.0,
                "MB",
                "",
            );
        }
        let ticks = run(scratch.command(&SCREEN).args(["sh", "-c", IDLE_TICKS, &VIEWER, name])).success();
        at_most(
            &format!("{what}: CPU in 5 idle seconds"),
            ticks.trim().parse::<f64>().unwrap() / 100.0,
            0.0,
            "s",
            "",
        );
    }
}
