//! Writes results so that they appear only once they are whole, and destroy nobody's data: [`output`] for
//! a file, and [`draft`] for several that belong together.

pub mod draft;
pub mod output;
