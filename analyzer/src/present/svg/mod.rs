//! Charts as inline SVG. Colors follow the page's theme, and a shape's `<title>` is its value on hover.

mod axis;
mod canvas;
mod matrix;
mod plot;
mod timeline;

pub use axis::{Axis, Format, round_step};
pub use canvas::{Anchor, Area, Canvas, STANDALONE_SIGNATURE, Stroke, standalone};
pub use matrix::matrix;
pub use plot::{Bar, Mark, Plot, Point, Series, StackedBars};
pub use timeline::Lanes;
