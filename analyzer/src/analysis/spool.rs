//! Chunks of bytes that are written once and read later: in memory at first, and then in a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use crate::{Error, Result};

/// Writers hand a chunk over once it is this long.
pub const CHUNK_BYTES: usize = if cfg!(test) { 1 << 8 } else { 1 << 17 };
const CHUNKS_IN_MEMORY: usize = if cfg!(test) { 4 } else { 128 };

#[derive(Default)]
pub struct Spool {
    kept: Vec<Vec<u8>>,
    /// Where each of the later chunks ends in the file.
    ends: Vec<u64>,
    file: Option<File>,
}

fn failed(cause: io::Error) -> Error {
    let folder = std::env::temp_dir();
    let advice = "set TMPDIR to a folder with room for about 25 bytes per MPI call";
    Error::bad_input(&folder, format!("the analysis cannot use its temporary file here ({cause}); {advice}"))
}

impl Spool {
    pub fn chunks(&self) -> usize {
        self.kept.len() + self.ends.len()
    }

    #[cold]
    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        if self.kept.len() < CHUNKS_IN_MEMORY {
            self.kept.push(chunk.to_vec());
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(failed)?),
        };
        self.ends.push(self.ends.last().unwrap_or(&0) + chunk.len() as u64);
        file.write_all(chunk).map_err(failed)
    }

    /// Replaces what `chunk` holds.
    pub fn read(&self, number: usize, chunk: &mut Vec<u8>) -> Result<()> {
        let (Some(filed), Some(file)) = (number.checked_sub(self.kept.len()), &self.file) else {
            chunk.clone_from(&self.kept[number]);
            return Ok(());
        };
        let start = self.ends[..filed].last().copied().unwrap_or(0);
        chunk.resize((self.ends[filed] - start) as usize, 0);
        file.read_exact_at(chunk, start).map_err(failed)
    }
}
