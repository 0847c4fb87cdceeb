//! The state of a thread that calls MPI.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering, compiler_fence};
use std::sync::{Mutex, OnceLock};

use ptrace_format::items::Item;
use rustc_hash::FxHashMap;

use super::fold::Polling;
use super::site::{Site, Sites};
use super::stream::Stream;
use crate::hash::place_among;
use crate::mpi::communicators::{self, Facts};
use crate::mpi::{self, Abi};
use crate::process::storage::{self, Slot};
use crate::process::{State, ThreadExit, guarded, guarded_unless_interrupting, is, life, lock};
use crate::{arch, clock};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Phase {
    /// In the program.
    Idle,
    /// In the tracer: a call now comes from a signal handler, and must not touch the thread's state.
    Tracer,
    /// In MPI: a call now comes from a callback, or from the library itself.
    Mpi,
    /// In a Fortran binding, on the way to the C function or back.
    Binding,
}

/// A thread's state, with the one part of it that the sampler reads. Lanes are never freed: when a
/// thread exits, the next new one continues its stream.
pub struct Lane {
    phase: AtomicU8,
    thread: UnsafeCell<Thread>,
}

unsafe impl Sync for Lane {}

const TYPES_KEPT: usize = 16;

pub struct Thread {
    pub stream: Stream,
    pub abi: Abi,
    pub polling: Polling,
    /// The outermost call that is under way, and where its frame is.
    pub outer_site: *mut Site,
    pub outer_frame: usize,
    /// How many calls are under way inside it.
    pub nested: u32,
    /// The Fortran call whose C function is yet to come: its site, and its function.
    pub fortran: Option<(*mut Site, u16)>,
    /// Room for copies of long arrays of requests.
    pub scratch: Vec<usize>,
    type_sizes: [(usize, i64); TYPES_KEPT],
    type_epoch: u64,
    comms: FxHashMap<usize, Facts>,
    comm_epoch: u64,
    pub sites: Sites,
}

static SPARE_LANES: Mutex<Vec<&'static Lane>> = Mutex::new(Vec::new());
static LANE_COUNT: AtomicU64 = AtomicU64::new(0);
static TYPE_EPOCH: AtomicU64 = AtomicU64::new(0);

/// A datatype is being freed, and its handle may come back with another size.
pub fn forget_types() {
    TYPE_EPOCH.fetch_add(1, Ordering::Relaxed);
}

impl Lane {
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        unsafe { (arch::thread_word() as *const Self).as_ref() }
    }

    /// Gives the calling thread a lane.
    pub fn adopt() -> Option<&'static Self> {
        static AT_EXIT: ThreadExit = ThreadExit::new(release);
        guarded_unless_interrupting(|| {
            let abi = life::abi()?;
            let spare = lock(&SPARE_LANES).pop();
            let lane = spare.or_else(|| {
                let (number, slot) = storage::open_stream()?;
                LANE_COUNT.fetch_add(1, Ordering::Relaxed);
                // Only times tell in which order two threads made their calls.
                clock::set_frozen(false);
                Some(Self::new(abi, Stream::new(Some(number), slot)))
            })?;
            arch::set_thread_word(std::ptr::from_ref(lane) as usize);
            if let Some(stream) = lane.thread().stream.number {
                crate::inside::note_caller(stream);
            }
            AT_EXIT.call_with(lane);
            Some(lane)
        })
    }

    /// The lane whose records go nowhere.
    pub fn discarding(abi: &Abi) -> &'static Self {
        static LANE: OnceLock<&Lane> = OnceLock::new();
        LANE.get_or_init(|| Self::new(abi, Stream::new(None, Slot::private())))
    }

    fn new(abi: &Abi, stream: Stream) -> &'static Self {
        let thread = Thread {
            stream,
            abi: *abi,
            polling: Polling::new(),
            outer_site: null_mut(),
            outer_frame: 0,
            nested: 0,
            fortran: None,
            scratch: Vec::new(),
            type_sizes: [(0, 0); TYPES_KEPT],
            type_epoch: 0,
            comms: FxHashMap::default(),
            comm_epoch: 0,
            sites: Sites::new(),
        };
        Box::leak(Box::new(Self { phase: AtomicU8::new(Phase::Idle as u8), thread: UnsafeCell::new(thread) }))
    }

    pub fn is_the_only_one() -> bool {
        LANE_COUNT.load(Ordering::Relaxed) == 1
    }

    #[inline(always)]
    pub fn phase(&self) -> Phase {
        unsafe { std::mem::transmute::<u8, Phase>(self.phase.load(Ordering::Relaxed)) }
    }

    #[inline(always)]
    pub fn set_phase(&self, phase: Phase) {
        compiler_fence(Ordering::SeqCst);
        self.phase.store(phase as u8, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
    }

    /// For the lane's own thread. The borrow must end before the program's call is forwarded, since a
    /// callback may come back here.
    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    pub fn thread(&self) -> &mut Thread {
        unsafe { &mut *self.thread.get() }
    }
}

unsafe extern "C" fn release(lane: *mut c_void) {
    let lane = unsafe { &*lane.cast::<Lane>() };
    // A thread that is cancelled inside MPI keeps its lane, and the trace shows where it ended.
    if lane.phase() == Phase::Idle && !is(State::Stopped) {
        arch::set_thread_word(0);
        lane.thread().close_fold();
        lock(&SPARE_LANES).push(lane);
    }
}

impl Thread {
    /// Ends the innermost call, which an exception or `longjmp` left.
    #[cold]
    pub fn abandon_call(&mut self) {
        self.stream.make_room();
        self.stream.put(Item::Failed);
        self.stream.put(Item::Leave { time: self.stream.codec.time() });
        self.stream.commit();
    }

    /// Asks MPI nothing, so the handle may be invalid.
    #[inline(always)]
    pub fn known_type_size(&self, datatype: usize) -> Option<i64> {
        let (handle, size) = self.type_sizes[place_among(datatype, TYPES_KEPT)];
        (handle == datatype && self.type_epoch == TYPE_EPOCH.load(Ordering::Relaxed)).then_some(size)
    }

    /// The size of `count` elements of a datatype that MPI has accepted.
    #[inline(always)]
    pub fn bytes(&mut self, count: i64, datatype: usize) -> i64 {
        if count <= 0 {
            return 0;
        }
        count.saturating_mul(self.known_type_size(datatype).unwrap_or_else(|| self.learn_type_size(datatype)))
    }

    #[cold]
    fn learn_type_size(&mut self, datatype: usize) -> i64 {
        let epoch = TYPE_EPOCH.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.type_epoch, epoch) != epoch {
            self.type_sizes = Default::default();
        }
        let size = mpi::type_size(datatype).unwrap_or(0);
        self.type_sizes[place_among(datatype, TYPES_KEPT)] = (datatype, size);
        size
    }

    /// Asks MPI nothing, so the handle may be invalid.
    pub fn known_comm(&mut self, handle: usize, epoch: u64) -> Option<Facts> {
        if std::mem::replace(&mut self.comm_epoch, epoch) != epoch {
            self.comms.clear();
        }
        self.comms.get(&handle).copied().or_else(|| {
            guarded(|| communicators::known(handle).inspect(|&facts| _ = self.comms.insert(handle, facts)))
        })
    }
}
