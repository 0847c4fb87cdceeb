//! Draws the analyzer's tables and charts, and the cards that hold them.

mod bars;
mod layout;
mod matrix;
mod plot;
mod table;

pub use bars::stacked_bars;
pub use layout::*;
pub use matrix::matrix;
pub use plot::plot;
pub use table::TableView;
