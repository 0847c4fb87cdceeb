//! Writes SVG shapes. All text is escaped here.

use super::Axis;
use crate::present::palette::{self, Color};
use crate::present::text::{markup, printable, shortened};

/// A letter's mean width at the charts' font size, for leaving room.
const LETTER_WIDTH: f64 = 7.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    pub fn x_of(self, axis: &Axis, value: f64) -> f64 {
        self.x + self.width * axis.fraction(value)
    }

    pub fn y_of(self, axis: &Axis, value: f64) -> f64 {
        self.bottom() - self.height * axis.fraction(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub color: Color,
    pub width: f64,
    pub is_dashed: bool,
}

impl Stroke {
    pub fn solid(color: Color, width: f64) -> Self {
        Self { color, width, is_dashed: false }
    }
}

/// A drawing whose height is settled last. An empty `tip` means none.
pub struct Canvas {
    pub width: f64,
    shapes: String,
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        Self { width, shapes: String::new() }
    }

    pub fn rect(&mut self, area: Area, color: Color, opacity: f64, tip: &str) {
        let opacity = if opacity < 1.0 { format!(r#" fill-opacity="{opacity:.2}""#) } else { String::new() };
        self.shape("rect", &format!(r#"{} fill="{}"{opacity}"#, placed(area), color.css()), tip);
    }

    /// An invisible area that shows `tip` on hover.
    pub fn hotspot(&mut self, area: Area, tip: &str) {
        self.shape("rect", &format!(r##"{} fill="#0000""##, placed(area)), tip);
    }

    pub fn dot(&mut self, [x, y]: [f64; 2], color: Color, tip: &str) {
        self.shape("circle", &format!(r#"cx="{x:.1}" cy="{y:.1}" r="4" fill="{}""#, color.css()), tip);
    }

    pub fn ring(&mut self, [x, y]: [f64; 2], color: Color, tip: &str) {
        let paint =
            format!(r#"fill="{}" stroke="{}" stroke-width="1.5""#, palette::SURFACE.css(), color.css());
        self.shape("circle", &format!(r#"cx="{x:.1}" cy="{y:.1}" r="3.5" {paint}"#), tip);
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = [f64; 2]>, stroke: Stroke) {
        let dashes = if stroke.is_dashed { r#" stroke-dasharray="5 4""# } else { "" };
        let paint =
            format!(r#"fill="none" stroke="{}" stroke-width="{}"{dashes}"#, stroke.color.css(), stroke.width);
        self.shape(
            "polyline",
            &format!(r#"points="{}" {paint} stroke-linejoin="round""#, listed(points)),
            "",
        );
    }

    pub fn polygon(&mut self, points: impl IntoIterator<Item = [f64; 2]>, color: Color, opacity: f64) {
        let paint = format!(r#"fill="{}" fill-opacity="{opacity}""#, color.css());
        self.shape("polygon", &format!(r#"points="{}" {paint}"#, listed(points)), "");
    }

    /// `y` is the middle of the line of text.
    pub fn label(&mut self, [x, y]: [f64; 2], anchor: Anchor, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        self.shapes += &format!(
            r#"<text x="{x:.1}" y="{:.1}" text-anchor="{anchor}">{}</text>"#,
            y + 4.0,
            markup(&printable(text))
        );
    }

    /// A label that reads upwards, centered on the point.
    pub fn upright_label(&mut self, [x, y]: [f64; 2], text: &str) {
        self.shapes += &format!(r#"<g transform="rotate(-90 {x:.1} {y:.1})">"#);
        self.label([x, y], Anchor::Middle, text);
        self.shapes += "</g>";
    }

    /// Lists names and colors along the top, from `left` on, and returns where the chart may start.
    pub fn legend<'a>(&mut self, left: f64, entries: impl IntoIterator<Item = (&'a str, Color)>) -> f64 {
        self.legend_with(left, 10.0, entries, |canvas, key, color| canvas.rect(key, color, 1.0, ""))
    }

    /// A legend in which `draw` shows each entry's key.
    pub fn legend_with<'a, Key>(
        &mut self,
        left: f64,
        key_width: f64,
        entries: impl IntoIterator<Item = (&'a str, Key)>,
        draw: impl Fn(&mut Self, Area, Key),
    ) -> f64 {
        let (mut x, mut y) = (left, 10.0);
        for (name, key) in entries.into_iter().filter(|(name, _)| !name.is_empty()) {
            let name = shortened(name, 48);
            let width = key_width + 20.0 + LETTER_WIDTH * name.chars().count() as f64;
            if x > left && x + width > self.width {
                (x, y) = (left, y + 18.0);
            }
            draw(self, Area { x, y: y - 5.0, width: key_width, height: 10.0 }, key);
            self.label([x + key_width + 5.0, y], Anchor::Start, &name);
            x += width;
        }
        y + 18.0
    }

    /// Grid lines across `area`, and marks and title in the 40 units below it.
    pub fn x_axis(&mut self, area: Area, axis: &Axis) {
        for (value, label) in &axis.marks {
            let x = area.x_of(axis, *value);
            self.line([[x, area.y], [x, area.bottom() + 4.0]], Stroke::solid(palette::RULE, 1.0));
            self.label([x, area.bottom() + 13.0], Anchor::Middle, label);
        }
        self.label([area.x + area.width / 2.0, area.bottom() + 31.0], Anchor::Middle, &axis.title);
    }

    /// Grid lines across `area`, and marks and title to its left.
    pub fn y_axis(&mut self, area: Area, axis: &Axis) {
        for (value, label) in &axis.marks {
            let y = area.y_of(axis, *value);
            self.line([[area.x - 4.0, y], [area.right(), y]], Stroke::solid(palette::RULE, 1.0));
            self.label([area.x - 7.0, y], Anchor::End, label);
        }
        self.upright_label([8.0, area.y + area.height / 2.0], &axis.title);
    }

    /// `description` is what a screen reader says.
    pub fn finish(self, height: f64, description: &str) -> String {
        format!(
            r#"<svg class="chart" viewBox="0 0 {} {height:.0}" role="img" aria-label="{}" font-size="12" fill="{}">{}</svg>"#,
            self.width,
            markup(description),
            palette::MUTED.css(),
            self.shapes
        )
    }

    fn shape(&mut self, element: &str, attributes: &str, tip: &str) {
        self.shapes += &match tip {
            "" => format!("<{element} {attributes}/>"),
            tip => format!("<{element} {attributes}><title>{}</title></{element}>", markup(tip)),
        };
    }
}

/// How a [`standalone`] chart starts, which marks a file as one that may be replaced.
pub const STANDALONE_SIGNATURE: &str = "<!-- ptrace-run chart -->";

/// A finished chart as a file of its own, for print: dark text on white, and none of the page's CSS, which
/// drawing programs and LaTeX's converters do not read.
pub fn standalone(chart: &str) -> String {
    let in_print =
        chart.replacen(&palette::MUTED.css(), &palette::TEXT.css(), 1).replace(r##""#0000""##, r#""none""#);
    let plain =
        palette::all().fold(in_print, |svg, color| svg.replace(&color.css(), &palette::hex(color.light)));
    let (root, shapes) = plain.split_once('>').unwrap_or_default();
    format!(
        r##"{STANDALONE_SIGNATURE}
{root} xmlns="http://www.w3.org/2000/svg" font-family="Helvetica, Arial, sans-serif"><rect width="100%" height="100%" fill="#ffffff"/>{shapes}
"##
    )
}

/// One decimal is finer than a pixel, and dropping a trailing zero keeps dense charts small.
fn short(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

fn placed(area: Area) -> String {
    let (x, y) = (short(area.x), short(area.y));
    let (width, height) = (short(short(area.right()) - x), short(short(area.bottom()) - y));
    format!(r#"x="{x}" y="{y}" width="{}" height="{}""#, width.max(0.0), height.max(0.0))
}

fn listed(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let finite = points.into_iter().filter(|[x, y]| x.is_finite() && y.is_finite());
    finite.map(|[x, y]| format!("{},{} ", short(x), short(y))).collect()
}
