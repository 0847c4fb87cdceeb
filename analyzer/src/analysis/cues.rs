//! The run as a replay needs it: each length of time and each dependency, in an order in which all that a
//! call waits for comes before its exit. The matching writes it once; any number of replays read it.
//!
//! A cue is a few numbers, the first with its kind in the low four bits. A number takes one 16-bit word
//! for each 15 bits, lowest first. That comes to some 12 bytes a call.

use super::spool::{CHUNK_BYTES, Spool};
use crate::Result;
use crate::model::{Nanos, SiteId};

/// The main threads have their ranks' numbers; the other threads follow as they appear.
pub type LaneId = u32;

/// The numbers of messages, collectives and marks are reused once these have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// The cues that follow are this lane's.
    Lane(LaneId),
    /// Time during which nothing was recorded.
    Pause(Nanos),
    /// It computes for this long and enters a call.
    Enter {
        site: SiteId,
        after: Nanos,
    },
    /// A main thread computes for this long, and its rank's record ends.
    Finish {
        after: Nanos,
    },
    /// `travels` is false if the message takes no link.
    Send {
        message: u32,
        bytes: u64,
        travels: bool,
    },
    Post {
        message: u32,
    },
    /// Comes before the first member joins.
    Open {
        collective: u32,
        members: u32,
    },
    /// `ends_phase` is set for a main thread in a collective of all ranks.
    Join {
        collective: u32,
        side: u8,
        bytes: u64,
        ends_phase: bool,
    },
    /// The call's entry goes into one of a collective's slots.
    Sit {
        collective: u32,
        slot: Slot,
    },
    /// In a scan, the member at this position takes over the entry of the one before, if that is later.
    Carry {
        collective: u32,
        position: u32,
    },
    /// Keeps the call's entry, for a signal or an unlock.
    Mark(u32),
    /// These four name what the call depends on, and are followed by more of them or by `Leave`.
    AwaitMessage {
        message: u32,
        receives: bool,
    },
    AwaitSend {
        message: u32,
        blocked: bool,
    },
    AwaitCollective {
        collective: u32,
        slot: Slot,
        started_at: SiteId,
    },
    AwaitMark(u32),
    /// None for a call outside the scope, which takes no time.
    Leave(Option<Exit>),
}

/// One of the entries that a collective keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

impl Slot {
    /// The awaiting call's own entry.
    pub const OWN: Self = Self(0);
    pub const ROOT: Self = Self(1);

    /// The last entry of an intracommunicator, which is side 0, or of one group of an intercommunicator.
    pub const fn side(side: u8) -> Self {
        Self(2 + side as u32)
    }

    pub const fn member(position: usize) -> Self {
        Self(4 + position as u32)
    }
}

/// What a call did after its partners had come, as measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// Waiting for somebody who never came, which no scenario changes.
    pub unexplained: Nanos,
    pub own: Nanos,
    /// It depends on other ranks, or they on it.
    pub talks: bool,
    /// The size of its largest message, up to 4 GiB.
    pub largest: Option<u32>,
}

const MORE: u16 = 1 << 15;

#[derive(Default)]
pub struct CueWriter {
    words: Vec<[u8; 2]>,
    lane: LaneId,
    /// None if no replay will follow.
    spool: Option<Spool>,
}

impl CueWriter {
    pub fn keeping() -> Self {
        Self { spool: Some(Spool::default()), ..Self::default() }
    }

    #[inline(always)]
    pub fn turn_to(&mut self, lane: LaneId) {
        if std::mem::replace(&mut self.lane, lane) != lane {
            self.put(Cue::Lane(lane));
        }
    }

    #[inline(always)]
    pub fn put(&mut self, cue: Cue) {
        let flagged = |number: u32, flag: bool| u64::from(number) << 1 | u64::from(flag);
        match cue {
            Cue::Lane(lane) => self.numbers(0, lane.into(), []),
            Cue::Pause(time) => self.numbers(1, 0, [time.0 as u64]),
            Cue::Enter { site, after } => self.numbers(2, site.0.into(), [after.0 as u64]),
            Cue::Finish { after } => self.numbers(3, 0, [after.0 as u64]),
            Cue::Send { message, bytes, travels } => self.numbers(4, flagged(message, travels), [bytes]),
            Cue::Post { message } => self.numbers(5, message.into(), []),
            Cue::Open { collective, members } => self.numbers(6, collective.into(), [members.into()]),
            Cue::Join { collective, side, bytes, ends_phase } => {
                self.numbers(7, flagged(collective, ends_phase) << 1 | u64::from(side), [bytes])
            }
            Cue::Sit { collective, slot } => self.numbers(8, collective.into(), [slot.0.into()]),
            Cue::Carry { collective, position } => self.numbers(9, collective.into(), [position.into()]),
            Cue::Mark(mark) => self.numbers(10, mark.into(), []),
            Cue::AwaitMessage { message, receives } => self.numbers(11, flagged(message, receives), []),
            Cue::AwaitSend { message, blocked } => self.numbers(12, flagged(message, blocked), []),
            Cue::AwaitCollective { collective, slot, started_at } => {
                self.numbers(13, collective.into(), [slot.0.into(), started_at.0.into()])
            }
            Cue::AwaitMark(mark) => self.numbers(14, mark.into(), []),
            Cue::Leave(None) => self.numbers(15, 0, []),
            Cue::Leave(Some(Exit { unexplained, own, talks, largest })) => {
                let head = largest.map_or(1, |bytes| u64::from(bytes) + 2) << 2 | u64::from(talks) << 1;
                match unexplained {
                    Nanos::ZERO => self.numbers(15, head, [own.0 as u64]),
                    _ => self.numbers(15, head | 1, [own.0 as u64, unexplained.0 as u64]),
                }
            }
        }
    }

