//! A summary's tables. Their names and their columns' keys are those of the JSON; a value nested there
//! is named by its path, as `spread.max_s` is.

use super::table::{Cell, Table, TableBuilder};
use crate::model::Rank;
use crate::summary::{Blocked, Instance, Pair, SiteSummary, Spread, Summary, WaitKind, json_name};

/// Every table, for export.
pub fn all(summary: &Summary) -> Vec<Table> {
    let tables = [
        overall,
        findings,
        ranks,
        threads,
        functions,
        sites,
        stretches,
        pairs,
        sizes,
        waits,
        wait_sites,
        causes,
        critical_path,
        critical_stretches,
        blocked,
    ];
    let inside = super::inside::tables::ALL.map(|table| table(summary));
    tables
        .iter()
        .map(|table| table(summary))
        .chain(inside.into_iter().filter(|table| table.row_count() > 0))
        .chain(super::network::tables(summary))
        .collect()
}

pub(super) fn id(rank: Rank) -> Cell {
    Cell::Id(rank.0.into())
}

pub(super) fn words(text: &Option<String>) -> Cell {
    text.clone().map_or(Cell::Blank, Cell::Text)
}

/// What a row of causes or of the critical path stands for.
fn activity(function: &Option<String>, inside_call: bool) -> Cell {
    Cell::Text(match function {
        Some(function) if inside_call => format!("inside {function}"),
        Some(function) => format!("compute before {function}"),
        None => "compute".into(),
    })
}

pub(super) fn with_spread<Row>(
    table: TableBuilder<Row>,
    spread: impl Fn(&Row) -> Spread,
) -> TableBuilder<Row> {
    table
        .column("spread.min_s", "Least", |row| Cell::Time(spread(row).min_s))
        .help("On the rank that spends least here")
        .column("spread.mean_s", "Mean", |row| Cell::Time(spread(row).mean_s))
        .help("The mean over the ranks")
        .column("spread.max_s", "Most", |row| Cell::Time(spread(row).max_s))
        .help("On the rank that spends most here")
        .column("spread.max_rank", "On rank", |row| id(spread(row).max_rank))
        .help("The rank that spends most here")
        .detail("spread.min_rank", |row| id(spread(row).min_rank))
        .detail("spread.ranks", |row| Cell::Count(spread(row).ranks.into()))
}

pub(super) fn with_worst<Row>(
    table: TableBuilder<Row>,
    worst: impl Fn(&Row) -> Option<Instance>,
) -> TableBuilder<Row> {
    table
        .detail("worst.from_s", |row| worst(row).map(|instance| Cell::Time(instance.from_s)))
        .detail("worst.to_s", |row| worst(row).map(|instance| Cell::Time(instance.to_s)))
        .detail("worst.rank", |row| worst(row).map(|instance| id(instance.rank)))
        .detail("worst.waited_for", |row| worst(row).and_then(|instance| instance.waited_for).map(id))
}

/// One row with the figures of the run as a whole.
fn overall(summary: &Summary) -> Table {
    Table::of("summary", [summary])
        .detail("complete", |all| Cell::Flag(all.complete))
        .detail("elapsed_s", |all| Cell::Time(all.elapsed_s))
        .detail("run.rank_count", |all| Cell::Count(all.run.rank_count.into()))
        .detail("run.calls", |all| Cell::Count(all.run.calls))
        .detail("window.from_s", |all| Cell::Time(all.window.from_s))
        .detail("window.to_s", |all| Cell::Time(all.window.to_s))
        .detail("parts.compute_s", |all| Cell::Time(all.parts.compute_s))
        .detail("parts.communication_s", |all| Cell::Time(all.parts.communication_s))
        .detail("parts.synchronization_s", |all| Cell::Time(all.parts.synchronization_s))
        .detail("parts.io_s", |all| Cell::Time(all.parts.io_s))
        .detail("efficiency.parallel", |all| all.efficiency.parallel.map(Cell::Share))
        .detail("efficiency.load_balance", |all| all.efficiency.load_balance.map(Cell::Share))
        .detail("efficiency.communication", |all| all.efficiency.communication.map(Cell::Share))
        .detail("efficiency.serialization", |all| all.efficiency.serialization.map(Cell::Share))
        .detail("efficiency.transfer", |all| all.efficiency.transfer.map(Cell::Share))
        .detail("messages.matched", |all| Cell::Count(all.messages.matched))
        .detail("messages.unmatched", |all| Cell::Count(all.messages.unmatched))
        .detail("messages.latency_s", |all| all.messages.latency_s.map(Cell::Time))
        .detail("messages.bandwidth_bytes_per_s", |all| all.messages.bandwidth_bytes_per_s.map(Cell::Number))
        .detail("trust.overhead_s", |all| all.trust.overhead_s.map(Cell::Time))
        .detail("trust.clock_repair.largest_shift_s", |all| {
            Cell::Time(all.trust.clock_repair.largest_shift_s)
        })
        .build()
}

