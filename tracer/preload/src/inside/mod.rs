//! What a rank does between its MPI calls.
//!
//! `sampling` and `resources` run on the sampler's thread, and send the program no signal. Named
//! `regions` and the `hooks` into OpenMP, oneTBB and OpenCL all write spans through a `strand`.

mod code;
#[cfg_attr(not(hooks), allow(dead_code, unused_imports))]
mod hooks;
mod names;
mod regions;
pub mod resources;
pub mod sampling;
mod strand;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ptrace_format::inside::Inside;
use ptrace_format::notes::Note;

use crate::process::{State, is, storage};

static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// On the rank's main thread, once it records.
pub fn start() {
    note(Inside::MainThread(thread_id()));
    names::publish();
    sampling::start();
    resources::start();
}

/// At the end of the window.
pub fn finish() {
    resources::note_now();
    sampling::finish();
}

/// The calling thread writes its MPI calls to `stream` from now on.
pub fn note_caller(stream: u32) {
    note(Inside::CallStream { stream, thread: thread_id() });
}

/// No span begins while `MPI_Pcontrol` has paused recording.
pub fn set_paused(is_paused: bool) {
    IS_PAUSED.store(is_paused, Relaxed);
}

#[inline(always)]
fn records_spans() -> bool {
    is(State::Recording) && !IS_PAUSED.load(Relaxed)
}

fn note(note: Inside) {
    storage::note(&Note::Inside(note));
}

fn thread_id() -> u32 {
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}
