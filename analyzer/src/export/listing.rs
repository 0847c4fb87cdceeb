//! Calls and messages as two tables of whole numbers, which CSV and Parquet store each in its own way.

use super::Job;
use crate::Result;
use crate::analysis::{Resolved, Scope, Sink, Wait};
use crate::model::{Call, CallKind, Nanos, Op, Run, SiteId};
use crate::summary::{WaitKind, json_name};

/// Stands for no value.
pub const NULL: i64 = i64::MIN;
pub const NAMES: [&str; 2] = ["calls", "messages"];

pub struct Column {
    pub name: &'static str,
    pub content: Content,
    pub is_optional: bool,
}

pub enum Content {
    /// It fits in 32 bits.
    Small,
    Large,
    /// The number is a place in this list.
    Text(Vec<String>),
}

/// Stores one table.
pub trait Rows: Send {
    fn add(&mut self, row: &[i64]) -> Result<()>;
}

/// The columns of the calls and of the messages.
pub fn columns(run: &Run) -> [Vec<Column>; 2] {
    use Content::{Large, Small, Text};
    let column = |name, content| Column { name, content, is_optional: false };
    let optional = |name, content| Column { name, content, is_optional: true };
    let sites = || Text(run.sites.iter().map(|site| site.label.clone()).collect());
    let calls = [
        column("rank", Small),
        column("thread", Small),
        column("start_ns", Large),
        column("end_ns", Large),
        column("function", Text(run.functions.iter().map(|function| function.name.clone()).collect())),
        column("site", sites()),
        column("calls", Large),
        column("payload_bytes", Large),
        column("wait_ns", Large),
        optional("wait_kind", Text(WaitKind::ALL.map(json_name).into())),
        optional("waited_for", Small),
    ];
    let messages = [
        column("sender", Small),
        column("receiver", Small),
        column("tag", Small),
        column("bytes", Large),
        column("sent_ns", Large),
        column("posted_ns", Large),
        column("received_ns", Large),
        column("send_site", sites()),
        column("receive_site", sites()),
    ];
    [calls.into(), messages.into()]
}

pub fn list<R: Rows>(job: &Job, tables: &mut [R; 2]) -> Result<()> {
    let [calls, messages] = tables;
    job.feed(&mut Lister { run: job.trace.run(), scope: &job.scope, calls, messages })
}

/// Whether a call lies in the selected time, wholly or in part.
pub fn is_selected(call: &Call, scope: &Scope) -> bool {
    call.kind != CallKind::Muted
        && (scope.counts(call.enter) || scope.counted(call.enter, call.leave) > Nanos::ZERO)
}

struct Lister<'a, R> {
    run: &'a Run,
    scope: &'a Scope,
    calls: &'a mut R,
    messages: &'a mut R,
}

impl<R: Rows> Lister<'_, R> {
    /// The failed polls before a call have rows of their own, and their share of its wait.
    fn add_call(&mut self, resolved: &Resolved, call: &Call, wait: Option<&Wait>) -> Result<()> {
        let origin = self.scope.window.origin_ns;
        let (mut start, mut waiting) = (call.enter, wait.map_or(Nanos::ZERO, |wait| wait.length));
        let mut add = |site: SiteId, count: u64, length: Option<Nanos>, bytes: u64| {
            let end = length.map_or(call.leave, |length| call.leave.min(start + length));
            let waited = length.map_or(waiting, |_| waiting.min(end - start));
            let wait = wait.filter(|_| waited > Nanos::ZERO);
            let row = [
                resolved.rank.0.into(),
                call.thread.0.into(),
                (start - origin).0,
                (end - origin).0,
                self.run.site(site).function.0.into(),
                site.0.into(),
                count as i64,
                bytes as i64,
                waited.0,
                wait.map_or(NULL, |wait| wait.kind as i64),
                wait.and_then(|wait| wait.until).map_or(NULL, |until| until.rank.0.into()),
            ];
            (start, waiting) = (end, waiting - waited);
            self.calls.add(&row)
        };
        let mut bytes = 0_u64;
        for op in resolved.batch.ops_of(call) {
            match *op {
                Op::FailedPolls { site, count, time } => add(site, count, Some(time), 0)?,
                _ => bytes = bytes.saturating_add(op.payload_bytes()),
            }
        }
        if call.kind == CallKind::Polls { Ok(()) } else { add(call.site, 1, None, bytes) }
    }
}

impl<R: Rows> Sink for Lister<'_, R> {
    fn calls(&mut self, resolved: &Resolved) -> Result<()> {
        let (scope, calls) = (self.scope, &resolved.batch.calls);
        for (call, wait, _) in resolved.each_call().take_while(|_| scope.selected[resolved.rank.index()]) {
            if is_selected(call, scope) {
                self.add_call(resolved, call, wait)?;
            }
        }
        let since_start = |time: Nanos| (time - scope.window.origin_ns).0;
        for arrival in &resolved.arrivals {
            let (sent, call) = (arrival.sent, &calls[arrival.call as usize]);
            if scope.counts(sent.time)
                && scope.has_pair(sent.rank, resolved.rank)
                && call.kind != CallKind::Muted
            {
                self.messages.add(&[
                    sent.rank.0.into(),
                    resolved.rank.0.into(),
                    arrival.tag.into(),
                    arrival.bytes as i64,
                    since_start(sent.time),
                    since_start(arrival.posted),
                    since_start(call.leave),
                    sent.site.0.into(),
                    call.site.0.into(),
                ])?;
            }
        }
        Ok(())
    }
}
