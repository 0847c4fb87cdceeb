//! The charts of a study, as values that report, SVG files and viewer all draw.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::slice;

use crate::files::output;
use crate::present::palette::{self, Color};
use crate::present::svg::{self, Axis, Bar, Format, Mark, Plot, StackedBars};
use crate::present::text::{capitalized, printable};
use crate::present::units;
use crate::scaling::{CurvePoint, Loss, Point, Prediction, Range, Scaling, Series};
use crate::wording::digits;
use crate::{Error, Result};

/// Half of a page, or about one column of a paper at 8 points.
const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 340.0;
/// Counts that span more than this factor get a logarithmic axis.
const LINEAR_SPAN: f64 = 8.0;
const MOST_MARKS: f64 = 12.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// Safe as the stem of a file's name.
    pub name: &'static str,
    pub title: &'static str,
    pub caption: String,
    pub drawing: Drawing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Drawing {
    Plot(Plot),
    Bars(StackedBars),
}

impl Chart {
    pub fn svg(&self) -> String {
        match &self.drawing {
            Drawing::Plot(plot) => plot.svg(WIDTH, HEIGHT),
            Drawing::Bars(bars) => bars.svg(WIDTH),
        }
    }
}

/// One series is drawn with its laws and predictions; several, as many as there are colors, with each other.
pub fn charts(scaling: &Scaling, series: &[Series]) -> Vec<Chart> {
    let series = &series[..series.len().min(palette::SERIES.len())];
    if series.iter().all(|series| series.points.len() < 2) {
        return super::transfers::charts(series);
    }
    let plots = [Figure::Speedup, Figure::Efficiency, Figure::Time, Figure::Fraction];
    plots
        .into_iter()
        .filter_map(|figure| figure.chart(scaling, series))
        .chain(loss(scaling, series))
        .chain(super::transfers::charts(series))
        .collect()
}

/// The start of the file names of a series' own charts.
pub fn file_prefix(scaling: &Scaling, index: usize) -> String {
    if scaling.series.len() > 1 { format!("series-{}-", index + 1) } else { String::new() }
}

