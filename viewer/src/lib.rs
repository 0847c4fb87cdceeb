//! The viewer's window. It shows the analyzer's numbers and computes none of its own.
//!
//! [`App`] holds what is open. Views draw it and answer with [`Action`]s; whatever touches a file runs
//! as a `Task` on a worker, which wakes the window. Nothing else repaints it, so an idle window sleeps.

mod action;
mod app;
mod dialog;
mod document;
mod examples;
mod export;
mod memory;
mod menu;
mod task;
#[cfg(test)]
mod tests;
pub mod theme;
pub mod timeline;
mod views;
mod widgets;

pub use action::{Action, Format, Purpose, View};
pub use app::App;
pub use memory::Memory;
