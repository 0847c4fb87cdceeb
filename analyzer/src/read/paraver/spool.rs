//! Sorts a file's records by thread and time without holding them.
//!
//! Each [`Track`] gathers records into small chunks, which go to one temporary file. They come nearly in
//! order, so a [`Cursor`] has only a few chunks open at once.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The chunks that all threads have open share about this much memory.
const OPEN_BYTES: usize = 4 << 20;

pub trait Record: Serialize + DeserializeOwned {
    /// Its place in the order. Records with equal keys keep theirs.
    fn key(&self) -> i64;
}

pub struct Spool {
    chunk_bytes: usize,
    /// A small trace needs none.
    file: Option<File>,
    length: u64,
    failure: Option<io::Error>,
}

pub struct Track<T> {
    chunks: Vec<Chunk>,
    open: Vec<u8>,
    /// The least key in `open`.
    least: i64,
    records: PhantomData<T>,
}

#[derive(Clone, Copy)]
struct Chunk {
    least: i64,
    offset: u64,
    length: u32,
}

fn failed(cause: io::Error) -> Error {
    let advice = "set TMPDIR to a folder with room for half of the unpacked trace";
    let problem = format!("a Paraver trace cannot be sorted here ({cause}); {advice}");
    Error::bad_input(&std::env::temp_dir(), problem)
}

impl Spool {
    pub fn new(threads: usize) -> Self {
        // Tests use tiny chunks, so that small traces have many.
        let chunk_bytes =
            if cfg!(any(test, fuzzing)) { 32 } else { (OPEN_BYTES / threads).clamp(512, 16 << 10) };
        Self { chunk_bytes, file: None, length: 0, failure: None }
    }

    /// Fails if anything could not be written.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), |cause| Err(failed(cause)))
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        self.length += bytes.len() as u64;
        file.write_all(bytes)
    }
}

impl<T> Default for Track<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), open: Vec::new(), least: i64::MAX, records: PhantomData }
    }
}

impl<T: Record> Track<T> {
    pub fn push(&mut self, record: &T, spool: &mut Spool) {
        self.open =
            postcard::to_extend(record, std::mem::take(&mut self.open)).expect("a vector takes any bytes");
        self.least = self.least.min(record.key());
        if self.open.len() >= spool.chunk_bytes {
            self.chunks.push(Chunk {
                least: self.least,
                offset: spool.length,
                length: self.open.len() as u32,
            });
            if let Err(cause) = spool.append(&self.open) {
                spool.failure.get_or_insert(cause);
            }
            self.open.clear();
            self.least = i64::MAX;
        }
    }

    pub fn read<'a>(&'a self, spool: &'a Spool) -> Cursor<'a, T> {
        let open = Chunk { least: self.least, offset: spool.length, length: self.open.len() as u32 };
        let mut unread: Vec<_> = self.chunks.iter().copied().chain([open]).collect();
        unread.sort_unstable_by_key(|chunk| std::cmp::Reverse((chunk.least, chunk.offset)));
        Cursor { spool, open: &self.open, unread, in_order: VecDeque::new(), others: BinaryHeap::new() }
    }
}

/// A track's records in the order of their keys.
pub struct Cursor<'a, T> {
    spool: &'a Spool,
    /// The track's last chunk, which counts as lying past the spool's end.
    open: &'a [u8],
    /// The earliest last.
    unread: Vec<Chunk>,
    /// Of the open chunks' records, those that came in order are spared the heap.
    in_order: VecDeque<Loaded<T>>,
    others: BinaryHeap<Loaded<T>>,
}

/// Ordered by key and place in the spool, the least as the greatest.
struct Loaded<T>((i64, u64), T);

impl<T: Record> Cursor<'_, T> {
    fn first(&self) -> Option<&Loaded<T>> {
        self.in_order.front().max(self.others.peek())
    }

    pub fn peek(&mut self) -> Result<Option<&T>> {
        while let Some(&chunk) = self.unread.last()
            && self.first().is_none_or(|first| (chunk.least, chunk.offset) < first.0)
        {
            self.unread.pop();
            self.load(chunk).map_err(failed)?;
        }
        Ok(self.first().map(|first| &first.1))
    }

    pub fn next_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        if !self.peek()?.is_some_and(is_wanted) {
            return Ok(None);
        }
        let is_in_order = self.in_order.front() > self.others.peek();
        Ok(if is_in_order { self.in_order.pop_front() } else { self.others.pop() }.map(|first| first.1))
    }

    pub fn next(&mut self) -> Result<Option<T>> {
        self.next_if(|_| true)
    }

    fn load(&mut self, chunk: Chunk) -> io::Result<()> {
        let mut filed = Vec::new();
        let mut rest = self.open;
        if let Some(file) = self.spool.file.as_ref().filter(|_| chunk.offset < self.spool.length) {
            filed.resize(chunk.length as usize, 0);
            file.read_exact_at(&mut filed, chunk.offset)?;
            rest = &filed;
        }
        while !rest.is_empty() {
            let place = chunk.offset + u64::from(chunk.length) - rest.len() as u64;
            let record: T;
            (record, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            let loaded = Loaded((record.key(), place), record);
            match self.in_order.back() {
                Some(last) if last.0 > loaded.0 => self.others.push(loaded),
                _ => self.in_order.push_back(loaded),
            }
        }
        Ok(())
    }
}

impl<T> Ord for Loaded<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<T> PartialOrd for Loaded<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Loaded<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Loaded<T> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::generate::Random;

    impl Record for (i64, u32) {
        fn key(&self) -> i64 {
            self.0
        }
    }

    #[test]
    fn tracks_that_share_a_spool_each_come_back_as_a_stable_sort_would_give_them() {
        let (mut dice, mut spool) = (Random(3), Spool::new(2));
        let (mut tracks, mut lists) = ([Track::default(), Track::default()], [Vec::new(), Vec::new()]);
        for number in 0..2000 {
            let (record, which) = ((i64::from(number / 10 + dice.below(30)), number), dice.below(2) as usize);
            tracks[which].push(&record, &mut spool);
            lists[which].push(record);
        }
        for (track, mut list) in tracks.iter().zip(lists) {
            list.sort_by_key(Record::key);
            let mut cursor = track.read(&spool);
            assert_eq!(Vec::from_iter(std::iter::from_fn(|| cursor.next().unwrap())), list);
        }
    }
}
