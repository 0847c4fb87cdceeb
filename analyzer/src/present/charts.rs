//! A summary's charts, as values that the report turns into SVG and the viewer draws.

use super::palette::{self, PARTS};
use super::svg::{Axis, Bar, Format, Mark, Plot, Point, Series, StackedBars};
use super::text::{self, capitalized};
use super::units::{self, counted, percent, time};
use crate::index::{Spread, UsageBin, even_groups};
use crate::summary::{self, DurationClass, Messages, Parts, RankSummary, SizeClass, Summary, Window};

/// In the order of [`PARTS`].
pub fn four_parts(parts: &Parts) -> [f64; 4] {
    [parts.compute_s, parts.communication_s, parts.synchronization_s, parts.io_s]
}

/// A bar of the four parts, whose tip gives each one's time and share of `elapsed_s`.
fn parts_bar(label: String, heading: &str, values: [f64; 4], elapsed_s: f64) -> Bar {
    let lines = PARTS.iter().zip(values).filter(|(_, seconds)| *seconds > 0.0);
    let lines = lines.map(|((name, _), seconds)| {
        format!("\n{name}: {} ({})", time(seconds), percent(seconds / elapsed_s))
    });
    Bar { label, values: values.into(), tip: format!("{heading}{}", lines.collect::<String>()) }
}

fn parts_chart(bars: Vec<Bar>) -> StackedBars {
    let parts = PARTS.map(|(name, color)| (name.into(), color)).into();
    StackedBars { title: "Time".into(), format: Format::Time, parts, bars }
}

/// A bar per rank. Of more than `most` ranks, each bar is the busiest of its neighbors, since a mean
/// would hide the one that holds the others up.
pub fn time_split(summary: &Summary, most: usize) -> StackedBars {
    let bar = |group: &[RankSummary]| {
        let busiest = group
            .iter()
            .rev()
            .max_by(|a, b| a.compute_s.unwrap_or(-1.0).total_cmp(&b.compute_s.unwrap_or(-1.0)))?;
        let place = match (&busiest.host, busiest.parts()) {
            (_, None) => ": missing".into(),
            (Some(host), _) => format!(" on {}", text::printable(&text::shortened(host, 60))),
            (None, _) => String::new(),
        };
        let mut heading = format!("Rank {}{place}", busiest.rank);
        if group.len() > 1 {
            heading += &format!(", the busiest of {}", text::ranks(group.iter().map(|row| row.rank)));
        }
        let values = four_parts(&busiest.parts().unwrap_or_default());
        Some(parts_bar(format!("Rank {}", busiest.rank), &heading, values, summary.elapsed_s))
    };
    parts_chart(
        even_groups(summary.ranks.len(), most).filter_map(|group| bar(&summary.ranks[group])).collect(),
    )
}

pub fn time_split_caption(summary: &Summary, most: usize) -> String {
    let mut caption = "Synchronization is waiting for another rank to arrive; communication is the rest of the time in MPI.".to_owned();
    if summary.ranks.len() > most {
        caption += &format!(
            " Each bar is the busiest of about {} neighboring ranks.",
            summary.ranks.len().div_ceil(most)
        );
    }
    caption
}

fn histogram(title: &str, bars: Vec<Bar>) -> StackedBars {
    StackedBars {
        title: title.into(),
        format: Format::Count,
        parts: vec![(title.into(), palette::COMPUTE)],
        bars,
    }
}

pub fn spread(spread: &summary::Spread) -> StackedBars {
    let bar = |label: String, seconds: f64| Bar {
        tip: format!("{label}: {}", time(seconds)),
        label,
        values: vec![seconds],
    };
    let bars = vec![
        bar(format!("Least, rank {}", spread.min_rank), spread.min_s),
        bar("Mean".into(), spread.mean_s),
        bar(format!("Most, rank {}", spread.max_rank), spread.max_s),
    ];
    StackedBars { format: Format::Time, ..histogram("Time per rank", bars) }
}

pub fn durations(classes: &[DurationClass]) -> StackedBars {
    let bar = |class: &DurationClass| {
        let label = format!("{} to {}", time(class.from_s), time(class.to_s));
        Bar {
            tip: format!("{} of {label}", counted(class.calls, "call")),
            label,
            values: vec![class.calls as f64],
        }
    };
    histogram("Calls", classes.iter().map(bar).collect())
}

