//! The symbols that this library exports, and the real function behind each.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_void};

use crate::loader::Symbol;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// `MPI_X`: always the program's call.
    C,
    /// `PMPI_X`: the program's call only when the Fortran binding of the same X makes it.
    Profiling,
    /// `mpi_x_` and its kin. They name the call site, and the C call beneath gives the arguments.
    Fortran,
}

pub struct Export {
    pub real: Symbol,
    /// The function's line in the table.
    pub function: u16,
    pub binding: Binding,
    /// Whether counts are `MPI_Count` rather than `int`.
    pub large: bool,
    pub frees_type: bool,
}

impl Export {
    const fn new(
        name: &'static CStr,
        function: u16,
        binding: Binding,
        large: bool,
        frees_type: bool,
    ) -> Self {
        Self { real: Symbol::new(name), function, binding, large, frees_type }
    }

    /// An export that does nothing, for timing the tracer itself.
    pub fn idle() -> Self {
        extern "C" fn succeed() -> usize {
            0
        }
        Self {
            real: Symbol::resolved(succeed as *const c_void),
            ..Self::new(c"", 0, Binding::C, false, false)
        }
    }
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
