//! Every command, export and view on runs that have a great many of one thing, and on ten times as many.

use std::fs;
use std::path::Path;

use ptrace_tests::{Mpi, Scratch, run, tool};

use crate::generate::Pattern;
use crate::measure::{at_most, with_peak_memory};
use crate::recording::Loop;
use crate::viewer;

pub struct Shape {
    pub name: &'static str,
    /// The smaller size, and what it counts.
    size: (u32, &'static str),
    source: Source,
}

enum Source {
    /// The case of `shapes.c` that has the shape's name, really run.
    Program,
    /// Gives the ranks and calls for a size.
    Generated(Pattern, fn(u32) -> (u32, u64)),
}

const fn generated(pattern: Pattern, ranks_and_calls: fn(u32) -> (u32, u64)) -> Source {
    Source::Generated(pattern, ranks_and_calls)
}

pub const SHAPES: [Shape; 10] = [
    Shape { name: "ranks", size: (1000, "ranks"), source: generated(Pattern::Stencil, few_calls_each) },
    Shape {
        name: "deadlock",
        size: (1000, "hung ranks"),
        source: generated(Pattern::Deadlock, few_calls_each),
    },
    Shape { name: "wildcards", size: (1000, "workers"), source: generated(Pattern::Master, few_calls_each) },
    Shape {
        name: "pairs",
        size: (100_000, "pairs of ranks"),
        source: generated(Pattern::AllPairs, |pairs| (pairs.isqrt(), 4 * u64::from(pairs))),
    },
    Shape {
        name: "hour",
        size: (360, "seconds on 100 ranks"),
        source: generated(Pattern::Slow, |seconds| (100, 100 * 4 * u64::from(seconds) / 10)),
    },
    Shape { name: "sites", size: (5000, "call sites"), source: Source::Program },
    Shape { name: "communicators", size: (10_000, "communicators"), source: Source::Program },
    Shape { name: "threads", size: (100, "threads a rank"), source: Source::Program },
    Shape { name: "requests", size: (5000, "open requests"), source: Source::Program },
    Shape { name: "tags", size: (200_000, "tags"), source: Source::Program },
];

fn few_calls_each(ranks: u32) -> (u32, u64) {
    (ranks, 400 * u64::from(ranks))
}

/// In this order: the first one writes the index.
const COMMANDS: [(&str, &str); 13] = [
    ("first summary", "summary trace"),
    ("summary", "summary trace"),
    ("summary --json", "summary trace --json"),
    ("summary --ranks", "summary trace --ranks 0"),
    ("report", "report trace -o out/report.html"),
    ("predict", "predict trace --balance --latency 2us --bandwidth 10GB/s"),
    ("compare", "compare trace trace"),
    ("export csv", "export trace --format csv -o out/run"),
    ("export --calls", "export trace --calls -o out/run"),
    ("export otf2", "export trace --format otf2 -o otf2"),
    ("summary of otf2", "summary otf2/traces.otf2"),
    ("export perfetto", "export trace --format perfetto -o out/run"),
    ("export parquet", "export trace --format parquet -o out/run"),
];
const VIEWS: [&str; 6] = ["overview", "timeline", "bottlenecks", "profile", "compute", "communication"];

/// A quicker command is taken to last this long, as the start of a process is most of it.
const LEAST_SECONDS: f64 = 0.03;

struct Cost {
    command: String,
    seconds: f64,
    megabytes: f64,
}

impl Shape {
    pub fn measure(&self) {
        let (size, unit) = self.size;
        println!("  {size} and {} {unit}", 10 * size);
        let [small, large] = [size, 10 * size].map(|size| {
            let scratch = Scratch::default();
            self.record(&scratch, size);
            costs(&scratch)
        });
        let growth = |(small, large): &(&Cost, &Cost)| large.seconds / small.seconds.max(LEAST_SECONDS);
        for pair @ (small, large) in small.iter().zip(&large) {
            println!(
                "    {:<20} {:>6.2} s {:>6.2} s {:>5.1} x {:>6.0} MB {:>6.0} MB",
                small.command,
                small.seconds,
                large.seconds,
                growth(&pair),
                small.megabytes,
                large.megabytes
            );
        }
        let worst = small.iter().zip(&large).max_by(|a, b| growth(a).total_cmp(&growth(b))).unwrap();
        at_most("time at ten times the size, at worst", growth(&worst), 12.0, "x", &worst.0.command);
        let largest = large.iter().max_by(|a, b| a.megabytes.total_cmp(&b.megabytes)).unwrap();
        at_most("memory, at worst", largest.megabytes, 500.0, "MB", &largest.command);
    }

    fn record(&self, scratch: &Scratch, size: u32) {
        if let Source::Generated(pattern, ranks_and_calls) = self.source {
            let (ranks, calls) = ranks_and_calls(size);
            return pattern.write(&scratch.path("trace"), ranks, calls);
        }
        let mpi = Mpi::open_mpi();
        let launch =
            mpi.launch(2, &[&self.build(&mpi, &scratch.path("sites.h"), size), self.name, &size.to_string()]);
        let each = Loop { name: self.name, source: "shapes.c", ranks: 2, iterations: size };
        let [untraced, traced] = [scratch.command(&launch), scratch.tracing(&launch)]
            .map(|mut command| each.parse(&run(&mut command).success()).1);
        println!("    recording {size}: {traced:.0} ns a call, untraced {untraced:.0} ns");
    }

    fn build(&self, mpi: &Mpi, sites: &Path, size: u32) -> String {
        if self.name != "sites" {
            return mpi.build("shapes.c", &[]);
        }
        fs::write(sites, "SITE\n".repeat(size as usize)).unwrap();
        mpi.build("shapes.c", &[&format!("-DSITES={sites:?}")])
    }
}

fn costs(scratch: &Scratch) -> Vec<Cost> {
    let commands = COMMANDS
        .map(|(name, words)| (name.to_owned(), [tool()].into_iter().chain(words.split(' ')).collect()));
    let views = VIEWS.map(|view| (format!("view {view}"), viewer::screenshot("trace", view)));
    let cost = |(command, words): (String, Vec<&str>)| {
        fs::create_dir(scratch.path("out")).unwrap();
        let (outcome, megabytes) = with_peak_memory(scratch, &words);
        fs::remove_dir_all(scratch.path("out")).unwrap();
        Cost { command, seconds: outcome.seconds, megabytes }
    };
    commands.into_iter().chain(views).map(cost).collect()
}
