//! Runs a command so that its signals and its end are as they would be without this process around it.

#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, io, mem, ptr, thread};

use libc::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGXCPU, c_int, sigset_t,
};

/// Those that users and batch systems send to a job.
const FORWARDED: [c_int; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU];

/// Must be called while this process has one thread, as others would take the signals.
pub fn run(mut command: Command) -> io::Result<ExitStatus> {
    let (awaited, mut before) = (set_of(FORWARDED.into_iter().chain([SIGCHLD])), set_of([]));
    // With SIGCHLD ignored, as a parent may leave it, there would be no status to wait for.
    let on_child = unsafe { libc::signal(SIGCHLD, libc::SIG_DFL) };
    unsafe {
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
        command.pre_exec(move || {
            // SIGKILL cannot be forwarded, so the kernel passes it on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            Ok(())
        });
    }
    let status = command.spawn().and_then(|child| wait(child, &awaited));
    // A signal that also ended the command has been dealt with.
    let no_time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    while unsafe { libc::sigtimedwait(&awaited, ptr::null_mut(), &no_time) } > 0 {}
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    status
}

fn wait(mut child: Child, awaited: &sigset_t) -> io::Result<ExitStatus> {
    let mut witness = Witness::start();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let signal = unsafe { libc::sigwaitinfo(awaited, ptr::null_mut()) };
        if !FORWARDED.contains(&signal) {
            continue;
        }
        if witness.as_ref().is_some_and(|witness| witness.also_got(signal)) {
            witness = Witness::start();
        } else {
            unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        }
    }
}

/// An idle process beside the command, with the signals blocked. One that is pending for it went to
/// the whole group, as Ctrl-C does, and so has reached the command too. Sending it again would make
/// `mpirun` skip its clean-up.
struct Witness(Child);

impl Witness {
    fn start() -> Option<Self> {
        let mut idle = Command::new("cat");
        idle.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let blocked = set_of(FORWARDED);
        unsafe {
            idle.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
                Ok(())
            });
        }
        idle.spawn().ok().map(Self)
    }

    fn also_got(&self, signal: c_int) -> bool {
        // A batch system signals a job's processes one by one.
        thread::sleep(Duration::from_millis(20));
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        let pending = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("ShdPnd:")?.trim(), 16).ok());
        pending.is_some_and(|pending| pending >> (signal - 1) & 1 == 1)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Ends as the command did. Dying of its signal is what tells a shell's loop to stop at Ctrl-C.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
