//! OpenCL's command queues: turns their profiling on, hides that from the program, and writes each
//! finished command to its queue's lane.
//!
//! Events are looked at only inside the program's own OpenCL calls, and never under a lock, as the
//! driver may call the program back.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex};

use ptrace_format::inside::Owner;
use ptrace_format::items::{Item, Ticks};
use rustc_hash::FxHashMap;

use super::Hooked;
use super::opencl::query;
use crate::clock;
use crate::inside::strand;
use crate::loader::Symbol;
use crate::process::{State, guarded, is, lock};
use crate::record::Stream;

const PROPERTIES: u64 = 0x1093;
const PROFILING_ENABLE: u64 = 2;
/// Some programs make a queue for each command. Further queues share these lanes.
const MOST_LANES: usize = 64;

static EVENT_INFO: Symbol = Symbol::new(c"clGetEventInfo");

pub struct Pending {
    /// One reference to it is ours.
    pub event: usize,
    pub name: Option<u32>,
    pub bytes: u64,
    /// Just before the call that enqueued it, and just after.
    pub enqueued: [Ticks; 2],
}

#[derive(Default)]
struct Lane {
    pending: VecDeque<Pending>,
    stream: Option<Stream>,
    /// One moment on the host's clock and on the device's.
    tie: Option<(Ticks, u64)>,
}

#[derive(Default)]
struct Queues {
    lanes: Vec<Lane>,
    lane_of: FxHashMap<usize, usize>,
    /// The queues whose profiling is our doing, with the list of properties that the program gave.
    profiled: FxHashMap<usize, Vec<u64>>,
}

unsafe impl Send for Queues {}

static QUEUES: LazyLock<Mutex<Queues>> = LazyLock::new(Mutex::default);

/// None once recording has stopped: in a forked child, the lock may be held for good.
fn with<T>(action: impl FnOnce(&mut Queues) -> Option<T>) -> Option<T> {
    (!is(State::Stopped)).then(|| action(&mut lock(&QUEUES)))?
}

pub fn create(call: Hooked) -> usize {
    let asked = call.word(2) as u64;
    create_profiled(
        call,
        (asked & PROFILING_ENABLE == 0).then_some((asked | PROFILING_ENABLE) as usize),
        vec![],
    )
}

pub fn create_with_properties(call: Hooked) -> usize {
    let list = call.word(2) as *const u64;
    let length =
        (!list.is_null()).then(|| (0..).step_by(2).take_while(|&at| unsafe { *list.add(at) } != 0).count());
    let asked =
        length.map_or(vec![], |pairs| unsafe { std::slice::from_raw_parts(list, 2 * pairs + 1) }.to_vec());
    let pairs = || asked.as_chunks::<2>().0.iter();
    let bits = pairs().find(|pair| pair[0] == PROPERTIES).map_or(0, |pair| pair[1]);
    let others = pairs().filter(|pair| pair[0] != PROPERTIES).flatten().copied();
    let ours: Vec<u64> = others.chain([PROPERTIES, bits | PROFILING_ENABLE, 0]).collect();
    create_profiled(call, (bits & PROFILING_ENABLE == 0).then_some(ours.as_ptr() as usize), asked)
}

/// `properties` replace the program's, unless the device refuses them.
fn create_profiled(call: Hooked, properties: Option<usize>, asked: Vec<u64>) -> usize {
    let theirs = call.word(2);
    if let Some(ours) = properties.filter(|_| strand::with(|_| Some(())).is_some()) {
        call.replace(2, ours);
        let queue = call.forward();
        if queue != 0 {
            with(|queues| queues.profiled.insert(queue, asked));
            return queue;
        }
        call.replace(2, theirs);
    }
    let queue = call.forward();
    with(|queues| queues.profiled.remove(&queue));
    queue
}

pub fn release(call: Hooked) -> usize {
    collect_all();
    call.forward()
}

