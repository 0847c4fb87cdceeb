//! Keeps the tracer's slow paths from showing in the program: in `errno`, as a panic, as a signal, or as
//! a point at which a thread can be cancelled.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, mem, ptr};

use super::stop;

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Runs work that may allocate, make system calls or panic.
pub fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = unnoticed(|| {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            stop(&io::Error::other(format!("a fault in the tracer ({})", text.unwrap_or("unknown"))));
            None
        })
    });
    IS_GUARDED.set(was_guarded);
    result
}

/// [`guarded`], for what a signal handler may set off. If that has interrupted other guarded work, which
/// may hold a lock, nothing is done.
pub fn guarded_unless_interrupting<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    if IS_GUARDED.get() { None } else { guarded(work) }
}

/// Keeps `errno`, and leaves a pending cancellation to the program's next cancellation point.
pub fn unnoticed<T>(work: impl FnOnce() -> T) -> T {
    const PTHREAD_CANCEL_DISABLE: c_int = 1;
    unsafe extern "C-unwind" {
        fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
    }
    unsafe {
        let (errno, mut state) = (*libc::__errno_location(), 0);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut state);
        let result = work();
        pthread_setcancelstate(state, &mut 0);
        *libc::__errno_location() = errno;
        result
    }
}

/// A thread that `work` starts inherits the mask.
pub fn with_signals_blocked(work: impl FnOnce()) {
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
}

/// Writes to the program's stderr, and takes back the signal if that is a broken pipe or a full file.
pub fn tell_user(message: &str) {
    with_signals_blocked(|| {
        let signal = match io::Write::write_all(&mut io::stderr(), message.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => libc::SIGPIPE,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => libc::SIGXFSZ,
            _ => return,
        };
        unsafe {
            let mut raised = mem::zeroed();
            libc::sigaddset(&mut raised, signal);
            libc::sigtimedwait(&raised, ptr::null_mut(), &mem::zeroed());
        }
    });
}
