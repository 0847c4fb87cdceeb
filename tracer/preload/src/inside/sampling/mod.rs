//! Samples every thread by its CPU time. The kernel writes samples into rings, and the sampler's thread
//! turns them into notes: the program's threads run none of this, and get no signal.

pub mod event;
mod stacks;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs};

use ptrace_format::inside::{Code, Inside, SAMPLING_VARIABLE, Sample, Samples};
use ptrace_format::items::Ticks;
use rustc_hash::FxHashMap;

use self::event::{PERIOD_NS, Record, Ring};
use self::stacks::Stacks;
use super::{note, thread_id};
use crate::clock;
use crate::process::descriptor::OWN_READ;
use crate::process::{host, lock};

/// Well within what a ring holds.
pub const DRAIN_EVERY: Duration = Duration::from_millis(50);
/// Their rings take 4 MB. Further threads are sampled without stacks.
const MOST_WITH_STACKS: usize = 16;

struct Profiler {
    /// None for a thread that the kernel refused.
    threads: FxHashMap<u32, Option<Sampled>>,
    stacks: Stacks,
    physical_cores: FxHashMap<u32, u16>,
    binding: BTreeSet<u32>,
    /// Samples are stamped with the host's clock, even in a time namespace.
    namespace_offset_ns: i64,
    start: Instant,
    drained: Instant,
}

struct Sampled {
    ring: Ring,
    count: u64,
}

static PROFILER: Mutex<Option<Profiler>> = Mutex::new(None);
static OWN_THREAD: AtomicU32 = AtomicU32::new(0);

pub fn is_wanted() -> bool {
    env::var_os(SAMPLING_VARIABLE).is_none_or(|value| value != "off")
}

/// Samples the calling thread at once, and leaves the others to the sampler.
pub fn start() {
    let open = || Ring::open(0, true).or_else(|_| Ring::open(0, false));
    let ring = match is_wanted().then(open) {
        Some(Ok(ring)) => ring,
        Some(Err(error)) => {
            return note(Inside::Unsampled { errno: error.raw_os_error().unwrap_or(libc::EIO) });
        }
        None => return note(Inside::Unsampled { errno: 0 }),
    };
    stacks::guard_against_forks();
    *lock(&PROFILER) = Some(Profiler {
        threads: [(thread_id(), Some(Sampled { ring, count: 0 }))].into_iter().collect(),
        stacks: Stacks::default(),
        physical_cores: FxHashMap::default(),
        binding: BTreeSet::new(),
        namespace_offset_ns: namespace_offset().unwrap_or(0),
        start: Instant::now(),
        drained: Instant::now(),
    });
}

fn namespace_offset() -> Option<i64> {
    let offsets = fs::read_to_string("/proc/self/timens_offsets").ok()?;
    let mut numbers = offsets.strip_prefix("monotonic")?.split_whitespace().map(str::parse::<i64>);
    Some(numbers.next()?.ok()? * 1_000_000_000 + numbers.next()?.ok()?)
}

/// On the sampler's thread. `threads` is how many the process has, where that was just read.
pub fn tick(has_new_threads: bool, threads: Option<u64>) {
    OWN_THREAD.store(thread_id(), Relaxed);
    if let Some(profiler) = &mut *lock(&PROFILER) {
        if has_new_threads || threads.is_some_and(|count| count != profiler.threads.len() as u64 + 1) {
            profiler.follow_threads();
        } else if profiler.drained.elapsed() >= DRAIN_EVERY / 2 {
            profiler.drain();
        }
    }
}

pub fn finish() {
    if let Some(mut profiler) = lock(&PROFILER).take() {
        profiler.drain();
    }
}

impl Profiler {
    fn follow_threads(&mut self) {
        let Ok(entries) = fs::read_dir("/proc/self/task") else { return };
        let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let alive: BTreeSet<u32> = ids.filter(|&id| id != OWN_THREAD.load(Relaxed)).collect();
        self.drain();
        self.threads.retain(|id, _| alive.contains(id));
        let mut with_stacks = self.threads.values().flatten().filter(|thread| thread.ring.has_stacks).count();
        let cores = self.binding.len();
        for id in alive {
            self.binding.extend(host::affinity_of(id));
            self.threads.entry(id).or_insert_with(|| {
                let full = (with_stacks < MOST_WITH_STACKS).then(|| Ring::open(id, true).ok()).flatten();
                with_stacks += usize::from(full.is_some());
                Some(Sampled { ring: full.or_else(|| Ring::open(id, false).ok())?, count: 0 })
            });
        }
        if self.binding.len() > cores {
            note(Inside::Binding(self.binding.iter().copied().collect()));
        }
    }

    fn drain(&mut self) {
        self.drained = Instant::now();
        // A long run needs fewer: half as many each time that its length has grown fourfold.
        let keep_one_in = 1 << ((self.start.elapsed().as_secs() / 8).max(1).ilog(4)).min(4);
        let (now, ticks_per_ns) = (clock::anchor(), clock::ticks_per_nanosecond());
        let kernel_now = now.monotonic as i64 - self.namespace_offset_ns;
        let ticks = |time: u64| {
            now.time.saturating_add_signed(((time as i64 - kernel_now) as f64 * ticks_per_ns) as i64)
        };
        let mut batches = Vec::new();
        self.stacks.with_modules_held(|stacks| {
            for (&thread, Sampled { ring, count }) in
                self.threads.iter_mut().filter_map(|(id, thread)| Some((id, thread.as_mut()?)))
            {
                let (mut samples, mut last) = (Vec::new(), 0);
                let mut is_kept = || {
                    *count += 1;
                    *count % keep_one_in == 0
                };
                let mut after = |time: Ticks| {
                    let gap = time.saturating_sub(last);
                    last += gap;
                    gap
                };
                let mut lost = 0;
                ring.drain(|record| match record {
                    Record::Lost(count) => lost += (0..count).filter(|_| is_kept()).count(),
                    Record::Sample(sample) if is_kept() => {
                        let core = *self
                            .physical_cores
                            .entry(sample.core)
                            .or_insert_with(|| physical_core(sample.core));
                        let (time, (caller, code)) = (ticks(sample.time), stacks.place(&sample));
                        for _ in 0..std::mem::take(&mut lost) {
                            samples.push(Sample {
                                after: after(time),
                                caller: Sample::CUT,
                                code: Code::default(),
                                core,
                            });
                        }
                        samples.push(Sample { after: after(time), caller, code, core });
                    }
                    Record::Sample(_) => {}
                });
                if !samples.is_empty() {
                    batches.push(Samples { thread, period_ns: PERIOD_NS * keep_one_in as u32, samples });
                }
            }
        });
        batches.into_iter().map(Inside::Samples).for_each(note);
    }
}

fn physical_core(logical: u32) -> u16 {
    let siblings =
        fs::read_to_string(format!("/sys/devices/system/cpu/cpu{logical}/topology/thread_siblings_list"))
            .unwrap_or_default();
    OWN_READ.fetch_add(siblings.len() as u64, Relaxed);
    siblings.split(['-', ',', '\n']).next().and_then(|first| first.parse().ok()).unwrap_or(logical as u16)
}
