//! Functions of which little more than the time is recorded.

use ptrace_format::items::Field;

use crate::clock;
use crate::record::{Call, Record, forget_types};

pub fn plain(mut call: Call) -> i32 {
    call.enter();
    call.run::<true>(|_| {})
}

pub fn free_type(call: Call) -> i32 {
    forget_types();
    plain(call)
}

pub fn file(mut call: Call) -> i32 {
    call.enter();
    call.run::<false>(|record| {
        let bytes = record.bytes(record.count(record.places().count), record.places().datatype);
        record.set(Field::Bytes, bytes);
    })
}

pub fn poll(call: Call) -> i32 {
    poll_with(call, |_| {}, |_| {})
}

/// A poll with a flag. `describe` writes what it polls for, and `results` what it found.
#[inline(always)]
pub fn poll_with(
    mut call: Call,
    describe: impl FnOnce(&mut Record),
    results: impl FnOnce(&mut Record),
) -> i32 {
    let start = call.state().poll_start();
    let code = call.forward::<false>();
    let mut state = call.state();
    if code == 0 && state.frame.int_behind(state.places().flag) == 0 {
        state.poll_failed(start, describe);
        return code;
    }
    let end = clock::now();
    let start = state.poll_succeeded(start, end);
    let mut record = call.enter_at(start);
    if code == 0 {
        describe(&mut record);
        results(&mut record);
    } else {
        record.put(ptrace_format::items::Item::Failed);
    }
    record.leave(end);
    code
}
