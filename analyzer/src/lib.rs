//! Reads traces of MPI runs and says where the time went.
//!
//! Data flows one way: a reader in [`read`] yields the event [`model`], the analyses turn that into
//! numbers, and the presenters only show those numbers.

pub mod analysis;
pub mod builder;
pub mod compare;
pub mod error;
pub mod export;
mod findings;
pub mod index;
mod inside;
pub mod model;
pub mod network;
pub mod present;
pub mod read;
pub mod scaling;
pub mod summary;

pub use error::{Error, Result};
