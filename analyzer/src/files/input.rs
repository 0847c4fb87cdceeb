//! Opens files that others may have made, which can be anything but what their names say.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::limits::{Exceeded, Limit};
use crate::{Error, Result};

/// Refuses a named pipe, which might never open, and a device, which might never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

/// A part of a trace or a study.
pub fn read_part(path: &Path, limit: Limit) -> Result<Vec<u8>> {
    read(open_regular(path).map_err(Error::io(path))?, path, limit)
}

/// A text that the user named, and which may therefore be a pipe.
pub fn read_text(path: &Path, limit: Limit) -> Result<String> {
    let bytes = read(File::open(path).map_err(Error::io(path))?, path, limit)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read(file: File, path: &Path, limit: Limit) -> Result<Vec<u8>> {
    limit.check(file.metadata().map_err(Error::io(path))?.len()).map_err(Exceeded::by(path))?;
    let mut bytes = Vec::new();
    file.take(limit.most + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    limit.check(bytes.len()).map_err(Exceeded::by(path))?;
    Ok(bytes)
}

/// Under the fuzzer all checksums agree, or it would never reach the code behind them.
pub fn checksum(bytes: &[u8]) -> u32 {
    if cfg!(fuzzing) { 0 } else { crc32fast::hash(bytes) }
}
