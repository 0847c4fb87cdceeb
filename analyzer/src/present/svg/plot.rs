//! The two general charts: lines and points over two axes, and stacked bars.

use super::{Anchor, Area, Axis, Canvas, Format, Stroke};
use crate::present::palette::Color;
use crate::present::text::shortened;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The lowest and highest value, drawn as an error bar.
    pub range: Option<(f64, f64)>,
    pub tip: String,
}

impl Point {
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Line,
    Dashed,
    Dots,
    LineAndDots,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend; none if empty.
    pub name: String,
    pub color: Color,
    pub mark: Mark,
    pub points: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Plot {
    /// Points beyond the axes are left out. 520 by 320 suits half of a page's width.
    pub fn svg(&self, width: f64, height: f64) -> String {
        let mut canvas = Canvas::new(width);
        let top = canvas.legend(70.0, self.series.iter().map(|series| (series.name.as_str(), series.color)));
        let area = Area { x: 70.0, y: top, width: width - 96.0, height: (height - top - 40.0).max(120.0) };
        canvas.x_axis(area, &self.x);
        canvas.y_axis(area, &self.y);
        let place =
            |x: f64, y: f64| [area.x_of(&self.x, x), area.y_of(&self.y, y).clamp(area.y, area.bottom())];
        let covers = |axis: &Axis, value: f64| (-0.001..=1.001).contains(&axis.fraction(value));
        for series in &self.series {
            let points =
                series.points.iter().filter(|point| covers(&self.x, point.x) && covers(&self.y, point.y));
            if series.mark != Mark::Dots {
                let stroke =
                    Stroke { color: series.color, width: 1.8, is_dashed: series.mark == Mark::Dashed };
                canvas.line(points.clone().map(|point| place(point.x, point.y)), stroke);
            }
            for point in points.filter(|_| matches!(series.mark, Mark::Dots | Mark::LineAndDots)) {
                if let Some((low, high)) = point.range {
                    canvas
                        .line([place(point.x, low), place(point.x, high)], Stroke::solid(series.color, 1.2));
                }
                canvas.dot(place(point.x, point.y), series.color, &point.tip);
            }
        }
        canvas.finish(area.bottom() + 40.0, &format!("{} against {}", self.y.title, self.x.title))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub label: String,
    /// One per part. Negative ones stack to the left of zero.
    pub values: Vec<f64>,
    pub tip: String,
}

/// Horizontal bars, one below the other.
#[derive(Clone, Debug, PartialEq)]
pub struct StackedBars {
    pub title: String,
    pub format: Format,
    pub parts: Vec<(String, Color)>,
    pub bars: Vec<Bar>,
}

impl StackedBars {
    pub fn svg(&self, width: f64) -> String {
        let total =
            |bar: &Bar, sign: f64| bar.values.iter().filter(|value| **value * sign > 0.0).sum::<f64>();
        let min = self.bars.iter().map(|bar| total(bar, -1.0)).fold(0.0, f64::min);
        let max = self.bars.iter().map(|bar| total(bar, 1.0)).fold(0.0, f64::max);
        let axis = Axis::exact(&self.title, self.format, min, max);
        let labels: Vec<_> = self.bars.iter().map(|bar| shortened(&bar.label, 24)).collect();
        let left = (12.0 + 7.0 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64)
            .max(70.0);
        let pitch = (360.0 / self.bars.len() as f64).clamp(6.0, 26.0);
        let mut canvas = Canvas::new(width);
        let top = canvas.legend(left, self.parts.iter().map(|(name, color)| (name.as_str(), *color)));
        let area =
            Area { x: left, y: top, width: width - left - 26.0, height: pitch * self.bars.len() as f64 };
        canvas.x_axis(area, &axis);
        for (index, bar) in self.bars.iter().enumerate() {
            let row = Area { y: top + pitch * (index as f64 + 0.1), height: pitch * 0.8, ..area };
            if index.is_multiple_of((14.0 / pitch).ceil() as usize) {
                canvas.label([left - 7.0, row.y + row.height / 2.0], Anchor::End, &labels[index]);
            }
            let mut ends = [0.0; 2];
            for (value, (_, color)) in
                bar.values.iter().zip(&self.parts).filter(|(value, _)| value.is_normal())
            {
                let end = &mut ends[usize::from(*value > 0.0)];
                let (from, to) = (area.x_of(&axis, *end), area.x_of(&axis, *end + value));
                *end += value;
                canvas.rect(Area { x: from.min(to), width: (to - from).abs(), ..row }, *color, 1.0, "");
            }
            canvas.hotspot(row, &bar.tip);
        }
        canvas.finish(area.bottom() + 40.0, &self.title)
    }
}
