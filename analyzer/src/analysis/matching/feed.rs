//! Reads a rank's calls and writes each request's outcome into the operation that started it.
//!
//! Which message a receive gets depends on all receives posted before it, so the matching must know at
//! a posting whether it will be cancelled, and what a wildcard will get. Most requests end within the
//! next batch. For the others a scout runs ahead on a second stream, and keeps none of its calls.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::{Batch, CallStream, Op, Rank, RequestId, Trace};

pub struct Feed<'a> {
    trace: &'a dyn Trace,
    rank: Rank,
    batch_calls: usize,
    stream: Box<dyn CallStream + 'a>,
    /// The batch after the one last handed out, if that left requests open; and the number of its first call.
    ahead: Batch,
    ahead_start: u64,
    open: OpenRequests,
    scout: Option<Box<Scout<'a>>>,
}

/// Where a request was started: the call's number in the stream, and the operation's place in its batch.
#[derive(Clone, Copy)]
struct Start {
    call: u64,
    op: u32,
    wildcard: bool,
}

/// The requests whose end can change their start.
#[derive(Default)]
struct OpenRequests {
    may_cancel: bool,
    starts: Vec<Option<Start>>,
    count: usize,
}

impl OpenRequests {
    fn new(trace: &dyn Trace) -> Self {
        Self { may_cancel: trace.may_cancel(), ..Self::default() }
    }

