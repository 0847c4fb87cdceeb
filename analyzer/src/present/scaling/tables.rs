//! The results as tables. Each function takes the series to list, and has a `series` column for them.

use crate::present::table::{Cell, Table, TableBuilder};
use crate::present::text::capitalized;
use crate::scaling::{Growth, Isoefficiency, Law, Point, Range, Scaling, Series, SizeBasis};
use crate::wording::digits;

/// Every table with every column, for CSV.
pub fn all(scaling: &Scaling) -> Vec<Table> {
    let series = &scaling.series[..];
    let of_study = scaling.warnings.iter().map(|warning| ("", warning));
    let of_series = series
        .iter()
        .flat_map(|series| series.warnings.iter().map(|warning| (series.label.as_str(), warning)));
    let warnings = Table::of("warnings", of_study.chain(of_series))
        .column("series", "Series", |row| Cell::text(row.0))
        .column("message", "Warning", |row| Cell::text(&row.1.message));
    let mut tables = vec![
        points(scaling, series),
        laws(series),
        predictions(scaling, series),
        loss(scaling, series),
        efficiency(scaling, series),
        worst_stretches(series),
        worst_calls(series),
        isoefficiency(scaling, &scaling.isoefficiency),
        warnings.build(),
    ];
    tables.extend(Some(super::transfers::listed(series)).filter(|table| table.row_count() > 0));
    tables
}

/// For reading: without the series where there is one, and without what is unknown throughout.
pub fn compact(mut table: Table) -> Table {
    table
        .columns
        .retain(|column| column.key != "series" || column.cells.iter().any(|cell| *cell != column.cells[0]));
    table.without_empty_columns()
}

fn count_title(scaling: &Scaling) -> String {
    capitalized(scaling.unit.plural())
}

/// A row for each item of each series.
fn rows<'a, Item, Items: IntoIterator<Item = Item>>(
    name: &'static str,
    series: &'a [Series],
    items: impl Fn(&'a Series) -> Items,
) -> TableBuilder<(&'a Series, Item)> {
    let rows = series.iter().flat_map(|series| items(series).into_iter().map(move |item| (series, item)));
    Table::of(name, rows).column("series", "Series", |row| Cell::text(&row.0.label))
}

fn seconds(value: f64) -> Cell {
    Cell::Written(value, digits::seconds(value))
}

/// A spread or a part of `whole`, with no more decimals than that has.
fn part(value: f64, whole: f64) -> Cell {
    Cell::Written(value, digits::seconds_beside(value, whole))
}

fn speedup(value: f64) -> Cell {
    Cell::Written(value, digits::speedup(value))
}

fn share(value: f64) -> Cell {
    Cell::Written(value, digits::efficiency(value))
}

fn fraction(value: f64) -> Cell {
    Cell::Written(value, digits::fraction(value))
}

fn stdev(point: &Point) -> Cell {
    or_blank(point.time_stdev_s.zip(point.time_s).map(|(stdev, time)| part(stdev, time)))
}

fn or_blank(cell: Option<Cell>) -> Cell {
    cell.unwrap_or(Cell::Blank)
}

fn low(range: Option<Range>, cell: fn(f64) -> Cell) -> Cell {
    or_blank(range.map(|range| cell(range.low)))
}

fn high(range: Option<Range>, cell: fn(f64) -> Cell) -> Cell {
    or_blank(range.map(|range| cell(range.high)))
}

fn flags(point: &Point) -> Cell {
    let flags = [
        (point.oversubscribed == Some(true), "oversubscribed"),
        (point.disturbed == Some(true), "disturbed"),
        (point.noisy, "noisy"),
        (point.superlinear, "superlinear"),
    ];
    let raised: Vec<&str> =
        flags.into_iter().filter_map(|(is_raised, name)| is_raised.then_some(name)).collect();
    if raised.is_empty() { Cell::Blank } else { Cell::text(raised.join(", ")) }
}

pub fn points(scaling: &Scaling, series: &[Series]) -> Table {
    rows("points", series, |series| &series.points)
        .column("ranks", count_title(scaling), |row| Cell::Id(row.1.ranks.into()))
        .column("repeats", "Runs", |row| Cell::Count(row.1.repeats as u64))
        .column("time_s", "Time", |row| row.1.time_s.map(seconds))
        .help("The median of the runs")
        .column("time_stdev_s", "Std. dev.", |row| stdev(row.1))
        .column("time_low_s", "Fastest", |row| low(row.1.time_range_s, seconds))
        .column("time_high_s", "Slowest", |row| high(row.1.time_range_s, seconds))
        .column("time_over_best", "Over best", |row| or_blank(row.1.time_over_best.map(Cell::Ratio)))
        .help("The time over that of the fastest series at this count")
        .column("speedup", if scaling.weak { "Scaled speedup" } else { "Speedup" }, |row| {
            speedup(row.1.speedup)
        })
        .column("efficiency", "Efficiency", |row| share(row.1.efficiency))
        .column("karp_flatt", "Karp-Flatt", |row| or_blank(row.1.karp_flatt.map(fraction)))
        .help("The serial fraction with which Amdahl's law would give this speedup")
        .column("gustafson_fraction", "Serial share", |row| or_blank(row.1.gustafson_fraction.map(fraction)))
        .help("The serial fraction with which Gustafson's law would give this scaled speedup")
        .column("cpu_percent", "CPU", |row| row.1.cpu_percent.map(Cell::Percent))
        .help("The mean over ranks; 100% is one busy core, and MPI spins while it waits")
        .column("flags", "Flags", |row| flags(row.1))
        .build()
}