fn findings(summary: &Summary) -> Table {
    let table = Table::of("findings", &summary.findings)
        .detail("title", |row| Cell::text(&row.title))
        .detail("gain_s", |row| Cell::Time(row.gain_s))
        .detail("site", |row| words(&row.site))
        .detail("evidence", |row| Cell::text(&row.evidence))
        .detail("advice", |row| Cell::text(&row.advice));
    with_worst(table, |row| row.worst).build()
}

pub fn ranks(summary: &Summary) -> Table {
    let gap = |is_shown: bool, table: TableBuilder<_>| if is_shown { table } else { table.for_scripts() };
    let table = Table::of("ranks", &summary.ranks)
        .column("rank", "Rank", |row| id(row.rank))
        .column("host", "Host", |row| row.host.clone().map(Cell::Text))
        .column("compute_s", "Compute", |row| row.compute_s.map(Cell::Time))
        .help("Outside MPI")
        .bars()
        .column("communication_s", "Communication", |row| row.communication_s.map(Cell::Time))
        .help("Inside MPI, neither waiting nor in I/O")
        .column("synchronization_s", "Synchronization", |row| row.synchronization_s.map(Cell::Time))
        .help("Inside MPI, waiting for another rank to arrive")
        .bars()
        .column("io_s", "I/O", |row| row.io_s.map(Cell::Time))
        .help("Inside MPI_File_*")
        .column("paused_s", "Paused", |row| row.paused_s.map(Cell::Time))
        .help("While MPI_Pcontrol had paused recording");
    let table = gap(summary.parts.paused_s > 0.0, table)
        .column("unrecorded_s", "Unrecorded", |row| row.unrecorded_s.map(Cell::Time))
        .help("After the rank's record ends");
    gap(summary.parts.unrecorded_s > 0.0, table)
        .column("cpu_percent", "CPU", |row| row.cpu_percent.map(Cell::Percent))
        .help("100% is one busy core. MPI libraries spin while they wait")
        .column("cpu_outside_mpi_s", "CPU outside MPI", |row| row.cpu_outside_mpi_s.map(Cell::Time))
        .help("The main thread's CPU time outside MPI, estimated from samples")
        .column("cpu_in_mpi_s", "CPU in MPI", |row| row.cpu_in_mpi_s.map(Cell::Time))
        .help("The main thread's CPU time inside MPI, estimated from samples")
        .column("off_core_s", "Off core", |row| row.off_core_s.map(Cell::Time))
        .help("How long the main thread slept or had no core")
        .detail("runnable_s", |row| row.runnable_s.map(Cell::Time))
        .column("peak_memory_bytes", "Memory", |row| row.peak_memory_bytes.map(Cell::Bytes))
        .help("Peak resident memory")
        .detail("calls", |row| Cell::Count(row.calls))
        .detail("caused_wait_s", |row| Cell::Time(row.caused_wait_s))
        .column("ended_in", "Ended in", |row| words(&row.ended_in))
        .detail("ended_at", |row| words(&row.ended_at))
        .build()
}

/// The threads beside the main one that called MPI.
pub fn threads(summary: &Summary) -> Table {
    Table::of(
        "threads",
        summary.ranks.iter().flat_map(|rank| rank.threads.iter().map(|thread| (rank.rank, thread))),
    )
    .column("rank", "Rank", |(rank, _)| id(*rank))
    .column("thread", "Thread", |(_, row)| Cell::Id(row.thread.0.into()))
    .column("calls", "Calls", |(_, row)| Cell::Count(row.calls))
    .column("communication_s", "Communication", |(_, row)| Cell::Time(row.communication_s))
    .column("synchronization_s", "Synchronization", |(_, row)| Cell::Time(row.synchronization_s))
    .column("io_s", "I/O", |(_, row)| Cell::Time(row.io_s))
    .build()
}

const SUMMED: &str = "Summed over the ranks";

