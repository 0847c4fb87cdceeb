//! The state of the whole process: whether it records, and how it stops when something goes wrong.

pub mod alone;
mod files;
pub mod host;
pub mod life;
mod sampler;
pub mod storage;

use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ptrace_format::folder::CUT_SHORT_FILE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// The process is no rank yet, so its calls are kept in memory.
    BeforeInit,
    Recording,
    /// For good: every call passes straight through.
    Stopped,
}

static STATE: AtomicU8 = AtomicU8::new(State::BeforeInit as u8);
/// This rank's trace folder, once it has one.
static FOLDER: OnceLock<PathBuf> = OnceLock::new();

#[inline(always)]
pub fn is(state: State) -> bool {
    STATE.load(Relaxed) == state as u8
}

/// Returns whether the process had not stopped before.
fn advance_to(state: State) -> bool {
    STATE.fetch_max(state as u8, Relaxed) != State::Stopped as u8
}

/// Stops recording and lets the program run on. Of all ranks, only the first to stop says so.
#[cold]
pub fn stop(cause: &io::Error) {
    if !advance_to(State::Stopped) {
        return;
    }
    storage::mark_stopped(cause.raw_os_error().unwrap_or(0));
    let marker = FOLDER.get().map(|folder| std::fs::File::create_new(folder.join(CUT_SHORT_FILE)));
    if !matches!(marker, Some(Err(error)) if error.kind() == ErrorKind::AlreadyExists) {
        let message =
            format!("ptrace-run: recording stopped: {cause}. The program runs on; its trace is cut short.\n");
        let _ = io::stderr().write_all(message.as_bytes());
    }
}

/// Runs work that may allocate, make system calls or panic, so that the program notices none of it.
pub fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    keeping_errno(|| {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            stop(&io::Error::other(format!("a fault in the tracer ({})", text.unwrap_or("unknown"))));
            None
        })
    })
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    unsafe { *libc::__errno_location() = errno };
    result
}

/// A panic stops the recording, so what it left behind a lock no longer matters.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