/// The columns of [`points`] that fit on a screen.
pub fn main_points(scaling: &Scaling, series: &[Series]) -> Table {
    let serial = if scaling.weak { "gustafson_fraction" } else { "karp_flatt" };
    let is_repeated = series.iter().flat_map(|series| &series.points).any(|point| point.repeats > 1);
    let repeats = if is_repeated { "repeats" } else { "" };
    let keys = [
        "series",
        "ranks",
        repeats,
        "time_s",
        "time_stdev_s",
        "speedup",
        "efficiency",
        serial,
        "cpu_percent",
        "flags",
    ];
    compact(points(scaling, series).select(&keys))
}

/// The series' times at each count that several of them have.
pub fn side_by_side(scaling: &Scaling) -> Table {
    let all = scaling.series.iter().flat_map(|series| series.points.iter().map(move |point| (series, point)));
    let mut rows: Vec<_> = all.collect();
    rows.sort_by_key(|(_, point)| point.ranks);
    let has_several_counts = rows.iter().any(|(series, _)| series.points.len() > 1);
    let scaled = |cell: Cell| if has_several_counts { cell } else { Cell::Blank };
    let table = Table::of("comparison", rows)
        .column("ranks", count_title(scaling), |row| Cell::Id(row.1.ranks.into()))
        .column("series", "Series", |row| Cell::text(&row.0.label))
        .column("time_s", "Time", |row| row.1.time_s.map(seconds))
        .bars()
        .column("time_stdev_s", "Std. dev.", |row| stdev(row.1))
        .column("time_over_best", "Over best", |row| or_blank(row.1.time_over_best.map(Cell::Ratio)))
        .help("The time over that of the fastest series at this count")
        .column("speedup", "Speedup", |row| scaled(speedup(row.1.speedup)))
        .help("Over the series' own baseline")
        .column("efficiency", "Efficiency", |row| scaled(share(row.1.efficiency)));
    compact(table.build())
}

/// A serial fraction is left out where its law does not fit.
pub fn laws(series: &[Series]) -> Table {
    let fitted = |law: &Law| law.serial_fraction.filter(|_| law.fits == Some(true)).map(share);
    let count = |ranks: Option<u32>| or_blank(ranks.map(|ranks| Cell::Id(ranks.into())));
    Table::of("laws", series)
        .column("series", "Series", |row| Cell::text(&row.label))
        .column("baseline_ranks", "Baseline", |row| Cell::Id(row.baseline_ranks.into()))
        .column("amdahl_fits", "Amdahl fits", |row| row.amdahl.fits.map(Cell::Flag))
        .column("amdahl_serial_fraction", "Serial fraction", |row| fitted(&row.amdahl))
        .column("amdahl_low", "From", |row| low(row.amdahl.interval, share))
        .column("amdahl_high", "To", |row| high(row.amdahl.interval, share))
        .column("speedup_limit", "Limit", |row| row.speedup_limit.map(|limit| speedup(limit.value)))
        .column("gustafson_fits", "Gustafson fits", |row| row.gustafson.fits.map(Cell::Flag))
        .column("gustafson_serial_fraction", "Serial share", |row| fitted(&row.gustafson))
        .column("gustafson_low", "From", |row| low(row.gustafson.interval, share))
        .column("gustafson_high", "To", |row| high(row.gustafson.interval, share))
        .column("overhead", "Overhead", |row| {
            or_blank(row.overhead.as_ref().map(|model| Cell::text(&model.verdict)))
        })
        .column("fastest_ranks", "Fastest", |row| count(row.fastest_ranks))
        .column("efficient_ranks", "Efficient up to", |row| count(Some(row.efficient_ranks)))
        .build()
}

