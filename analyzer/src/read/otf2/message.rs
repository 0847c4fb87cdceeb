//! The events that say what an MPI call did, in one shape, with the archive's ids.

use super::codes::event;
use super::local::{Id, Local};
use super::records::Fields;

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub kind: u8,
    /// Which collective, lock, direction of I/O or state of recording.
    pub code: u8,
    /// The communicator or window; for a parameter, which.
    pub comm: u32,
    /// A local rank; for the synchronization of a window, a group.
    pub peer: u32,
    pub tag: u32,
    /// What was sent; for a parameter, its value.
    pub bytes: u64,
    pub request: u64,
    /// Where its attributes lie among those that the walk holds.
    pub attributes: (u32, u32),
}

impl Record {
    /// Some(None) for an event of another sort, and None for one that lacks a field.
    #[inline(always)]
    pub fn read(kind: u8, f: &mut Fields, local: &Local, is_ours: bool) -> Option<Option<Self>> {
        let mut r = Self { kind, ..Self::default() };
        let comm = |f: &mut Fields| Some(local.global(Id::Comm, f.id()?));
        let window = |f: &mut Fields| Some(local.global(Id::Window, f.id()?));
        match kind {
            event::SEND | event::RECV | event::ISEND | event::IRECV => {
                (r.peer, r.comm, r.tag, r.bytes) = (f.id()?, comm(f)?, f.id()?, f.number()?);
                if matches!(kind, event::ISEND | event::IRECV) {
                    r.request = f.number()?;
                }
            }
            event::ISEND_COMPLETE | event::IRECV_REQUEST | event::CANCELLED | event::COLLECTIVE_REQUEST => {
                r.request = f.number()?;
            }
            event::COLLECTIVE_END | event::COLLECTIVE_COMPLETE => {
                (r.code, r.comm, r.peer, r.bytes, _) =
                    (f.byte()?, comm(f)?, f.id()?, f.number()?, f.number()?);
                if kind == event::COLLECTIVE_COMPLETE {
                    r.request = f.number()?;
                }
            }
            event::RMA_COLLECTIVE_END => {
                (_, _, r.comm, _, r.bytes) = (f.byte()?, f.id()?, window(f)?, f.id()?, f.number()?)
            }
            event::RMA_GROUP_SYNC => {
                (_, r.comm, r.peer) = (f.id()?, window(f)?, local.global(Id::Group, f.id()?))
            }
            event::RMA_REQUEST_LOCK | event::RMA_ACQUIRE_LOCK => {
                (r.comm, r.peer, _, r.code) = (window(f)?, f.id()?, f.number()?, f.byte()?);
            }
            event::RMA_RELEASE_LOCK => (r.comm, r.peer) = (window(f)?, f.id()?),
            event::RMA_PUT | event::RMA_GET => (r.comm, r.peer, r.bytes) = (window(f)?, f.id()?, f.number()?),
            event::RMA_ATOMIC => (r.comm, r.peer, _, r.bytes) = (window(f)?, f.id()?, f.byte()?, f.number()?),
            event::IO_BEGIN => (_, r.code, _, r.bytes) = (f.id()?, f.byte()?, f.id()?, f.number()?),
            event::MEASUREMENT => r.code = f.byte()?,
            event::PARAMETER if is_ours => (r.comm, r.bytes) = (f.id()?, f.number()?),
            _ => return Some(None),
        }
        // OTF2's word for an unknown size.
        r.bytes = if r.bytes == u64::MAX { 0 } else { r.bytes };
        Some(Some(r))
    }
}