/// `clGetCommandQueueInfo`, as it would have answered.
pub fn describe(call: Hooked) -> usize {
    const PROPERTIES_ARRAY: u64 = 0x1098;
    const INVALID_VALUE: i32 = -30;
    let (what, room, value) = (u64::from(call.word(1) as u32), call.word(2), call.word(3) as *mut u64);
    let (result, length) = (call.forward(), call.word(4) as *mut usize);
    match with(|queues| queues.profiled.get(&call.word(0)).cloned()) {
        Some(_) if what == PROPERTIES && result as i32 == 0 && !value.is_null() => unsafe {
            value.write_unaligned(value.read_unaligned() & !PROFILING_ENABLE);
        },
        Some(asked) if what == PROPERTIES_ARRAY && (result as i32 == 0 || !value.is_null()) => unsafe {
            let bytes = size_of_val(&asked[..]);
            if !value.is_null() && room < bytes {
                return INVALID_VALUE as usize;
            } else if !value.is_null() {
                value.cast::<u8>().copy_from(asked.as_ptr().cast(), bytes);
            }
            if !length.is_null() {
                *length = bytes;
            }
            return 0;
        },
        _ => {}
    }
    result
}

/// `clGetEventProfilingInfo`, as it would have answered.
pub fn profile(call: Hooked) -> usize {
    const COMMAND_QUEUE: usize = 0x11d0;
    const NOT_AVAILABLE: i32 = -7;
    let queue = query::<usize>(&EVENT_INFO, call.word(0), COMMAND_QUEUE);
    match with(|queues| queues.profiled.get(&queue?).map(drop)) {
        Some(()) => NOT_AVAILABLE as usize,
        None => call.forward(),
    }
}

pub fn add(queue: usize, command: Pending) {
    let lane = with(|queues| {
        let next = queues.lane_of.len() % MOST_LANES;
        let lane = *queues.lane_of.entry(queue).or_insert(next);
        queues.lanes.resize_with(queues.lanes.len().max(lane + 1), Lane::default);
        queues.lanes[lane].pending.push_back(command);
        Some(lane)
    });
    lane.map(collect);
}

pub fn collect_all() {
    guarded(|| {
        (0..with(|queues| Some(queues.lanes.len()))?).for_each(|lane| _ = collect(lane));
        Some(())
    });
}

/// Writes a lane's commands, up to the first that has not finished.
fn collect(lane: usize) -> Option<()> {
    static PROFILING_INFO: Symbol = Symbol::new(c"clGetEventProfilingInfo");
    static RELEASE_EVENT: Symbol = Symbol::new(c"clReleaseEvent");
    const STATUS: usize = 0x11d3;
    const QUEUED_STARTED_ENDED: [usize; 3] = [0x1280, 0x1282, 0x1283];
    loop {
        let command = with(|queues| queues.lanes[lane].pending.pop_front())?;
        if query::<i32>(&EVENT_INFO, command.event, STATUS).is_some_and(|status| status > 0) {
            return with(|queues| {
                queues.lanes[lane].pending.push_front(command);
                Some(())
            });
        }
        let times = QUEUED_STARTED_ENDED.map(|what| query::<u64>(&PROFILING_INFO, command.event, what));
        RELEASE_EVENT.call(&[command.event]);
        if let [Some(queued), Some(started), Some(ended)] = times {
            with(|queues| queues.lanes[lane].write(lane, &command, [queued, started, ended]));
        }
    }
}

impl Lane {
    fn write(&mut self, number: usize, command: &Pending, [queued, started, ended]: [u64; 3]) -> Option<()> {
        let rate = clock::ticks_per_nanosecond();
        let ticks = |from: u64, to: u64| (to.wrapping_sub(from) as i64 as f64 * rate) as i64;
        // The device stamped `queued` during the call, so each command corrects the tie between the clocks.
        let [before, after] = command.enqueued;
        let expected =
            self.tie.map_or(before, |(host, device)| host.saturating_add_signed(ticks(device, queued)));
        let host = expected.min(after).max(before);
        self.tie = Some((host, queued));
        let end = host.saturating_add_signed(ticks(queued, ended)).min(clock::real_now());

        if self.stream.is_none() {
            self.stream = strand::open_stream(Owner::Queue(number as u16));
        }
        let (stream, length) = (self.stream.as_mut()?, ticks(started, ended).max(0) as Ticks);
        strand::write(stream, Item::Handle(command.bytes));
        strand::write(stream, Item::Command { name: command.name?, end, length });
        Some(())
    }
}
