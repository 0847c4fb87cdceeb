//! Folds runs of failed polls into one counted item.
//!
//! The run lives in the slot's header, where it survives a kill. Time between polls is either the loop
//! itself or, if longer, the program's work. In a tight loop most polls read the clock only on entry,
//! and are taken to last as long as the last one that was timed.

use std::mem;

use ptrace_format::items::{Item, Ticks};
use ptrace_format::storage::{FOLD_SITES, OpenFold};

use super::{Record, Thread};
use crate::clock;

/// A gap up to this long is the loop itself; an empty loop in Python takes about half of it.
const TIGHT_NS: f64 = 300.0;
/// From here on, two system calls to tell work from being off the core cost about a hundredth.
const LONG_NS: f64 = 30_000.0;
/// This much work ends a run, which bounds how far its polls are shown from where they were.
const WORK_NS: f64 = 2_000_000.0;
/// One poll in this many is timed in a tight loop.
const TIMED_EVERY: u32 = 64;

pub struct Polling {
    /// Counts runs from 1, so that a site can tell whether its place in one is current.
    run: u64,
    is_open: bool,
    /// How many more polls may go without their second clock reading.
    untimed: u32,
    tight_streak: u32,
    /// One bit for each site of the run that has said what it polls for.
    described: u8,
    core: Option<CoreTime>,
    ticks_per_ns: f64,
    tight: i64,
}

/// A reading of how much of the time this thread has had a core.
#[derive(Clone, Copy)]
struct CoreTime {
    time: Ticks,
    cpu_ns: u64,
    sleeps: i64,
}

impl CoreTime {
    fn now() -> Self {
        let mut usage: libc::rusage = unsafe { mem::zeroed() };
        unsafe { libc::getrusage(libc::RUSAGE_THREAD, &mut usage) };
        let cpu_ns = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(0);
        Self { time: clock::now(), cpu_ns, sleeps: usage.ru_nvcsw }
    }
}

impl Polling {
    pub fn new() -> Self {
        let ticks_per_ns = clock::ticks_per_nanosecond();
        let tight = (TIGHT_NS * ticks_per_ns).ceil() as i64;
        Self {
            run: 1,
            is_open: false,
            untimed: 0,
            tight_streak: 0,
            described: 0,
            core: None,
            ticks_per_ns,
            tight,
        }
    }

    fn ticks(&self, nanoseconds: f64) -> Ticks {
        (nanoseconds * self.ticks_per_ns) as Ticks
    }

    /// How long the thread was kept from its core since the last reading, unless it chose to sleep.
    #[cold]
    fn preempted(&mut self) -> Ticks {
        let Some(before) = self.core else { return 0 };
        let now = *self.core.insert(CoreTime::now());
        let running = self.ticks(now.cpu_ns.saturating_sub(before.cpu_ns) as f64);
        if now.sleeps == before.sleeps {
            now.time.saturating_sub(before.time).saturating_sub(running)
        } else {
            0
        }
    }
}

impl Thread {
    #[inline(always)]
    fn fold(&self) -> &'static OpenFold {
        &self.stream.header().fold
    }

    #[inline(always)]
    pub fn close_fold(&mut self) {
        if self.polling.is_open {
            self.write_fold(clock::now());
        }
    }

    /// An untimed poll's end is a guess, which must not lie after `now`.
    fn write_fold(&mut self, now: Ticks) {
        self.stream.make_room();
        let fold = self.fold();
        for site in fold.sites.iter().take(fold.site_count.get() as usize) {
            self.stream.put(Item::Polled {
                site: site.site.get() as u32,
                count: site.count.get(),
                inside: site.inside.get(),
            });
        }
        self.stream.put(Item::Fold {
            first: fold.first.get(),
            last: fold.last.get().min(now),
            work: fold.work.get(),
        });
        fold.site_count.set(0);
        self.stream.commit();
        let polling = &mut self.polling;
        (polling.run, polling.is_open, polling.described, polling.core) = (polling.run + 1, false, 0, None);
    }

    /// A poll that began at `start` succeeded. If it belongs to the run, the run ends exactly there.
    #[inline(always)]
    pub fn end_polling(&mut self, start: Ticks) {
        if self.polling.is_open {
            self.extend_fold(start);
            if self.polling.is_open {
                self.write_fold(start);
            }
        }
    }

    /// Takes the gap before a poll into the run, or ends the run if there has been too much work.
    fn extend_fold(&mut self, start: Ticks) {
        let (fold, polling) = (self.fold(), &mut self.polling);
        let gap = start.saturating_sub(fold.last.get());
        if gap >= polling.tight as Ticks {
            (polling.tight_streak, polling.untimed) = (0, 0);
            let work =
                if gap < polling.ticks(LONG_NS) { gap } else { gap.saturating_sub(polling.preempted()) };
            let (total, limit) = (fold.work.get() + work, polling.ticks(WORK_NS));
            // Interrupts add up in a long tight loop, but stay a small share of it.
            if work >= limit || (total >= limit && total * 8 >= start.saturating_sub(fold.first.get())) {
                return self.write_fold(start);
            }
            fold.work.set(total);
        }
        fold.last.set(start);
    }
}

