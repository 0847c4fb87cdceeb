//! The traces that are built into the viewer. One is unpacked into the user's cache when it is opened.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use ptrace_analyzer::{Error, Result};

/// Each file's path under `traces/`, in order, with its content.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

pub struct Example {
    /// Its folder under `traces/`.
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
}

pub const EXAMPLES: [Example; 2] = [
    Example {
        name: "mt2d",
        title: "A solver with a load imbalance",
        description: "One run of mt2d, a finite-element solver. See which line causes the waiting and what a fix would save.",
    },
    Example {
        name: "study",
        title: "A scaling study",
        description: "Speedup, efficiency and what the rest is lost to. Click a point to open its run.",
    },
];

pub fn unpack(name: &str, cache: &Path) -> Result<PathBuf> {
    let files: Vec<_> = FILES.iter().filter(|(path, _)| Path::new(path).starts_with(name)).collect();
    let mut version = DefaultHasher::new();
    files.hash(&mut version);
    let folder = cache.join(format!("example-{:016x}", version.finish()));
    let write = || {
        fs::create_dir_all(cache)?;
        let draft = tempfile::tempdir_in(cache)?;
        for (path, content) in &files {
            let path = draft.path().join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, content)?;
        }
        // Another window may have been quicker.
        fs::rename(draft.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    };
    if !folder.is_dir() {
        write().map_err(Error::io(cache))?;
    }
    Ok(folder.join(name))
}
