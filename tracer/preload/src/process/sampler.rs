//! A thread that notes the rank's CPU time and memory. Its notes also show how long a rank lived, and
//! it writes out the streams that could not be mapped.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use ptrace_format::notes::{Note, Usage};

use super::{State, guarded, is, lock, storage};
use crate::clock;
use crate::record::{Lane, Phase};

struct Sources {
    main_lane: &'static Lane,
    main_clock: libc::clockid_t,
    memory: Option<File>,
    scheduling: Option<File>,
}

static SOURCES: OnceLock<Sources> = OnceLock::new();
/// The sampler's own CPU time, which is not the program's.
static OWN_CPU: AtomicU64 = AtomicU64::new(0);

/// Called on the thread that initialized MPI.
pub fn start(main_lane: &'static Lane) {
    let mut main_clock = 0;
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut main_clock) };
    let (memory, scheduling) =
        (File::open("/proc/self/statm").ok(), File::open("/proc/thread-self/schedstat").ok());
    SOURCES.get_or_init(|| Sources { main_lane, main_clock, memory, scheduling });

    // The new thread inherits this mask, so that none of the program's signals goes to it.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        // Without the thread there are still the samples at Init and Finalize.
        let _ = thread::Builder::new().name("ptrace-run".into()).stack_size(256 << 10).spawn(|| guarded(run));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
}

fn run() -> Option<()> {
    let start = Instant::now();
    let mut next_anchor = Duration::from_millis(100);
    while is(State::Recording) {
        // Some hundred samples for a short run, and one a second for a long one.
        thread::sleep((start.elapsed() / 200).clamp(Duration::from_millis(10), Duration::from_secs(1)));
        if start.elapsed() > next_anchor {
            storage::note(&Note::Anchor(clock::anchor()));
            next_anchor *= 2;
        }
        OWN_CPU.store(clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)?, Relaxed);
        crate::record::time_next_polls();
        sample();
        storage::drain_unmapped();
    }
    Some(())
}

pub fn sample() {
    static LAST: Mutex<Option<Usage>> = Mutex::new(None);
    let Some(sources) = SOURCES.get() else { return };
    let mut last = lock(&LAST);
    let before = last.unwrap_or_default();
    let second_number = |file: &Option<File>| {
        let mut text = [0; 128];
        let length = file.as_ref()?.read_at(&mut text, 0).ok()?;
        str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse::<u64>().ok()
    };
    let resident_pages = second_number(&sources.memory).unwrap_or(0);
    let main_runnable = second_number(&sources.scheduling);
    // Reading a running thread's clock brings its share of the process's clock up to date.
    let main_cpu = clock::nanoseconds(sources.main_clock).unwrap_or(before.main_cpu);
    let cpu =
        clock::nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0).saturating_sub(OWN_CPU.load(Relaxed));
    let usage = Usage {
        time: clock::real_now(),
        cpu: cpu.max(before.cpu),
        main_cpu,
        main_runnable,
        in_mpi: sources.main_lane.phase() != Phase::Idle,
        resident_bytes: resident_pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64,
    };
    *last = Some(usage);
    storage::note(&Note::Usage(usage));
}
