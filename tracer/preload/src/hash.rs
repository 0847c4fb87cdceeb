//! The hash of the small tables that are looked into on every call.

/// Where a handle or an address belongs among `places`, a power of two.
#[inline(always)]
pub const fn place_among(key: usize, places: usize) -> usize {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - places.ilog2())
}
