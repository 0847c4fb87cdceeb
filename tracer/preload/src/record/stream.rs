//! The writing end of a thread's stream.

use ptrace_format::items::{Codec, Item, MAX_ITEM_BYTES, Out};
use ptrace_format::storage::{SLOT_CAPACITY, SlotHeader};

use crate::process::guarded;
use crate::process::storage::{self, Slot};

/// The most that is written between two checks for room.
pub const STEP_BYTES: usize = 12 * MAX_ITEM_BYTES;

/// Writes without checking; [`Stream::make_room`] comes first.
pub struct Cursor(*mut u8);

impl Out for Cursor {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        unsafe {
            *self.0 = byte;
            self.0 = self.0.add(1);
        }
    }
}

pub struct Stream {
    pub codec: Codec,
    next: *mut u8,
    end: *mut u8,
    /// An address in the slot plus this is a position in the stream.
    origin: u64,
    slot: Slot,
    /// None if what is written is thrown away.
    pub number: Option<u32>,
}

impl Stream {
    pub fn new(number: Option<u32>, slot: Slot) -> Self {
        let mut stream =
            Self { codec: Codec::default(), next: slot.data(), end: slot.data(), origin: 0, slot, number };
        stream.restart_in(slot);
        stream
    }

    fn restart_in(&mut self, slot: Slot) {
        (self.slot, self.next, self.end) = (slot, slot.data(), slot.data().wrapping_add(SLOT_CAPACITY));
        self.origin = slot.header().base.get().wrapping_sub(self.next as u64);
    }

    #[inline(always)]
    pub fn header(&self) -> &'static SlotHeader {
        self.slot.header()
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        self.end as usize - self.next as usize
    }

    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.room() < STEP_BYTES {
            self.flush();
        }
    }

    /// Goes through a local cursor, which stays in a register while bytes are stored.
    #[inline(always)]
    pub fn write(&mut self, write: impl FnOnce(&mut Codec, &mut Cursor)) {
        let mut cursor = Cursor(self.next);
        write(&mut self.codec, &mut cursor);
        self.next = cursor.0;
    }

    #[inline(always)]
    pub fn put(&mut self, item: Item) {
        self.write(
            #[inline(always)]
            |codec, out| codec.encode(out, item),
        );
    }

    /// From here on, what has been written survives the process.
    #[inline(always)]
    pub fn commit(&mut self) {
        self.header().time.set(self.codec.time());
        self.slot.publish(self.origin.wrapping_add(self.next as u64));
    }

    /// If the slot cannot be written out, it stays as it is for the reader, and the calls that are
    /// under way end in private memory.
    #[cold]
    pub fn flush(&mut self) {
        self.commit();
        let slot = match self.number {
            Some(number) => guarded(|| storage::flush(number)).unwrap_or_else(|| {
                self.number = None;
                Slot::private()
            }),
            None => self.slot,
        };
        self.restart_in(slot);
    }
}
