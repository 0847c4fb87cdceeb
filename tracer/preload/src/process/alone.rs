//! Records a threaded program that has no MPI as one rank.
//!
//! Such a process cannot know whether it is the program or a step on the way to it, so it records into
//! a folder of its own. `ptrace-run` keeps that only if no MPI rank has appeared by the end.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, process};

use ptrace_format::folder::alone_folder;
use ptrace_format::inside::Origin;
use ptrace_format::launcher;
use ptrace_format::notes::{Note, Process, Usage};
use ptrace_format::storage::NOTE_STREAM;

use super::{State, guarded, host, is, life, sampler, storage};
use crate::clock;
use crate::inside::resources;
use crate::loader::{Module, Symbol};

static IS_DECIDED: AtomicBool = AtomicBool::new(false);

/// Forwards the call as it is. Only the fact of a new thread matters here.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: usize,
    attributes: usize,
    routine: usize,
    argument: usize,
) -> c_int {
    static REAL: Symbol = Symbol::new(c"pthread_create");
    type Create = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;
    consider();
    let create = unsafe { std::mem::transmute::<*const c_void, Create>(REAL.address()) };
    let result = unsafe { create(thread, attributes, routine, argument) };
    sampler::announce_thread();
    result
}

/// When the library is loaded: a program with a threading runtime has its serial start sampled too.
pub fn consider_at_load() {
    if Module::all().iter().any(|module| module.origin() == Origin::Threading) {
        consider();
    }
}

/// The process has shown that it is threaded, or that it wants to be traced.
pub fn consider() {
    if !IS_DECIDED.swap(true, Relaxed) && is(State::BeforeInit) {
        guarded(start);
    }
}

fn start() -> Option<()> {
    let root = life::destination()?;
    let is_launcher = env::current_exe().is_ok_and(|path| launcher::is_launcher(&path));
    let has_mpi = Module::all().iter().any(|module| module.origin() == Origin::Mpi);
    if is_launcher || has_mpi || launcher::size().is_some_and(|size| size > 1) || !root.is_dir() {
        return None;
    }
    life::prepare();
    let start = clock::first_anchor();
    let folder = alone_folder(root, process::id(), clock::anchor().calendar);
    fs::create_dir(&folder).ok()?;
    storage::place_in(&folder, 0).ok()?;
    let (host, affinity) = (host::describe(), host::affinity_of(0));
    // What the process has used so far belongs to the run.
    storage::note(&Note::Usage(Usage { time: start.time, main_runnable: Some(0), ..Usage::default() }));
    resources::note_nothing_at(start.time);
    life::begin_recording(Process { world_size: 1, host, affinity, ..Process::default() });
    storage::note(&Note::Started { time: start.time, stream: NOTE_STREAM });
    sampler::sample();
    Some(())
}
