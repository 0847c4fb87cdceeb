//! One rank's calls in the event model: its threads merged, with times, polls and pauses worked out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ptrace_format::items::{Field, Ticks};
use ptrace_format::shape::Shape;

use super::RankSource;
use super::operations::{Arguments, Interpreter};
use super::thread::{Ending, Fold, RawCall, ThreadReader};
use crate::Result;
use crate::limits::LARGEST_AMOUNT;
use crate::model::{Batch, Call, CallKind, CallStream, Nanos, Op, Rank, Role, SiteId, ThreadId};

pub struct RankStream<'a> {
    /// By `ThreadId`, each with the call that it has read ahead.
    threads: Vec<(ThreadReader<'a>, Option<RawCall>)>,
    /// The threads that have read ahead, by that call's entry. None until the first read.
    order: Option<BinaryHeap<Reverse<(Ticks, ThreadId)>>>,
    writer: CallWriter<'a>,
}

struct CallWriter<'a> {
    source: &'a RankSource,
    interpreter: Interpreter<'a>,
    flush_site: SiteId,
    last_enter: Nanos,
    paused_at: Option<Nanos>,
}

impl<'a> RankStream<'a> {
    pub fn new(source: &'a RankSource, rank: Rank, flush_site: SiteId, buffer_bytes: usize) -> Self {
        let streams = source.record.call_streams();
        let buffer_bytes = (buffer_bytes / streams.len().max(1)).max(1 << 10);
        let interpreter = Interpreter::new(rank, source.record.process.world_size, &source.comms);
        Self {
            threads: streams
                .iter()
                .map(|(_, stream)| (ThreadReader::new(source, stream, buffer_bytes), None))
                .collect(),
            order: None,
            writer: CallWriter { source, interpreter, flush_site, last_enter: Nanos::ZERO, paused_at: None },
        }
    }

    fn read_merged(&mut self, batch: &mut Batch, goal: usize) -> Result<()> {
        let is_first = self.order.is_none();
        let order = self.order.get_or_insert_default();
        for (id, (reader, ahead)) in (0..).map(ThreadId).zip(&mut self.threads).take_while(|_| is_first) {
            *ahead = reader.next()?;
            order.extend(ahead.map(|call| Reverse((call.enter, id))));
        }
        while batch.calls.len() < goal
            && let Some(Reverse((_, id))) = order.pop()
        {
            let (reader, ahead) = &mut self.threads[id.index()];
            if let Some(call) = *ahead {
                self.writer.write_elsewhere(call, id, reader, batch);
            }
            *ahead = reader.next()?;
            order.extend(ahead.map(|call| Reverse((call.enter, id))));
        }
        Ok(())
    }
}

impl CallStream for RankStream<'_> {
    fn read(&mut self, batch: &mut Batch, limit: usize) -> Result<()> {
        let goal = batch.calls.len() + limit.max(1);
        let [(reader, _)] = &mut self.threads[..] else { return self.read_merged(batch, goal) };
        while batch.calls.len() < goal
            && let Some(call) = reader.next()?
        {
            self.writer.write(call, ThreadId(0), reader, batch);
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.threads.iter().map(|(reader, _)| reader.position()).sum()
    }
}

