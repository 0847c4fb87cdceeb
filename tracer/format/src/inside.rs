//! The notes that say what a rank does between its MPI calls: samples, resource use and spans.
//!
//! Spans have streams of their own, so that reading calls never pays for them. They use the items of
//! calls: `Enter` (whose site is a span name) and `Leave` on a thread, and `Command` on a device queue.
//! Threads go by the kernel's ids.

use serde::{Deserialize, Serialize};

use crate::items::Ticks;
use crate::notes::Module;

/// Set to `off`, it keeps the tracer from using `perf_event_open`.
pub const SAMPLING_VARIABLE: &str = "PTRACE_RUN_SAMPLING";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Inside {
    /// Numbered from 1, apart from the modules of call sites.
    Module(Module),
    /// A call on a sampled stack, numbered from [`Sample::FIRST_CALLER`].
    Caller {
        caller: u32,
        code: Code,
    },
    Samples(Samples),
    /// The kernel refused to sample, with this `errno`; 0 if the user turned sampling off.
    Unsampled {
        errno: i32,
    },
    Resources(Box<Resources>),
    /// Numbered from 0. Without a text, it is named after the first of `code` that is the user's own.
    SpanName {
        kind: SpanKind,
        text: String,
        code: Vec<Code>,
    },
    SpanStream {
        stream: u32,
        owner: Owner,
    },
    /// The thread continues this stream of calls.
    CallStream {
        stream: u32,
        thread: u32,
    },
    MainThread(u32),
    /// The logical cores that some thread of the rank may run on.
    Binding(Vec<u32>),
}

/// An address inside an instruction, as its module's file numbers it. Module 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    pub module: u32,
    pub address: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub thread: u32,
    /// The CPU time that each stands for.
    pub period_ns: u32,
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// Since the one before; the first's is its time.
    pub after: Ticks,
    pub caller: u32,
    pub code: Code,
    /// The lowest logical core of the physical core that it ran on.
    pub core: u16,
}

impl Sample {
    /// As a caller: there is none, as the stack begins here.
    pub const OUTERMOST: u32 = 0;
    /// As a caller: the stack could not be followed further.
    pub const CUT: u32 = 1;
    pub const FIRST_CALLER: u32 = 2;
}

/// Totals since the process began, without the tracer's own thread and files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub time: Ticks,
    pub user_ns: u64,
    pub system_ns: u64,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub instructions: Option<u64>,
    pub cycles: Option<u64>,
    pub cache_misses: Option<u64>,
    /// These two are levels.
    pub peak_resident_bytes: u64,
    pub threads: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    /// A region that the user named, or a function that another tool instrumented.
    Region,
    /// An outermost OpenMP parallel region, on the thread that starts it.
    Parallel,
    /// One thread's part in such a region.
    Work,
    /// An OpenMP barrier, inside a `Work`.
    Barrier,
    /// An OpenMP task that a thread runs while it would otherwise wait.
    Task,
    /// A parallel algorithm of oneTBB, or a wait for its tasks, on the thread that calls it.
    TbbRegion,
    Kernel,
    /// A copy, fill or mapping on a device queue.
    Copy,
    /// A thread waits for a device.
    DeviceWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Owner {
    Thread(u32),
    Queue(u16),
}

/// Whose code a module holds, going by the name of its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Program,
    /// The C library and its kin, which work for whoever calls them.
    System,
    /// MPI, and the libraries that carry its messages and start its ranks.
    Mpi,
    /// The runtime of OpenMP or oneTBB.
    Threading,
    Tracer,
}

impl Origin {
    pub fn of(path: &str) -> Self {
        const MPI: &str = "libmpi. libmpich libmpi_ libmpifort mca_ libmca_ libopen-pal libopen-rte libpmix \
                           libprrte libslurm libucp. libucs. libuct libfabric. libpsm";
        let file = path.rsplit('/').next().unwrap_or_default();
        let origins = [
            (MPI, Self::Mpi),
            ("libgomp libomp. libomp- libiomp5 libtbb.", Self::Threading),
            ("libc. libc- libm. libm- libpthread ld-linux linux-vdso", Self::System),
            ("libptrace_preload", Self::Tracer),
        ];
        let fits = |starts: &str| starts.split(' ').any(|start| file.starts_with(start));
        origins.into_iter().find(|(starts, _)| fits(starts)).map_or(Self::Program, |(_, origin)| origin)
    }
}