/// `totals` gives the calls, their time, the waiting in that, and their payload.
fn with_totals<Row>(table: TableBuilder<Row>, totals: fn(&Row) -> (u64, f64, f64, u64)) -> TableBuilder<Row> {
    table
        .column("calls", "Calls", |row| Cell::Count(totals(row).0))
        .column("time_s", "Time", |row| Cell::Time(totals(row).1))
        .help(SUMMED)
        .bars()
        .column("wait_s", "Waiting", |row| Cell::Time(totals(row).2))
        .help("The part of the time spent waiting for another rank")
        .column("payload_bytes", "Payload", |row| Cell::Bytes(totals(row).3))
        .help("The data that the callers contribute")
}

pub fn functions(summary: &Summary) -> Table {
    let table =
        Table::of("functions", &summary.functions).column("name", "Function", |row| Cell::text(&row.name));
    let table = with_totals(table, |row| (row.calls, row.time_s, row.wait_s, row.payload_bytes));
    with_spread(table, |row| row.spread).build()
}

/// The caller without its parameters, unless the site is named after it for want of a source line.
fn routine(row: &&SiteSummary) -> Cell {
    let name = row.caller.as_deref().and_then(|caller| caller.split('(').next());
    name.filter(|name| !row.site.starts_with(&format!("{name}+"))).map_or(Cell::Blank, Cell::text)
}

pub fn sites(summary: &Summary) -> Table {
    site_table(&summary.sites)
}

pub(super) fn site_table<'a>(sites: impl IntoIterator<Item = &'a SiteSummary>) -> Table {
    let table = Table::of("sites", sites)
        .column("site", "Call site", |row| Cell::text(&row.site))
        .column("function", "Function", |row| Cell::text(&row.function))
        .detail("caller", |row| words(&row.caller))
        .column("routine", "Called from", routine)
        .for_people();
    let table = with_totals(table, |row| (row.calls, row.time_s, row.wait_s, row.payload_bytes))
        .detail("failed_polls", |row| Cell::Count(row.failed_polls))
        .detail("messages", |row| Cell::Count(row.messages))
        .detail("critical_s", |row| Cell::Time(row.critical_s));
    with_spread(table, |row| row.spread).build()
}

pub fn stretches(summary: &Summary) -> Table {
    let table = Table::of("stretches", &summary.stretches)
        .column("site", "Compute before", |row| Cell::text(&row.site))
        .help("A stretch of compute is named by the MPI call that ends it")
        .column("function", "Function", |row| words(&row.function))
        .detail("caller", |row| words(&row.caller))
        .column("count", "Times run", |row| Cell::Count(row.count))
        .column("time_s", "Time", |row| Cell::Time(row.time_s))
        .help(SUMMED)
        .bars()
        .column("critical_s", "On critical path", |row| Cell::Time(row.critical_s))
        .detail("critical_imbalance_s", |row| Cell::Time(row.critical_imbalance_s))
        .column("caused_wait_s", "Waiting caused", |row| Cell::Time(row.caused_wait_s))
        .help("The waiting, on any rank, whose root cause this is");
    with_spread(table, |row| row.spread).build()
}

fn pairs(summary: &Summary) -> Table {
    pair_table(&summary.messages.pairs)
}

/// The pairs with the most bytes first.
pub fn busiest_pairs(summary: &Summary, count: usize) -> Table {
    let mut pairs: Vec<_> = summary.messages.pairs.iter().collect();
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.bytes));
    pair_table(pairs.into_iter().take(count))
}

fn pair_table<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Table {
    Table::of("pairs", pairs)
        .column("from", "From", |row| id(row.from))
        .column("to", "To", |row| id(row.to))
        .column("count", "Messages", |row| Cell::Count(row.count))
        .column("bytes", "Bytes", |row| Cell::Bytes(row.bytes))
        .bars()
        .column("wait_s", "Waiting", |row| Cell::Time(row.wait_s))
        .help("How long either end waited for the other")
        .build()
}

fn sizes(summary: &Summary) -> Table {
    Table::of("sizes", &summary.messages.sizes)
        .detail("min_bytes", |row| Cell::Bytes(row.min_bytes))
        .detail("max_bytes", |row| Cell::Bytes(row.max_bytes))
        .detail("count", |row| Cell::Count(row.count))
        .detail("bytes", |row| Cell::Bytes(row.bytes))
        .detail("timed", |row| Cell::Count(row.timed))
        .detail("min_transfer_s", |row| row.min_transfer_s.map(Cell::Time))
        .detail("median_transfer_s", |row| row.median_transfer_s.map(Cell::Time))
        .detail("mean_transfer_s", |row| row.mean_transfer_s.map(Cell::Time))
        .build()
}

