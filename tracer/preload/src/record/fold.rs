//! Folds runs of failed polls into one counted item.
//!
//! The run lives in the slot's header, where it survives a kill. Time between polls is either the loop
//! itself or, if longer, the program's work. Two clock readings cost more than a poll, so in a tight
//! loop only one poll in sixteen is timed, and the others are taken to last as long.
//!
//! If an untimed poll succeeds, the time since the last reading goes to it. That is wrong if the program
//! left the loop to work, so it is kept short (the sampler's every tick ends untimed polling) and rare (a
//! site where it was long has its polls timed for ever longer).

use std::mem;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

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
const TIMED_EVERY: u32 = 16;
/// A loop is tight after this many quick polls in a row.
const TIGHT_STREAK: u32 = 8;

static SAMPLER_TICKS: AtomicU32 = AtomicU32::new(0);

/// Has each thread time its next poll.
pub fn time_next_polls() {
    SAMPLER_TICKS.fetch_add(1, Relaxed);
}

/// One thread's state for a site that polls.
#[derive(Clone, Copy, Default)]
pub struct PollSite {
    /// The run that it last took part in, and its place there.
    run: u64,
    place: usize,
    /// How long its last timed poll took.
    ticks: Ticks,
    /// How many more of its polls must be timed, and how many it was the last time.
    probation: u64,
    last_probation: u64,
}

pub struct Polling {
    /// Counts runs from 1, so that a site can tell whether its place in one is current.
    run: u64,
    is_open: bool,
    /// How many polls have gone untimed since the last reading, and how many may.
    untimed: u32,
    most_untimed: u32,
    sampler_ticks: u32,
    tight_streak: u32,
    /// One bit for each site of the run that has said what it polls for.
    described: u8,
    core: Option<CoreTime>,
    ticks_per_ns: f64,
    tight: Ticks,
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
        let tight = (TIGHT_NS * ticks_per_ns).ceil() as Ticks;
        Self {
            run: 1,
            is_open: false,
            untimed: 0,
            most_untimed: 0,
            sampler_ticks: 0,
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
        (polling.untimed, polling.tight_streak) = (0, 0);
    }

    /// Takes the gap before a poll into the run, or ends the run if there has been too much work.
    fn extend_fold(&mut self, start: Ticks) {
        let (fold, polling) = (self.fold(), &mut self.polling);
        let gap = start.saturating_sub(fold.last.get());
        if gap >= polling.tight * Ticks::from(mem::take(&mut polling.untimed) + 1) {
            polling.tight_streak = 0;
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
    /// When a poll begins; None if it goes untimed.
    #[inline(always)]
    pub fn poll_start(&self) -> Option<Ticks> {
        let polling = &self.thread.polling;
        let goes_untimed = self.site.polls.run == polling.run
            && polling.untimed < polling.most_untimed
            && polling.sampler_ticks == SAMPLER_TICKS.load(Relaxed);
        (!goes_untimed).then(clock::now)
    }

    /// Counts a failed poll. `describe` writes what it polls for, and is called only once a run is long
    /// enough that the rank may be hung in it.
    #[inline(always)]
    pub fn poll_failed(&mut self, start: Option<Ticks>, describe: impl FnOnce(&mut Self)) {
        // A callback inside the poll may have ended the run.
        if start.is_none() && self.site.polls.run == self.thread.polling.run {
            self.thread.polling.untimed += 1;
            self.count_poll(self.site.polls.ticks);
        } else if self.time_failed_poll(start) {
            self.thread.stream.make_room();
            self.put(Item::Enter { site: self.site.number, time: 0 });
            describe(self);
            self.put(Item::StillPolling);
            self.thread.stream.commit();
        }
    }

    /// Ends the run for a poll that succeeded at `end`, and gives the poll's start. If it belongs to the
    /// run, the run ends exactly there.
    pub fn poll_succeeded(&mut self, start: Option<Ticks>, end: Ticks) -> Ticks {
        let start = start.unwrap_or_else(|| {
            let (guess, site) = (self.thread.fold().last.get().min(end), &mut self.site.polls);
            if end - guess >= self.thread.polling.ticks(LONG_NS) {
                site.last_probation = site.last_probation.saturating_mul(4).max(4096);
                site.probation = site.last_probation;
            }
            guess
        });
        if self.thread.polling.is_open {
            self.thread.extend_fold(start);
        }
        if self.thread.polling.is_open {
            self.thread.write_fold(start);
        }
        start
    }

    #[inline(always)]
    fn count_poll(&mut self, inside: Ticks) {
        let fold = self.thread.fold();
        let share = &fold.sites[self.site.polls.place % FOLD_SITES];
        share.count.add(1);
        share.inside.add(inside);
        fold.last.add(inside);
    }

    /// Returns whether the site should now describe itself.
    #[inline(never)]
    fn time_failed_poll(&mut self, start: Option<Ticks>) -> bool {
        let end = clock::now();
        let start = start.unwrap_or(end);
        let inside = end.saturating_sub(start);
        if clock::is_frozen() {
            return false;
        }
        if self.thread.polling.is_open {
            self.thread.extend_fold(start);
        }
        if self.site.polls.run != self.thread.polling.run {
            self.join_fold(start);
        }
        self.count_poll(inside);
        let site = &mut self.site.polls;
        (site.ticks, site.probation) = (inside, site.probation.saturating_sub(1));

        let (fold, polling) = (self.thread.fold(), &mut self.thread.polling);
        let is_quick = inside < polling.tight && site.probation == 0;
        polling.tight_streak = if is_quick { polling.tight_streak.saturating_add(1) } else { 0 };
        polling.most_untimed = if polling.tight_streak >= TIGHT_STREAK { TIMED_EVERY - 1 } else { 0 };
        polling.sampler_ticks = SAMPLER_TICKS.load(Relaxed);
        let spinning = (start + inside).saturating_sub(fold.first.get() + fold.work.get());
        let long = polling.ticks(LONG_NS);
        if spinning < long {
            return false;
        }
        if polling.core.is_none() || inside >= long {
            polling.core = Some(CoreTime::now());
        }
        let bit = 1 << self.site.polls.place;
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
        (self.site.polls.run, self.site.polls.place) = (self.thread.polling.run, place);
    }
}
