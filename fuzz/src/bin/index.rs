//! The index of a true trace, part by part. Its table and footer are made here, so that parts can grow.
#![no_main]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use ptrace_analyzer::index::Analyzed;
use ptrace_fuzz::{parts, recording, scratch, seed_trace, uses};

const INDEX: &str = "analysis.ptrace-index";
const FOOTER_BYTES: usize = 16;

/// An offset, a length and a checksum.
type Extent = (usize, usize, u32);
/// The fingerprint; the run, the summary, the lanes, the usage and the path; and the overview.
type Table = (u64, [Extent; 5], Option<Extent>);

struct Original {
    folder: PathBuf,
    fingerprint: u64,
    /// The footer after the table's length.
    ending: Vec<u8>,
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    let folder = scratch("trace");
    recording::everything("<hostile>").iter().for_each(|rank| rank.save(&folder));
    Analyzed::open(&folder, &|_| {}).unwrap();
    let file = fs::read(folder.join(INDEX)).unwrap();
    let (body, footer) = file.split_at(file.len() - FOOTER_BYTES);
    let (length, ending) = footer.split_first_chunk().unwrap();
    let table = &body[body.len() - u32::from_le_bytes(*length) as usize..];
    let (fingerprint, extents, _): Table = postcard::from_bytes(table).unwrap();
    let blocks = &body[..extents.iter().map(|extent| extent.0).min().unwrap()];
    seed_trace(&[&[blocks][..], &extents.map(|(offset, length, _)| &body[offset..][..length])].concat());

    // The trace keeps its size and time but no longer opens, so that a refused index costs no analysis.
    for name in ["rank-0.trace", "rank-1.trace"] {
        let mut file = fs::File::options().write(true).open(folder.join(name)).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        file.write_all(b"spoiled").and_then(|()| file.set_modified(modified)).unwrap();
    }
    Original { folder, fingerprint, ending: ending.to_vec() }
});

fn assemble(input: &[u8]) -> Vec<u8> {
    let (mut file, mut parts) = (Vec::new(), parts(input).skip(1));
    let [_blocks, extents @ .., overview] = [(); 7].map(|()| {
        let (offset, part) = (file.len(), parts.next().unwrap());
        file.extend(part);
        (offset, part.len(), 0)
    });
    let table: Table = (ORIGINAL.fingerprint, extents, Some(overview).filter(|extent| extent.1 > 0));
    let table = postcard::to_stdvec(&table).unwrap();
    [&file[..], &table, &(table.len() as u32).to_le_bytes(), &ORIGINAL.ending].concat()
}

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&ORIGINAL), |input: &[u8]| {
    fs::write(ORIGINAL.folder.join(INDEX), assemble(input)).unwrap();
    if let Ok(analyzed) = Analyzed::open(&ORIGINAL.folder, &|_| {}) {
        match input.first().map_or(0, |which| which % 3) {
            0 => uses::summary(&analyzed.summary),
            1 => drop(uses::report(&analyzed, &analyzed.summary)),
            _ => drop(uses::timeline(&analyzed)),
        }
    }
});
