//! One intercepted call, and the record that is written of it.

use ptrace_format::items::{Field, Item, Ticks};

use super::stream::STEP_BYTES;
use super::{Lane, Phase, Site, Thread};
use crate::calls::Places;
use crate::clock;
use crate::exports::Export;
use crate::frame::{Frame, Place};
use crate::mpi::{Abi, communicators};
use crate::process::guarded;

/// Forwarding takes `&mut self`, so no borrow of the thread or site lives while a callback could run.
pub struct Call<'a> {
    pub lane: &'static Lane,
    pub site: *mut Site,
    pub frame: Frame,
    pub export: &'a Export,
}

/// Writes items for the call. Up to ten may follow one another; lists make their own room.
pub struct Record<'a> {
    pub thread: &'a mut Thread,
    pub site: &'a mut Site,
    pub frame: Frame,
    large: bool,
}

impl Call<'_> {
    /// Reads arguments and state, and continues a record for which there is room.
    #[inline(always)]
    pub fn state(&mut self) -> Record<'_> {
        Record {
            thread: self.lane.thread(),
            site: unsafe { &mut *self.site },
            frame: self.frame,
            large: self.export.large,
        }
    }

    /// Begins the record now.
    #[inline(always)]
    pub fn enter(&mut self) -> Record<'_> {
        let mut record = self.state();
        record.thread.close_fold();
        if record.thread.stream.room() < 3 * STEP_BYTES {
            record.flush_between_calls();
        }
        record.put(Item::Enter { site: record.site.number, time: clock::now() });
        record
    }

    /// Begins the record of a call that has already been made.
    #[inline(always)]
    pub fn enter_at(&mut self, time: Ticks) -> Record<'_> {
        let mut record = self.state();
        record.thread.close_fold();
        record.thread.stream.make_room();
        record.put(Item::Enter { site: record.site.number, time });
        record
    }

    /// Makes the real call, of at most seven arguments unless `LONG`, and gives its error code.
    #[inline(always)]
    pub fn forward<const LONG: bool>(&mut self) -> i32 {
        let real = self.export.real.address();
        self.lane.set_phase(Phase::Mpi);
        let code = if LONG { self.frame.forward(real) } else { self.frame.forward_short(real) };
        self.lane.set_phase(Phase::Tracer);
        code as i32
    }

    /// Commits what has been written, makes the real call, lets `results` add to the record if it
    /// succeeded, and ends the record.
    #[inline(always)]
    pub fn run<const LONG: bool>(&mut self, results: impl FnOnce(&mut Record)) -> i32 {
        self.run_or_fail::<LONG>(
            #[inline(always)]
            |record, code| if code == 0 { results(record) } else { record.put(Item::Failed) },
        )
    }

    /// Like [`Self::run`], for calls that may have done something although they failed.
    #[inline(always)]
    pub fn run_or_fail<const LONG: bool>(&mut self, results: impl FnOnce(&mut Record, i32)) -> i32 {
        self.lane.thread().stream.commit();
        let code = self.forward::<LONG>();
        let time = clock::now();
        let mut record = self.resume();
        results(&mut record, code);
        record.leave(time);
        code
    }

    /// Continues the record after the real call, in which callbacks may have polled and used up room.
    #[inline(always)]
    pub fn resume(&mut self) -> Record<'_> {
        let record = self.state();
        record.thread.close_fold();
        record.thread.stream.make_room();
        record
    }
}

impl Record<'_> {
    #[inline(always)]
    pub fn abi(&self) -> &Abi {
        &self.thread.abi
    }

    #[inline(always)]
    pub fn places(&self) -> &Places {
        &self.site.recipe.places
    }

    #[inline(always)]
    pub fn handle(&self, place: Place) -> usize {
        self.abi().handle(self.frame.word(place))
    }

    /// The handle that an argument points to; 0 for a null pointer, which MPI will refuse.
    #[inline(always)]
    pub fn handle_behind(&self, place: Place) -> usize {
        let pointer = self.frame.word(place);
        if pointer == 0 { 0 } else { self.abi().handle_at(pointer, 0) }
    }

    #[inline(always)]
    pub fn count(&self, place: Place) -> i64 {
        if self.large { self.frame.word(place) as i64 } else { self.frame.int(place).into() }
    }

    /// An element of an array of counts.
    #[inline(always)]
    pub fn count_at(&self, place: Place, index: u32) -> i64 {
        let (array, index) = (self.frame.word(place), index as usize);
        unsafe {
            if self.large {
                *(array as *const i64).add(index)
            } else {
                (*(array as *const i32).add(index)).into()
            }
        }
    }

    /// The size of the data that a count and a datatype describe, once MPI has accepted them.
    #[inline(always)]
    pub fn bytes(&mut self, count: i64, datatype: Place) -> i64 {
        self.thread.bytes(count, self.handle(datatype))
    }

    #[inline(always)]
    pub fn put(&mut self, item: Item) {
        self.thread.stream.put(item);
    }

    /// Adds a handle to a list of any length.
    #[inline(always)]
    pub fn put_listed(&mut self, handle: usize) {
        self.thread.stream.make_room();
        self.put(Item::Handle(handle as u64));
    }

    /// Writes the handle that an argument points to, if the function has that argument.
    #[inline(always)]
    pub fn put_handle_behind(&mut self, place: Place) {
        if place.exists() {
            self.put(Item::Handle(self.handle_behind(place) as u64));
        }
    }

    #[inline(always)]
    pub fn set(&mut self, field: Field, value: i64) {
        if self.site.fields.get(field) != value {
            self.thread.stream.write(|codec, out| codec.set(out, &mut self.site.fields, field, value));
        }
    }

    #[inline(always)]
    pub fn set_peer(&mut self, field: Field, place: Place) {
        self.set(field, self.abi().peer(self.frame.int(place)));
    }

    /// Before the real call, when the handle may be invalid: writes the communicator if it is known.
    #[inline(always)]
    pub fn set_comm(&mut self, handle: usize) {
        let epoch = communicators::epoch();
        if (self.site.comm_handle, self.site.comm_epoch) != (handle, epoch) {
            self.change_comm(handle, epoch);
        }
    }

    #[inline(never)]
    fn change_comm(&mut self, handle: usize, epoch: u64) {
        let facts = self.thread.known_comm(handle, epoch);
        (self.site.comm_handle, self.site.comm_epoch) = (handle, if facts.is_some() { epoch } else { 0 });
        self.site.comm = facts.unwrap_or_default();
        self.set(Field::Comm, self.site.comm.number.into());
    }

    /// After the real call has accepted the communicator: defines it if its creation was not seen.
    #[inline(always)]
    pub fn confirm_comm(&mut self) {
        if self.site.comm.number == 0 {
            self.define_comm();
        }
    }

    #[cold]
    fn define_comm(&mut self) {
        let handle = self.site.comm_handle;
        guarded(|| communicators::known_or_defined(self.abi(), handle));
        self.set_comm(handle);
    }

    #[inline(always)]
    pub fn leave(&mut self, time: Ticks) {
        self.put(Item::Leave { time });
        self.thread.stream.commit();
    }

    /// Between calls the time can be recorded, so that it is not taken for the program's.
    #[cold]
    fn flush_between_calls(&mut self) {
        let start = clock::now();
        self.thread.stream.flush();
        self.put(Item::Flush { start, end: clock::now() });
    }
}
