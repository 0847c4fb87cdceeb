//! Readers: each turns one kind of trace into the event model.
//!
//! `native`, `otf2` and `paraver` are the readers, and the files beside them are what they share. A file
//! may lie in any field, so what they yield is within the [`limits`](crate::limits) and refers only to what
//! exists.

mod catalog;
mod epochs;
pub(crate) mod meaning;
mod native;
pub(crate) mod otf2;
mod paraver;
mod readings;
mod request_ids;
pub(crate) mod soundness;
mod symbols;

use std::path::{Path, PathBuf};

pub use paraver::is_named_so as is_paraver;

use crate::model::Trace;
use crate::{Error, Result};

/// A trace, by the file or folder that its reader starts from.
enum Source {
    Native,
    Otf2(PathBuf),
    Paraver,
}

fn is_anchor(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "otf2") && path.is_file()
}

/// A folder stands for the OTF2 archive in it, as Score-P and EZTrace write one for each run.
fn source(path: &Path) -> Option<Source> {
    if native::is_trace(path) {
        return Some(Source::Native);
    }
    if is_anchor(path) {
        return Some(Source::Otf2(path.to_owned()));
    }
    if paraver::is_named_so(path) && path.is_file() {
        return Some(Source::Paraver);
    }
    let mut anchors =
        path.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(|path| is_anchor(path));
    anchors.next().filter(|_| anchors.next().is_none()).map(Source::Otf2)
}

/// Goes by names alone.
pub fn is_trace(path: &Path) -> bool {
    source(path).is_some()
}

/// The files and folders beside `path` that are part of its trace. They need not exist.
pub fn companions(path: &Path) -> Vec<PathBuf> {
    match source(path) {
        Some(Source::Otf2(anchor)) => otf2::companions(&anchor).into_iter().chain([anchor]).collect(),
        Some(Source::Paraver) => paraver::companions(path).into(),
        Some(Source::Native) | None => Vec::new(),
    }
}

/// Opens the trace at `path`. For one of ours that reads only its definitions; other tools' traces are
/// read through once.
pub fn open(path: &Path) -> Result<Box<dyn Trace>> {
    if !path.try_exists().map_err(Error::io(path))? {
        return Err(Error::bad_input(path, "there is no such file or folder"));
    }
    let trace: Box<dyn Trace> = match source(path) {
        Some(Source::Native) => Box::new(native::NativeTrace::open(path)?),
        Some(Source::Otf2(anchor)) => Box::new(otf2::Otf2Trace::open(&anchor)?),
        Some(Source::Paraver) => Box::new(paraver::ParaverTrace::open(path)?),
        None => return Err(Error::bad_input(path, format!("this is not a trace. {}", advice(path)))),
    };
    soundness::check(trace.run()).map_err(|problem| Error::bad_input(path, problem))?;
    Ok(trace)
}

fn advice(path: &Path) -> &'static str {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("otf") => "The first version of OTF is not supported, only OTF2",
        Some("cubex") => "A Cube file is a profile; Score-P records a trace with SCOREP_ENABLE_TRACING=true",
        Some("mpit" | "mpits") => "Extrae's intermediate files have to be merged first, with mpi2prv",
        Some("pcf" | "row") => "Give the .prv or .prv.gz file beside it",
        Some("def" | "evt") => "Give the archive's .otf2 file",
        _ if path.parent().is_some_and(|parent| native::is_trace(&parent.join("."))) => {
            "Give the folder that holds it"
        }
        _ => {
            "A trace is the folder that `ptrace-run -o FOLDER mpirun ...` records, or an .otf2, .prv or .prv.gz file"
        }
    }
}