pub fn predictions(scaling: &Scaling, series: &[Series]) -> Table {
    rows("predictions", series, |series| series.forecast.iter().flat_map(|forecast| &forecast.predictions))
        .column("ranks", count_title(scaling), |row| Cell::Id(row.1.ranks.into()))
        .column("time_s", "Time", |row| row.1.time_s.map(seconds))
        .column("time_low_s", "95% from", |row| low(row.1.time_interval_s, seconds))
        .column("time_high_s", "to", |row| high(row.1.time_interval_s, seconds))
        .column("speedup", "Speedup", |row| speedup(row.1.speedup))
        .column("speedup_low", "95% from", |row| low(row.1.speedup_interval, speedup))
        .column("speedup_high", "to", |row| high(row.1.speedup_interval, speedup))
        .column("efficiency", "Efficiency", |row| share(row.1.efficiency))
        .build()
}

/// In rank-seconds.
pub fn loss(scaling: &Scaling, series: &[Series]) -> Table {
    rows("loss", series, |series| {
        series.points.iter().filter_map(|point| Some((point.ranks, point.loss.as_ref()?)))
    })
    .column("ranks", count_title(scaling), |(_, (ranks, _))| Cell::Id((*ranks).into()))
    .column("total_s", "Lost", |(_, (_, loss))| part(loss.total_s, loss.cost_s))
    .help("Summed over ranks: the run's cost beyond that of perfect scaling")
    .column("serial_code_s", "Serial code", |(_, (_, loss))| part(loss.serial_code_s, loss.cost_s))
    .help("Ranks idle while one runs code alone")
    .column("imbalance_s", "Imbalance", |(_, (_, loss))| part(loss.imbalance_s, loss.cost_s))
    .help("Ranks idle because another has more work in all")
    .column("serialization_s", "Serialization", |(_, (_, loss))| part(loss.serialization_s, loss.cost_s))
    .help("Ranks wait for each other in turn, even on an ideal network")
    .column("transfer_s", "Transfer", |(_, (_, loss))| part(loss.transfer_s, loss.cost_s))
    .help("What an ideal network would save")
    .column("extra_work_s", "Extra work", |(_, (_, loss))| part(loss.extra_work_s, loss.cost_s))
    .help("Compute beyond the baseline's: repeated work, or the same work running slower")
    .build()
}

pub fn efficiency(scaling: &Scaling, series: &[Series]) -> Table {
    rows("efficiency", series, |series| {
        series.points.iter().filter_map(|point| Some((point.ranks, point.factors?)))
    })
    .column("ranks", count_title(scaling), |(_, (ranks, _))| Cell::Id((*ranks).into()))
    .column("global", "Global", |(_, (_, of))| of.global.map(share))
    .column("parallel", "Parallel", |(_, (_, of))| of.parallel.map(share))
    .column("load_balance", "Load balance", |(_, (_, of))| of.load_balance.map(share))
    .column("communication", "Communication", |(_, (_, of))| of.communication.map(share))
    .column("serialization", "Serialization", |(_, (_, of))| of.serialization.map(share))
    .column("transfer", "Transfer", |(_, (_, of))| of.transfer.map(share))
    .column("computation_scalability", "Computation", |(_, (_, of))| of.computation_scalability.map(share))
    .build()
}

pub fn worst_stretches(series: &[Series]) -> Table {
    growths(rows("stretches", series, |series| &series.worst_stretches), "Compute before")
}

pub fn worst_calls(series: &[Series]) -> Table {
    growths(rows("calls", series, |series| &series.worst_calls), "Call")
}

fn growths(rows: TableBuilder<(&Series, &Growth)>, title: &'static str) -> Table {
    rows.column("function", title, |row| Cell::text(&row.1.place.function))
        .column("site", "Site", |row| Cell::text(&row.1.place.site))
        .column("ideal_s", "Ideal", |row| Cell::Time(row.1.ideal_s))
        .help("What it would take, summed over ranks, if it scaled perfectly from the baseline")
        .column("time_s", "Actual", |row| Cell::Time(row.1.time_s))
        .column("waiting_caused_s", "Waiting caused", |row| or_blank(row.1.waiting_caused_s.map(Cell::Time)))
        .column("lost_s", "Lost", |row| Cell::Time(row.1.lost_s))
        .bars()
        .build()
}

pub fn isoefficiency(scaling: &Scaling, found: &[Isoefficiency]) -> Table {
    let basis = |basis| match basis {
        SizeBasis::AtMost => "the smallest measured, or less",
        SizeBasis::Interpolated => "between measured sizes",
        SizeBasis::Extrapolated => "predicted, beyond the measured sizes",
        SizeBasis::OutOfReach => "out of reach",
    };
    Table::of(
        "isoefficiency",
        found.iter().flat_map(|found| found.points.iter().map(move |point| (found, point))),
    )
    .column("series", "Series", |row| Cell::text(&row.0.label))
    .column("ranks", count_title(scaling), |row| Cell::Id(row.1.ranks.into()))
    .column("size", "Size needed", |row| row.1.size.map(Cell::Number))
    .column("baseline_time_s", "Its baseline time", |row| row.1.baseline_time_s.map(Cell::Time))
    .column("basis", "Basis", |row| Cell::text(basis(row.1.basis)))
    .build()
}
