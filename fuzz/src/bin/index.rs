//! The index of a true trace: its parts, and its table after the fingerprint. The rest is made to fit.
#![no_main]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use ptrace_analyzer::index::Analyzed;
use ptrace_fuzz::{parts, recording, scratch, seed_trace, uses};

const INDEX: &str = "analysis.ptrace-index";
const FOOTER_BYTES: usize = 16;

struct Original {
    folder: PathBuf,
    fingerprint: Vec<u8>,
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
    let (parts, table) = body.split_at(body.len() - u32::from_le_bytes(*length) as usize);
    let (fingerprint, table) = table.split_at(1 + table.iter().position(|&byte| byte < 0x80).unwrap());
    seed_trace(&[parts, table]);

    // The trace keeps its size and time but no longer opens, so that a refused index costs no analysis.
    for name in ["rank-0.trace", "rank-1.trace"] {
        let mut file = fs::File::options().write(true).open(folder.join(name)).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        file.write_all(b"spoiled").and_then(|()| file.set_modified(modified)).unwrap();
    }
    Original { folder, fingerprint: fingerprint.to_vec(), ending: ending.to_vec() }
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&ORIGINAL), |input: &[u8]| {
    let Original { folder, fingerprint, ending } = &*ORIGINAL;
    let [which, body, table] = [0, 1, 2].map(|nth| parts(input).nth(nth).unwrap());
    let length = ((fingerprint.len() + table.len()) as u32).to_le_bytes();
    fs::write(folder.join(INDEX), [body, fingerprint, table, &length, ending].concat()).unwrap();
    if let Ok(analyzed) = Analyzed::open(folder, &|_| {}) {
        match which.first().map_or(0, |which| which % 3) {
            0 => uses::summary(&analyzed.summary),
            1 => drop(uses::report(&analyzed, &analyzed.summary)),
            _ => drop(uses::timeline(&analyzed)),
        }
    }
});
