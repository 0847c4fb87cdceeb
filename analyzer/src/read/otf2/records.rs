//! Splits an OTF2 file into records, and a record into its fields.
//!
//! A file is a row of chunks of one size, and no record crosses a chunk's end. A record is a kind, a
//! length and fields, so that unknown records and fields can be skipped. A number is a count of bytes
//! and those bytes, with the count 255 for "undefined". Events take the last timestamp before them.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::codes::{event, mark, value};
use crate::Error;
use crate::files::input;

/// The bytes after a buffer's content, which let any number be loaded as a whole word.
pub const PADDING: usize = 16;
/// Enough for a chunk's header, a timestamp, or the start of any record.
const LONGEST_HEAD: usize = 32;

/// The low bytes of a word, by their count.
const MASKS: [u64; 9] = [0, !0 >> 56, !0 >> 48, !0 >> 40, !0 >> 32, !0 >> 24, !0 >> 16, !0 >> 8, !0];

/// Why a file cannot be read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    Truncated,
    Corrupt,
    BigEndian,
    Io(io::ErrorKind),
}

impl Damage {
    pub fn of(self, path: &Path) -> Error {
        let problem = match self {
            Self::Truncated => "the file is truncated".into(),
            Self::Corrupt => "the file is corrupt".into(),
            Self::BigEndian => "big-endian OTF2 files are not supported".into(),
            Self::Io(io::ErrorKind::NotFound) => "the file is missing".into(),
            Self::Io(kind) => format!("the file cannot be read: {kind}"),
        };
        Error::bad_input(path, problem)
    }
}

impl From<io::Error> for Damage {
    fn from(error: io::Error) -> Self {
        Self::Io(error.kind())
    }
}

/// What is left of a record. Each method gives None past its end.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    /// Goes on for at least [`PADDING`] bytes after `end`.
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Fields<'a> {
    pub fn new(padded: &'a [u8]) -> Self {
        Self { bytes: padded, at: 0, end: padded.len() - PADDING }
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<u64> {
        let word = u64::from_le_bytes(*self.bytes.get(self.at..)?.first_chunk()?);
        self.at += count;
        (self.at <= self.end).then(|| word & MASKS[count])
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        (self.at <= self.end).then_some(byte)
    }

    /// Eight bytes, not compressed.
    #[inline(always)]
    pub fn word(&mut self) -> Option<u64> {
        self.take(8)
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let [count, word @ ..] = *self.bytes.get(self.at..)?.first_chunk::<9>()?;
        let (number, length) = match MASKS.get(usize::from(count)) {
            Some(mask) => (u64::from_le_bytes(word) & mask, usize::from(count)),
            None if count == u8::MAX => (u64::MAX, 0),
            None => return None,
        };
        self.at += 1 + length;
        (self.at <= self.end).then_some(number)
    }

    #[inline(always)]
    pub fn id(&mut self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    /// The list grows as its items are read, so a wrong count costs no memory.
    pub fn ids(&mut self, count: u64) -> Option<Vec<u32>> {
        (0..count).map(|_| self.id()).collect()
    }

    pub fn text(&mut self) -> Option<String> {
        let rest = self.bytes.get(self.at..self.end)?;
        let length = memchr::memchr(0, rest)?;
        self.at += length + 1;
        Some(String::from_utf8_lossy(&rest[..length]).into_owned())
    }

    /// The bits of an attribute's value.
    #[inline(always)]
    pub fn value(&mut self, kind: u8) -> Option<u64> {
        match kind {
            value::UINT8 | value::INT8 => self.take(1),
            value::UINT16 | value::INT16 => self.take(2),
            value::FLOAT => self.take(4),
            value::DOUBLE => self.take(8),
            _ => self.number(),
        }
    }
}

/// Holds no open file between reads.
pub struct Records<'a> {
    path: &'a Path,
    chunk_bytes: u64,
    holds_events: bool,
    buffer: Vec<u8>,
    buffer_bytes: usize,
    /// Where in the file the buffer starts.
    start: u64,
    at: usize,
    filled: usize,
    is_last_fill: bool,
    /// The time of the last event.
    ticks: u64,
}

impl<'a> Records<'a> {
    pub fn definitions(path: &'a Path, chunk_bytes: u64) -> Self {
        Self { holds_events: false, ..Self::events(path, chunk_bytes, 64 << 10) }
    }

    pub fn events(path: &'a Path, chunk_bytes: u64, buffer_bytes: usize) -> Self {
        let buffer = Vec::new();
        let (start, at, filled, ticks) = (0, 0, 0, 0);
        Self {
            path,
            chunk_bytes,
            holds_events: true,
            buffer,
            buffer_bytes,
            start,
            at,
            filled,
            is_last_fill: false,
            ticks,
        }
    }

    pub fn position(&self) -> u64 {
        self.start + self.at as u64
    }

