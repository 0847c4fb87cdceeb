//! Starting, completing, cancelling and freeing requests.
//!
//! The tracer keeps no table of requests: it writes their handles, and the reader pairs them up.

use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ptrace_format::items::Item;

use super::Body;
use crate::clock;
use crate::frame::Place;
use crate::hash::place_among;
use crate::mpi::{self, Abi};
use crate::record::{Call, Record};

/// A status is written only for a wildcard receive or a cancelled request. Any thread may complete
/// those, so their handles are marked here, for good: a stale mark only costs two bytes.
static MARKED: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; 4096];
static NEEDS_STATUSES: AtomicBool = AtomicBool::new(false);
static HAS_CANCELLED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn mark_of(request: usize) -> &'static AtomicBool {
    &MARKED[place_among(request, MARKED.len())]
}

#[inline(always)]
pub fn keep_status_of(request: usize) {
    // Not storing again keeps the cache line shared between threads.
    if !mark_of(request).load(Relaxed) {
        keep_all_statuses();
        mark_of(request).store(true, Relaxed);
    }
}

/// Where one thread may cancel a request that another is already waiting for, this comes first.
pub fn keep_all_statuses() {
    NEEDS_STATUSES.store(true, Relaxed);
}

pub fn cancel(mut call: Call) -> i32 {
    let record = call.enter();
    HAS_CANCELLED.store(true, Relaxed);
    keep_status_of(record.handle_behind(record.places().request));
    call.run::<false>(|_| {})
}

pub fn free(mut call: Call) -> i32 {
    let mut record = call.enter();
    record.put_handle_behind(record.places().request);
    call.run::<false>(|_| {})
}

pub fn start(mut call: Call) -> i32 {
    call.enter();
    call.run::<false>(|record| {
        let array = record.frame.word(record.places().request);
        for index in 0..request_count(record) {
            record.put_listed(record.abi().handle_at(array, index));
        }
    })
}

/// 0 for arguments that MPI will refuse.
#[inline(always)]
fn request_count(record: &Record) -> usize {
    let places = record.places();
    let count = if places.count.exists() { record.frame.int(places.count).max(0) as usize } else { 1 };
    if record.frame.word(places.request) == 0 { 0 } else { count }
}

const ALL: u8 = 0;
const ANY: u8 = 1;
const SOME: u8 = 2;

pub fn body(family: &str) -> Body {
    match family {
        "wait" | "waitall" => complete::<ALL, false>,
        "waitany" => complete::<ANY, false>,
        "waitsome" => complete::<SOME, false>,
        "testany" | "request_get_status_any" => complete::<ANY, true>,
        "testsome" | "request_get_status_some" => complete::<SOME, true>,
        // The one form that takes its request by value.
        "request_get_status" => |call| {
            let array = call.frame.address_of(Place::at(0)) as usize;
            complete_in::<ALL, true>(call, array, 1)
        },
        _ => complete::<ALL, true>,
    }
}

/// The requests as they were before the call, which sets those that complete to null.
#[derive(Clone, Copy)]
struct Requests {
    array: usize,
    before: *mut usize,
    count: usize,
    /// 0 if there are none.
    statuses: usize,
}

/// Up to this many requests need no memory beyond the stack.
const FEW: usize = 16;
const WORDS_EACH: usize = 1 + Abi::STATUS_WORDS;

fn complete<const FORM: u8, const POLLS: bool>(mut call: Call) -> i32 {
    let state = call.state();
    let (array, count) = (state.frame.word(state.places().request), request_count(&state));
    complete_in::<FORM, POLLS>(call, array, count)
}

#[inline(always)]
fn complete_in<const FORM: u8, const POLLS: bool>(call: Call, array: usize, count: usize) -> i32 {
    if count > FEW {
        return complete_many::<FORM, POLLS>(call, array, count);
    }
    let mut room = MaybeUninit::<[usize; (FEW + 1) * WORDS_EACH]>::uninit();
    complete_using::<FORM, POLLS>(call, array, count, room.as_mut_ptr().cast())
}

#[inline(never)]
fn complete_many<const FORM: u8, const POLLS: bool>(call: Call, array: usize, count: usize) -> i32 {
    let lane = call.lane;
    let mut room = mem::take(&mut lane.thread().scratch);
    if room.try_reserve(count * WORDS_EACH).is_err() {
        crate::process::stop(&std::io::ErrorKind::OutOfMemory.into());
        return { call }.forward::<false>();
    }
    let code = complete_using::<FORM, POLLS>(call, array, count, room.as_mut_ptr());
    lane.thread().scratch = room;
    code
}