/// A wait's kind in the JSON's spelling for scripts, and in words for people.
fn with_kind<Row>(table: TableBuilder<Row>, kind: impl Fn(&Row) -> WaitKind) -> TableBuilder<Row> {
    table
        .detail("kind", |row| Cell::Text(json_name(kind(row))))
        .column("kind_label", "Kind of wait", |row| Cell::text(kind(row).label()))
        .for_people()
}

/// Longest first.
pub fn waits(summary: &Summary) -> Table {
    let mut waits: Vec<_> = summary.waits.iter().collect();
    waits.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
    with_kind(Table::of("waits", waits).column("rank", "Rank", |row| id(row.rank)), |row| row.kind)
        .column("time_s", "Waiting", |row| Cell::Time(row.time_s))
        .bars()
        .column("count", "Waits", |row| Cell::Count(row.count))
        .build()
}

pub fn wait_sites(summary: &Summary) -> Table {
    let table = Table::of("wait_sites", &summary.wait_sites)
        .column("site", "Call site", |row| Cell::text(&row.site))
        .column("function", "Function", |row| Cell::text(&row.function));
    let table = with_kind(table, |row| row.kind)
        .column("time_s", "Waiting", |row| Cell::Time(row.time_s))
        .help(SUMMED)
        .bars()
        .column("count", "Waits", |row| Cell::Count(row.count));
    with_worst(table, |row| Some(row.worst)).build()
}

pub fn causes(summary: &Summary) -> Table {
    let table = Table::of("causes", &summary.causes)
        .column("rank", "Rank", |row| id(row.rank))
        .column("activity", "Cause of waiting", |row| activity(&row.function, row.inside_call))
        .for_people()
        .column("site", "At", |row| Cell::text(&row.site))
        .detail("function", |row| words(&row.function))
        .detail("inside_call", |row| Cell::Flag(row.inside_call))
        .column("time_s", "Cost", |row| Cell::Time(row.time_s))
        .help("All the waiting on other ranks that goes back to this")
        .bars()
        .column("direct_s", "Direct", |row| Cell::Time(row.direct_s))
        .help("Waiting for this rank itself")
        .column("passed_on_s", "Passed on", |row| Cell::Time(row.passed_on_s))
        .help("Waiting for ranks that were late because they had waited for this one");
    with_worst(table, |row| Some(row.worst)).build()
}

/// Longest first.
pub fn critical_path(summary: &Summary) -> Table {
    let mut ranks: Vec<_> = summary.critical_path.iter().collect();
    ranks.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
    Table::of("critical_path", ranks)
        .column("rank", "Rank", |row| id(row.rank))
        .column("time_s", "On critical path", |row| Cell::Time(row.time_s))
        .bars()
        .column("compute_s", "Computing", |row| Cell::Time(row.compute_s))
        .help("The part of that outside MPI")
        .build()
}

pub fn critical_stretches(summary: &Summary) -> Table {
    Table::of("critical_stretches", &summary.critical_stretches)
        .column("activity", "What", |row| activity(&row.function, row.inside_call))
        .for_people()
        .column("site", "At", |row| Cell::text(&row.site))
        .detail("function", |row| words(&row.function))
        .detail("inside_call", |row| Cell::Flag(row.inside_call))
        .column("time_s", "On critical path", |row| Cell::Time(row.time_s))
        .bars()
        .detail("ranks", |row| Cell::Count(row.ranks.into()))
        .column("top_rank", "Mostly on rank", |row| id(row.top_rank))
        .detail("top_rank_s", |row| Cell::Time(row.top_rank_s))
        .build()
}

/// The calls that were never left.
fn blocked(summary: &Summary) -> Table {
    let waits_for =
        |row: &&Blocked| Cell::Text(row.waits_for.iter().map(Rank::to_string).collect::<Vec<_>>().join(" "));
    Table::of("blocked", summary.hang.iter().flat_map(|hang| &hang.blocked))
        .detail("rank", |row| id(row.rank))
        .detail("thread", |row| Cell::Id(row.thread.0.into()))
        .detail("function", |row| Cell::text(&row.function))
        .detail("site", |row| Cell::text(&row.site))
        .detail("since_s", |row| Cell::Time(row.since_s))
        .detail("for_s", |row| Cell::Time(row.for_s))
        .detail("waits_for", waits_for)
        .detail("waits_for_count", |row| Cell::Count(row.waits_for_count.into()))
        .detail("any_source", |row| Cell::Flag(row.any_source))
        .build()
}
