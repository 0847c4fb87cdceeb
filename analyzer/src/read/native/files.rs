//! Finds the bytes of a rank's streams in its record file and its live file.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ptrace_format::folder::{live_file, record_file};
use ptrace_format::items::Ticks;
use ptrace_format::storage::{
    self, ChunkHeader, FILE_HEADER_BYTES, SLOT_BYTES, SLOT_CAPACITY, SLOT_HEADER_BYTES, SlotHeader,
};
use ptrace_format::{MAX_THREADS, VERSION};

use crate::files::input;
use crate::limits::{self, Exceeded};
use crate::{Error, Result};

pub struct RankFiles {
    pub record_path: PathBuf,
    live_path: PathBuf,
    /// By stream number.
    streams: Vec<Stream>,
    live_bytes: Option<u64>,
    /// Some slot begins after its stream's last chunk has ended.
    has_gap: bool,
    pub is_running: bool,
}

#[derive(Default)]
pub struct Stream {
    pieces: Vec<Piece>,
    pub length: u64,
    /// No time in the stream is later.
    pub time: Ticks,
    /// Its slot in the live file, if that reaches the stream's end.
    pub slot: Option<Box<SlotHeader>>,
}

enum Piece {
    Recorded {
        offset: u64,
        length: u32,
    },
    Compressed {
        offset: u64,
        stored: u32,
        length: u32,
    },
    Live {
        offset: u64,
        length: u32,
    },
    /// A copy, as a running rank will overwrite its slot.
    Copied(Vec<u8>),
}

/// How far a stream has been read.
#[derive(Default)]
pub struct Bookmark {
    piece: usize,
    within: usize,
}

impl RankFiles {
    pub fn locate(folder: &Path, rank: u32) -> Result<Self> {
        let (record_path, live_path) = (record_file(folder, rank), live_file(folder, rank));
        let record = input::open_regular(&record_path).map_err(Error::io(&record_path))?;
        check_version(version(&record), &record_path)?;
        let is_running = matches!(record.try_lock_shared(), Err(TryLockError::WouldBlock));
        // Slots come first: by the time one is reused, its bytes are in the record file.
        let live = input::open_regular(&live_path).and_then(|live| Ok((live.metadata()?.len(), live))).ok();
        let slots =
            live.as_ref().map(|(bytes, live)| read_slots(live, *bytes, is_running)).unwrap_or_default();
        let live_bytes = live.map(|(bytes, _)| bytes);
        let mut files =
            Self { record_path, live_path, streams: Vec::new(), live_bytes, has_gap: false, is_running };
        files.streams.resize_with(slots.len().max(1), Stream::default);

        let slot_end = |stream: usize| Some(slots.get(stream)?.as_ref()?.0.end.get()).filter(|_| is_running);
        files.add_chunks(&record, slot_end)?;
        for (number, (stream, slot)) in files.streams.iter_mut().zip(slots).enumerate() {
            if let Some((header, copy)) = slot {
                files.has_gap |= header.base.get() > stream.length;
                stream.add_slot(number, header, copy);
            }
        }
        limits::NOTES.check(files.note_stream().length).map_err(Exceeded::by(&files.record_path))?;
        Ok(files)
    }

    pub fn has_live_file(&self) -> bool {
        self.live_bytes.is_some()
    }

    /// Whether either file was cut: the two do not join, or the live file ends inside a slot or before
    /// that of `main_stream`.
    pub fn lacks_bytes(&self, main_stream: u32) -> bool {
        let is_cut = |bytes: u64| {
            !bytes.is_multiple_of(SLOT_BYTES as u64) || bytes / SLOT_BYTES as u64 <= main_stream.into()
        };
        self.has_gap || self.live_bytes.is_some_and(is_cut)
    }

    /// Takes chunks up to the first that is torn or damaged, and none that reach past a stream's `limit`.
    fn add_chunks(&mut self, record: &File, limit: impl Fn(usize) -> Option<u64>) -> Result<()> {
        let size = record.metadata().map_err(Error::io(&self.record_path))?.len();
        let (mut offset, mut bytes) = (FILE_HEADER_BYTES as u64, [0; ChunkHeader::BYTES]);
        let mut is_past_limit = vec![false; self.streams.len()];
        while let Some(chunk) =
            record.read_exact_at(&mut bytes, offset).ok().and_then(|()| ChunkHeader::decode(&bytes))
        {
            let (number, start) = (chunk.stream as usize, offset + ChunkHeader::BYTES as u64);
            offset = start + u64::from(chunk.stored);
            if number >= self.streams.len() {
                self.streams.resize_with(number + 1, Stream::default);
                is_past_limit.resize(number + 1, false);
            }
            let stream = &mut self.streams[number];
            is_past_limit[number] |=
                limit(number).is_some_and(|end| stream.length + u64::from(chunk.length) > end);
            let piece = if is_past_limit[number] {
                continue;
            } else if chunk.stored == chunk.length {
                Piece::Recorded {
                    offset: start,
                    length: u64::from(chunk.length).min(size.saturating_sub(start)) as u32,
                }
            } else if offset <= size {
                Piece::Compressed { offset: start, stored: chunk.stored, length: chunk.length }
            } else {
                break;
            };
            stream.add(piece, chunk.time);
        }
        Ok(())
    }

    pub fn note_stream(&self) -> &Stream {
        &self.streams[0]
    }

    pub fn thread(&self, number: u32) -> Option<&Stream> {
        self.streams.get(number as usize).filter(|_| number != storage::NOTE_STREAM)
    }

    /// Each thread's stream, with its number.
    pub fn threads(&self) -> impl Iterator<Item = (u32, &Stream)> {
        (0..).zip(&self.streams).skip(1)
    }

