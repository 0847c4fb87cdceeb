//! Shows results to people: as terminal text, CSV and HTML with SVG charts.
//!
//! Nothing here measures anything. [`table`], [`svg`], [`terminal`], [`csv`] and [`html`] are the media.
//! [`story`], [`tables`], [`charts`], [`matrix`], [`inside`] and [`network`] say what a run
//! shows in them, and [`summary`] and [`report`] put that on a page; [`scaling`] does both for a study. The
//! viewer draws the same pieces, so a number reads alike wherever it appears.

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

pub use crate::wording::{text, units};
