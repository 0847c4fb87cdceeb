//! The viewer's window. It shows the analyzer's numbers and computes none of its own.

pub mod theme;
pub mod timeline;