    pub fn notes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read(self.note_stream(), &mut Bookmark::default(), &mut bytes, usize::MAX)?;
        Ok(bytes)
    }

    /// Appends about `wanted` more bytes of a stream, and fewer only at its end. Keeps no file open.
    pub fn read(
        &self,
        stream: &Stream,
        at: &mut Bookmark,
        buffer: &mut Vec<u8>,
        wanted: usize,
    ) -> Result<()> {
        let goal = buffer.len().saturating_add(wanted);
        let (mut record, mut live) = (None, None);
        let append =
            |file: &mut Option<File>, path: &Path, offset: u64, length: usize, buffer: &mut Vec<u8>| {
                let file = match file {
                    Some(file) => file,
                    None => file.insert(File::open(path).map_err(Error::io(path))?),
                };
                let start = buffer.len();
                buffer.resize(start + length, 0);
                file.read_exact_at(&mut buffer[start..], offset).map_err(Error::io(path))
            };
        while let Some(piece) = stream.pieces.get(at.piece).filter(|_| buffer.len() < goal) {
            let (within, mut taken) = (at.within, (piece.length() - at.within).min(goal - buffer.len()));
            match *piece {
                Piece::Recorded { offset, .. } => {
                    append(&mut record, &self.record_path, offset + within as u64, taken, buffer)?
                }
                Piece::Live { offset, .. } => {
                    append(&mut live, &self.live_path, offset + within as u64, taken, buffer)?
                }
                Piece::Copied(ref bytes) => buffer.extend(&bytes[within..][..taken]),
                Piece::Compressed { offset, stored, length } => {
                    let mut packed = Vec::new();
                    append(&mut record, &self.record_path, offset, stored as usize, &mut packed)?;
                    let damaged =
                        || Error::bad_input(&self.record_path, format!("it is damaged at byte {offset}"));
                    buffer.extend(storage::decompress(&packed, length as usize).ok_or_else(damaged)?);
                    taken = length as usize;
                }
            }
            at.within += taken;
            if at.within == piece.length() {
                *at = Bookmark { piece: at.piece + 1, within: 0 };
            }
        }
        Ok(())
    }
}

fn version(record: &File) -> Option<u32> {
    let mut header = [0; FILE_HEADER_BYTES];
    record.read_exact_at(&mut header, 0).ok().and_then(|()| storage::file_version(&header))
}

fn check_version(version: Option<u32>, path: &Path) -> Result<()> {
    let problem = match version {
        Some(VERSION) => return Ok(()),
        Some(version) if version > VERSION => format!(
            "it has format version {version}, and this ptrace-run reads version {VERSION}. Use a newer one"
        ),
        _ => "it does not begin as a rank's record does".into(),
    };
    Err(Error::bad_input(path, problem))
}

/// The refusal of a rank's record, if that is of another version of the format.
pub fn other_version(folder: &Path, rank: u32) -> Option<Error> {
    let path = record_file(folder, rank);
    check_version(Some(version(&input::open_regular(&path).ok()?)?), &path).err()
}

type Slot = (SlotHeader, Option<Vec<u8>>);

/// The notes' slot is read last, so that it defines all that the others mention.
fn read_slots(live: &File, bytes: u64, is_running: bool) -> Vec<Option<Slot>> {
    let count = (bytes / SLOT_BYTES as u64).min(u64::from(MAX_THREADS) + 1);
    let mut slots: Vec<_> =
        (0..count).rev().map(|number| read_slot(live, number * SLOT_BYTES as u64, is_running)).collect();
    slots.reverse();
    slots
}

fn read_slot(live: &File, offset: u64, is_running: bool) -> Option<Slot> {
    let read_header = || {
        let mut bytes = [0; SLOT_HEADER_BYTES];
        live.read_exact_at(&mut bytes, offset).ok().map(|()| SlotHeader::decode(&bytes))
    };
    // A busy rank can refill its slot while it is being copied.
    (0..if is_running { 1000 } else { 1 }).find_map(|_| {
        let header = read_header()?;
        let length = header
            .end
            .get()
            .checked_sub(header.base.get())
            .filter(|&length| length <= SLOT_CAPACITY as u64)?;
        if header.end.get() == 0 || !is_running {
            return Some((header.end.get() > 0).then_some((header, None)));
        }
        let mut copy = vec![0; length as usize];
        live.read_exact_at(&mut copy, offset + SLOT_HEADER_BYTES as u64).ok()?;
        (read_header()?.base.get() == header.base.get()).then_some(Some((header, Some(copy))))
    })?
}

impl Piece {
    fn length(&self) -> usize {
        match *self {
            Self::Recorded { length, .. } | Self::Compressed { length, .. } | Self::Live { length, .. } => {
                length as usize
            }
            Self::Copied(ref bytes) => bytes.len(),
        }
    }
}

impl Stream {
    fn add(&mut self, piece: Piece, time: Ticks) {
        self.length += piece.length() as u64;
        self.time = self.time.max(time);
        self.pieces.push(piece);
    }

    /// Adds what the slot has beyond the chunks. One that does not join them is of no use.
    fn add_slot(&mut self, number: usize, header: SlotHeader, copy: Option<Vec<u8>>) {
        if !(header.base.get()..=header.end.get()).contains(&self.length) {
            return;
        }
        let (known, length) =
            ((self.length - header.base.get()) as usize, (header.end.get() - self.length) as u32);
        let offset = (number * SLOT_BYTES + SLOT_HEADER_BYTES + known) as u64;
        self.add(
            copy.map_or(Piece::Live { offset, length }, |mut copy| Piece::Copied(copy.split_off(known))),
            header.time.get(),
        );
        if header.fold.site_count.get() > 0 {
            self.time = self.time.max(header.fold.last.get());
        }
        self.slot = Some(Box::new(header));
    }
}
