//! Quantities and the user's text as they are written into sentences, by every layer that words any.
//! Other crates find these in [`crate::present`].

pub mod digits;
pub mod text;
pub mod units;
