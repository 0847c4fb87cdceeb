//! Wraps UCX's sends. Each endpoint's first transfer of each kind is noted; every later one costs a look
//! into a table.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ptrace_format::transport::Transfer;

use super::{IS_PROGRAMS_TURN, setup};
use crate::hash::place_among;
use crate::loader::Symbol;
use crate::process::{State, guarded, is};

/// Where a function's arguments give the size of its message.
#[derive(Clone, Copy)]
enum Size {
    /// The count's position; a datatype follows it.
    Typed(usize),
    /// The positions of the count and of a `ucp_request_param_t`.
    Parameters(usize, usize),
    OneSided,
}

const SENDS: [(&CStr, Size); 17] = [
    (c"ucp_tag_send_nb", Size::Typed(2)),
    (c"ucp_tag_send_nbr", Size::Typed(2)),
    (c"ucp_tag_send_nbx", Size::Parameters(2, 4)),
    (c"ucp_tag_send_sync_nb", Size::Typed(2)),
    (c"ucp_tag_send_sync_nbx", Size::Parameters(2, 4)),
    (c"ucp_am_send_nb", Size::Typed(3)),
    (c"ucp_am_send_nbx", Size::Parameters(5, 6)),
    (c"ucp_put", Size::OneSided),
    (c"ucp_put_nb", Size::OneSided),
    (c"ucp_put_nbi", Size::OneSided),
    (c"ucp_put_nbx", Size::OneSided),
    (c"ucp_get_nb", Size::OneSided),
    (c"ucp_get_nbi", Size::OneSided),
    (c"ucp_get_nbx", Size::OneSided),
    (c"ucp_atomic_post", Size::OneSided),
    (c"ucp_atomic_fetch_nb", Size::OneSided),
    (c"ucp_atomic_op_nbx", Size::OneSided),
];

macro_rules! for_each_send {
    ($($index:literal)*) => {
        static REAL: [Symbol; SENDS.len()] = [$(Symbol::new(SENDS[$index].0)),*];
        const WRAPPERS: [Send; SENDS.len()] = [$(send::<$index>),*];
    };
}
for_each_send!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);

type W = usize;
/// The longest has eight arguments. Words beyond a function's own are readable, and ignored.
type Send = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W) -> W;

/// The start of `ucp_request_param_t`.
#[repr(C)]
struct RequestParameters {
    op_attr_mask: u32,
    flags: u32,
    request: usize,
    callback: usize,
    datatype: usize,
}

const HAS_DATATYPE: u32 = 1 << 3;
/// A contiguous datatype is its element's size, shifted past three bits of zero.
const CLASS_BITS: u32 = 3;

/// A kind of transfer is the number of binary digits of its size, within these limits, or one of the two after them.
const FEWEST_DIGITS: u32 = 8;
const MOST_DIGITS: u32 = 21;
const UNKNOWN_SIZE: u32 = 22;
const ONE_SIDED: u32 = 23;
const KIND_BITS: u32 = 16;

/// An endpoint's address above one bit for each kind that it has carried. Endpoints that share a place
/// evict each other, which only costs time.
static SEEN: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; _];

#[inline(always)]
fn place_of(endpoint: usize) -> &'static AtomicU64 {
    &SEEN[place_among(endpoint, SEEN.len())]
}

pub fn forget(endpoint: usize) {
    place_of(endpoint).store(0, Relaxed);
}

pub fn wrappers() -> impl Iterator<Item = (&'static Symbol, usize)> {
    REAL.iter().zip(WRAPPERS.map(|wrapper| wrapper as usize))
}

#[inline(always)]
fn kind_of(size: Size, arguments: &[W; 8]) -> u32 {
    let (count, datatype) = match size {
        Size::OneSided => return ONE_SIDED,
        Size::Typed(count) => (arguments[count], arguments[count + 1]),
        Size::Parameters(count, at) => {
            let parameters = unsafe { &*(arguments[at] as *const RequestParameters) };
            let is_typed = parameters.op_attr_mask & HAS_DATATYPE != 0;
            (arguments[count], if is_typed { parameters.datatype } else { 1 << CLASS_BITS })
        }
    };
    if datatype.trailing_zeros() < CLASS_BITS {
        return UNKNOWN_SIZE;
    }
    (usize::BITS - count.wrapping_mul(datatype >> CLASS_BITS).leading_zeros())
        .clamp(FEWEST_DIGITS, MOST_DIGITS)
}

unsafe extern "C-unwind" fn send<const INDEX: usize>(a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W) -> W {
    let kind = kind_of(SENDS[INDEX].1, &[a, b, c, d, e, f, g, h]);
    let seen = place_of(a).load(Relaxed);
    if seen >> KIND_BITS != a as u64 || seen & 1 << (kind - FEWEST_DIGITS) == 0 {
        first_use(a, kind);
    }
    unsafe { transmute::<*const c_void, Send>(REAL[INDEX].address())(a, b, c, d, e, f, g, h) }
}

#[cold]
#[inline(never)]
fn first_use(endpoint: usize, kind: u32) {
    if !IS_PROGRAMS_TURN.load(Relaxed) {
        return;
    }
    let (place, key) = (place_of(endpoint), (endpoint as u64) << KIND_BITS);
    let earlier = Some(place.load(Relaxed)).filter(|seen| seen >> KIND_BITS == endpoint as u64);
    place.store(earlier.unwrap_or(key) | 1 << (kind - FEWEST_DIGITS), Relaxed);
    let transfer = match kind {
        ONE_SIDED => Transfer::OneSided,
        UNKNOWN_SIZE => Transfer::Message { least_bytes: 0, most_bytes: u64::MAX },
        digits => Transfer::Message {
            least_bytes: if digits == FEWEST_DIGITS { 0 } else { 1 << (digits - 1) },
            most_bytes: if digits == MOST_DIGITS { u64::MAX } else { (1 << digits) - 1 },
        },
    };
    if is(State::Recording) {
        guarded(|| setup::note_use(endpoint, transfer));
    }
}