impl CallWriter<'_> {
    #[inline(always)]
    fn write(&mut self, raw: RawCall, thread: ThreadId, reader: &mut ThreadReader, batch: &mut Batch) {
        let site = self.source.sites.get(raw.site as usize);
        match site.filter(|site| site.shape != Shape::Control) {
            Some(site) if raw.ending == Ending::Left && reader.fold.is_none() && self.paused_at.is_none() => {
                let first_op = batch.ops.len();
                self.interpreter.finished(site.shape, &arguments(raw, thread, reader), &mut batch.ops);
                let (enter, leave) = (self.source.clock.at(raw.enter), self.source.clock.at(raw.leave));
                let (first_op, op_count) = (first_op as u32, (batch.ops.len() - first_op) as u32);
                self.last_enter = enter;
                batch.calls.push(Call {
                    enter,
                    leave,
                    site: site.id,
                    first_op,
                    op_count,
                    thread,
                    kind: CallKind::Timed,
                });
            }
            _ => self.write_unusual(raw, thread, reader, batch),
        }
    }

    /// Keeps a second copy of `write` out of the loop for one thread.
    #[inline(never)]
    fn write_elsewhere(
        &mut self,
        raw: RawCall,
        thread: ThreadId,
        reader: &mut ThreadReader,
        batch: &mut Batch,
    ) {
        self.write(raw, thread, reader, batch);
    }

    #[inline(never)]
    fn write_unusual(
        &mut self,
        raw: RawCall,
        thread: ThreadId,
        reader: &mut ThreadReader,
        batch: &mut Batch,
    ) {
        let (clock, fold, first_op) = (self.source.clock, reader.fold.take(), batch.ops.len());
        let (enter, leave) = (clock.at(raw.enter), clock.at(raw.leave));
        let mut call = Call {
            enter,
            leave,
            site: self.flush_site,
            first_op: first_op as u32,
            op_count: 0,
            thread,
            kind: CallKind::Timed,
        };
        let mut level = None;
        if let Some(site) = self.source.sites.get(raw.site as usize).filter(|_| raw.ending != Ending::Flush) {
            call.site = site.id;
            match raw.ending {
                Ending::Left | Ending::Nested => {
                    self.interpreter.finished(site.shape, &arguments(raw, thread, reader), &mut batch.ops)
                }
                Ending::Unfinished => {
                    self.interpreter.unfinished(site.shape, &arguments(raw, thread, reader), &mut batch.ops)
                }
                _ => {}
            }
            if site.role == Role::Finalize || raw.ending == Ending::Unfinished {
                level = Some(1);
            } else if site.shape == Shape::Control && raw.ending == Ending::Left {
                level = Some(reader.fields(raw.site).get(Field::Count));
            }
        }
        call.kind = match raw.ending {
            Ending::Left | Ending::Failed | Ending::Flush => CallKind::Timed,
            Ending::Nested | Ending::FailedNested => CallKind::Nested,
            Ending::Unfinished => CallKind::Unfinished,
            Ending::Polls => CallKind::Polls,
        };
        match (self.paused_at, level) {
            (None, _) => {
                if let Some(fold) = fold {
                    self.add_polls(&fold, &mut call, &mut batch.ops);
                }
                if level == Some(0) {
                    self.paused_at = Some(call.leave);
                    batch.ops.push(Op::Pause);
                }
            }
            (Some(_), Some(1)) => {
                self.paused_at = None;
                batch.ops.push(Op::Resume);
                // When a call began during the pause is not known.
                if call.kind == CallKind::Unfinished {
                    call.enter = call.leave;
                }
            }
            (Some(_), _) if batch.ops.len() == first_op => return,
            (Some(start), _) => (call.enter, call.leave, call.kind) = (start, start, CallKind::Muted),
        }
        call.enter = call.enter.max(self.last_enter);
        call.leave = call.leave.max(call.enter);
        call.op_count = (batch.ops.len() - first_op) as u32;
        self.last_enter = call.enter;
        batch.calls.push(call);
    }

    /// Moves the call's entry back over the polls. The loop around them counts only if it ended in
    /// success; otherwise the program may have been working in very small steps.
    fn add_polls(&self, fold: &Fold, call: &mut Call, ops: &mut Vec<Op>) {
        let inside = fold.shares.iter().map(|share| share.2).fold(0, Ticks::saturating_add);
        let busy = if call.kind == CallKind::Polls { inside.min(fold.spinning) } else { fold.spinning };
        // Another thread's call may have been entered meanwhile, and calls must stay in order.
        let busy = self.source.clock.length(busy).min(call.enter - self.last_enter).max(Nanos::ZERO);
        call.enter -= busy;
        let mut left = busy;
        for (nth, &(site, count, ticks)) in fold.shares.iter().enumerate() {
            let share = Nanos((busy.0 as f64 * ticks as f64 / inside.max(1) as f64) as i64).min(left);
            let time = if nth + 1 == fold.shares.len() { left } else { share };
            left -= time;
            let count = count.min(LARGEST_AMOUNT);
            ops.push(Op::FailedPolls { site: self.source.sites[site as usize].id, count, time });
        }
    }
}

#[inline(always)]
fn arguments<'a>(raw: RawCall, thread: ThreadId, reader: &'a ThreadReader) -> Arguments<'a> {
    Arguments {
        thread,
        fields: reader.fields(raw.site),
        handles: reader.handles(),
        outcomes: reader.outcomes(),
    }
}
