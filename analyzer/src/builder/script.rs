//! What one rank does, step by step.

use crate::model::{Collective, CommId, Context, Nanos, Op, Rank, RequestId, Role, SendMode};

/// One MPI call, with the compute before it.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub compute: Nanos,
    pub function: &'static str,
    pub role: Role,
    pub label: String,
    /// The least time that the call takes.
    pub duration: Nanos,
    pub ops: Vec<Op>,
}

/// `bytes`, `tag` and `on` hold for all later calls; `at` and `taking` for the next one only.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(super) steps: Vec<Step>,
    pub(super) compute: Nanos,
    pub(super) killed: bool,
    label: Option<String>,
    duration: Nanos,
    bytes: Option<u64>,
    tag: i32,
    context: Context,
    /// The operations that will complete the open requests, oldest first.
    open: Vec<(RequestId, Op)>,
}

impl Script {
    pub fn compute(mut self, time: Nanos) -> Self {
        self.compute += time;
        self
    }

    /// The next call's site; `app.c:1` otherwise.
    pub fn at(mut self, label: &str) -> Self {
        self.label = Some(label.into());
        self
    }

    /// The next call lasts at least this long.
    pub fn taking(mut self, duration: Nanos) -> Self {
        self.duration = duration;
        self
    }

    /// The size of messages and collectives; 8 at first.
    pub fn bytes(mut self, bytes: u64) -> Self {
        self.bytes = Some(bytes);
        self
    }

    pub fn tag(mut self, tag: i32) -> Self {
        self.tag = tag;
        self
    }

    /// The communicator, by its number. Peers and roots stay world ranks.
    pub fn on(mut self, comm: u32) -> Self {
        self.context = CommId(comm).into();
        self
    }

    pub fn repeat(self, times: usize, body: impl Fn(usize, Self) -> Self) -> Self {
        (0..times).fold(self, |script, round| body(round, script))
    }

    /// Any call, with any operations.
    pub fn call(mut self, function: &'static str, role: Role, ops: Vec<Op>) -> Self {
        let label = self.label.take().unwrap_or_else(|| "app.c:1".into());
        let (compute, duration) = (std::mem::take(&mut self.compute), std::mem::take(&mut self.duration));
        self.steps.push(Step { compute, function, role, label, duration, ops });
        self
    }

    pub fn send(self, to: u32) -> Self {
        self.sending("MPI_Send", to, SendMode::Standard, None)
    }

    pub fn ssend(self, to: u32) -> Self {
        self.sending("MPI_Ssend", to, SendMode::Synchronous, None)
    }

    pub fn isend(mut self, to: u32) -> Self {
        let request = self.open(|request| Op::Complete { request });
        self.sending("MPI_Isend", to, SendMode::Standard, Some(request))
    }

    pub fn recv(self, from: u32) -> Self {
        self.receiving(from, false).complete_at_once()
    }

    /// A wildcard receive that gets the next message of `from`.
    pub fn recv_any(self, from: u32) -> Self {
        self.receiving(from, true).complete_at_once()
    }

    pub fn irecv(self, from: u32) -> Self {
        self.receiving(from, false)
    }

    pub fn irecv_any(self, from: u32) -> Self {
        self.receiving(from, true)
    }

    pub fn probe(self, from: u32) -> Self {
        let op = Op::Probe { context: self.context, from: Rank(from), tag: self.tag };
        self.call("MPI_Probe", Role::PointToPoint, vec![op])
    }

    pub fn open_requests(&self) -> usize {
        self.open.len()
    }

    /// Completes the oldest open request.
    pub fn wait(self) -> Self {
        self.wait_for(0)
    }

    /// Completes one of the open requests, which count from the oldest.
    pub fn wait_for(mut self, position: usize) -> Self {
        let (_, op) = self.open.remove(position);
        self.call("MPI_Wait", Role::Completion, vec![op])
    }

    pub fn waitall(mut self) -> Self {
        let ops = self.open.drain(..).map(|(_, op)| op).collect();
        self.call("MPI_Waitall", Role::Completion, ops)
    }

    /// Cancels the newest request and completes it.
    pub fn cancel(mut self) -> Self {
        let ops = self.open.pop().map(|(request, _)| Op::Cancelled { request });
        self.call("MPI_Wait", Role::Completion, ops.into_iter().collect())
    }

    pub fn barrier(self) -> Self {
        self.collective("MPI_Barrier", Collective::Barrier, None)
    }

    pub fn allreduce(self) -> Self {
        self.collective("MPI_Allreduce", Collective::AllToAll, None)
    }

    pub fn iallreduce(mut self) -> Self {
        let request = self.open(|request| Op::Complete { request });
        self.joining("MPI_Iallreduce", Collective::AllToAll, None, Some(request))
    }

    pub fn bcast(self, root: u32) -> Self {
        self.collective("MPI_Bcast", Collective::FromRoot, Some(root))
    }

    pub fn reduce(self, root: u32) -> Self {
        self.collective("MPI_Reduce", Collective::ToRoot, Some(root))
    }

    pub fn gather(self, root: u32) -> Self {
        self.collective("MPI_Gather", Collective::ToRoot, Some(root))
    }

    pub fn scan(self) -> Self {
        self.collective("MPI_Scan", Collective::Scan, None)
    }

    pub fn collective(self, function: &'static str, kind: Collective, root: Option<u32>) -> Self {
        self.joining(function, kind, root, None)
    }

    pub fn write_file(self, duration: Nanos) -> Self {
        let op = Op::File { bytes: self.size(), write: true };
        self.taking(duration).call("MPI_File_write", Role::Io, vec![op])
    }

    /// The rank dies here, outside MPI.
    pub fn killed(mut self) -> Self {
        self.killed = true;
        self
    }

    fn size(&self) -> u64 {
        self.bytes.unwrap_or(8)
    }

    fn open(&mut self, completion: impl FnOnce(RequestId) -> Op) -> RequestId {
        let mut request = RequestId(0);
        while self.open.iter().any(|&(open, _)| open == request) {
            request.0 += 1;
        }
        self.open.push((request, completion(request)));
        request
    }

    fn sending(self, function: &'static str, to: u32, mode: SendMode, request: Option<RequestId>) -> Self {
        let (context, tag, bytes) = (self.context, self.tag, self.size());
        let op = Op::Send { context, to: Rank(to), tag, bytes, mode, request };
        self.call(function, Role::PointToPoint, vec![op])
    }

    fn receiving(mut self, from: u32, wildcard: bool) -> Self {
        let (context, from, tag) = (self.context, Rank(from), self.tag);
        let request = self.open(|request| Op::Received { request, from, tag });
        let op = Op::PostReceive { context, from: (!wildcard).then_some(from), tag: Some(tag), request };
        self.call("MPI_Irecv", Role::PointToPoint, vec![op])
    }

    /// Turns the `MPI_Irecv` just written into an `MPI_Recv`.
    fn complete_at_once(mut self) -> Self {
        if let (Some(step), Some((_, received))) = (self.steps.last_mut(), self.open.pop()) {
            step.function = "MPI_Recv";
            step.ops.push(received);
        }
        self
    }

    fn joining(
        self,
        name: &'static str,
        kind: Collective,
        root: Option<u32>,
        request: Option<RequestId>,
    ) -> Self {
        let bytes = if kind == Collective::Barrier { 0 } else { self.size() };
        let op = Op::Collective { context: self.context, kind, root: root.map(Rank), bytes, request };
        self.call(name, Role::Collective, vec![op])
    }
}
