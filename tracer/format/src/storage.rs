//! Where a rank's streams lie. All numbers are little-endian.
//!
//! The record file is [`file_header`] and then chunks, each a [`ChunkHeader`] and the next bytes of
//! one stream. The live file is an array of slots, one per stream: a [`SlotHeader`] and the bytes of
//! the stream from `base` to `end`, which may overlap the chunks. A rank that ends in good order
//! leaves only the record file.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::VERSION;
use crate::items::Ticks;

pub const FILE_MAGIC: [u8; 8] = *b"ptracerk";
pub const FILE_HEADER_BYTES: usize = 12;

pub fn file_header() -> Vec<u8> {
    [&FILE_MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// The format version of a record file that starts with `header`, if it is one.
pub fn file_version(header: &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(*header.strip_prefix(&FILE_MAGIC)?.first_chunk()?))
}

/// The stream of a rank's notes. Threads have the streams after it.
pub const NOTE_STREAM: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkHeader {
    pub stream: u32,
    /// The bytes that follow. If fewer than `length`, they are an LZ4 block.
    pub stored: u32,
    /// How many bytes of the stream this chunk holds.
    pub length: u32,
    /// No time in the chunk is later.
    pub time: Ticks,
}

impl ChunkHeader {
    pub const BYTES: usize = 20;

    pub fn decode(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let word = |at: usize| bytes[at..].first_chunk().map(|word| u32::from_le_bytes(*word));
        let time = u64::from_le_bytes(*bytes.last_chunk()?);
        let header = Self { stream: word(0)?, stored: word(4)?, length: word(8)?, time };
        let is_sane = header.stream <= crate::MAX_THREADS
            && (1..=header.length).contains(&header.stored)
            && header.length as usize <= SLOT_CAPACITY;
        is_sane.then_some(header)
    }

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        for (at, word) in [self.stream, self.stored, self.length].into_iter().enumerate() {
            bytes[4 * at..][..4].copy_from_slice(&word.to_le_bytes());
        }
        bytes[12..].copy_from_slice(&self.time.to_le_bytes());
        bytes
    }
}

/// None where compressing saves nothing.
pub fn compress(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(lz4_flex::block::compress(bytes)).filter(|packed| packed.len() < bytes.len())
}

pub fn decompress(stored: &[u8], length: usize) -> Option<Vec<u8>> {
    lz4_flex::block::decompress(stored, length).ok().filter(|bytes| bytes.len() == length)
}

/// A multiple of every page size in use, so that each slot can be mapped by itself.
pub const SLOT_BYTES: usize = 1 << 16;
pub const SLOT_HEADER_BYTES: usize = size_of::<SlotHeader>();
pub const SLOT_CAPACITY: usize = SLOT_BYTES - SLOT_HEADER_BYTES;

/// How many call sites one run of failed polls may have.
pub const FOLD_SITES: usize = 8;

/// A word that one thread writes while other threads and processes read it.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Shared(pub AtomicU64);

impl Shared {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

#[derive(Debug, Default)]
#[repr(C)]
pub struct SlotHeader {
    /// The position in the stream of the slot's first byte.
    pub base: Shared,
    /// The position in the stream up to which it is written.
    pub end: Shared,
    /// No time in the stream is later.
    pub time: Shared,
    /// In the slot of the notes: if recording stopped early, when, and the `errno` that stopped it
    /// (0 for a fault of the tracer's own).
    pub stopped_at: Shared,
    pub stopped_by: Shared,
    pub fold: OpenFold,
}

/// The run of failed polls that the thread is in, not yet written as an [`Item::Fold`](crate::items::Item).
#[derive(Debug, Default)]
#[repr(C)]
pub struct OpenFold {
    /// How many of `sites` are in use; 0 if there is no such run.
    pub site_count: Shared,
    pub first: Shared,
    pub last: Shared,
    /// Time between polls that is too long to be the loop itself.
    pub work: Shared,
    pub sites: [FoldSite; FOLD_SITES],
}

#[derive(Debug, Default)]
#[repr(C)]
pub struct FoldSite {
    pub site: Shared,
    pub count: Shared,
    pub inside: Shared,
}

impl SlotHeader {
    pub fn decode(bytes: &[u8; SLOT_HEADER_BYTES]) -> Self {
        let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let mut next = || Shared(AtomicU64::new(words.next().unwrap_or_default()));
        Self {
            base: next(),
            end: next(),
            time: next(),
            stopped_at: next(),
            stopped_by: next(),
            fold: OpenFold {
                site_count: next(),
                first: next(),
                last: next(),
                work: next(),
                sites: std::array::from_fn(|_| FoldSite { site: next(), count: next(), inside: next() }),
            },
        }
    }
}
