//! A thread that notes the rank's CPU time and memory, and collects the kernel's samples. Its notes also
//! show how long a rank lived, and it writes out the streams that could not be mapped.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use ptrace_format::notes::{Note, Usage};

use super::descriptor::Descriptor;
use super::guard::with_signals_blocked;
use super::{State, guarded, is, lock, storage};
use crate::clock;
use crate::inside::{resources, sampling};
use crate::record::{Lane, Phase};

const SHORTEST_STEP: Duration = Duration::from_millis(10);

struct Sources {
    main_clock: libc::clockid_t,
    memory: Option<Descriptor>,
    scheduling: Option<Descriptor>,
}

static SOURCES: OnceLock<Sources> = OnceLock::new();
/// The sampler's own CPU time, which is not the program's.
static OWN_CPU: AtomicU64 = AtomicU64::new(0);
static MAIN_LANE: OnceLock<&'static Lane> = OnceLock::new();
static THREAD: OnceLock<thread::Thread> = OnceLock::new();
static HAS_NEW_THREADS: AtomicBool = AtomicBool::new(true);

/// The lane of the thread that initialized MPI.
pub fn watch(main_lane: &'static Lane) {
    MAIN_LANE.get_or_init(|| main_lane);
}

/// The program has started a thread, which is to be sampled.
pub fn announce_thread() {
    if is(State::Recording) && !HAS_NEW_THREADS.swap(true, Relaxed) {
        THREAD.get().map(thread::Thread::unpark);
    }
}

/// Called on the main thread.
pub fn start() {
    let mut main_clock = 0;
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut main_clock) };
    let (memory, scheduling) =
        (Descriptor::open("/proc/self/statm"), Descriptor::open("/proc/thread-self/schedstat"));
    SOURCES.get_or_init(|| Sources { main_clock, memory, scheduling });

    // None of the program's signals may go to the new thread.
    with_signals_blocked(|| {
        // Without the thread there are still the samples at Init and Finalize.
        let builder = thread::Builder::new().name("ptrace-run".into()).stack_size(256 << 10);
        let _ = builder.spawn(|| guarded(run)).map(|sampler| THREAD.set(sampler.thread().clone()));
    });
}

fn run() -> Option<()> {
    let start = Instant::now();
    let mut next_anchor = Duration::from_millis(100);
    let (mut next_usage, mut next_resources) = (SHORTEST_STEP, 5 * SHORTEST_STEP);
    while is(State::Recording) {
        // Some hundred readings for a short run, and one a second for a long one.
        let step = (start.elapsed() / 200).clamp(SHORTEST_STEP, Duration::from_secs(1));
        let mut threads = None;
        if start.elapsed() >= next_resources {
            next_resources = start.elapsed() + (10 * step).min(Duration::from_secs(1));
            threads = resources::tick();
            // A process lasts as long as its last thread, which must not be this one, even unawares.
            if threads.is_none_or(|threads| threads.has_lost_first && threads.count == 2) {
                break;
            }
        }
        let has_new_threads = HAS_NEW_THREADS.swap(false, Relaxed);
        sampling::tick(has_new_threads, threads.map(|threads| threads.count));
        let rest = next_usage.saturating_sub(start.elapsed()).min(sampling::DRAIN_EVERY);
        // Sleeping keeps a program that starts threads without end from making this loop busy.
        if has_new_threads {
            thread::sleep(rest.min(SHORTEST_STEP))
        } else {
            thread::park_timeout(rest)
        }
        if start.elapsed() < next_usage {
            continue;
        }
        next_usage = start.elapsed() + step;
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
    let second_number =
        |file: Option<Descriptor>| file?.read_text(&mut [0; 128])?.split(' ').nth(1)?.parse::<u64>().ok();
    // The kernel says 0 once the first thread has left.
    let resident_pages = second_number(sources.memory).filter(|&pages| pages > 0);
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let main_runnable = second_number(sources.scheduling);
    // Reading a running thread's clock brings its share of the process's clock up to date.
    let main_cpu = clock::nanoseconds(sources.main_clock).unwrap_or(before.main_cpu);
    let cpu =
        clock::nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0).saturating_sub(OWN_CPU.load(Relaxed));
    let usage = Usage {
        time: clock::real_now(),
        cpu: cpu.max(before.cpu),
        main_cpu,
        main_runnable,
        in_mpi: MAIN_LANE.get().is_some_and(|lane| lane.phase() != Phase::Idle),
        resident_bytes: resident_pages.map_or(before.resident_bytes, |pages| pages * page_bytes),
    };
    *last = Some(usage);
    storage::note(&Note::Usage(usage));
}