/// Writes each chart into `folder` and returns the files. Nothing but an earlier chart is replaced.
pub fn save_charts(scaling: &Scaling, folder: &Path) -> Result<Vec<PathBuf>> {
    let own = scaling
        .series
        .iter()
        .enumerate()
        .map(|(index, series)| (file_prefix(scaling, index), slice::from_ref(series)));
    let compared = (scaling.series.len() > 1).then(|| (String::new(), &scaling.series[..]));
    let named = |(prefix, series): (String, &[Series])| {
        charts(scaling, series).into_iter().map(move |chart| (format!("{prefix}{}.svg", chart.name), chart))
    };
    let files: Vec<(String, Chart)> = compared.into_iter().chain(own).flat_map(named).collect();
    if files.is_empty() {
        return Err(Error::BadRequest(
            "there is nothing to chart: a series needs at least two counts".into(),
        ));
    }
    output::replace_all(
        folder,
        &files,
        |(name, _)| (name.clone(), svg::STANDALONE_SIGNATURE.into()),
        |(_, chart), file| file.write_all(svg::standalone(&chart.svg()).as_bytes()),
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Figure {
    Speedup,
    Efficiency,
    Time,
    /// Karp-Flatt's or, in a weak study, Gustafson's.
    Fraction,
}

impl Figure {
    fn chart(self, scaling: &Scaling, series: &[Series]) -> Option<Chart> {
        let mut lines: Vec<svg::Series> = Vec::new();
        let measured = series.iter().enumerate().map(|(index, one)| svg::Series {
            name: if series.len() > 1 { one.label.clone() } else { "Measured".into() },
            color: palette::series(index),
            mark: Mark::LineAndDots,
            points: one.points.iter().filter_map(|point| self.measured(scaling, one, point)).collect(),
        });
        let mut measured: Vec<_> = measured.filter(|line| !line.points.is_empty()).collect();
        measured.first()?;
        let predicted = match series {
            [only] if self == Self::Speedup || self == Self::Time => self.predicted(scaling, only),
            _ => None,
        };
        let caption = self.caption(scaling, series, predicted.is_some());
        let counts = series.iter().flat_map(|series| &series.points).map(|point| point.ranks);
        let ahead = predicted.iter().flat_map(|line| &line.points).map(|point| point.x as u32);
        let x = count_axis(scaling, counts.chain(ahead).collect());

        lines.extend(self.ideal(scaling, series, &x));
        if let [only] = series {
            let laws = self.laws(only, x.max);
            // A line through the points would hide the law that is drawn through them.
            measured.iter_mut().filter(|_| !laws.is_empty()).for_each(|line| line.mark = Mark::Dots);
            lines.extend(laws);
        }
        lines.extend(measured.into_iter().chain(self.oversubscribed(scaling, series)).chain(predicted));
        let (name, title, format) = match (self, scaling.weak) {
            (Self::Speedup, false) => ("speedup", "Speedup", Format::Number),
            (Self::Speedup, true) => ("speedup", "Scaled speedup", Format::Number),
            (Self::Efficiency, _) => ("efficiency", "Efficiency", Format::Share),
            (Self::Time, _) => ("time", "Time", Format::Number),
            (Self::Fraction, false) => ("karp-flatt", "Karp-Flatt fraction", Format::Share),
            (Self::Fraction, true) => ("serial-share", "Serial share", Format::Share),
        };
        let ends = |point: &svg::Point| point.range.into_iter().flat_map(<[f64; 2]>::from).chain([point.y]);
        let values = lines.iter().flat_map(|line| &line.points).flat_map(ends);
        let y = match self {
            Self::Speedup if x.is_log => speedup_axis(title, values.collect()),
            Self::Efficiency => Axis::exact(title, format, 0.0, values.fold(1.05, f64::max)),
            Self::Time if x.is_log && !scaling.weak => time_axis(values.collect()),
            Self::Time => Axis::linear("Time (s)", format, values),
            // An axis of a millionth of a percent would make rounding look like a trend.
            Self::Fraction => Axis::linear(title, format, values.chain([0.01])),
            _ => Axis::linear(title, format, values),
        };
        Some(Chart { name, title, caption, drawing: Drawing::Plot(Plot { x, y, series: lines }) })
    }

    fn caption(self, scaling: &Scaling, series: &[Series], has_predictions: bool) -> String {
        let meaning = match (self, series) {
            (Self::Fraction, [only]) => return only.trend.reading.clone(),
            (Self::Fraction, _) => "Flat means serial code; rising means overhead.",
            (Self::Speedup, [_]) => "Against the ideal; a law is drawn only if it fits.",
            (Self::Speedup, _) => "Each series over its own baseline.",
            (Self::Efficiency, _) if scaling.weak => "The baseline's time over each point's.",
            (Self::Efficiency, _) => "The speedup over the ideal speedup.",
            (Self::Time, _) => "The median of the runs.",
        };
        let is_repeated = series.iter().flat_map(|series| &series.points).any(|point| point.repeats > 1);
        let bars = if is_repeated { " Bars span the fastest to the slowest run." } else { "" };
        let rings = if has_predictions { " Hollow points are predictions, with 95% intervals." } else { "" };
        format!("{meaning}{bars}{rings}")
    }

    fn measured(self, scaling: &Scaling, series: &Series, point: &Point) -> Option<svg::Point> {
        let (value, range) = match self {
            Self::Speedup => (point.speedup, point.speedup_range),
            Self::Efficiency => (point.efficiency, point.efficiency_range),
            Self::Time => (point.time_s?, point.time_range_s),
            Self::Fraction if scaling.weak => (point.gustafson_fraction?, point.gustafson_fraction_range),
            Self::Fraction => (point.karp_flatt?, point.karp_flatt_range),
        };
        Some(self.dot(scaling, &series.label, point.ranks, value, range))
    }

    /// Drawn over the measured dots, so that a chart carries its own warning into a paper.
    fn oversubscribed(self, scaling: &Scaling, series: &[Series]) -> Option<svg::Series> {
        let all = series.iter().flat_map(|series| series.points.iter().map(move |point| (series, point)));
        let crowded = all.filter(|(_, point)| point.oversubscribed == Some(true));
        let dots = crowded.filter_map(|(series, point)| self.measured(scaling, series, point));
        let points: Vec<_> = dots.map(|dot| svg::Point { range: None, ..dot }).collect();
        let line = svg::Series {
            name: "Oversubscribed".into(),
            color: palette::series(7),
            mark: Mark::Dots,
            points,
        };
        Some(line).filter(|line| !line.points.is_empty())
    }

    fn predicted(self, scaling: &Scaling, series: &Series) -> Option<svg::Series> {
        let dot = |prediction: &Prediction| {
            let (value, range) = match self {
                Self::Time => (prediction.time_s?, prediction.time_interval_s),
                _ => (prediction.speedup, prediction.speedup_interval),
            };
            Some(self.dot(scaling, "Predicted", prediction.ranks, value, range))
        };
        let points: Vec<_> = series.forecast.as_ref()?.predictions.iter().filter_map(dot).collect();
        let line =
            svg::Series { name: "Predicted".into(), color: palette::series(0), mark: Mark::Rings, points };
        Some(line).filter(|line| !line.points.is_empty())
    }

    fn dot(self, scaling: &Scaling, label: &str, ranks: u32, y: f64, range: Option<Range>) -> svg::Point {
        let shown = match self {
            Self::Speedup => digits::speedup,
            Self::Time => digits::seconds,
            Self::Efficiency => digits::efficiency,
            Self::Fraction => digits::fraction,
        };
        let spread =
            range.map_or(String::new(), |range| format!(" ({} to {})", shown(range.low), shown(range.high)));
        let tip = format!("{}\n{}: {}{spread}", printable(label), scaling.unit.count(ranks), shown(y))
            .trim_start()
            .to_owned();
        svg::Point { x: f64::from(ranks), y, range: range.map(|range| (range.low, range.high)), tip }
    }

    fn ideal(self, scaling: &Scaling, series: &[Series], x: &Axis) -> Option<svg::Series> {
        let first = &series[0];
        let baseline = f64::from(first.baseline_ranks);
        let share_baseline = series.iter().all(|other| other.baseline_ranks == first.baseline_ranks);
        let ideal = |p: f64| match self {
            Self::Speedup if share_baseline => Some(p / baseline),
            Self::Efficiency => Some(1.0),
            Self::Time if series.len() == 1 => {
                Some(first.points[0].time_s? * if scaling.weak { 1.0 } else { baseline / p })
            }
            _ => None,
        };
        let counts = (0..=32).map(|step| x.min * (x.max / x.min).powf(f64::from(step) / 32.0));
        let points = counts.map(|p| Some(svg::Point::at(p, ideal(p)?))).collect::<Option<_>>()?;
        Some(svg::Series { name: "Ideal".into(), color: palette::MUTED, mark: Mark::Dashed, points })
    }

    fn laws(self, series: &Series, up_to: f64) -> Vec<svg::Series> {
        let overhead = series.overhead.as_ref().map_or(&[][..], |model| &model.curve);
        let curves: [(&str, Color, &[CurvePoint]); 3] = [
            ("Amdahl", palette::series(1), &series.amdahl.curve),
            ("Gustafson", palette::series(1), &series.gustafson.curve),
            ("With overhead", palette::series(2), overhead),
        ];
        let point = |at: &CurvePoint| match self {
            Self::Speedup => Some(svg::Point::at(at.ranks, at.speedup)),
            Self::Efficiency => Some(svg::Point::at(at.ranks, at.efficiency)),
            Self::Time => Some(svg::Point::at(at.ranks, at.time_s?)),
            Self::Fraction => None,
        };
        let lines = curves.into_iter().map(|(name, color, curve)| {
            let points =
                curve.iter().filter(|at| at.ranks <= up_to * (1.0 + 1e-9)).filter_map(point).collect();
            svg::Series { name: name.into(), color, mark: Mark::Line, points }
        });
        lines.filter(|line| !line.points.is_empty()).collect()
    }
}

/// Marked at the counts themselves, as far as their labels have room. There are at least two.
fn count_axis(scaling: &Scaling, counts: BTreeSet<u32>) -> Axis {
    let [min, max] = [counts.first(), counts.last()].map(|count| f64::from(count.copied().unwrap_or(1)));
    let title = capitalized(scaling.unit.plural());
    let mut axis = Axis { title, min, max, is_log: max / min > LINEAR_SPAN, marks: Vec::new() };
    for count in counts.into_iter().rev() {
        let position = axis.fraction(f64::from(count));
        if axis.marks.first().is_none_or(|(next, _)| axis.fraction(*next) - position >= MOST_MARKS.recip()) {
            axis.marks.insert(0, (f64::from(count), units::count(count.into())));
        }
    }
    axis
}

/// Logarithmic. An error bar that reaches just below 1 adds no whole octave.
fn speedup_axis(title: &str, values: Vec<f64>) -> Axis {
    let least = values.iter().copied().fold(1.0, f64::min);
    let marked = values.into_iter().map(|value| if least > 0.8 { value.max(1.0) } else { value });
    let axis = Axis::log(title, Format::Number, 2.0, marked);
    Axis { min: axis.min.min(least), ..axis }
}

/// Logarithmic, and marked at 1, 2 and 5 times the powers of ten where those have room.
fn time_axis(values: Vec<f64>) -> Axis {
    let decades = Axis::log("Time (s)", Format::Number, 10.0, values.iter().copied());
    let (least, most) =
        values.iter().fold((f64::MAX, 0.0_f64), |(least, most), &value| (least.min(value), most.max(value)));
    if most / least > 1000.0 {
        return decades;
    }
    let steps: Vec<f64> =
        decades.marks.iter().flat_map(|(power, _)| [*power, 2.0 * power, 5.0 * power]).collect();
    let first = steps.iter().rposition(|step| *step <= least).unwrap_or(0);
    let last = steps.iter().position(|step| *step >= most).unwrap_or(steps.len() - 1).max(first + 1);
    let marks = steps[first..=last].iter().map(|&step| (step, Format::Number.label(step, step))).collect();
    Axis { min: steps[first], max: steps[last], marks, ..decades }
}

fn loss(scaling: &Scaling, series: &[Series]) -> Option<Chart> {
    let bar = |label: &str, point: &Point| {
        let (loss, count) = (point.loss.as_ref()?, scaling.unit.count(point.ranks));
        let parts = Loss::PARTS
            .iter()
            .zip(loss.shares())
            .map(|(name, share)| format!("\n{name}: {}", units::percent(share)));
        let tip = format!("{}{}", printable(&loss.sentence), parts.collect::<String>());
        Some(Bar {
            label: if label.is_empty() { count } else { label.to_owned() },
            values: loss.shares().into(),
            tip,
        })
    };
    let bars: Vec<Bar> = match series {
        [only] => only.points.iter().filter_map(|point| bar("", point)).collect(),
        _ => {
            let explained = |series: &Series| {
                let point = series.points.iter().find(|point| Some(point.ranks) == series.explained_ranks)?;
                let values: Vec<&str> =
                    series.settings.iter().map(|setting| setting.value.as_str()).collect();
                bar(&format!("{}, {}", values.join(", "), scaling.unit.count(point.ranks)), point)
            };
            series.iter().filter_map(explained).collect()
        }
    };
    let colors = [
        palette::series(6),
        palette::SYNCHRONIZATION,
        palette::series(3),
        palette::COMMUNICATION,
        palette::COMPUTE,
    ];
    let parts = Loss::PARTS.into_iter().map(capitalized).zip(colors).collect();

    (!bars.is_empty()).then(|| Chart {
        name: "loss",
        title: "What the efficiency is lost to",
        caption: "A bar's parts add up to 100% less the efficiency; a part left of zero is a gain.".into(),
        drawing: Drawing::Bars(StackedBars {
            title: "Share of all the ranks' time".into(),
            format: Format::Share,
            parts,
            bars,
        }),
    })
}
