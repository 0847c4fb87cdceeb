//! Lets a sweep outlive Ctrl-C long enough to end its run, and keeps a run from outliving the sweep.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU8, Ordering};

use rustix::process::{Pid, Signal, kill_process};

static CAUGHT: AtomicU8 = AtomicU8::new(0);

/// While it lives, SIGINT and SIGTERM are only noted. One that was being ignored stays so.
pub struct Catcher([(libc::c_int, libc::sighandler_t); 2]);

impl Catcher {
    pub fn install() -> Self {
        extern "C" fn note(signal: libc::c_int) {
            CAUGHT.store(signal as u8, Ordering::Relaxed);
        }
        Self([libc::SIGINT, libc::SIGTERM].map(|signal| {
            // SAFETY: the handler does nothing but store to an atomic.
            let before = unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
            if before == libc::SIG_IGN {
                unsafe { libc::signal(signal, before) };
            }
            (signal, before)
        }))
    }
}

impl Drop for Catcher {
    fn drop(&mut self) {
        for (signal, before) in self.0 {
            // SAFETY: this puts back what was there.
            unsafe { libc::signal(signal, before) };
        }
    }
}

pub fn caught() -> Option<u8> {
    Some(CAUGHT.load(Ordering::Relaxed)).filter(|&signal| signal != 0)
}

/// Asks a child that has not been waited for to end, which lets a launcher stop its ranks.
pub fn terminate(child: &Child) {
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
}

/// The command is asked to end when this process dies, even of SIGKILL.
pub fn end_with_this_process(command: &mut Command) {
    // SAFETY: `prctl` is a bare system call, so it is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
}
