//! Writes an OTF2 file: records in chunks, through a buffer, with no file held open between writes.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::model::Nanos;
use crate::read::otf2::codes::{event, mark, value};
use crate::read::otf2::extension::Attribute;

/// The smallest that OTF2 allows, as its readers hold a chunk for each location.
pub const EVENT_CHUNK_BYTES: u64 = 256 << 10;
/// More than a timestamp, an event with its attributes, and the marks that close a file.
const EVENT_ROOM: u64 = 256;
/// Where a chunk's header holds the number of its last event.
const LAST_EVENT_AT: u64 = 10;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Byte(u8),
    Id(u32),
    Number(u64),
    Text(&'a str),
}

impl Field<'_> {
    #[inline(always)]
    pub fn append_to(self, bytes: &mut Vec<u8>) {
        let number = match self {
            Self::Byte(byte) => return bytes.push(byte),
            Self::Id(u32::MAX) | Self::Number(u64::MAX) => return bytes.push(u8::MAX),
            Self::Id(id) => id.into(),
            Self::Number(number) => number,
            Self::Text(text) => return bytes.extend(text.bytes().filter(|&byte| byte != 0).chain([0])),
        };
        let count = (u64::BITS - number.leading_zeros()).div_ceil(8) as usize;
        let end = bytes.len() + 1 + count;
        bytes.extend_from_slice(&(u128::from(number) << 8 | count as u128).to_le_bytes());
        bytes.truncate(end);
    }
}

pub struct ChunkedFile {
    path: PathBuf,
    chunk_bytes: u64,
    buffer: Vec<u8>,
    buffer_bytes: usize,
    /// Where in the file the buffer starts, and the chunk ends.
    start: u64,
    chunk_end: u64,
    /// The time of the last event, and whether the chunk has its timestamp.
    now: Nanos,
    is_stamped: bool,
    pub events: u64,
}

impl ChunkedFile {
    pub fn new(path: PathBuf, chunk_bytes: u64, buffer_bytes: usize) -> Self {
        let (buffer, start, chunk_end, now, is_stamped, events) = Default::default();
        let mut file =
            Self { path, chunk_bytes, buffer, buffer_bytes, start, chunk_end, now, is_stamped, events };
        file.start_chunk();
        file
    }

    fn start_chunk(&mut self) {
        self.buffer.extend([mark::CHUNK, mark::LITTLE_ENDIAN]);
        self.buffer.extend([self.events + 1, 0].iter().flat_map(|number| number.to_le_bytes()));
        (self.chunk_end, self.is_stamped) = (self.chunk_end + self.chunk_bytes, false);
    }

    fn flush(&mut self) -> io::Result<File> {
        let file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        file.write_all_at(&self.buffer, self.start)?;
        self.start += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(file)
    }

    fn end_chunk(&mut self, marks: &[u8]) -> io::Result<()> {
        self.buffer.extend(marks);
        self.flush()?
            .write_all_at(&self.events.to_le_bytes(), self.chunk_end - self.chunk_bytes + LAST_EVENT_AT)
    }

    #[inline(always)]
    fn make_room(&mut self, bytes: u64) -> io::Result<()> {
        if self.start + self.buffer.len() as u64 + bytes > self.chunk_end {
            self.end_chunk(&[mark::END_OF_CHUNK])?;
            self.start = self.chunk_end;
            self.start_chunk();
        } else if self.buffer.len() + EVENT_ROOM as usize > self.buffer_bytes {
            self.flush()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_chunk(&[mark::END_OF_FILE, mark::END_OF_BUFFER])
    }

    pub fn definition(&mut self, kind: u8, fields: &[Field]) -> io::Result<()> {
        let mut body = Vec::new();
        fields.iter().for_each(|field| field.append_to(&mut body));
        self.make_room(body.len() as u64 + EVENT_ROOM)?;
        match u8::try_from(body.len()) {
            Ok(length) if length < u8::MAX => self.buffer.extend([kind, length]),
            _ => self.buffer.extend([kind, u8::MAX].into_iter().chain((body.len() as u64).to_le_bytes())),
        }
        self.buffer.extend(body);
        Ok(())
    }

    /// An event that is earlier than the last takes that one's time. Attributes without a value are left out.
    #[inline(always)]
    pub fn event<const A: usize, const F: usize>(
        &mut self,
        time: Nanos,
        kind: u8,
        attributes: [(Attribute, Option<u64>); A],
        fields: [Field; F],
    ) -> io::Result<()> {
        self.make_room(EVENT_ROOM)?;
        if time > self.now || !self.is_stamped {
            (self.now, self.is_stamped) = (self.now.max(time), true);
            self.buffer.push(event::TIMESTAMP);
            self.buffer.extend_from_slice(&self.now.0.to_le_bytes());
        }
        let count = attributes.iter().filter(|(_, bits)| bits.is_some()).count();
        if count > 0 {
            self.with_length(event::ATTRIBUTES, |bytes| {
                Field::Id(count as u32).append_to(bytes);
                for (attribute, bits) in attributes {
                    let Some(bits) = bits else { continue };
                    Field::Id(attribute as u32).append_to(bytes);
                    bytes.push(if attribute == Attribute::Site { value::SOURCE_LINE } else { value::UINT64 });
                    Field::Number(bits).append_to(bytes);
                }
            });
        }
        let append = |bytes: &mut Vec<u8>| fields.into_iter().for_each(|field| field.append_to(bytes));
        if event::is_bare(kind) {
            self.buffer.push(kind);
            append(&mut self.buffer);
        } else {
            self.with_length(kind, append);
        }
        self.events += 1;
        Ok(())
    }

    #[inline(always)]
    fn with_length(&mut self, kind: u8, append: impl FnOnce(&mut Vec<u8>)) {
        self.buffer.extend_from_slice(&[kind, 0]);
        let start = self.buffer.len();
        append(&mut self.buffer);
        self.buffer[start - 1] = (self.buffer.len() - start) as u8;
    }
}
