//! Reads traces of MPI runs and says where the time went.
//!
//! Data flows one way: a reader in [`read`] yields the event [`model`], [`diagnose`] turns that into a
//! [`summary`], and [`present`] only shows those numbers. `ARCHITECTURE.md` has the layers.

pub mod analysis;
pub mod builder;
pub mod compare;
pub mod diagnose;
mod error;
pub mod export;
pub mod files;
mod findings;
pub mod index;
mod inside;
pub mod limits;
pub mod model;
pub mod network;
pub mod present;
pub mod read;
pub mod scaling;
pub mod summary;
mod wording;

pub use error::{Error, Result};
