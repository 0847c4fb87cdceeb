//! The clock that calls are timed with: the processor's counter where the kernel trusts it, else
//! `CLOCK_MONOTONIC`.

use std::fs;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use ptrace_format::items::Ticks;
use ptrace_format::notes::Anchor;

use crate::arch;

const KERNEL: u8 = 1;
const FROZEN: u8 = 2;
/// 0 for the processor's counter.
static MODE: AtomicU8 = AtomicU8::new(0);
static FIRST_ANCHOR: OnceLock<Anchor> = OnceLock::new();

/// Chooses the clock; comes before any reading.
pub fn start() {
    FIRST_ANCHOR.get_or_init(|| {
        let source = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        if !source.is_ok_and(|name| name.trim() == arch::CLOCK_SOURCE) {
            MODE.store(KERNEL, Relaxed);
        }
        anchor()
    });
}

/// The time for a call's record; 0, which a stream takes for "no later than before", while frozen.
#[inline(always)]
pub fn now() -> Ticks {
    match MODE.load(Relaxed) {
        0 => arch::counter(),
        KERNEL => nanoseconds(libc::CLOCK_MONOTONIC).unwrap_or(0),
        _ => 0,
    }
}

/// The time, frozen or not.
pub fn real_now() -> Ticks {
    if MODE.load(Relaxed) & KERNEL == 0 {
        arch::counter()
    } else {
        nanoseconds(libc::CLOCK_MONOTONIC).unwrap_or(0)
    }
}

/// Calls made during a pause need no times, and without them they compress to almost nothing.
pub fn set_frozen(frozen: bool) {
    if frozen {
        MODE.fetch_or(FROZEN, Relaxed);
    } else {
        MODE.fetch_and(!FROZEN, Relaxed);
    }
}

pub fn is_frozen() -> bool {
    MODE.load(Relaxed) & FROZEN != 0
}

#[inline(never)]
pub fn nanoseconds(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The best of a few tries, in case one is interrupted.
pub fn anchor() -> Anchor {
    let attempt = |_| {
        let before = real_now();
        let monotonic = nanoseconds(libc::CLOCK_MONOTONIC).unwrap_or(0);
        let calendar = nanoseconds(libc::CLOCK_REALTIME).unwrap_or(0);
        let span = real_now().saturating_sub(before);
        (span, Anchor { time: before + span / 2, monotonic, calendar })
    };
    (0..4).map(attempt).min_by_key(|&(span, _)| span).unwrap_or_default().1
}

pub fn first_anchor() -> Anchor {
    *FIRST_ANCHOR.get_or_init(anchor)
}

/// Good enough for thresholds; the reader does the exact conversion.
pub fn ticks_per_nanosecond() -> f64 {
    let (first, last) = (first_anchor(), anchor());
    last.time.saturating_sub(first.time).max(1) as f64
        / last.monotonic.saturating_sub(first.monotonic).max(1) as f64
}
