//! Readers: each turns one kind of trace into the event model.

mod native;

use std::path::Path;

pub use native::is_trace;

use crate::model::Trace;
use crate::{Error, Result};

/// Opens the trace at `path`, reading its definitions but none of its calls.
pub fn open(path: &Path) -> Result<Box<dyn Trace>> {
    if !path.try_exists().map_err(Error::io(path))? {
        return Err(Error::bad_input(path, "there is no such file or folder"));
    }
    if is_trace(path) {
        return Ok(Box::new(native::NativeTrace::open(path)?));
    }
    let advice = match path.parent().filter(|parent| is_trace(&parent.join("."))) {
        Some(_) => "Give the folder that holds it",
        None => "A trace is the folder that `ptrace-run -o FOLDER mpirun ...` records",
    };
    Err(Error::bad_input(path, format!("this is not a trace. {advice}")))
}
