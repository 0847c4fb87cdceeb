//! Shows results to people: as terminal text, CSV and HTML with SVG charts.
//!
//! Nothing here measures anything. The viewer uses the same [`units`], [`palette`] and [`table`]s, so a
//! number reads alike wherever it appears.

pub mod csv;
pub mod ending;
pub mod html;
pub mod output;
pub mod palette;
pub mod story;
pub mod summary;
pub mod svg;
pub mod table;
pub mod tables;
pub mod terminal;
pub mod text;
pub mod units;
