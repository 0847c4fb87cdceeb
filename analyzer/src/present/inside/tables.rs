//! The tables of hot spots, CPU use, spans, threads, devices and counters.

use crate::model::SpanKind;
use crate::present::table::{Cell, Table, TableBuilder};
use crate::present::tables::{id, with_spread, with_worst, words};
use crate::present::text;
use crate::summary::{CpuUse, Summary, json_name};

pub const ALL: [fn(&Summary) -> Table; 11] = [
    hotspots,
    hot_lines,
    rank_hotspots,
    stretch_hotspots,
    flame,
    cpu,
    spans,
    rank_threads,
    parallel_regions,
    queues,
    counters,
];

fn with_time<Row>(
    table: TableBuilder<Row>,
    time: impl Fn(&Row) -> (f64, f64),
    whole: &'static str,
) -> TableBuilder<Row> {
    table
        .column("time_s", "CPU time", |row| Cell::Time(time(row).0))
        .help("Sampled in the function itself, on all threads")
        .bars()
        .column("share", "Share", |row| Cell::Share(time(row).1))
        .help(whole)
}

const PLACE_HELP: &str =
    "Its costliest line; for a library's function, the call that most of its time comes from";

fn place(line: &str, called_from: &Option<String>) -> Cell {
    called_from.as_ref().map_or(Cell::text(line), |caller| Cell::Text(format!("from {caller}")))
}

pub fn hotspots(summary: &Summary) -> Table {
    let table = Table::of("hotspots", &summary.hotspots)
        .column("function", "Hot function", |row| Cell::text(&row.function))
        .column("where", "Where", |row| place(&row.line, &row.called_from))
        .help(PLACE_HELP)
        .for_people()
        .detail("line", |row| Cell::text(&row.line));
    let table = with_time(table, |row| (row.time_s, row.share), "Of all sampled compute time")
        .column("total_s", "With callees", |row| Cell::Time(row.total_s))
        .help("With all that it calls, MPI included");
    with_spread(table, |row| row.spread)
        .detail("called_from", |row| words(&row.called_from))
        .detail("module", |row| Cell::text(&row.module))
        .build()
}

pub(crate) fn hot_lines(summary: &Summary) -> Table {
    let table = Table::of("hot_lines", &summary.inside.hot_lines)
        .column("line", "Line", |row| Cell::text(&row.line))
        .column("function", "Function", |row| Cell::text(&row.function));
    with_time(table, |row| (row.time_s, row.share), "Of all sampled compute time").build()
}

pub(crate) fn rank_hotspots(summary: &Summary) -> Table {
    let table = Table::of("rank_hotspots", &summary.inside.rank_hotspots)
        .column("rank", "Rank", |row| id(row.rank))
        .column("function", "Function", |row| Cell::text(&row.function));
    with_time(table, |row| (row.time_s, row.share), "Of the rank's sampled compute time").build()
}

pub fn stretch_hotspots(summary: &Summary) -> Table {
    let table = Table::of("stretch_hotspots", &summary.inside.stretch_hotspots)
        .column("site", "Compute before", |row| Cell::text(&row.site))
        .column("function", "Function", |row| Cell::text(&row.function))
        .column("where", "Where", |row| place(&row.line, &row.called_from))
        .help(PLACE_HELP)
        .for_people()
        .detail("line", |row| Cell::text(&row.line));
    let table = with_time(table, |row| (row.time_s, row.share), "Of the stretch's sampled compute time");
    with_spread(table, |row| row.spread).detail("called_from", |row| words(&row.called_from)).build()
}

fn flame(summary: &Summary) -> Table {
    Table::of("flame", &summary.inside.flame)
        .detail("function", |row| Cell::text(&row.function))
        .detail("depth", |row| Cell::Id(row.depth.into()))
        .detail("start_s", |row| Cell::Time(row.start_s))
        .detail("time_s", |row| Cell::Time(row.time_s))
        .build()
}

