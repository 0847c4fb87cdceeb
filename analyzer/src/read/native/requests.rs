//! The operations in flight on one rank, by the handles that MPI gave them.
//!
//! Live requests can share a handle, as sends that completed at once do, so each handle has a queue.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::model::{Rank, RequestId, ThreadId};

#[derive(Clone, Copy)]
pub enum Pending {
    /// An operation with `MPI_PROC_NULL` or another world: it has a handle, but means nothing.
    Nothing,
    /// A send or a collective.
    Outgoing,
    /// `comm` is the rank's own number for it. None stands for a wildcard.
    Receive { comm: u32, from: Option<Rank>, tag: Option<i32> },
}

#[derive(Clone, Copy)]
pub struct Request {
    pub pending: Pending,
    /// The send of an `MPI_Isendrecv`, which ends together with this receive.
    pub companion: Option<RequestId>,
    thread: ThreadId,
    next: Option<RequestId>,
}

#[derive(Default)]
pub struct Requests {
    /// By `RequestId`.
    all: Vec<Request>,
    unused: Vec<RequestId>,
    /// The first and the last of each queue.
    queues: FxHashMap<u64, (RequestId, RequestId)>,
}

impl Requests {
    #[inline(always)]
    pub fn start(&mut self, pending: Pending, thread: ThreadId) -> RequestId {
        let request = Request { pending, companion: None, thread, next: None };
        match self.unused.pop() {
            Some(id) => {
                self.all[id.index()] = request;
                id
            }
            None => {
                self.all.push(request);
                RequestId(self.all.len() as u32 - 1)
            }
        }
    }

    #[inline(always)]
    pub fn get(&mut self, id: RequestId) -> &mut Request {
        &mut self.all[id.index()]
    }

    /// The id may be given out again.
    #[inline(always)]
    pub fn end(&mut self, id: RequestId) {
        self.unused.push(id);
    }

    #[inline(always)]
    pub fn file(&mut self, handle: u64, id: RequestId) {
        match self.queues.entry(handle) {
            Entry::Vacant(queue) => _ = queue.insert((id, id)),
            Entry::Occupied(mut queue) => {
                self.all[std::mem::replace(&mut queue.get_mut().1, id).index()].next = Some(id)
            }
        }
    }

    /// The oldest request with this handle, preferring one that `thread` started: two threads' calls
    /// are ordered by their entry, not by when MPI handed out the handle.
    #[inline(always)]
    pub fn take(&mut self, handle: u64, thread: ThreadId) -> Option<RequestId> {
        let Entry::Occupied(mut queue) = self.queues.entry(handle) else { return None };
        let (first, last) = *queue.get();
        let Some(second) = self.all[first.index()].next.take() else { return Some(queue.remove().0) };
        if self.all[first.index()].thread != thread && self.all[second.index()].thread == thread {
            self.all[first.index()].next = self.all[second.index()].next.take();
            queue.insert((first, if last == second { first } else { last }));
            return Some(second);
        }
        queue.insert((second, last));
        Some(first)
    }
}
