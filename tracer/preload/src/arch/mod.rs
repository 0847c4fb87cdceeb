//! All that depends on the processor: how a call's arguments become a [`Frame`](crate::frame::Frame),
//! where a thread keeps its state, and the fastest clock.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

pub(crate) use processor::*;

use crate::frame::Frame;

/// Where a trampoline leads.
pub trait Target {
    unsafe extern "C-unwind" fn dispatch(frame: Frame, index: u32) -> usize;
}

pub struct Mpi;

impl Target for Mpi {
    unsafe extern "C-unwind" fn dispatch(frame: Frame, export: u32) -> usize {
        unsafe { crate::dispatch::dispatch(frame, export) }
    }
}
