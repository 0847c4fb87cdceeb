//! Latency and bandwidth by message size: a table and two charts, with a column or a line for each series.

use std::collections::BTreeSet;

use super::{Chart, Drawing};
use crate::present::network::{bandwidth, names};
use crate::present::svg::{self, Axis, Format, Mark, Plot};
use crate::present::table::{Cell, Table};
use crate::present::text::{printable, shortened};
use crate::present::{palette, units};
use crate::scaling::{Series, SizePoint};

pub const TITLE: &str = "Latency and bandwidth by message size";
/// The names of the charts, whose points are sizes and not runs.
pub const CHARTS: [&str; 2] = ["latency", "bandwidth"];
const CAPTION: &str = "The median time from the start of a send to the end of its receive, where the receiver was \
    already there.";
const MOST_COLUMNS: usize = 8;

fn measured(series: &[Series]) -> impl Iterator<Item = &Series> {
    series.iter().filter(|series| !series.transfers.is_empty()).take(MOST_COLUMNS)
}

/// What UCX chose under each setting.
pub fn transports(series: &[Series]) -> Vec<String> {
    let sentence = |series: &Series| match series.label.as_str() {
        "" => format!("UCX chose {}.", names(&series.transports)),
        label => format!("With {label}, UCX chose {}.", names(&series.transports)),
    };
    measured(series).filter(|series| !series.transports.is_empty()).map(sentence).collect()
}

/// For people: a row for each size. A series is named by its settings' values alone.
pub fn side_by_side(series: &[Series]) -> Table {
    let class = |point: &SizePoint| (point.bytes as u64).checked_ilog2();
    let classes: BTreeSet<_> = measured(series).flat_map(|series| &series.transfers).map(class).collect();
    let at = |series: &Series, wanted: Option<u32>| {
        series.transfers.iter().find(|point| class(point) == wanted).copied()
    };
    let size = |&class: &Option<u32>| {
        Some(Cell::Bytes(measured(series).find_map(|one| at(one, class))?.bytes.round() as u64))
    };
    let title = |what: &str, series: &Series| {
        let values: Vec<&str> = series.settings.iter().map(|setting| setting.value.as_str()).collect();
        format!("{what} {}", printable(&shortened(&values.join(" "), 24))).trim_end().to_owned()
    };
    let mut table = Table::of("transfers", classes).column("bytes", "Size", size);
    for one in measured(series) {
        let time = |&class: &Option<u32>| at(one, class).map(|point| Cell::Time(point.time_s));
        table = table.column("time_s", title("Latency", one), time);
    }
    for one in measured(series) {
        let rate = |&class: &Option<u32>| at(one, class).map(|point| bandwidth(point.bandwidth_bytes_per_s));
        table = table.column("bandwidth_bytes_per_s", title("Bandwidth", one), rate);
    }
    table.build()
}

/// For scripts: a row for each series and size.
pub fn listed(series: &[Series]) -> Table {
    Table::of(
        "transfers",
        series.iter().flat_map(|series| series.transfers.iter().map(move |point| (series, point))),
    )
    .detail("series", |row| Cell::text(&row.0.label))
    .detail("transports", |row| Cell::text(row.0.transports.join(" ")))
    .detail("bytes", |row| Cell::Number(row.1.bytes))
    .detail("messages", |row| Cell::Count(row.1.messages))
    .detail("time_s", |row| Cell::Time(row.1.time_s))
    .detail("bandwidth_bytes_per_s", |row| Cell::Number(row.1.bandwidth_bytes_per_s))
    .build()
}

pub fn charts(series: &[Series]) -> Vec<Chart> {
    let plot = |title: &str, format: Format, value: fn(&SizePoint) -> f64| {
        let point = |point: &SizePoint| svg::Point {
            tip: format!(
                "{}: {}, {}\nfrom {}",
                units::bytes(point.bytes.round() as u64),
                units::time(point.time_s),
                units::bandwidth(point.bandwidth_bytes_per_s),
                units::counted(point.messages, "message")
            ),
            ..svg::Point::at(point.bytes.max(1.0), value(point))
        };
        let line = |(index, series): (usize, &Series)| svg::Series {
            name: printable(&series.label).into_owned(),
            color: palette::series(index),
            mark: Mark::LineAndDots,
            points: series.transfers.iter().map(point).collect(),
        };
        let lines: Vec<_> = measured(series).enumerate().map(line).collect();
        let points = || lines.iter().flat_map(|line| &line.points);
        let x = Axis::log("Message size", Format::Bytes, 4.0, points().map(|point| point.x));
        let y = match format {
            Format::Time => Axis::log(title, format, 10.0, points().map(|point| point.y)),
            _ => Axis::linear(title, format, points().map(|point| point.y)),
        };
        Drawing::Plot(Plot { x, y, series: lines })
    };
    let charts = || {
        let (latency, rate) = (
            plot("Time of one transfer", Format::Time, |point| point.time_s),
            plot("Bandwidth", Format::Bandwidth, |point| point.bandwidth_bytes_per_s),
        );
        vec![
            Chart { name: CHARTS[0], title: "Latency", caption: CAPTION.into(), drawing: latency },
            Chart {
                name: CHARTS[1],
                title: "Bandwidth",
                caption: "The size over that time.".into(),
                drawing: rate,
            },
        ]
    };
    if measured(series).next().is_some() { charts() } else { Vec::new() }
}