fn size_label(class: &SizeClass) -> String {
    if class.min_bytes == class.max_bytes {
        return units::bytes(class.min_bytes);
    }
    format!("{} to {}", units::bytes(class.min_bytes), units::bytes(class.max_bytes))
}

pub fn message_sizes(messages: &Messages) -> StackedBars {
    let bar = |class: &SizeClass| Bar {
        label: size_label(class),
        values: vec![class.count as f64],
        tip: format!(
            "{} of {}\n{} in all",
            counted(class.count, "message"),
            size_label(class),
            units::bytes(class.bytes)
        ),
    };
    histogram("Messages", messages.sizes.iter().map(bar).collect())
}

pub const TRANSFER_CAPTION: &str =
    "The time of one transfer, from the messages whose receiver was already there.";

/// Time against size, with the fitted line. None if no transfer could be timed.
pub fn transfer_times(messages: &Messages) -> Option<Plot> {
    let point = |class: &SizeClass| {
        let (size, median) =
            (class.timed_mean_bytes?, class.median_transfer_s.filter(|median| *median > 0.0)?);
        let tip = format!(
            "{} of about {}\nMedian: {}\nFastest: {}",
            counted(class.timed, "message"),
            units::bytes(size.round() as u64),
            time(median),
            class.min_transfer_s.map_or(units::UNKNOWN.into(), time)
        );
        Some(Point { tip, ..Point::at(size.max(1.0), median) })
    };
    let points: Vec<Point> = messages.sizes.iter().filter_map(point).collect();
    points.first()?;
    let x = Axis::log("Message size", Format::Bytes, 4.0, points.iter().map(|point| point.x));
    let y = Axis::log("Transfer time", Format::Time, 10.0, points.iter().map(|point| point.y));
    let mut series = Vec::new();
    if let Some((latency, bandwidth)) = messages.latency_s.zip(messages.bandwidth_bytes_per_s) {
        let sizes = (0..=60).map(|step| x.min * (x.max / x.min).powf(f64::from(step) / 60.0));
        series.push(Series {
            name: format!("Fit: {} + size / {}", time(latency), units::bandwidth(bandwidth)),
            color: palette::MUTED,
            mark: Mark::Dashed,
            points: sizes.map(|size| Point::at(size, latency + size / bandwidth)).collect(),
        });
    }
    series.push(Series { name: "Median".into(), color: palette::series(0), mark: Mark::Dots, points });
    Some(Plot { x, y, series })
}

pub const CPU_CAPTION: &str =
    "100% is one busy core. MPI libraries spin while they wait, so busy need not mean useful.";

/// CPU use in equal bins of the time range. None if the trace has no readings.
pub fn cpu_use(window: &Window, bins: &[UsageBin]) -> Option<Plot> {
    let (from_s, bin_s) = (window.from_s, (window.to_s - window.from_s) / bins.len() as f64);
    let readings: Vec<(f64, Spread)> = bins
        .iter()
        .enumerate()
        .filter_map(|(index, bin)| Some((from_s + bin_s * (index as f64 + 0.5), bin.cpu_percent?)))
        .collect();
    readings.first()?;
    let line = |name: &str, color, pick: fn(&Spread) -> f32| {
        let point = |(moment, spread): &(f64, Spread)| Point {
            tip: format!("{} at {}: {:.0}%", capitalized(name), units::moment(*moment, bin_s), pick(spread)),
            ..Point::at(*moment, f64::from(pick(spread)) / 100.0)
        };
        Series {
            name: capitalized(name),
            color,
            mark: Mark::Line,
            points: readings.iter().map(point).collect(),
        }
    };
    let mut series = vec![
        line("highest rank", palette::series(2), |spread| spread.max),
        line("lowest rank", palette::series(1), |spread| spread.min),
        line("mean", palette::series(0), |spread| spread.mean),
    ];
    if readings.iter().all(|(_, spread)| spread.min == spread.max) {
        series.drain(..2);
    }
    let highest = readings.iter().map(|(_, spread)| f64::from(spread.max) / 100.0).chain([1.0]);
    let x = Axis::exact("Time", Format::Time, from_s, window.to_s);
    Some(Plot { x, y: Axis::linear("CPU", Format::Share, highest), series })
}