    /// Follows a batch, and lists the requests whose end changes their start, with that end and its call.
    fn follow(&mut self, batch: &Batch, first_call: u64, mut changed: impl FnMut(Start, Op, u64)) {
        for (call, record) in (first_call..).zip(&batch.calls) {
            for (op, operation) in (record.first_op..).zip(batch.ops_of(record)) {
                match *operation {
                    Op::Send { request: Some(request), .. } => {
                        self.open(request, Start { call, op, wildcard: false })
                    }
                    Op::PostReceive { request, from, tag, .. } => {
                        self.open(request, Start { call, op, wildcard: from.is_none() || tag.is_none() });
                    }
                    Op::Received { request, .. } => {
                        if let Some(start) = self.close(request).filter(|start| start.wildcard) {
                            changed(start, *operation, call);
                        }
                    }
                    Op::Cancelled { request } => {
                        if let Some(start) = self.close(request) {
                            changed(start, *operation, call);
                        }
                    }
                    Op::Complete { request } | Op::Released { request } => _ = self.close(request),
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn open(&mut self, request: RequestId, start: Start) {
        if !start.wildcard && !self.may_cancel {
            return;
        }
        if request.index() >= self.starts.len() {
            self.starts.resize(request.index() + 1, None);
        }
        self.count += usize::from(self.starts[request.index()].replace(start).is_none());
    }

    #[inline]
    fn close(&mut self, request: RequestId) -> Option<Start> {
        let start = self.starts.get_mut(request.index())?.take()?;
        self.count -= 1;
        Some(start)
    }

    fn is_open(&self, request: RequestId, call: u64) -> bool {
        self.starts.get(request.index()).is_some_and(|start| start.is_some_and(|start| start.call == call))
    }
}

fn apply(start: &mut Op, end: Op) {
    match (start, end) {
        (Op::PostReceive { from, tag, .. }, Op::Received { from: source, tag: got, .. }) => {
            (*from, *tag) = (Some(source), Some(got));
        }
        (start, cancelled) => *start = cancelled,
    }
}

fn request_of(op: &Op) -> Option<RequestId> {
    match *op {
        Op::Send { request, .. } => request,
        Op::PostReceive { request, .. } | Op::Received { request, .. } | Op::Cancelled { request } => {
            Some(request)
        }
        _ => None,
    }
}

impl<'a> Feed<'a> {
    pub fn new(trace: &'a dyn Trace, rank: Rank, batch_calls: usize) -> Result<Self> {
        let (stream, ahead, open) = (trace.calls(rank)?, Batch::default(), OpenRequests::new(trace));
        Ok(Self { trace, rank, batch_calls, stream, ahead, ahead_start: 0, open, scout: None })
    }

    pub fn position(&self) -> u64 {
        self.stream.position()
    }

    /// Replaces `batch` by the next one, which is empty at the end.
    pub fn next(&mut self, batch: &mut Batch) -> Result<()> {
        if self.ahead.calls.is_empty() {
            // It is read into the caller's room, so that a rank without such requests needs none here.
            std::mem::swap(batch, &mut self.ahead);
            self.read_ahead(batch)?;
        }
        std::mem::swap(batch, &mut self.ahead);
        let batch_start = self.ahead_start;
        self.ahead_start += batch.calls.len() as u64;
        self.ahead.clear();
        if self.open.count == 0 {
            return Ok(());
        }
        let more = self.read_ahead(batch)?;
        let outlasting = |start: &Start| start.call < self.ahead_start;
        // Many requests may be open, so the batch is searched when that is quicker than their table.
        if self.open.count > 0
            && (self.open.starts.len() > batch.ops.len() || self.open.starts.iter().flatten().any(outlasting))
        {
            self.settle_outlasting(batch, batch_start, more)?;
        }
        Ok(())
    }

    /// Also settles the requests of `batch`, the one before, that end there. Says whether more may follow.
    fn read_ahead(&mut self, batch: &mut Batch) -> Result<bool> {
        self.ahead.clear();
        let mut more = true;
        while more && self.ahead.calls.len() < self.batch_calls / 2 {
            let before = self.ahead.calls.len();
            self.stream.read(&mut self.ahead, self.batch_calls)?;
            more = self.ahead.calls.len() > before;
        }

        let mut later = Vec::new();
        self.open.follow(&self.ahead, self.ahead_start, |start, end, _| {
            if start.call < self.ahead_start {
                apply(&mut batch.ops[start.op as usize], end);
            } else {
                later.push((start.op, end));
            }
        });
        for (op, end) in later {
            apply(&mut self.ahead.ops[op as usize], end);
        }
        Ok(more)
    }

    /// Closes the requests of `batch` that are still open, asking the scout if there is `more` to read.
    fn settle_outlasting(&mut self, batch: &mut Batch, batch_start: u64, more: bool) -> Result<()> {
        for (call, record) in (batch_start..).zip(&batch.calls) {
            for op in &mut batch.ops[record.first_op as usize..][..record.op_count as usize] {
                let Some(request) = request_of(op).filter(|&request| self.open.is_open(request, call)) else {
                    continue;
                };
                self.open.close(request);
                if !more {
                    continue;
                }
                let scout = match &mut self.scout {
                    Some(scout) => scout,
                    none => none.insert(Box::new(Scout::new(self.trace, self.rank)?)),
                };
                if let Some(end) = scout.outcome(call, request, self.batch_calls)? {
                    apply(op, end);
                }
            }
        }
        Ok(())
    }
}

struct Scout<'a> {
    stream: Box<dyn CallStream + 'a>,
    read: u64,
    open: OpenRequests,
    /// The ends that matter, of requests that may outlast the feed's own view, by their start.
    outcomes: FxHashMap<(u64, Option<RequestId>), Op>,
}

impl<'a> Scout<'a> {
    fn new(trace: &'a dyn Trace, rank: Rank) -> Result<Self> {
        Ok(Self {
            stream: trace.calls(rank)?,
            read: 0,
            open: OpenRequests::new(trace),
            outcomes: FxHashMap::default(),
        })
    }

    fn outcome(&mut self, call: u64, request: RequestId, batch_calls: usize) -> Result<Option<Op>> {
        let mut batch = Batch::default();
        while self.read <= call || self.open.is_open(request, call) {
            batch.clear();
            self.stream.read(&mut batch, batch_calls)?;
            if batch.calls.is_empty() {
                break;
            }
            self.open.follow(&batch, self.read, |start, end, end_call| {
                if start.call >= call && end_call - start.call >= batch_calls as u64 / 2 {
                    self.outcomes.insert((start.call, request_of(&end)), end);
                }
            });
            self.read += batch.calls.len() as u64;
        }
        Ok(self.outcomes.remove(&(call, Some(request))))
    }
}
