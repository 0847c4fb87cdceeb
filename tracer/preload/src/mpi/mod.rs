//! The tracer's own use of the real MPI: its ABI, and questions about the program's handles.

mod abi;
pub mod clock_offset;
pub mod communicators;
mod group;

use std::ffi::CStr;

pub use abi::Abi;
pub use group::{World, world_ranks};

/// Calls `PMPI_$name` with arguments that are cast to words; `Some(())` if it succeeds.
macro_rules! pmpi {
    ($name:ident($($argument:expr),*)) => {{
        static SYMBOL: crate::loader::Symbol =
            crate::loader::Symbol::new(crate::loader::c_name(concat!("PMPI_", stringify!($name), "\0")));
        SYMBOL.call(&[$(crate::loader::Word::word($argument)),*])
    }};
}
pub(crate) use pmpi;

pub fn type_size(datatype: usize) -> Option<i64> {
    let mut size = 0i64;
    pmpi!(Type_size_x(datatype, &mut size))
        .or_else(|| pmpi!(Type_size_c(datatype, &mut size)))
        .map(|()| size.max(0))
}

pub fn is_cancelled(status: usize) -> bool {
    let mut flag = 0i32;
    pmpi!(Test_cancelled(status, &mut flag));
    flag != 0
}

/// A receive that fails this way has still taken its message.
#[cold]
pub fn is_truncation(abi: &Abi, code: i32) -> bool {
    let mut class = 0i32;
    pmpi!(Error_class(code, &mut class));
    class == abi.error_truncate
}

pub fn allows_concurrent_calls(abi: &Abi) -> bool {
    let mut level = 0i32;
    pmpi!(Query_thread(&mut level));
    level == abi.thread_multiple
}

/// The first line of the library's description of itself, up to where it turns to build details.
pub fn library_version() -> Option<String> {
    // The largest MPI_MAX_LIBRARY_VERSION_STRING of any ABI.
    let (mut text, mut length) = (vec![0u8; 8192 + 1], 0i32);
    pmpi!(Get_library_version(&mut text[..], &mut length))?;
    let text = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy();
    Some(text.split(['\n', ',']).next()?.split_whitespace().collect::<Vec<_>>().join(" "))
}
