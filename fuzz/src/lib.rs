//! What the targets share: a scratch folder, inputs that hold several files, and seeds.
//!
//! Each target writes its seeds as it starts, from the project's own files. A finding becomes a test in
//! `analyzer/tests/hostile`, whose helpers are used here too.

#[path = "../../analyzer/tests/hostile/recording.rs"]
pub mod recording;
#[path = "../../analyzer/tests/hostile/uses.rs"]
pub mod uses;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use ptrace_analyzer::read;

/// Stands between the files of an input. Unlike lengths, it lets the fuzzer insert bytes anywhere.
const JOINT: &[u8] = b"~|~|";

/// More ranks only take longer.
const MOST_RANKS_ANALYZED: usize = 64;

/// Goes on with empty ones.
pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let parts = memchr::memmem::find_iter(input, JOINT).chain([input.len()]);
    parts
        .map(move |end| &input[std::mem::replace(&mut start, end + JOINT.len())..end])
        .chain(std::iter::repeat(&[][..]))
}

/// Adds an input to the corpus that `PTRACE_FUZZ_CORPUS` names.
pub fn seed(parts: &[impl AsRef<[u8]>]) {
    let Some(corpus) = env::var_os("PTRACE_FUZZ_CORPUS") else { return };
    let input = parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(JOINT);
    let name = format!("seed-{:x}", ptrace_format::stable_hash(input.iter().copied()));
    fs::write(Path::new(&corpus).join(name), input).unwrap();
}

/// A seed for each use of a trace, which the first part chooses.
pub fn seed_trace(parts: &[impl AsRef<[u8]>]) {
    for which in 0..uses::TRACE_USES as u8 {
        seed(&[&[which][..]].into_iter().chain(parts.iter().map(AsRef::as_ref)).collect::<Vec<_>>());
    }
}

pub fn project_file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// An empty folder.
pub fn scratch(name: &str) -> PathBuf {
    let folder = env::temp_dir().join(format!("ptrace-fuzz-{}-{name}", process::id()));
    fs::remove_dir_all(&folder).ok();
    fs::create_dir(&folder).unwrap();
    folder
}

/// A folder with those of the files that are not empty.
pub fn folder_of<'a>(names: &[&str], contents: impl IntoIterator<Item = &'a [u8]>) -> PathBuf {
    let folder = scratch("input");
    for (name, bytes) in names.iter().zip(contents).filter(|(_, bytes)| !bytes.is_empty()) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    folder
}

/// Opens a trace and puts it to the use that `input` begins with.
pub fn use_trace(path: &Path, input: &[u8]) {
    let which = usize::from(*input.first().unwrap_or(&0)) % uses::TRACE_USES;
    if let Some(trace) = read::open(path).ok().filter(|trace| trace.run().ranks.len() <= MOST_RANKS_ANALYZED)
    {
        uses::trace(&*trace, which, &scratch("output").join("export")).ok();
    }
}
