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
    /// Hollow dots, for values that were not measured.
    Rings,
}

impl Mark {
    pub fn has_line(self) -> bool {
        matches!(self, Self::Line | Self::Dashed | Self::LineAndDots)
    }

    pub fn has_dots(self) -> bool {
        !matches!(self, Self::Line | Self::Dashed)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its entry in the legend; none if empty.
    pub name: String,
    pub color: Color,
    pub mark: Mark,
    pub points: Vec<Point>,
}

impl Series {
    fn draw_line(&self, canvas: &mut Canvas, points: impl IntoIterator<Item = [f64; 2]>) {
        if self.mark.has_line() {
            canvas
                .line(points, Stroke { color: self.color, width: 1.8, is_dashed: self.mark == Mark::Dashed });
        }
    }

    fn draw_dot(&self, canvas: &mut Canvas, center: [f64; 2], tip: &str) {
        match self.mark {
            Mark::Dots | Mark::LineAndDots => canvas.dot(center, self.color, tip),
            Mark::Rings => canvas.ring(center, self.color, tip),
            Mark::Line | Mark::Dashed => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Plot {
    /// Where a point lies, from 0 to 1 along each axis; None beyond the axes.
    pub fn place(&self, point: &Point) -> Option<[f64; 2]> {
        let place = [self.x.fraction(point.x), self.y.fraction(point.y)];
        place.iter().all(|fraction| (-0.001..=1.001).contains(fraction)).then_some(place)
    }

    /// The ends of a point's error bar, placed likewise and cut at the axis.
    pub fn error_bar(&self, point: &Point) -> Option<[[f64; 2]; 2]> {
        let ([x, _], (low, high)) = (self.place(point)?, point.range?);
        Some([low, high].map(|end| [x, self.y.fraction(end).clamp(0.0, 1.0)]))
    }

    /// Points beyond the axes are left out. 520 by 320 suits half of a page's width.
    pub fn svg(&self, width: f64, height: f64) -> String {
        let mut canvas = Canvas::new(width);
        let entries = self.series.iter().map(|series| (series.name.as_str(), series));
        let top = canvas.legend_with(70.0, 22.0, entries, |canvas, key, series| {
            let y = key.y + key.height / 2.0;
            series.draw_line(canvas, [[key.x, y], [key.right(), y]]);
            series.draw_dot(canvas, [key.x + key.width / 2.0, y], "");
        });
        let area = Area { x: 70.0, y: top, width: width - 96.0, height: (height - top - 40.0).max(120.0) };
        canvas.x_axis(area, &self.x);
        canvas.y_axis(area, &self.y);
        let in_area = |[x, y]: [f64; 2]| [area.x + x * area.width, area.bottom() - y * area.height];
        for series in &self.series {
            let points = series.points.iter().filter_map(|point| Some((point, in_area(self.place(point)?))));
            series.draw_line(&mut canvas, points.clone().map(|(_, place)| place));
            for (point, place) in points.clone().filter(|_| series.mark.has_dots()) {
                if let Some(ends) = self.error_bar(point) {
                    let caps = ends.map(in_area).map(|[x, y]| [[x, y], [x - 4.0, y], [x + 4.0, y], [x, y]]);
                    canvas.line(caps.concat(), Stroke::solid(series.color, 1.2));
                }
                series.draw_dot(&mut canvas, place, &point.tip);
            }
            for (point, [x, y]) in
                points.filter(|(point, _)| !series.mark.has_dots() && !point.tip.is_empty())
            {
                canvas.hotspot(Area { x: x - 3.0, y: y - 6.0, width: 6.0, height: 12.0 }, &point.tip);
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
    pub fn axis(&self) -> Axis {
        let total =
            |bar: &Bar, sign: f64| bar.values.iter().filter(|value| **value * sign > 0.0).sum::<f64>();
        let min = self.bars.iter().map(|bar| total(bar, -1.0)).fold(0.0, f64::min);
        let max = self.bars.iter().map(|bar| total(bar, 1.0)).fold(0.0, f64::max);
        Axis::exact(&self.title, self.format, min, max)
    }

    /// Each part's lower and upper end on the axis.
    pub fn pieces(&self, bar: &Bar) -> impl Iterator<Item = (f64, f64, Color)> {
        let parts = bar.values.iter().zip(&self.parts).filter(|(value, _)| value.is_normal());
        parts.scan([0.0_f64; 2], |ends, (value, (_, color))| {
            let end = &mut ends[usize::from(*value > 0.0)];
            let start = std::mem::replace(end, *end + value);
            Some((start.min(*end), start.max(*end), *color))
        })
    }

    pub fn svg(&self, width: f64) -> String {
        let axis = self.axis();
        let labels: Vec<_> = self.bars.iter().map(|bar| shortened(&bar.label, 24)).collect();
        let left = (12.0 + 7.0 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64)
            .max(70.0);
        let pitch = (360.0 / self.bars.len() as f64).clamp(6.0, 26.0);
        let mut canvas = Canvas::new(width);
        let names = self.parts.iter().map(|(name, color)| (name.as_str(), *color));
        let top = if self.parts.len() > 1 { canvas.legend(left, names) } else { 4.0 };
        let area =
            Area { x: left, y: top, width: width - left - 26.0, height: pitch * self.bars.len() as f64 };
        canvas.x_axis(area, &axis);
        for (index, bar) in self.bars.iter().enumerate() {
            let row = Area { y: top + pitch * (index as f64 + 0.1), height: pitch * 0.8, ..area };
            if index.is_multiple_of((14.0 / pitch).ceil() as usize) {
                canvas.label([left - 7.0, row.y + row.height / 2.0], Anchor::End, &labels[index]);
            }
            for (from, to, color) in self.pieces(bar) {
                let (from, to) = (area.x_of(&axis, from), area.x_of(&axis, to));
                canvas.rect(Area { x: from, width: to - from, ..row }, color, 1.0, "");
            }
            canvas.hotspot(row, &bar.tip);
        }
        canvas.finish(area.bottom() + 40.0, &self.title)
    }
}
