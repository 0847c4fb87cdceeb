//! The example trace, damaged. `tests/hostile` has traces that are cut or made up.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::diagnose::summarize;
use crate::summary::Summary;
use crate::{Result, read};

/// A copy of the example, and the bytes of its last rank's file.
fn example() -> (TempDir, Vec<u8>) {
    let copy = TempDir::new().unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces/mt2d")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    let bytes = fs::read(copy.path().join("rank-1.trace")).unwrap();
    (copy, bytes)
}

fn summary_with(folder: &TempDir, bytes: &[u8]) -> Result<Summary> {
    fs::write(folder.path().join("rank-1.trace"), bytes).unwrap();
    summarize(&*read::open(folder.path())?)
}

/// Every place near the ends of a file, where its structure is densest, and some between.
fn places(length: usize) -> impl Iterator<Item = usize> {
    (0..length).filter(move |&at| at < 40 || at + 40 > length || at % (length / 100) == 0)
}

#[test]
fn a_damaged_file_gives_a_summary_or_an_error_that_names_it() {
    let (folder, mut bytes) = example();
    for at in places(bytes.len()) {
        bytes[at] ^= 0xa5;
        if let Err(error) = summary_with(&folder, &bytes) {
            assert!(error.to_string().contains(folder.path().to_str().unwrap()), "byte {at}: {error}");
        }
        bytes[at] ^= 0xa5;
    }
}
