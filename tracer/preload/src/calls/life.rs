//! Starting, pausing and ending the use of MPI.

use ptrace_format::items::Field;
use ptrace_format::notes::Note;

use super::completion;
use crate::frame::Place;
use crate::mpi::{self, World};
use crate::process::{State, guarded, is, life, storage};
use crate::record::{Call, Lane};
use crate::{clock, ucx};

/// The tracer's own start-up is inside the recorded call, so that the program's time begins after it.
pub fn init<const SESSION: bool>(mut call: Call) -> i32 {
    call.enter().thread.stream.commit();
    guarded(ucx::before_init);
    let code = call.forward::<false>();
    guarded(ucx::after_init);
    let lane = call.lane;
    let mut record = call.resume();
    let abi = *record.abi();
    let is_first = (code == 0).then(|| {
        guarded(|| {
            World::with(|world| match SESSION {
                true => world.sessions.push(record.handle_behind(Place::at(2))),
                false => world.is_initialized = true,
            });
            if SESSION || mpi::allows_concurrent_calls(&abi) {
                completion::keep_all_statuses();
            }
            life::become_rank(&abi, lane)
        })
    });
    if is(State::Recording) {
        // Moves the stream from private memory into the live file.
        record.thread.stream.flush();
    }
    ucx::set_programs_turn(true);
    let time = clock::now();
    record.leave(time);
    if let (Some(Some(true)), Some(stream)) = (is_first, record.thread.stream.number) {
        guarded(|| {
            storage::note(&Note::Started { time, stream });
            Some(())
        });
    }
    code
}

pub fn finalize<const SESSION: bool>(mut call: Call) -> i32 {
    let is_last = World::with(|world| {
        if SESSION {
            let session = call.state().handle_behind(Place::at(0));
            world.sessions.retain(|&open| open != session);
        }
        world.sessions.is_empty() && !(SESSION && world.is_initialized)
    });
    if is_last {
        ucx::set_programs_turn(false);
        clock::set_frozen(false);
    }
    let record = call.enter();
    record.thread.stream.commit();
    if is_last && is(State::Recording) {
        guarded(|| {
            life::finalizing(record.thread.stream.codec.time());
            Some(())
        });
    }
    // Callbacks inside Finalize may still use MPI_COMM_WORLD.
    let code = call.run::<false>(|_| {});
    if !SESSION {
        World::with(|world| world.is_initialized = false);
    }
    code
}

/// Level 0 pauses and level 1 resumes. Calls are still written in between, as later messages could not
/// be matched without them.
pub fn control(mut call: Call) -> i32 {
    let level = call.frame.int(Place::at(0));
    if level == 0 || level == 1 {
        crate::inside::set_paused(level == 0);
    }
    if level == 1 {
        clock::set_frozen(false);
    }
    call.enter().set(Field::Count, level.into());
    let code = call.run::<true>(|_| {});
    if level == 0 && Lane::is_the_only_one() && is(State::Recording) {
        clock::set_frozen(true);
    }
    code
}