pub fn cpu(summary: &Summary) -> Table {
    let rows: Vec<&CpuUse> = summary.inside.cpu.iter().flat_map(|cpu| &cpu.ranks).collect();
    Table::of("cpu", rows)
        .column("rank", "Rank", |row| row.rank.map(id))
        .column("binding", "Cores", |row| Cell::Text(text::all_ranges(row.binding.iter().copied())))
        .help("The logical cores that its threads could run on")
        .column("threads", "Threads", |row| row.threads.map(Cell::Count))
        .help("The most at once, those of the MPI library included")
        .detail("cpu_s", |row| Cell::Time(row.cpu_s))
        .column("effective_s", "Effective", |row| row.effective_s.map(Cell::Time))
        .help("CPU time in the program's own work")
        .bars()
        .column("mpi_spin_s", "In MPI", |row| row.mpi_spin_s.map(Cell::Time))
        .column("thread_spin_s", "In threading", |row| row.thread_spin_s.map(Cell::Time))
        .help("CPU time in the runtime of OpenMP or oneTBB")
        .detail("tracer_s", |row| row.tracer_s.map(Cell::Time))
        .column("system_s", "System", |row| Cell::Time(row.system_s))
        .detail("voluntary_switches", |row| Cell::Count(row.voluntary_switches))
        .column("involuntary_switches", "Preempted", |row| Cell::Count(row.involuntary_switches))
        .help("How often a thread lost its core while it could have run on")
        .column("minor_faults", "Faults", |row| Cell::Count(row.minor_faults))
        .help("Page faults that needed no disk")
        .detail("major_faults", |row| Cell::Count(row.major_faults))
        .column("peak_memory_bytes", "Peak memory", |row| Cell::Bytes(row.peak_memory_bytes))
        .column("read_bytes", "Read", |row| row.read_bytes.map(Cell::Bytes))
        .column("written_bytes", "Written", |row| row.written_bytes.map(Cell::Bytes))
        .detail("instructions", |row| row.instructions.map(Cell::Count))
        .detail("cycles", |row| row.cycles.map(Cell::Count))
        .column("cpi", "CPI", |row| row.cpi.map(Cell::Number))
        .column("cache_misses", "Cache misses", |row| row.cache_misses.map(Cell::Count))
        .build()
}

pub fn spans(summary: &Summary) -> Table {
    let table = Table::of("spans", &summary.inside.spans)
        .column("name", "Span", |row| Cell::text(&row.name))
        .column("kind", "Kind", |row| Cell::text(json_name(row.kind)))
        .column("count", "Count", |row| Cell::Count(row.count))
        .column("time_s", "Time", |row| Cell::Time(row.time_s))
        .bars()
        .column("self_s", "Self", |row| Cell::Time(row.self_s))
        .help("Without the named regions inside it")
        .column("bytes", "Bytes", |row| {
            if row.kind == SpanKind::Copy { Cell::Bytes(row.bytes) } else { Cell::Blank }
        });
    with_spread(table, |row| row.spread).build()
}

fn with_losses<Row>(table: TableBuilder<Row>, losses: impl Fn(&Row) -> (f64, f64)) -> TableBuilder<Row> {
    table
        .column("imbalance_s", "Imbalance", |row| Cell::Time(losses(row).0))
        .help("How much longer the busiest thread works than the mean")
        .bars()
        .column("synchronization_s", "Synchronization", |row| Cell::Time(losses(row).1))
        .help("The time in which even the busiest thread does not work")
}

pub(crate) fn rank_threads(summary: &Summary) -> Table {
    let table =
        Table::of("threading_ranks", summary.inside.threading.iter().flat_map(|threading| &threading.ranks))
            .column("rank", "Rank", |row| id(row.rank))
            .column("threads", "Threads", |row| Cell::Count(row.threads.into()))
            .column("serial_s", "Serial", |row| Cell::Time(row.serial_s))
            .help("The main thread's compute outside parallel regions")
            .column("parallel_s", "Parallel", |row| Cell::Time(row.parallel_s));
    with_losses(table, |row| (row.imbalance_s, row.synchronization_s)).build()
}

pub(crate) fn parallel_regions(summary: &Summary) -> Table {
    let table = Table::of(
        "threading_regions",
        summary.inside.threading.iter().flat_map(|threading| &threading.regions),
    )
    .column("name", "Parallel region", |row| Cell::text(&row.name))
    .column("count", "Count", |row| Cell::Count(row.count))
    .column("time_s", "Time", |row| Cell::Time(row.time_s));
    with_worst(with_losses(table, |row| (row.imbalance_s, row.synchronization_s)), |row| Some(row.worst))
        .build()
}

pub fn queues(summary: &Summary) -> Table {
    Table::of("queues", &summary.inside.queues)
        .column("rank", "Rank", |row| id(row.rank))
        .column("queue", "Queue", |row| Cell::Id(row.queue.into()))
        .column("commands", "Commands", |row| Cell::Count(row.commands))
        .column("kernel_s", "Kernels", |row| Cell::Time(row.kernel_s))
        .bars()
        .column("copy_s", "Copies", |row| Cell::Time(row.copy_s))
        .column("bytes", "Bytes", |row| Cell::Bytes(row.bytes))
        .build()
}

pub fn counters(summary: &Summary) -> Table {
    Table::of("counters", &summary.inside.counters)
        .column("name", "Counter", |row| Cell::text(&row.name))
        .column("unit", "Unit", |row| words(&row.unit))
        .column("accumulates", "Accumulates", |row| Cell::Flag(row.accumulates))
        .column("ranks", "Ranks", |row| Cell::Count(row.ranks.into()))
        .column("min", "Least", |row| Cell::Number(row.min))
        .column("mean", "Mean", |row| Cell::Number(row.mean))
        .column("max", "Most", |row| Cell::Number(row.max))
        .build()
}
