//! What terminal, report and viewer show of the inside of the compute time.

pub mod flame;
pub mod tables;

use super::palette;
use super::story::{self, Fact, Factor};
use super::svg::{Axis, Format, Mark, Plot, Point, Series};
use super::table::Table;
use super::text::shortened;
use super::units::{self, bytes, count, counted, percent, time};
use crate::summary::{CounterSummary, Cpu, Summary};

/// A table with its heading and how to read it.
pub struct Section {
    pub title: &'static str,
    pub caption: &'static str,
    pub table: Table,
}

/// A section's title and caption, and what makes its table.
type Outline = (&'static str, &'static str, fn(&Summary) -> Table);

fn sections(summary: &Summary, all: &[Outline]) -> Vec<Section> {
    let sections =
        all.iter().map(|&(title, caption, table)| Section { title, caption, table: table(summary).shown() });
    sections.filter(|section| section.table.row_count() > 0).collect()
}

/// The groupings of the samples; none for a run without any.
pub fn hot_sections(summary: &Summary) -> Vec<Section> {
    let all: [Outline; 4] = [
        ("By function", "", tables::hotspots),
        ("By line", "", tables::hot_lines),
        ("By rank", "", tables::rank_hotspots),
        ("By stretch", "", tables::stretch_hotspots),
    ];
    sections(summary, &all[..if has_mpi(summary) { 4 } else { 2 }])
}

/// Regions, threads, devices and counters: those that the run has.
pub fn span_sections(summary: &Summary) -> Vec<Section> {
    sections(
        summary,
        &[
            (
                "Named spans",
                "Named regions, parallel regions, kernels, copies and waits, summed over ranks and lanes.",
                tables::spans,
            ),
            (
                "OpenMP regions",
                "Summed over the ranks. Each execution of a region is judged by itself.",
                tables::parallel_regions,
            ),
            ("OpenMP threads", "", tables::rank_threads),
            ("Device queues", "By the device's own clock.", tables::queues),
            (
                "Counters",
                "A rank's value is its increase for a counter that accumulates, and its mean level otherwise.",
                tables::counters,
            ),
        ],
    )
}

pub fn has_mpi(summary: &Summary) -> bool {
    summary.run.mpi_library.is_some() || !summary.functions.is_empty() || summary.run.rank_count > 1
}

pub fn hot_caption(summary: &Summary) -> String {
    let Some(sampling) = summary.inside.sampling else { return "This run has no samples.".into() };
    format!(
        "{} of all threads stand for {} of CPU time, {} of it outside MPI and the threading runtime. Time that a \
         thread sleeps or spends in the kernel is not sampled.",
        counted(sampling.samples, "sample"),
        time(sampling.sampled_s),
        percent(sampling.compute_s / sampling.sampled_s)
    )
}

/// `9.10 s: 80% effective, 15% spinning in MPI, 5% system`.
fn cpu_split(cpu: &Cpu) -> String {
    let total = &cpu.total;
    let parts = [
        ("effective", total.effective_s),
        ("spinning in MPI", total.mpi_spin_s),
        ("spinning in OpenMP or TBB", total.thread_spin_s),
        ("in the tracer", total.tracer_s),
        ("system", Some(total.system_s)),
    ];
    let parts = parts.into_iter().filter_map(|(name, seconds)| {
        let share = Some(seconds? / total.cpu_s).filter(|&share| share >= 0.0005)?;
        Some(format!("{} {name}", percent(share)))
    });
    let parts = parts.collect::<Vec<_>>().join(", ");
    if parts.is_empty() { time(total.cpu_s) } else { format!("{}: {parts}", time(total.cpu_s)) }
}

/// The CPU summary in one line.
pub(crate) fn cpu_line(summary: &Summary) -> Option<String> {
    let cpu = summary.inside.cpu.as_ref()?;
    Some(format!("CPU time {}; peak memory {}.", cpu_split(cpu), bytes(cpu.total.peak_memory_bytes)))
}

