//! Stand-ins for the functions that GCC outlines from OpenMP constructs.
//!
//! libgomp copies and reads a function's data, so nothing can be added to that. Each function gets a
//! stand-in of its own instead, which knows it by its place in a table.

use std::cell::Cell;
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ptrace_format::inside::SpanKind;

use crate::hash::place_among;
use crate::inside::strand::Ending;

type Outlined = unsafe extern "C-unwind" fn(usize);

const SIDE: usize = 32;
/// Marks a task's function in the table; no address has this bit.
const TASK: usize = 1 << 63;
static FUNCTIONS: [AtomicUsize; SIDE * SIDE] = [const { AtomicUsize::new(0) }; SIDE * SIDE];

macro_rules! stand_ins {
    ($($number:literal)*) => {
        const fn row<const ROW: usize>() -> [Outlined; SIDE] {
            [$(stand_in::<ROW, $number>),*]
        }
        static STAND_INS: [[Outlined; SIDE]; SIDE] = [$(row::<$number>()),*];
    };
}
stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

unsafe extern "C-unwind" fn stand_in<const ROW: usize, const COLUMN: usize>(data: usize) {
    run(data, ROW * SIDE + COLUMN);
}

// The outlined function that the thread is in.
thread_local!(static RUNNING: Cell<usize> = const { Cell::new(0) });

/// None once the table is full.
pub fn stand_in_for(function: usize, kind: SpanKind) -> Option<usize> {
    let entry = function | if kind == SpanKind::Task { TASK } else { 0 };
    let first = place_among(function, FUNCTIONS.len());
    let place = (first..first + FUNCTIONS.len()).map(|place| place % FUNCTIONS.len()).find(|&place| {
        let known = FUNCTIONS[place].load(Relaxed);
        known == entry || known == 0 && FUNCTIONS[place].compare_exchange(0, entry, Relaxed, Relaxed).is_ok()
    })?;
    Some(STAND_INS[place / SIDE][place % SIDE] as usize)
}

#[inline(never)]
fn run(data: usize, place: usize) {
    let entry = FUNCTIONS[place].load(Relaxed);
    let (function, kind) = (entry & !TASK, if entry & TASK == 0 { SpanKind::Work } else { SpanKind::Task });
    let _span = Ending::of(kind, |strand| (!strand.is_working()).then(|| strand.begin_at(kind, function))?);
    let outer = RUNNING.replace(function);
    unsafe { transmute::<usize, Outlined>(function)(data) };
    RUNNING.set(outer);
}

/// An address in the module that made a call. An outlined function's tail call returns to its stand-in.
pub fn caller(return_address: usize) -> usize {
    unsafe extern "C" {
        // The linker's names for where this library begins and its code ends.
        static __ehdr_start: u8;
        static _etext: u8;
    }
    let is_ours = (&raw const __ehdr_start as usize..&raw const _etext as usize).contains(&return_address);
    if is_ours { RUNNING.get() } else { return_address }
}
