//! The index file: parts one after another, then a table of where they lie, then a footer.
//!
//! ```text
//! blocks of calls ... | run | summary | lanes | ... | table | table's length: u32, its CRC: u32, magic
//! ```
//!
//! Every part has a checksum, which is tested whenever it is read.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::input::checksum;

const MAGIC: &[u8; 8] = b"ptrindex";
const FOOTER_BYTES: usize = 16;

/// Where a part lies in the file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    offset: u64,
    length: u32,
    checksum: u32,
}

pub struct PartWriter {
    out: BufWriter<File>,
    offset: u64,
}

impl PartWriter {
    pub fn new(file: File) -> Self {
        Self { out: BufWriter::with_capacity(256 << 10, file), offset: 0 }
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let extent = Extent { offset: self.offset, length, checksum: checksum(bytes) };
        self.out.write_all(bytes)?;
        self.offset += u64::from(length);
        Ok(extent)
    }

    pub fn value(&mut self, value: &impl Serialize) -> io::Result<Extent> {
        self.bytes(&postcard::to_stdvec(value).map_err(io::Error::other)?)
    }

    /// A reader of what has been written so far.
    pub fn reader(&mut self) -> io::Result<PartReader> {
        self.out.flush()?;
        self.out.get_ref().try_clone().map(PartReader::new)
    }

    pub fn finish(mut self, table: &impl Serialize) -> io::Result<()> {
        let table = self.value(table)?;
        self.out
            .write_all(&[&table.length.to_le_bytes()[..], &table.checksum.to_le_bytes(), MAGIC].concat())?;
        self.out.flush()
    }
}

/// Reads by position, so that threads can share it. It holds on to the file that it opened, even
/// after another analysis has replaced that.
pub struct PartReader {
    file: File,
}

impl PartReader {
    pub fn new(file: File) -> Self {
        Self { file }
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub fn table<T: DeserializeOwned>(&self) -> io::Result<T> {
        let end = self.size()?.checked_sub(FOOTER_BYTES as u64).ok_or_else(damaged)?;
        let mut footer = [[0; 4]; FOOTER_BYTES / 4];
        self.file.read_exact_at(footer.as_flattened_mut(), end)?;
        let [length, checksum, magic @ ..] = footer;
        let (length, checksum) = (u32::from_le_bytes(length), u32::from_le_bytes(checksum));
        match end.checked_sub(length.into()) {
            Some(offset) if magic.as_flattened() == MAGIC => self.value(Extent { offset, length, checksum }),
            _ => Err(damaged()),
        }
    }

    pub fn bytes(&self, extent: Extent) -> io::Result<Vec<u8>> {
        // Asking for the size costs a system call, which the many small blocks are spared.
        if extent.length > 1 << 20 && u64::from(extent.length) > self.size()? {
            return Err(damaged());
        }
        let mut bytes = vec![0; extent.length as usize];
        self.file.read_exact_at(&mut bytes, extent.offset)?;
        if checksum(&bytes) == extent.checksum { Ok(bytes) } else { Err(damaged()) }
    }

    pub fn value<T: DeserializeOwned>(&self, extent: Extent) -> io::Result<T> {
        postcard::from_bytes(&self.bytes(extent)?).map_err(|_| damaged())
    }
}

pub fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the index is damaged")
}