pub fn cpu_facts(summary: &Summary) -> Vec<Fact> {
    let Some(cpu) = &summary.inside.cpu else { return Vec::new() };
    let total = &cpu.total;
    let known = |value: Option<String>| value.unwrap_or("not available".into());
    let share = |share: Option<f64>| known(share.map(|share| format!("{} busy", percent(share))));
    let effective =
        cpu.effective_utilization.map(|share| format!(", {} with effective time", percent(share)));
    let on_a_rank = if cpu.ranks.len() > 1 { " on one rank" } else { "" };
    [
        ("CPU time", cpu_split(cpu)),
        ("Physical cores", share(cpu.physical_core_utilization)),
        ("Logical cores", share(cpu.logical_core_utilization) + &effective.unwrap_or_default()),
        ("Threads", known(total.threads.map(|threads| format!("up to {}{on_a_rank}", count(threads))))),
        (
            "Switches",
            format!(
                "{} voluntary, {} preempted",
                count(total.voluntary_switches),
                count(total.involuntary_switches)
            ),
        ),
        ("Page faults", format!("{} minor, {} major", count(total.minor_faults), count(total.major_faults))),
        ("Peak memory", format!("{}{on_a_rank}", bytes(total.peak_memory_bytes))),
        ("Read", known(total.read_bytes.map(bytes))),
        ("Written", known(total.written_bytes.map(bytes))),
        ("Instructions", known(total.instructions.map(count))),
        ("CPI", known(total.cpi.map(units::number))),
        ("Cache misses", known(total.cache_misses.map(count))),
    ]
    .map(|(name, value)| Fact::plain(name, value))
    .into()
}

/// The threads' efficiency and its three factors; None for a run without OpenMP.
pub(crate) fn thread_factors(summary: &Summary) -> Option<[Factor; 4]> {
    let threading = summary.inside.threading.as_ref()?;
    let factors = [
        (
            "Thread efficiency",
            0,
            threading.efficiency,
            "The share of the ranks' compute in which their threads work",
        ),
        (
            "Thread coverage",
            1,
            threading.serial_efficiency,
            "Falls with serial code between parallel regions",
        ),
        ("Thread balance", 1, threading.load_balance, "The mean thread's work over the busiest thread's"),
        (
            "Thread synchronization",
            1,
            threading.synchronization,
            "Falls with barriers and the runtime's own time",
        ),
    ];
    Some(factors.map(|(name, depth, value, meaning)| Factor { name, depth, value, meaning }))
}

/// The efficiency tree of the ranks, that of their threads, or both under one root.
pub fn hierarchy(summary: &Summary) -> Vec<Factor> {
    let ranks = story::efficiency_tree(summary);
    match (thread_factors(summary), &summary.inside.threading) {
        (Some(threads), Some(threading)) if has_mpi(summary) => {
            let meaning = "The share of the time in which all threads work";
            let root =
                Factor { name: "Hybrid efficiency", depth: 0, value: threading.hybrid_efficiency, meaning };
            let below =
                ranks.into_iter().chain(threads).map(|factor| Factor { depth: factor.depth + 1, ..factor });
            [root].into_iter().chain(below).collect()
        }
        (Some(threads), _) => threads.into(),
        (None, _) => ranks.into(),
    }
}

/// The first few counters over time, each with its heading.
pub fn counter_plots(summary: &Summary) -> Vec<(String, Plot)> {
    const MOST: usize = 8;
    let window = summary.window;
    let plot = |counter: &CounterSummary| {
        let step_s = (window.to_s - window.from_s) / counter.over_time.len() as f64;
        let point = |(step, &value): (usize, &f64)| {
            let moment = window.from_s + step_s * (step as f64 + 0.5);
            Point {
                tip: format!("{} at {}", units::number(value), units::moment(moment, step_s)),
                ..Point::at(moment, value)
            }
        };
        let points = counter.over_time.iter().enumerate().map(point).collect();
        let title = if counter.accumulates { "Per second" } else { "Level" };
        let plot = Plot {
            x: Axis::exact("Time", Format::Time, window.from_s, window.to_s),
            y: Axis::linear(title, Format::Number, counter.over_time.iter().copied()),
            series: vec![Series { name: String::new(), color: palette::series(0), mark: Mark::Line, points }],
        };
        (format!("{}, mean over the ranks", shortened(&counter.name, 80)), plot)
    };
    summary.inside.counters.iter().take(MOST).map(plot).collect()
}
