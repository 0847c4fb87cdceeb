//! Draws the analyzer's tables and charts, and the cards that hold them.

mod bars;
mod flame;
mod layout;
mod matrix;
mod plot;
mod table;
mod text;

pub use bars::stacked_bars;
pub use flame::flame_graph;
pub use layout::*;
pub use matrix::matrix;
pub use plot::plot;
pub use table::TableView;
pub use text::*;
