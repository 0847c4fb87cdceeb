//! Interleaved repeats, peak memory, and the line that sets a figure beside its target.

use std::fs;
use std::process::Command;

use ptrace_tests::{Outcome, Scratch, run};

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each contender's median over `rounds`, taking turns so that a slow minute hits all alike.
pub fn interleaved<const N: usize>(rounds: usize, mut contenders: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..rounds).map(|_| contenders.each_mut().map(|measure| measure())).collect();
    std::array::from_fn(|contender| median(rounds.iter().map(|round| round[contender]).collect()))
}

/// Prints one result, where less is better.
pub fn at_most(what: &str, measured: f64, target: f64, unit: &str, detail: &str) {
    let verdict = if measured <= target { "met   " } else { "MISSED" };
    println!("  {verdict} {what:<46} {measured:>8.2} {unit:<3} (target {target:.2})  {detail}");
}

/// Runs `words`, which must succeed, and gives the peak resident megabytes of its largest process.
pub fn with_peak_memory(scratch: &Scratch, words: &[&str]) -> (Outcome, f64) {
    let outcome = run(scratch.command(&["/usr/bin/time", "-f", "%M", "-o", "peak"]).args(words));
    assert!(outcome.status.success(), "{outcome:?}");
    (outcome, fs::read_to_string(scratch.path("peak")).unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6)
}

/// The wall time of a command that must succeed.
pub fn seconds(command: &mut Command) -> f64 {
    let outcome = run(command);
    assert!(outcome.status.success(), "{outcome:?}");
    outcome.seconds
}
