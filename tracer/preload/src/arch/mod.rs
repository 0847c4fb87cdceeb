//! All that depends on the processor: how a call's arguments become a [`Frame`](crate::frame::Frame),
//! where a thread keeps its state, and the fastest clock.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

pub(crate) use processor::*;
