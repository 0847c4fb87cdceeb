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
    pub fn is_one(kind: u8, is_ours: bool) -> bool {
        use event::*;
        matches!(kind, MEASUREMENT | SEND..=IRECV | CANCELLED | COLLECTIVE_END | RMA_COLLECTIVE_END..=RMA_ACQUIRE_LOCK
            | RMA_RELEASE_LOCK | RMA_PUT..=RMA_ATOMIC | IO_BEGIN | COLLECTIVE_REQUEST | COLLECTIVE_COMPLETE)
            || (kind == PARAMETER && is_ours)
    }

    /// Fills the record where it lies, as copying fields just written would stall the processor. None if
    /// the event lacks one.
    #[inline(always)]
    pub fn read(&mut self, kind: u8, f: &mut Fields, local: &Local) -> Option<()> {
        let r = self;
        r.kind = kind;
        let comm = |id| local.global(Id::Comm, id);
        let window = |id| local.global(Id::Window, id);
        match kind {
            event::SEND | event::RECV | event::ISEND | event::IRECV => {
                (r.peer, r.comm, r.tag, r.bytes) = (f.id()?, comm(f.id()?), f.id()?, f.number()?);
                if matches!(kind, event::ISEND | event::IRECV) {
                    r.request = f.number()?;
                }
            }
            event::ISEND_COMPLETE | event::IRECV_REQUEST | event::CANCELLED | event::COLLECTIVE_REQUEST => {
                r.request = f.number()?;
            }
            event::COLLECTIVE_END | event::COLLECTIVE_COMPLETE => {
                (r.code, r.comm, r.peer, r.bytes, _) =
                    (f.byte()?, comm(f.id()?), f.id()?, f.number()?, f.number()?);
                if kind == event::COLLECTIVE_COMPLETE {
                    r.request = f.number()?;
                }
            }
            event::RMA_COLLECTIVE_END => {
                (_, _, r.comm, _, r.bytes) = (f.byte()?, f.id()?, window(f.id()?), f.id()?, f.number()?)
            }
            event::RMA_GROUP_SYNC => {
                (_, r.comm, r.peer) = (f.id()?, window(f.id()?), local.global(Id::Group, f.id()?))
            }
            event::RMA_REQUEST_LOCK | event::RMA_ACQUIRE_LOCK => {
                (r.comm, r.peer, _, r.code) = (window(f.id()?), f.id()?, f.number()?, f.byte()?);
            }
            event::RMA_RELEASE_LOCK => (r.comm, r.peer) = (window(f.id()?), f.id()?),
            event::RMA_PUT | event::RMA_GET => {
                (r.comm, r.peer, r.bytes) = (window(f.id()?), f.id()?, f.number()?)
            }
            event::RMA_ATOMIC => {
                (r.comm, r.peer, _, r.bytes) = (window(f.id()?), f.id()?, f.byte()?, f.number()?)
            }
            event::IO_BEGIN => (_, r.code, _, r.bytes) = (f.id()?, f.byte()?, f.id()?, f.number()?),
            event::MEASUREMENT => r.code = f.byte()?,
            event::PARAMETER => (r.comm, r.bytes) = (f.id()?, f.number()?),
            _ => {}
        }
        // OTF2's word for an unknown size.
        r.bytes = if r.bytes == u64::MAX { 0 } else { r.bytes };
        Some(())
    }
}
