//! Flags and exponential-Golomb numbers in a stream of bits, least significant first.

/// One direction of a code. A model is written once against this trait: the writer stores the value
/// that it is given and returns it, the reader ignores that value and returns the stored one.
pub trait Coder {
    const WRITES: bool;

    /// The low `count` bits of `value`, 56 at most.
    fn bits(&mut self, value: u64, count: u32) -> u64;

    /// Takes `order + 1` bits for a value below `2^order`, and two more for each doubling.
    fn number(&mut self, value: u64, order: u32) -> u64;

    #[inline(always)]
    fn flag(&mut self, value: bool) -> bool {
        self.bits(value.into(), 1) != 0
    }
}

/// Up to here a number's code fits one word. Larger numbers are stored whole, after `ESCAPE` zeros.
pub const MAX_ORDER: u32 = 26;
const ESCAPE: u32 = MAX_ORDER + 2;

#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    pending_count: u32,
}

impl BitWriter {
    pub fn byte_count(&self) -> usize {
        self.bytes.len() + self.pending_count.div_ceil(8) as usize
    }

    /// Appends the stream to `out` and starts an empty one.
    pub fn drain_into(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.bytes);
        out.extend_from_slice(&self.pending.to_le_bytes()[..self.pending_count.div_ceil(8) as usize]);
        (self.pending, self.pending_count) = (0, 0);
    }

    #[cold]
    fn escaped(&mut self, value: u64) {
        self.bits(0, ESCAPE);
        self.bits(value & u64::from(u32::MAX), 32);
        self.bits(value >> 32, 32);
    }
}

impl Coder for BitWriter {
    const WRITES: bool = true;

    #[inline(always)]
    fn bits(&mut self, value: u64, count: u32) -> u64 {
        let used = self.pending_count;
        self.pending |= value << used;
        self.pending_count += count;
        if self.pending_count >= 64 {
            self.bytes.extend_from_slice(&self.pending.to_le_bytes());
            self.pending = value >> (64 - used);
            self.pending_count -= 64;
        }
        value
    }

    #[inline(always)]
    fn number(&mut self, value: u64, order: u32) -> u64 {
        if value >> MAX_ORDER != 0 {
            self.escaped(value);
            return value;
        }
        let shifted = value + (1 << order);
        let width = shifted.ilog2();
        let zeros = width - order;
        self.bits(((shifted ^ 1 << width) << 1 | 1) << zeros, zeros + 1 + width);
        value
    }
}

/// Reads zeros past the end: blocks carry a checksum, so the reader needs no errors of its own.
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Each item takes a bit at least, so no true count is greater.
    pub fn left(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.position)
    }

    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }
}

impl Coder for BitReader<'_> {
    const WRITES: bool = false;

    #[inline(always)]
    fn bits(&mut self, _: u64, count: u32) -> u64 {
        let value = self.peek() & ((1 << count) - 1);
        self.position += count as usize;
        value
    }

    #[inline(always)]
    fn number(&mut self, _: u64, order: u32) -> u64 {
        let word = self.peek();
        let zeros = word.trailing_zeros();
        if zeros >= ESCAPE {
            self.position += ESCAPE as usize;
            return self.bits(0, 32) | self.bits(0, 32) << 32;
        }
        let width = zeros + order;
        self.position += (zeros + 1 + width) as usize;
        (word >> (zeros + 1) & ((1 << width) - 1) | 1 << width) - (1 << order)
    }
}

/// Codes one series of values by their distance from a running center, in as many bits as that
/// distance has lately taken. Both follow slowly, so that one interrupt does not spoil what follows.
#[derive(Clone, Copy, Default)]
pub struct Series {
    center: i32,
    /// Sixteen times the usual width of a distance; 0 before the first value.
    width: i32,
}

impl Series {
    const FIRST_ORDER: u32 = 7;

    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, value: i64) -> i64 {
        let order = if self.width == 0 { Self::FIRST_ORDER } else { (self.width as u32 / 16).min(MAX_ORDER) };
        let center = i64::from(self.center);
        let folded = coder.number(fold_sign(value.wrapping_sub(center)), order);
        let distance = unfold_sign(folded);
        let width = 16 * (64 - folded.leading_zeros() as i32);
        if self.width == 0 {
            *self = Self { center: distance as i32, width: (width - 40).max(1) };
        } else {
            let reach = 2 << order;
            self.center = self.center.wrapping_add((distance.clamp(-reach, reach) as i32 + 2) >> 2);
            self.width += (width - self.width) / 6;
        }
        center.wrapping_add(distance)
    }
}

#[inline(always)]
fn fold_sign(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline(always)]
fn unfold_sign(folded: u64) -> i64 {
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_series_of_any_values_comes_back(values in prop::collection::vec((any::<i64>(), 0..64u32), 0..200)) {
            let values: Vec<i64> = values.into_iter().map(|(value, shift)| value >> shift).collect();
            let (mut writer, mut series, mut bytes) = (BitWriter::default(), Series::default(), Vec::new());
            for &value in &values {
                series.code(&mut writer, value);
            }
            writer.drain_into(&mut bytes);
            let (mut reader, mut series) = (BitReader::new(&bytes), Series::default());
            let read: Vec<i64> = values.iter().map(|_| series.code(&mut reader, 0)).collect();
            prop_assert_eq!(read, values);
        }
    }
}
