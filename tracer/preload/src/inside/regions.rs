//! The two functions behind `include/ptrace_regions.h` and its kin.

use std::slice;

use ptrace_format::inside::SpanKind::Region;

use super::strand;
use crate::clock;

#[unsafe(no_mangle)]
unsafe extern "C" fn ptrace_run_region_begin(name: *const u8, length: usize) {
    let name = if name.is_null() || length == 0 {
        b"(unnamed)"
    } else {
        unsafe { slice::from_raw_parts(name, length) }
    };
    strand::with(|strand| strand.begin_named(Region, name));
}

/// An end too many must not end a runtime's span.
#[unsafe(no_mangle)]
extern "C" fn ptrace_run_region_end() {
    strand::with(|strand| (strand.innermost()? == Region).then(|| strand.end(Region, clock::real_now())));
}
