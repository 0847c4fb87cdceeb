//! Readers: each turns one kind of trace into the event model.

use std::path::Path;

use crate::model::Trace;
use crate::{Error, Result};

/// Opens the trace at `path`, reading its definitions but none of its calls.
pub fn open(path: &Path) -> Result<Box<dyn Trace>> {
    Err(Error::bad_input(path, "this is not a trace"))
}
