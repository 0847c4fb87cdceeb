//! Named regions for ptrace-run, in Rust. Copy this module; it does nothing untraced.
//!
//! `let _region = ptrace_regions::begin("assemble");` ends with its scope.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::LazyLock;

type Begin = unsafe extern "C" fn(name: *const u8, length: usize);
type End = extern "C" fn();

unsafe extern "C" {
    fn dlsym(library: *mut c_void, symbol: *const c_char) -> *mut c_void;
}

static TRACER: LazyLock<Option<(Begin, End)>> = LazyLock::new(|| unsafe {
    let begin =
        transmute::<*mut c_void, Option<Begin>>(dlsym(null_mut(), c"ptrace_run_region_begin".as_ptr()));
    let end = transmute::<*mut c_void, Option<End>>(dlsym(null_mut(), c"ptrace_run_region_end".as_ptr()));
    begin.zip(end)
});

/// Ends its region when dropped. It stays on the thread that began it.
#[must_use]
pub struct Region(PhantomData<*const ()>);

pub fn begin(name: &str) -> Region {
    if let Some((begin, _)) = *TRACER {
        unsafe { begin(name.as_ptr(), name.len()) };
    }
    Region(PhantomData)
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Some((_, end)) = *TRACER {
            end();
        }
    }
}
