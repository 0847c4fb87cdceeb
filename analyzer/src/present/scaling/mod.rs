//! Presents a [`Scaling`](crate::scaling::Scaling): as terminal text, tables, charts and an HTML report.

mod charts;
mod page;
mod prose;
pub mod tables;
mod text;
pub mod transfers;

pub use charts::{Chart, Drawing, charts, save_charts};
pub use page::html;
pub use prose::{basis, conclusions, warnings};
pub use text::text;
