//! The process's totals of CPU time, switches, faults and I/O, and its hardware counters.

use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use ptrace_format::inside::{Inside, Resources};

use super::note;
use super::sampling::{self, event::HardwareCounter};
use crate::clock;
use crate::process::descriptor::{Descriptor, OWN_READ, OWN_WRITTEN};
use crate::process::lock;

struct Sources {
    status: Option<Descriptor>,
    io: Option<Descriptor>,
    hardware: [Option<HardwareCounter>; 3],
    /// The sampler's own use when it last looked.
    own: [u64; 6],
}

static SOURCES: Mutex<Option<Sources>> = Mutex::new(None);

pub fn start() {
    let counter = |event| sampling::is_wanted().then(|| HardwareCounter::open(event)).flatten();
    *lock(&SOURCES) = Some(Sources {
        status: Descriptor::open("/proc/self/stat"),
        io: Descriptor::open("/proc/self/io"),
        hardware: HardwareCounter::EVENTS.map(counter),
        own: [0; 6],
    });
}

pub fn note_nothing_at(time: u64) {
    let [read_bytes, written_bytes, instructions, cycles, cache_misses, threads] = [Some(0); 6];
    let nothing = Resources {
        time,
        read_bytes,
        written_bytes,
        instructions,
        cycles,
        cache_misses,
        threads,
        ..Resources::default()
    };
    note(Inside::Resources(Box::new(nothing)));
}

fn usage(who: libc::c_int) -> ([u64; 6], u64) {
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    unsafe { libc::getrusage(who, &mut usage) };
    let nanos = |time: libc::timeval| time.tv_sec * 1_000_000_000 + time.tv_usec * 1000;
    let (user, system) = (nanos(usage.ru_utime), nanos(usage.ru_stime));
    let totals = [user, system, usage.ru_nvcsw, usage.ru_nivcsw, usage.ru_minflt, usage.ru_majflt];
    (totals.map(|total| total as u64), usage.ru_maxrss as u64 * 1024)
}

/// The process's threads, with the sampler's.
#[derive(Clone, Copy)]
pub struct Threads {
    pub count: u64,
    /// The first thread has left through `pthread_exit`, and still counts.
    pub has_lost_first: bool,
}

/// On the sampler's thread.
pub fn tick() -> Option<Threads> {
    lock(&SOURCES).as_mut()?.own = usage(libc::RUSAGE_THREAD).0;
    note_now()
}

pub fn note_now() -> Option<Threads> {
    let sources = lock(&SOURCES);
    let sources = sources.as_ref()?;
    let (own_read, own_written) = (OWN_READ.load(Relaxed), OWN_WRITTEN.load(Relaxed));
    let mut buffer = [0; 1024];
    let io = sources.io.and_then(|file| file.read_text(&mut buffer));
    let bytes = |key: &str, own: u64| {
        Some(io?.lines().find_map(|line| line.strip_prefix(key))?.parse::<u64>().ok()?.saturating_sub(own))
    };
    let (read_bytes, written_bytes) = (bytes("rchar: ", own_read), bytes("wchar: ", own_written));
    let threads = sources.status.and_then(|file| file.read_text(&mut buffer)).and_then(|text| {
        let mut fields = text.rsplit_once(") ")?.1.split(' ');
        Some(Threads { has_lost_first: fields.next()? == "Z", count: fields.nth(16)?.parse().ok()? })
    });
    let (totals, peak_resident_bytes) = usage(libc::RUSAGE_SELF);
    let [user_ns, system_ns, voluntary_switches, involuntary_switches, minor_faults, major_faults] =
        std::array::from_fn(|field| totals[field].saturating_sub(sources.own[field]));
    let [instructions, cycles, cache_misses] =
        sources.hardware.each_ref().map(|counter| counter.as_ref()?.read());
    note(Inside::Resources(Box::new(Resources {
        time: clock::real_now(),
        user_ns,
        system_ns,
        voluntary_switches,
        involuntary_switches,
        minor_faults,
        major_faults,
        read_bytes,
        written_bytes,
        instructions,
        cycles,
        cache_misses,
        peak_resident_bytes,
        threads: threads.map(|threads| threads.count.saturating_sub(1)),
    })));
    threads
}
