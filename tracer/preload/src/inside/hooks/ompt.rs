//! LLVM's and Intel's OpenMP runtimes, through the standard's interface for tools.

use std::env;
use std::ffi::{c_char, c_int, c_uint};
use std::mem::transmute;

use ptrace_format::inside::SpanKind::{Barrier, Parallel, Task, Work};

use crate::inside::strand::{self, end_now};
use crate::process::{guarded, life};
use crate::{clock, loader};

/// `ompt_data_t`: a word that the runtime keeps for the tool.
type Data = *mut usize;
type LookUp = unsafe extern "C" fn(*const c_char) -> Option<unsafe extern "C" fn(c_int, *const ()) -> c_int>;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(LookUp, c_int, Data) -> c_int,
    finalize: extern "C" fn(Data),
    data: usize,
}

static mut TOOL: Tool = Tool { initialize, finalize, data: 0 };
const BEGIN: c_int = 1;

/// A runtime takes one tool, and the user's own comes first.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *mut Tool {
    type Start = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;
    let next = guarded(|| loader::find_from(None, c"ompt_start_tool"));
    let theirs = next.map(|next| unsafe { transmute::<*mut libc::c_void, Start>(next)(version, runtime) });
    match theirs.filter(|tool| !tool.is_null()) {
        None if life::destination().is_some() && env::var_os("OMP_TOOL_LIBRARIES").is_none() => &raw mut TOOL,
        theirs => theirs.unwrap_or_default(),
    }
}

unsafe extern "C" fn initialize(look_up: LookUp, _: c_int, _: Data) -> c_int {
    let Some(set_callback) = (unsafe { look_up(c"ompt_set_callback".as_ptr()) }) else { return 0 };
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as *const ()),
        (6, task_schedule as *const ()),
        (7, implicit_task as *const ()),
        (16, sync_region_wait as *const ()),
    ];
    for (event, callback) in callbacks {
        unsafe { set_callback(event, callback) };
    }
    1
}

extern "C" fn finalize(_: Data) {}

/// A region's data is its address. The low bit says that this thread began a span for it.
unsafe extern "C" fn parallel_begin(
    _: Data,
    _: usize,
    region: Data,
    _: c_uint,
    _: c_int,
    return_address: usize,
) {
    let address = return_address.saturating_sub(1);
    let began = strand::with(|strand| (!strand.is_working()).then(|| strand.begin_at(Parallel, address))?);
    unsafe { *region = address << 1 | usize::from(began.is_some()) };
}

unsafe extern "C" fn parallel_end(region: Data, _: Data, _: c_int, _: usize) {
    if unsafe { region.as_ref() }.is_some_and(|data| data & 1 == 1) {
        end_now(Parallel);
    }
}

/// A worker hears of a region's end only when the next one starts, so its last barrier has no length:
/// its work ends where it arrived there.
fn end_of_last_barrier(strand: &strand::Strand) -> u64 {
    if strand.is_inside(Parallel) { clock::real_now() } else { 0 }
}

unsafe extern "C" fn implicit_task(
    endpoint: c_int,
    region: Data,
    task: Data,
    _: c_uint,
    _: c_uint,
    flags: c_int,
) {
    const INITIAL_TASK: c_int = 1;
    let Some(has_span) = (unsafe { task.as_mut() }).filter(|_| flags & INITIAL_TASK == 0) else { return };
    strand::with(|strand| {
        if endpoint == BEGIN {
            *has_span = 0;
            let address = unsafe { region.as_ref() }? >> 1;
            (!strand.is_working()).then(|| strand.begin_at(Work, address))??;
            *has_span = 1;
        } else if *has_span == 1 || !strand.is_inside(Parallel) {
            strand.end(Work, end_of_last_barrier(strand));
        }
        Some(())
    });
}

extern "C" fn sync_region_wait(kind: c_int, endpoint: c_int, region: Data, _: Data, _: usize) {
    const TASKWAIT_TASKGROUP_AND_REDUCTION: [c_int; 3] = [5, 6, 7];
    if TASKWAIT_TASKGROUP_AND_REDUCTION.contains(&kind) {
        return;
    }
    strand::with(|strand| {
        if endpoint == BEGIN {
            return strand.is_working().then(|| strand.begin_named(Barrier, b"barrier"))?;
        }
        let time = if region.is_null() { end_of_last_barrier(strand) } else { clock::real_now() };
        (strand.innermost()? == Barrier).then(|| strand.end(Barrier, time))
    });
}

/// Threads run tasks while they wait in barriers, which would otherwise pass for idleness.
extern "C" fn task_schedule(prior: Data, _: c_int, next: Data) {
    strand::with(|strand| {
        if strand.innermost()? == Barrier && !next.is_null() {
            strand.waiting_task = prior as usize;
            return strand.begin_named(Task, b"task");
        }
        (next as usize == strand.waiting_task).then(|| strand.end(Task, clock::real_now()))
    });
}
