//! Numbers that are written forward and read backward.
//!
//! A number takes 1 to 8 bytes, lowest first. The top three bits of its last byte give their count.

use crate::Result;
use crate::analysis::spool::{CHUNK_BYTES, Spool};
use crate::model::Nanos;

/// A chunk starts with this many spare bytes, so that a whole word can be loaded for its first number.
const WORD: usize = 8;

pub struct Tape {
    chunk: Vec<u8>,
    spool: Spool,
}

impl Default for Tape {
    fn default() -> Self {
        Self { chunk: vec![0; WORD], spool: Spool::default() }
    }
}

impl Tape {
    /// `value` has at most 61 bits.
    #[inline(always)]
    pub fn push(&mut self, value: u64) {
        match value {
            ..0x20 => self.chunk.push(value as u8),
            0x20..0x2000 => self.chunk.extend_from_slice(&(value as u16 | 1 << 13).to_le_bytes()),
            _ => self.push_long(value & (u64::MAX >> 3)),
        }
    }

    fn push_long(&mut self, value: u64) {
        let extra_bytes = (66 - value.leading_zeros() as usize) / 8;
        let length = self.chunk.len();
        self.chunk.extend_from_slice(&(value | (extra_bytes as u64) << (8 * extra_bytes + 5)).to_le_bytes());
        self.chunk.truncate(length + extra_bytes + 1);
    }

    #[inline]
    pub fn push_time(&mut self, time: Nanos) {
        self.push(time.0 as u64);
    }

    #[inline]
    pub fn end_record(&mut self) -> Result<()> {
        if self.chunk.len() >= CHUNK_BYTES {
            self.spool.push(&self.chunk)?;
            self.chunk.truncate(WORD);
        }
        Ok(())
    }

    /// Has `record` read each record, from the last to the first, for as long as `goes_on` succeeds.
    pub fn rewind(
        mut self,
        goes_on: impl Fn() -> Result<()>,
        mut record: impl FnMut(&mut Reader),
    ) -> Result<()> {
        let mut earlier = (0..self.spool.chunks()).rev();
        loop {
            let mut reader = Reader(&self.chunk);
            while reader.0.len() > WORD {
                record(&mut reader);
            }
            goes_on()?;
            let Some(number) = earlier.next() else { return Ok(()) };
            self.spool.read(number, &mut self.chunk)?;
        }
    }
}

pub struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    #[inline(always)]
    pub fn pop(&mut self) -> u64 {
        // A branch lets the processor go on to the next number before it has this one's length.
        if let [rest @ .., byte @ ..0x20] = self.0 {
            self.0 = rest;
            return u64::from(*byte);
        }
        let word = self.0.last_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
        let extra_bytes = (word >> 61) as usize;
        self.0 = &self.0[..self.0.len() - extra_bytes - 1];
        word << 3 >> (59 - 8 * extra_bytes)
    }

    #[inline]
    pub fn pop_time(&mut self) -> Nanos {
        Nanos(self.pop() as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back_in_reverse_through_the_file() {
        let numbers: Vec<u64> =
            (0..20).flat_map(|_| 0..61).flat_map(|bits| [(1 << bits) - 1, 1 << bits]).collect();
        let mut tape = Tape::default();
        for &number in &numbers {
            tape.push(number);
            tape.end_record().unwrap();
        }
        assert!(tape.spool.chunks() > 10);
        let mut read = Vec::new();
        tape.rewind(|| Ok(()), |reader| read.push(reader.pop())).unwrap();
        read.reverse();
        assert_eq!(read, numbers);
    }
}
