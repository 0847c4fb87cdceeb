//! Measures each speed target and prints it beside the figure. A miss is reported, not an error.
//!
//! `ptrace-bench [GROUP]...` runs groups, all by default; `shapes` stands for all of [`SHAPES`].
//! `ptrace-bench generate PATTERN FOLDER RANKS CALLS` writes a trace of any size.

mod formats;
mod generate;
mod inside;
mod measure;
mod network;
mod predictions;
mod reading;
mod recording;
mod scaling;
mod shapes;
mod timeline;
mod viewer;

use std::process::ExitCode;

use generate::Pattern;
use shapes::SHAPES;

const GROUPS: &[(&str, fn())] = &[
    ("calls", recording::calls),
    ("footprint", recording::footprint),
    ("hpcc", recording::hpcc),
    ("reading", reading::beside_otf2),
    ("size", reading::at_size),
    ("inside", inside::all),
    ("timeline", timeline::at_size),
    ("scaling", scaling::hundred_runs),
    ("import", formats::import),
    ("export", formats::export),
    ("viewer", viewer::window),
    ("fixes", predictions::fixes),
    ("link", predictions::slow_link),
    ("alltoall", network::alltoall),
    ("pingpong", network::ping_pong),
];

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    if let [command, pattern, folder, ranks, calls] = &words[..]
        && let ("generate", Ok(ranks), Ok(calls)) = (command.as_str(), ranks.parse(), calls.parse())
        && let Some((_, pattern)) = Pattern::NAMED.into_iter().find(|(name, _)| name == pattern)
    {
        pattern.write(folder.as_ref(), ranks, calls);
        return ExitCode::SUCCESS;
    }
    let shapes = SHAPES.iter().map(|shape| shape.name);
    let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).chain(["shapes"]).chain(shapes).collect();
    if let Some(unknown) = words.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no group {unknown}; the groups are {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| word == name);
    for (name, run) in GROUPS.iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n{name}");
        run();
    }
    for shape in SHAPES.iter().filter(|shape| is_wanted("shapes") || is_wanted(shape.name)) {
        println!("\n{}", shape.name);
        shape.measure();
    }
    ExitCode::SUCCESS
}