    /// The next record's kind, time and fields; None at the file's proper end.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<(u8, u64, Fields<'_>)>, Damage> {
        let (kind, at) = match self.next_short_event() {
            Some(found) => found,
            None => match self.next_with_care()? {
                Some(found) => found,
                None => return Ok(None),
            },
        };
        Ok(Some((kind, self.ticks, Fields { bytes: &self.buffer, at, end: self.at })))
    }

    /// The usual case: a short record, perhaps after a timestamp, well within the buffer.
    #[inline(always)]
    fn next_short_event(&mut self) -> Option<(u8, usize)> {
        let head: &[u8; 272] =
            self.buffer.get(self.at..self.filled)?.first_chunk().filter(|_| self.holds_events)?;
        let (mut kind, mut length) = (head[0], head[1]);
        if kind == event::TIMESTAMP {
            self.ticks = u64::from_le_bytes(*head[1..].first_chunk()?);
            (kind, length, self.at) = (head[9], head[10], self.at + 9);
        }
        (kind > event::TIMESTAMP && length != u8::MAX).then(|| self.pass(kind, 2, length.into()))
    }

    /// Moves past a record, and gives its kind and where its fields start.
    #[inline(always)]
    fn pass(&mut self, kind: u8, head: usize, length: usize) -> (u8, usize) {
        let at = self.at + head - usize::from(self.holds_events && event::is_bare(kind));
        self.at += head + length;
        (kind, at)
    }

    #[inline(never)]
    fn next_with_care(&mut self) -> Result<Option<(u8, usize)>, Damage> {
        loop {
            self.fill(LONGEST_HEAD)?;
            let starts_chunk = self.position().is_multiple_of(self.chunk_bytes);
            let mut head = Fields { bytes: &self.buffer, at: self.at, end: self.filled };
            let kind = head.byte().ok_or(Damage::Truncated)?;
            match kind {
                _ if starts_chunk != (kind == mark::CHUNK) => return Err(Damage::Corrupt),
                mark::CHUNK => match head.byte().ok_or(Damage::Truncated)? {
                    mark::LITTLE_ENDIAN => self.skip(mark::CHUNK_HEADER_BYTES as u64),
                    mark::BIG_ENDIAN => return Err(Damage::BigEndian),
                    _ => return Err(Damage::Corrupt),
                },
                mark::END_OF_CHUNK => self.skip(self.chunk_bytes - self.position() % self.chunk_bytes),
                // Anything more than the closing mark means that this byte is not what it seems.
                mark::END_OF_FILE if self.filled - self.at <= 2 => return Ok(None),
                mark::END_OF_FILE | mark::END_OF_BUFFER => return Err(Damage::Corrupt),
                event::TIMESTAMP if self.holds_events => {
                    self.ticks = head.word().ok_or(Damage::Truncated)?;
                    self.at = head.at;
                }
                _ => {
                    let (head, length) = match head.byte().ok_or(Damage::Truncated)? {
                        u8::MAX if self.holds_events && event::is_bare(kind) => (2, 0),
                        u8::MAX => (10, head.word().ok_or(Damage::Truncated)?),
                        length => (2, length.into()),
                    };
                    if length > self.chunk_bytes {
                        return Err(Damage::Corrupt);
                    }
                    self.fill(head + length as usize)?;
                    if self.at + head + length as usize > self.filled {
                        return Err(Damage::Truncated);
                    }
                    return Ok(Some(self.pass(kind, head, length as usize)));
                }
            }
        }
    }

    fn skip(&mut self, bytes: u64) {
        if bytes <= (self.filled - self.at) as u64 {
            self.at += bytes as usize;
        } else {
            (self.start, self.at, self.filled, self.is_last_fill) = (self.position() + bytes, 0, 0, false);
        }
    }

    /// Has the buffer hold `wanted` more bytes, or as many as the file has.
    fn fill(&mut self, wanted: usize) -> Result<(), Damage> {
        if self.at + wanted <= self.filled || self.is_last_fill {
            return Ok(());
        }
        let file = input::open_regular(self.path)?;
        (self.start, self.at, self.filled) = (self.position(), 0, 0);
        let left = file.metadata()?.len().saturating_sub(self.start);
        let bytes = left.min(wanted.max(self.buffer_bytes) as u64) as usize;
        self.buffer.resize(bytes + PADDING, 0);
        file.read_exact_at(&mut self.buffer[..bytes], self.start)?;
        (self.filled, self.is_last_fill) = (bytes, bytes as u64 == left);
        Ok(())
    }

    /// Hands every record to `read`, which gives None for one that makes no sense.
    pub fn for_each(mut self, mut read: impl FnMut(u8, &mut Fields) -> Option<()>) -> Result<(), Damage> {
        while let Some((kind, _, mut fields)) = self.next()? {
            read(kind, &mut fields).ok_or(Damage::Corrupt)?;
        }
        Ok(())
    }
}
