//! One rank's stays as the event model's calls.

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::stays::{Stay, Stays};
use super::survey::{Counts, Survey, blocks};
use super::thread::{Part, Share};
use crate::Result;
use crate::model::{Batch, Call, CallKind, CallStream, Collective, CommId, Context, Op, Rank, RequestId};
use crate::read::meaning::Meaning;
use crate::read::request_ids::RequestIds;

pub struct RankStream<'a> {
    rank: Rank,
    survey: &'a Survey,
    stays: Stays<'a>,
    /// The communicator of all messages.
    world: CommId,
    /// The last call of a whole record, until it has been given out.
    ending: Option<Call>,
    ids: RequestIds,
    /// The receives that are posted, by message.
    receives: FxHashMap<u32, RequestId>,
    counts: Counts,
    position: u64,
}

impl<'a> RankStream<'a> {
    pub fn new(
        rank: Rank,
        survey: &'a Survey,
        stays: Stays<'a>,
        world: CommId,
        ending: Option<Call>,
    ) -> Self {
        let (ids, receives, counts) = Default::default();
        Self { rank, survey, stays, world, ending, ids, receives, counts, position: 0 }
    }

    /// Nothing says where a nonblocking send or collective completes, so its request is let go at once.
    fn start(&mut self, meaning: &Meaning, ops: &mut Vec<Op>, op: impl FnOnce(Option<RequestId>) -> Op) {
        let request = (!blocks(meaning.shape)).then(|| self.ids.borrow());
        ops.push(op(request));
        ops.extend(request.map(|request| Op::Released { request }));
    }

    /// The trace has paired its messages but names no communicators, so each gets a channel of its own.
    fn add_share(&mut self, share: &Share, meaning: &Meaning, ops: &mut Vec<Op>) {
        let &Share { part, message, peer, tag, bytes, .. } = share;
        let context = Context { comm: self.world, channel: message };
        if part == Part::Send {
            let mode = meaning.send_mode();
            return self.start(meaning, ops, |request| Op::Send {
                context,
                to: peer,
                tag,
                bytes,
                mode,
                request,
            });
        }
        let request = self.receives.remove(&message).unwrap_or_else(|| {
            let request = self.ids.take();
            ops.push(Op::PostReceive { context, from: Some(peer), tag: Some(tag), request });
            request
        });
        if part == Part::Post {
            self.receives.insert(message, request);
        } else {
            self.ids.give_back(request);
            ops.push(Op::Received { request, from: peer, tag });
        }
    }

    fn add_own_operation(&mut self, stay: &Stay, meaning: &Meaning, ops: &mut Vec<Op>) {
        let details = &stay.details;
        match (meaning.shape, self.survey.collective(stay, &mut self.counts)) {
            (Shape::Collective(kind, _), Some((comm, count))) => {
                let root = self.survey.roots.get(&(comm, count)).copied();
                let bytes = match kind {
                    Collective::FromRoot if root != Some(self.rank) => 0,
                    // The root of a reduction records its buffer as received.
                    Collective::ToRoot if details.sent == 0 && meaning.function.name.ends_with("educe") => {
                        details.received
                    }
                    _ => details.sent,
                };
                self.start(meaning, ops, |request| Op::Collective {
                    context: comm.into(),
                    kind,
                    root,
                    bytes,
                    request,
                });
            }
            (Shape::File { write }, _) => ops.push(Op::File { bytes: details.sent, write }),
            _ => {}
        }
    }
}

impl CallStream for RankStream<'_> {
    fn read(&mut self, batch: &mut Batch, limit: usize) -> Result<()> {
        let survey = self.survey;
        for _ in 0..limit.max(1) {
            let Some(stay) = self.stays.next()? else {
                batch.calls.extend(self.ending.take());
                break;
            };
            let ((site, meaning), first_op) = (&survey.sites[&stay.activity], batch.ops.len() as u32);
            for share in stay.shares.iter().filter(|share| survey.is_whole(share.message)) {
                self.add_share(share, meaning, &mut batch.ops);
            }
            self.add_own_operation(&stay, meaning, &mut batch.ops);
            batch.calls.push(Call {
                enter: stay.start,
                leave: stay.end,
                site: *site,
                first_op,
                op_count: batch.ops.len() as u32 - first_op,
                thread: stay.thread,
                kind: CallKind::Timed,
            });
            self.position += 1;
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.position
    }
}