#[inline(always)]
fn complete_using<const FORM: u8, const POLLS: bool>(
    mut call: Call,
    array: usize,
    count: usize,
    room: *mut usize,
) -> i32 {
    let requests = Requests::save(&call.state(), array, count, room);
    if !POLLS {
        let mut record = call.enter();
        // The list tells what a hung rank waits for. Of a long one, few complete in one call.
        if FORM == ALL || count <= FEW {
            requests.list(&mut record);
        }
        return call.run_or_fail::<false>(
            #[inline(always)]
            |record, code| {
                if FORM != ALL || code != 0 {
                    record.put(Item::Results);
                }
                requests.put_results::<FORM>(record, code, FORM == ALL && code == 0);
            },
        );
    }
    let start = call.state().poll_start();
    let code = call.forward::<false>();
    let mut state = call.state();
    let found = if FORM == SOME { state.places().outcount } else { state.places().flag };
    if code == 0 && state.frame.int_behind(found) == 0 {
        state.poll_failed(start, |record| requests.list(record));
        return code;
    }
    let end = clock::now();
    let start = state.poll_succeeded(start, end);
    let mut record = call.enter_at(start);
    requests.put_results::<FORM>(&mut record, code, false);
    record.leave(end);
    code
}

impl Requests {
    /// `room` takes the copies, and the statuses if the program wants none.
    #[inline(always)]
    fn save(state: &Record, array: usize, count: usize, room: *mut usize) -> Self {
        for index in 0..count {
            // Volatile, or this becomes a call to memcpy, which costs more than a poll.
            unsafe { room.add(index).write_volatile(state.abi().handle_at(array, index)) };
        }
        let mut statuses = 0;
        if NEEDS_STATUSES.load(Relaxed) {
            let place = state.places().status;
            if state.frame.word(place) == state.abi().status_ignore {
                state.frame.replace(place, room.wrapping_add(count) as usize);
            }
            statuses = state.frame.word(place);
        }
        Self { array, before: room, count, statuses }
    }

    /// None for a null request, and for an index such as `MPI_UNDEFINED`.
    #[inline(always)]
    fn active(&self, abi: &Abi, index: usize) -> Option<usize> {
        (index < self.count)
            .then(|| unsafe { *self.before.add(index) })
            .filter(|&request| request != abi.request_null)
    }

    #[inline(always)]
    fn list(&self, record: &mut Record) {
        for index in 0..self.count {
            if let Some(request) = self.active(record.abi(), index) {
                record.put_listed(request);
            }
        }
    }

    /// Writes the requests that completed, unless they `are_listed`, and the statuses that matter.
    #[inline(always)]
    fn put_results<const FORM: u8>(&self, record: &mut Record, code: i32, are_listed: bool) {
        if are_listed && self.statuses == 0 {
            return;
        }
        let (frame, places) = (record.frame, *record.places());
        let mut position = 0;
        let mut completed = |record: &mut Record, index: usize, status: Option<usize>| {
            let Some(request) = self.active(record.abi(), index) else { return };
            if !are_listed {
                record.put_listed(request);
            }
            if let Some(status) = status.filter(|_| self.statuses != 0 && mark_of(request).load(Relaxed)) {
                put_status(record, self.statuses + status * record.abi().status_bytes, position);
            }
            position += 1;
        };
        match FORM {
            // After an error, the outputs cannot be trusted, but a request that is gone has ended.
            _ if code != 0 => (0..self.count).for_each(|index| {
                if record.abi().handle_at(self.array, index) == record.abi().request_null {
                    completed(record, index, [Some(index), Some(0), None][usize::from(FORM)]);
                }
            }),
            ALL => (0..self.count).for_each(|index| completed(record, index, Some(index))),
            ANY => completed(record, frame.int_behind(places.index) as usize, Some(0)),
            _ => (0..frame.int_behind(places.outcount).max(0) as usize).for_each(|nth| {
                let index = unsafe { *(frame.word(places.index) as *const i32).add(nth) };
                completed(record, index as usize, Some(nth));
            }),
        }
    }
}

#[inline(always)]
fn put_status(record: &mut Record, status: usize, position: u32) {
    record.thread.stream.make_room();
    if HAS_CANCELLED.load(Relaxed) && mpi::is_cancelled(status) {
        record.put(Item::Cancelled { position });
    } else {
        record.put(Item::Status(record.abi().status(status, position)));
    }
}
