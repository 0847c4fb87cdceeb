//! Gives each stream a slot to write into, and moves full slots to the record file.
//!
//! A slot is mapped from the live file, so that the kernel keeps it when the process dies. Before
//! `MPI_Init`, and where mapping fails, it is private memory that the sampler writes out as it goes.

use std::alloc::{Layout, handle_alloc_error};
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{io, slice};

use ptrace_format::MAX_THREADS;
use ptrace_format::notes::Note;
use ptrace_format::storage::{
    ChunkHeader, NOTE_STREAM, SLOT_BYTES, SLOT_CAPACITY, SLOT_HEADER_BYTES, SlotHeader, compress,
};

use super::files::{Files, map_slot_memory};
use super::{State, is, lock, stop};
use crate::clock;

/// A slot's memory, which is never freed. Only the stream's writer stores to it.
#[derive(Clone, Copy)]
pub struct Slot(NonNull<u8>);

unsafe impl Send for Slot {}

impl Slot {
    /// Not from the heap, where a leak checker would report it.
    pub fn private() -> Self {
        let memory = map_slot_memory(libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        Self(memory.unwrap_or_else(|| handle_alloc_error(Layout::new::<[u8; SLOT_BYTES]>())))
    }

    #[inline(always)]
    pub fn header(self) -> &'static SlotHeader {
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    pub fn data(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(SLOT_HEADER_BYTES)
    }

    /// Makes the stream readable up to `end`.
    #[inline(always)]
    pub fn publish(self, end: u64) {
        self.header().end.0.store(end, Ordering::Release);
    }
}

struct Stream {
    slot: Slot,
    is_mapped: bool,
    /// How much of it the record file has.
    written: u64,
}

struct Storage {
    files: Option<Files>,
    streams: Vec<Stream>,
    is_finalized: bool,
}

static STORAGE: Mutex<Storage> =
    Mutex::new(Storage { files: None, streams: Vec::new(), is_finalized: false });
/// Reachable without the lock, which may be held when recording stops.
static NOTE_HEADER: AtomicPtr<SlotHeader> = AtomicPtr::new(null_mut());

/// None once recording has stopped, which any error makes it do.
fn with<T>(action: impl FnOnce(&mut Storage) -> io::Result<T>) -> Option<T> {
    if is(State::Stopped) {
        return None;
    }
    let mut storage = lock(&STORAGE);
    if storage.streams.is_empty() {
        storage.add_stream();
    }
    // Stopping under the lock keeps other threads from appending after a torn chunk.
    (!is(State::Stopped)).then(|| action(&mut storage).inspect_err(stop).ok()).flatten()
}

/// A new stream's number and slot.
pub fn open_stream() -> Option<(u32, Slot)> {
    with(|storage| {
        if storage.streams.len() > MAX_THREADS as usize {
            return Err(io::Error::other(format!("more than {MAX_THREADS} threads are traced at once")));
        }
        let number = storage.add_stream();
        Ok((number, storage.streams[number as usize].slot))
    })
}

/// Empties a stream's slot, for its writer. The stream goes on in the slot returned.
pub fn flush(number: u32) -> Option<Slot> {
    with(|storage| storage.flush(number))
}

pub fn note(note: &Note) {
    with(|storage| storage.note(note));
}

fn attach(files: Files) {
    with(|storage| {
        storage.files = Some(files);
        storage.flush(NOTE_STREAM)
    });
}

/// Makes the rank's files in `folder`, or moves them there if the process records already.
pub fn place_in(folder: &Path, rank: u32) -> io::Result<()> {
    if let Some(files) = &mut lock(&STORAGE).files {
        return files.move_to(folder, rank);
    }
    Files::create(folder, rank).map(attach)
}

pub fn drain_unmapped() {
    with(|storage| storage.drain_where(|stream| !stream.is_mapped));
}

pub fn set_finalized() {
    lock(&STORAGE).is_finalized = true;
}

/// At exit: writes everything out, and removes the live file if it then holds nothing more.
pub fn close() {
    with(|storage| {
        storage.drain_where(|_| true)?;
        storage.note(&Note::Closed)?;
        storage.drain(NOTE_STREAM)?;
        let is_polling = storage.streams.iter().any(|stream| stream.slot.header().fold.site_count.get() > 0);
        if let Some(files) = storage.files.as_mut().filter(|_| storage.is_finalized && !is_polling) {
            files.remove_live();
        }
        Ok(())
    });
}

pub fn mark_stopped(errno: i32) {
    if let Some(header) = unsafe { NOTE_HEADER.load(Ordering::Acquire).as_ref() } {
        header.stopped_by.set(errno as u64);
        header.stopped_at.set(clock::real_now());
    }
}

impl Storage {
    fn note(&mut self, note: &Note) -> io::Result<()> {
        let mut rest = &note.encode()[..];
        while !rest.is_empty() {
            let slot = self.streams[NOTE_STREAM as usize].slot;
            let end = slot.header().end.get();
            let used = (end - slot.header().base.get()) as usize;
            let part = rest.split_off(..rest.len().min(SLOT_CAPACITY - used)).unwrap_or_default();
            unsafe { slot.data().add(used).copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            slot.header().time.set(clock::real_now());
            slot.publish(end + part.len() as u64);
            if !rest.is_empty() {
                self.flush(NOTE_STREAM)?;
            }
        }
        Ok(())
    }

    fn add_stream(&mut self) -> u32 {
        let number = self.streams.len();
        let mapped = self.files.as_ref().and_then(|files| files.map_slot(number)).map(Slot);
        self.streams.push(Stream {
            slot: mapped.unwrap_or_else(Slot::private),
            is_mapped: mapped.is_some(),
            written: 0,
        });
        number as u32
    }

    fn drain_where(&mut self, is_wanted: impl Fn(&Stream) -> bool) -> io::Result<()> {
        (0..self.streams.len()).try_for_each(|number| match is_wanted(&self.streams[number]) {
            true => self.drain(number as u32),
            false => Ok(()),
        })
    }

    /// Appends what the record file lacks of a stream, whose writer may be adding to it.
    fn drain(&mut self, number: u32) -> io::Result<()> {
        let files =
            self.files.as_ref().ok_or_else(|| io::Error::other("too many MPI calls before MPI_Init"))?;
        let stream = &mut self.streams[number as usize];
        let header = stream.slot.header();
        let end = header.end.0.load(Ordering::Acquire);
        let (start, length) =
            ((stream.written - header.base.get()) as usize, (end - stream.written) as usize);
        if length > 0 {
            let bytes = unsafe { slice::from_raw_parts(stream.slot.data().add(start), length) };
            let packed = clock::is_frozen().then(|| compress(bytes)).flatten();
            let body = packed.as_deref().unwrap_or(bytes);
            let chunk = ChunkHeader {
                stream: number,
                stored: body.len() as u32,
                length: length as u32,
                time: header.time.get(),
            };
            files.append(&chunk.encode(), body)?;
            stream.written = end;
        }
        Ok(())
    }

    fn flush(&mut self, number: u32) -> io::Result<Slot> {
        // Definitions go first, so that any beginning of the record file makes sense by itself.
        self.drain(NOTE_STREAM)?;
        self.drain(number)?;
        let stream = &mut self.streams[number as usize];
        stream.slot.header().base.set(stream.written);
        // Readers of a running job check `base` to see whether the bytes changed under them.
        std::sync::atomic::fence(Ordering::Release);
        let files = self.files.as_ref().filter(|_| !stream.is_mapped);
        if let Some(mapped) = files.and_then(|files| files.map_slot(number as usize)) {
            unsafe { mapped.copy_from_nonoverlapping(stream.slot.0, SLOT_HEADER_BYTES) };
            (stream.slot, stream.is_mapped) = (Slot(mapped), true);
        }
        if number == NOTE_STREAM {
            NOTE_HEADER.store(stream.slot.0.as_ptr().cast(), Ordering::Release);
        }
        Ok(stream.slot)
    }
}