impl Record<'_> {
    /// Counts a failed poll that began at `start`. `describe` writes what it polls for, and is called
    /// only once a run is long enough that the rank may be hung in it.
    #[inline(always)]
    pub fn poll_failed(&mut self, start: Ticks, describe: impl FnOnce(&mut Self)) {
        let (fold, polling) = (self.thread.fold(), &mut self.thread.polling);
        let is_tight = (start.wrapping_sub(fold.last.get()) as i64) < polling.tight;
        if self.site.fold == polling.run && is_tight && polling.untimed > 0 {
            polling.untimed -= 1;
            self.count_poll(start, self.site.poll_ticks);
        } else if self.time_failed_poll(start) {
            self.thread.stream.make_room();
            self.put(Item::Enter { site: self.site.number, time: 0 });
            describe(self);
            self.put(Item::StillPolling);
            self.thread.stream.commit();
        }
    }

    #[inline(always)]
    fn count_poll(&mut self, start: Ticks, inside: Ticks) {
        let fold = self.thread.fold();
        let share = &fold.sites[self.site.fold_place % FOLD_SITES];
        share.count.add(1);
        share.inside.add(inside);
        fold.last.set(start + inside);
    }

    /// Returns whether the site should now describe itself.
    #[inline(never)]
    fn time_failed_poll(&mut self, start: Ticks) -> bool {
        let inside = clock::now().saturating_sub(start);
        if clock::is_frozen() {
            return false;
        }
        if self.thread.polling.is_open {
            self.thread.extend_fold(start);
        }
        if self.site.fold != self.thread.polling.run {
            self.join_fold(start);
        }
        self.count_poll(start, inside);
        self.site.poll_ticks = inside;

        let (fold, polling) = (self.thread.fold(), &mut self.thread.polling);
        polling.tight_streak =
            if (inside as i64) < polling.tight { polling.tight_streak.saturating_add(1) } else { 0 };
        polling.untimed = if polling.tight_streak >= 4 { TIMED_EVERY - 1 } else { 0 };
        let spinning = (start + inside).saturating_sub(fold.first.get() + fold.work.get());
        let long = polling.ticks(LONG_NS);
        if spinning < long {
            return false;
        }
        if polling.core.is_none() || inside >= long {
            polling.core = Some(CoreTime::now());
        }
        let bit = 1 << self.site.fold_place;
        let should_describe = spinning >= polling.ticks(WORK_NS) && polling.described & bit == 0;
        if should_describe {
            polling.described |= bit;
        }
        should_describe
    }

    fn join_fold(&mut self, start: Ticks) {
        if self.thread.fold().site_count.get() as usize == FOLD_SITES {
            self.thread.write_fold(start);
        }
        let fold = self.thread.fold();
        if !mem::replace(&mut self.thread.polling.is_open, true) {
            fold.first.set(start);
            fold.last.set(start);
            fold.work.set(0);
        }
        let place = fold.site_count.get() as usize % FOLD_SITES;
        fold.sites[place].site.set(self.site.number.into());
        fold.sites[place].count.set(0);
        fold.sites[place].inside.set(0);
        fold.site_count.set(place as u64 + 1);
        (self.site.fold, self.site.fold_place) = (self.thread.polling.run, place);
    }
}
