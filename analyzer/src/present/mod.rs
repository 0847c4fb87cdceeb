//! Shows results to people: as terminal text, CSV and HTML with SVG charts.
//!
//! Nothing here measures anything. The viewer uses the same [`units`], [`palette`] and [`table`]s, so a
//! number reads alike wherever it appears.

pub mod charts;
pub mod comparison;
pub mod csv;
pub mod ending;
pub mod html;
pub mod inside;
pub mod matrix;
pub mod network;
pub mod palette;
pub mod prediction;
pub mod report;
pub mod scaling;
pub mod story;
pub mod summary;
pub mod svg;
pub mod table;
pub mod tables;
pub mod terminal;
#[cfg(test)]
mod tests;

pub use crate::files::output;
pub use crate::wording::{text, units};
