//! oneTBB's parallel algorithms and task groups, as the thread that waits for them sees them.

use std::ptr::null_mut;

use ptrace_format::inside::SpanKind::TbbRegion;

use super::Hooked;
use crate::inside::strand::Ending;

/// The call comes from a template, but each loop's task is of its own type, and so has its own vtable.
pub fn algorithm(call: Hooked) -> usize {
    region(call, unsafe { *(call.word(0) as *const usize) })
}

pub fn wait(call: Hooked) -> usize {
    region(call, call.frame.return_address())
}

fn region(call: Hooked, key: usize) -> usize {
    let _span = Ending::of(TbbRegion, |strand| {
        let name =
            (!strand.is_inside(TbbRegion)).then(|| strand.names.of_code(TbbRegion, key, callers))??;
        strand.begin(TbbRegion, name);
        Some(())
    });
    call.forward()
}

/// Enough of them to get past this library and the templates.
fn callers() -> Vec<usize> {
    let mut addresses = [null_mut(); 16];
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as libc::c_int) };
    addresses[..count as usize].iter().map(|&address| address as usize - 1).collect()
}
