//! Measures each speed target and prints it beside the figure. A miss is reported, not an error.
//!
//! `ptrace-bench [GROUP]...` runs groups, all by default. `ptrace-bench generate FOLDER RANKS CALLS`
//! writes a trace of any size.

mod formats;
mod generate;
mod inside;
mod measure;
mod network;
mod predictions;
mod reading;
mod recording;
mod scaling;
mod timeline;
mod viewer;

use std::process::ExitCode;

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
    if let [command, folder, ranks, calls] = &words[..]
        && let ("generate", Ok(ranks), Ok(calls)) = (command.as_str(), ranks.parse(), calls.parse())
    {
        generate::write(folder.as_ref(), ranks, calls);
        return ExitCode::SUCCESS;
    }
    if let Some(unknown) = words.iter().find(|word| GROUPS.iter().all(|(name, _)| name != word)) {
        let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
        eprintln!("there is no group {unknown}; the groups are {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, run) in
        GROUPS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        println!("\n{name}");
        run();
    }
    ExitCode::SUCCESS
}
