//! A location's own definitions: how its ids map to the archive's, and its clock to the common one.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::codes::definition;
use super::records::{Damage, Fields, Records};
use crate::model::Nanos;

/// The kinds of id that are used, by OTF2's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Id {
    String = 0,
    Region = 3,
    Group = 4,
    Metric = 5,
    Comm = 6,
    Window = 8,
    SourceLine = 9,
    Context = 10,
}

#[derive(Default)]
pub struct Local {
    /// By [`Id`]. What is not listed keeps its id.
    mappings: [FxHashMap<u32, u32>; Id::Context as usize + 1],
    /// At these ticks, how many must be added to give the common clock's.
    offsets: Vec<(u64, i64)>,
}

impl Local {
    pub fn read(path: &Path, chunk_bytes: u64) -> Result<Self, Damage> {
        let mut local = Self::default();
        Records::definitions(path, chunk_bytes).for_each(|kind, fields| local.add(kind, fields))?;
        Ok(local)
    }

    fn add(&mut self, kind: u8, f: &mut Fields) -> Option<()> {
        if kind == definition::CLOCK_OFFSET {
            let (ticks, offset) = (f.word()?, f.number()? as i64);
            if self.offsets.last().is_none_or(|&(earlier, _)| earlier < ticks) {
                self.offsets.push((ticks, offset));
            }
        } else if kind == definition::MAPPING
            && let Some(mapping) = self.mappings.get_mut(usize::from(f.byte()?))
        {
            let (count, is_sparse) = (f.number()?, f.byte()? == 1);
            for nth in 0..count {
                let (own, global) = (if is_sparse { f.id()? } else { nth as u32 }, f.id()?);
                mapping.extend((own != global).then_some((own, global)));
            }
        }
        Some(())
    }

    #[inline(always)]
    pub fn global(&self, kind: Id, id: u32) -> u32 {
        self.mappings[kind as usize].get(&id).copied().unwrap_or(id)
    }

    /// The common clock's ticks at the location's `ticks`.
    pub fn common_ticks(&self, ticks: u64) -> i128 {
        let line = self.line_at(ticks);
        line.common + i128::from((ticks.wrapping_sub(line.from) as i64 as f64 * line.slope) as i64)
    }

    /// Offsets are joined by straight lines, of which the first and the last go on for ever. As in OTF2's
    /// own reader, a lone offset is no line and corrects nothing.
    fn line_at(&self, ticks: u64) -> Line {
        let later = self.offsets.partition_point(|&(at, _)| at < ticks);
        let first = later.saturating_sub(1).min(self.offsets.len().saturating_sub(2));
        let [(from, offset), (to, next_offset), ref rest @ ..] = self.offsets[first..] else {
            return Line { from: ticks, common: ticks.into(), slope: 1.0, until: u64::MAX };
        };
        Line {
            from,
            common: i128::from(from) + i128::from(offset),
            slope: 1.0 + (i128::from(next_offset) - i128::from(offset)) as f64 / (to - from) as f64,
            until: if rest.is_empty() { u64::MAX } else { to },
        }
    }
}

#[derive(Default)]
struct Line {
    from: u64,
    common: i128,
    slope: f64,
    until: u64,
}

/// The trace's time axis, in the common clock's ticks.
#[derive(Clone, Copy)]
pub struct Axis {
    pub origin: i128,
    pub nanos_per_tick: f64,
}

/// Turns a location's rising ticks into times.
pub struct Clock<'a> {
    local: &'a Local,
    axis: Axis,
    shift: Nanos,
    from: u64,
    until: u64,
    nanos: f64,
    nanos_per_tick: f64,
}

impl<'a> Clock<'a> {
    pub fn new(local: &'a Local, axis: Axis, shift: Nanos) -> Self {
        Self { local, axis, shift, from: 0, until: 0, nanos: 0.0, nanos_per_tick: 0.0 }
    }

    #[inline(always)]
    pub fn at(&mut self, ticks: u64) -> Nanos {
        if ticks >= self.until {
            self.move_to(ticks);
        }
        Nanos((self.nanos + ticks.wrapping_sub(self.from) as i64 as f64 * self.nanos_per_tick + 0.5) as i64)
    }

    #[cold]
    fn move_to(&mut self, ticks: u64) {
        let line = self.local.line_at(ticks);
        (self.from, self.until) = (line.from, line.until);
        self.nanos = (line.common - self.axis.origin) as f64 * self.axis.nanos_per_tick + self.shift.0 as f64;
        self.nanos_per_tick = line.slope * self.axis.nanos_per_tick;
    }
}