    #[inline(always)]
    fn numbers<const N: usize>(&mut self, kind: u64, operand: u64, more: [u64; N]) {
        self.number(operand << 4 | kind);
        more.into_iter().for_each(|number| self.number(number));
    }

    #[inline(always)]
    fn number(&mut self, mut number: u64) {
        while number >= MORE.into() {
            self.words.push((number as u16 | MORE).to_le_bytes());
            number >>= 15;
        }
        self.words.push((number as u16).to_le_bytes());
    }

    /// To be called now and then.
    #[inline]
    pub fn put_away_if_full(&mut self) -> Result<()> {
        if self.words.len() < CHUNK_BYTES / 2 { Ok(()) } else { self.put_away() }
    }

    fn put_away(&mut self) -> Result<()> {
        if let Some(spool) = self.spool.as_mut().filter(|_| !self.words.is_empty()) {
            spool.push(self.words.as_flattened())?;
        }
        self.words.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Spool> {
        self.put_away()?;
        Ok(self.spool.unwrap_or_default())
    }
}

/// The cues of one chunk of a spool.
pub struct Cues<'a>(&'a [[u8; 2]]);

impl<'a> Cues<'a> {
    pub fn new(chunk: &'a [u8]) -> Self {
        Self(chunk.as_chunks().0)
    }

    #[inline(always)]
    fn word(&mut self) -> Option<u16> {
        self.0.split_off_first().map(|&word| u16::from_le_bytes(word))
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let mut word = self.word()?;
        let (mut number, mut shift) = (u64::from(word), 15);
        while word >= MORE {
            word = self.word()?;
            number = number ^ 1 << shift | u64::from(word) << shift;
            shift += 15;
        }
        Some(number)
    }

    #[inline(always)]
    fn time(&mut self) -> Option<Nanos> {
        self.number().map(|number| Nanos(number as i64))
    }
}

impl Iterator for Cues<'_> {
    type Item = Cue;

    #[inline(always)]
    fn next(&mut self) -> Option<Cue> {
        let head = self.number()?;
        let operand = head >> 4;
        let (whole, half, flag) = (operand as u32, (operand >> 1) as u32, operand & 1 == 1);
        Some(match head & 15 {
            0 => Cue::Lane(whole),
            1 => Cue::Pause(self.time()?),
            2 => Cue::Enter { site: SiteId(whole), after: self.time()? },
            3 => Cue::Finish { after: self.time()? },
            4 => Cue::Send { message: half, bytes: self.number()?, travels: flag },
            5 => Cue::Post { message: whole },
            6 => Cue::Open { collective: whole, members: self.number()? as u32 },
            7 => Cue::Join {
                collective: (operand >> 2) as u32,
                side: flag.into(),
                bytes: self.number()?,
                ends_phase: half & 1 == 1,
            },
            8 => Cue::Sit { collective: whole, slot: Slot(self.number()? as u32) },
            9 => Cue::Carry { collective: whole, position: self.number()? as u32 },
            10 => Cue::Mark(whole),
            11 => Cue::AwaitMessage { message: half, receives: flag },
            12 => Cue::AwaitSend { message: half, blocked: flag },
            13 => Cue::AwaitCollective {
                collective: whole,
                slot: Slot(self.number()? as u32),
                started_at: SiteId(self.number()? as u32),
            },
            14 => Cue::AwaitMark(whole),
            _ if operand == 0 => Cue::Leave(None),
            _ => Cue::Leave(Some(Exit {
                own: self.time()?,
                unexplained: if flag { self.time()? } else { Nanos::ZERO },
                talks: half & 1 == 1,
                largest: (operand >> 2).checked_sub(2).map(|bytes| bytes as u32),
            })),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cue_comes_back_with_numbers_of_every_width() {
        let cues = |(bits, flag): (u32, bool)| {
            let bytes = u64::MAX >> bits;
            let (id, time) = (bytes as u32, Nanos((bytes >> 1) as i64));
            let exit = Exit { unexplained: time, own: Nanos(7), talks: flag, largest: flag.then_some(id) };
            [
                Cue::Lane(id),
                Cue::Pause(time),
                Cue::Enter { site: SiteId(id), after: time },
                Cue::Finish { after: time },
                Cue::Send { message: id, bytes, travels: flag },
                Cue::Post { message: id },
                Cue::Open { collective: id, members: id / 3 },
                Cue::Join { collective: id, side: flag.into(), bytes, ends_phase: bits % 2 == 0 },
                Cue::Sit { collective: id, slot: Slot(id / 3) },
                Cue::Carry { collective: id, position: id / 3 },
                Cue::Mark(id),
                Cue::AwaitMessage { message: id, receives: flag },
                Cue::AwaitSend { message: id, blocked: flag },
                Cue::AwaitCollective { collective: id, slot: Slot(id / 3), started_at: SiteId(id / 5) },
                Cue::AwaitMark(id),
                Cue::Leave(None),
                Cue::Leave(Some(exit)),
            ]
        };
        let written: Vec<Cue> =
            (0..64).flat_map(|bits| [(bits, false), (bits, true)]).flat_map(cues).collect();
        let mut writer = CueWriter::keeping();
        for &cue in &written {
            writer.put(cue);
            writer.put_away_if_full().unwrap();
        }
        let (spool, mut chunk, mut read) = (writer.finish().unwrap(), Vec::new(), Vec::new());
        for number in 0..spool.chunks() {
            spool.read(number, &mut chunk).unwrap();
            read.extend(Cues::new(&chunk));
        }
        assert_eq!(read, written);
    }
}
