//! The state of the whole process: whether it records, and how it stops when something goes wrong.

pub mod alone;
pub mod descriptor;
mod files;
mod guard;
pub mod host;
pub mod life;
mod sampler;
pub mod storage;
mod thread_exit;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ptrace_format::folder::CUT_SHORT_FILE;

pub use self::guard::{guarded, guarded_unless_interrupting, unnoticed};
pub use self::thread_exit::ThreadExit;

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
    unnoticed(|| {
        let marker =
            FOLDER.get().map(|folder| std::fs::File::create_new(folder.join(CUT_SHORT_FILE)).map(drop));
        if !matches!(marker, Some(Err(error)) if error.kind() == ErrorKind::AlreadyExists) {
            guard::tell_user(&format!(
                "ptrace-run: recording stopped: {cause}. The program runs on; its trace is cut short.\n"
            ));
        }
    });
}

/// A panic stops the recording, so what it left behind a lock no longer matters.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
