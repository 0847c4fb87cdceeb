//! Calls and their arguments in words, for tooltips and the selection panel.

use ptrace_analyzer::index::{Analyzed, IndexedCall, Operation, Timing, span_name};
use ptrace_analyzer::model::{CallKind, CommId, Fate, Nanos, Run, SpanKind};
use ptrace_analyzer::present::{text, units};
use ptrace_analyzer::summary::RankSummary;

use super::inspect::Subject;
use super::rows::lane_name;

pub fn time(length: Nanos) -> String {
    units::time(length.seconds())
}

/// A moment, counted from the window's start, with the digits that tell `step` apart.
pub fn moment(analyzed: &Analyzed, time: Nanos, step: Nanos) -> String {
    units::moment(analyzed.summary.window.moment(time), step.max(Nanos(1)).seconds())
}

/// The MPI function, or the span's name. OpenMP's spans are all named after a line, so their kind is added.
pub fn function(run: &Run, call: &Timing) -> String {
    let (kind, name) = match span_name(run, call.site) {
        None => ("", &run.function_at(call.site).name),
        Some(span) if span.kind == SpanKind::Parallel => ("parallel: ", &span.name),
        Some(span) if span.kind == SpanKind::Work => ("work: ", &span.name),
        Some(span) => ("", &span.name),
    };
    format!("{kind}{}", text::printable(&text::shortened(name, 80)))
}

/// Where a call was made, or what kind of span it is.
pub fn site(run: &Run, call: &Timing) -> String {
    let label = match span_name(run, call.site).map(|span| span.kind) {
        None => &run.sites[call.site.index()].label,
        Some(SpanKind::Region) => "A named region",
        Some(SpanKind::Parallel) => "An OpenMP parallel region",
        Some(SpanKind::Work) => "This thread's part of a parallel region",
        Some(SpanKind::Barrier) => "Waiting for the other threads",
        Some(SpanKind::Task) => "A task that this thread ran while it waited",
        Some(SpanKind::TbbRegion) => "A parallel algorithm of oneTBB",
        Some(SpanKind::Kernel) => "A kernel on the device",
        Some(SpanKind::Copy) => "A copy, fill or mapping on the device",
        Some(SpanKind::DeviceWait) => "Waiting for the device",
    };
    text::printable(&text::shortened(label, 60)).into_owned()
}

/// `MPI_Send at solve.c:88`.
pub fn function_at_site(run: &Run, call: &Timing) -> String {
    format!("{} at {}", function(run, call), site(run, call))
}

pub fn lane_of(analyzed: &Analyzed, call: &IndexedCall) -> String {
    lane_name(analyzed.timeline.lane(call.id.lane))
}

pub fn title(run: &Run, subject: &Subject) -> String {
    let function = function(run, &subject.call.timing);
    if subject.stretch.is_some() { format!("Compute before {function}") } else { function }
}

/// `12 ms for rank 3 (late sender)`.
pub fn waiting(call: &IndexedCall) -> Option<String> {
    let awaited = call.awaited?;
    let whom = awaited.entry.map(|entry| format!(" for rank {}", entry.rank)).unwrap_or_default();
    Some(format!("{}{whom} ({})", time(call.timing.wait), awaited.kind.label()))
}

/// What is unusual about a call.
pub fn remark(call: &Timing) -> Option<&'static str> {
    match call.kind {
        CallKind::Unfinished => Some("The record ends inside this call."),
        CallKind::Polls => {
            Some("Polls that found nothing, drawn together at the end of the time that they span.")
        }
        CallKind::Nested => Some("Called from a callback; its time counts for the call around it."),
        CallKind::Timed | CallKind::Muted => None,
    }
}

pub fn operation(run: &Run, operation: &Operation) -> String {
    let on = |comm| communicator(run, comm);
    match *operation {
        Operation::Send { comm, to, tag, bytes } => {
            format!("Sends {} to rank {to}, tag {tag}{}", units::bytes(bytes), on(comm))
        }
        Operation::Post { comm, from, tag } => {
            let from = from.map_or("any rank".into(), |rank| format!("rank {rank}"));
            let tag = tag.map_or("any tag".into(), |tag| format!("tag {tag}"));
            format!("Posts a receive from {from}, {tag}{}", on(comm))
        }
        Operation::Receive { send, tag, bytes } => {
            format!("Receives {} from rank {}, tag {tag}", units::bytes(bytes), send.rank)
        }
        Operation::Unmatched { from, tag } => {
            format!("Receives from rank {from}, tag {tag}; the send is not in the trace")
        }
        Operation::Probe { comm, from, tag } => {
            format!("Finds a message from rank {from}, tag {tag}{}", on(comm))
        }
        Operation::Collective { comm, root, bytes, .. } => {
            let members = units::counted(run.communicator(comm).members.len() as u64, "rank");
            let root = root.map(|root| format!(", root {root}")).unwrap_or_default();
            format!("Gives {} to a collective of {members}{root}{}", units::bytes(bytes), on(comm))
        }
        Operation::Share { to, bytes } => format!("    {} for rank {to}", units::bytes(bytes)),
        Operation::Access { target, bytes, outgoing: true } => {
            format!("Puts {} on rank {target}", units::bytes(bytes))
        }
        Operation::Access { target, bytes, .. } => format!("Gets {} from rank {target}", units::bytes(bytes)),
        Operation::File { bytes, write } => {
            format!("{} {}", if write { "Writes" } else { "Reads" }, units::bytes(bytes))
        }
        Operation::Copy { bytes } => format!("Moves {}", units::bytes(bytes)),
        Operation::FailedPolls { count } => format!("{} found nothing", units::counted(count, "poll")),
    }
}

/// Nothing for a communicator of all ranks in their usual order.
fn communicator(run: &Run, comm: CommId) -> String {
    let members = &run.communicator(comm).members;
    if members.iter().copied().eq(run.rank_ids()) {
        return String::new();
    }
    format!(", among {}", text::ranks(members.iter().copied()))
}

/// How a rank's record ends, unless in the usual way.
pub fn ending(rank: &RankSummary) -> Option<String> {
    let place =
        rank.ended_in.as_ref().map_or("outside MPI".into(), |name| format!("in {}", text::printable(name)));
    match &rank.fate {
        Fate::Finalized => None,
        Fate::Ended => Some(format!("ended {place}")),
        Fate::Running => Some(format!("still running, {place}")),
        Fate::CutShort(_) => Some("recording stopped".into()),
        Fate::Missing => Some("no record of this rank".into()),
    }
}
