//! The worker's side of pointing and selecting: finds a call and all that is shown about it.

use std::fs;
use std::time::UNIX_EPOCH;

use ptrace_analyzer::Result;
use ptrace_analyzer::index::{
    Analyzed, Chain, Classes, Cursor, Direction, IndexedCall, LaneId, Operation, SiteFilter, Span, Stop,
    Timeline,
};
use ptrace_analyzer::model::{Nanos, SourceLine};
use ptrace_analyzer::present::text;

use super::collective::Collective;
use super::wording;

/// A `Waitall` can have thousands of operations.
pub const MOST_OPERATIONS_SHOWN: usize = 24;
/// Who points at what looks like compute means that, not some call too short to see.
const LEAST_VISIBLE_SHARE: f32 = 0.05;
const LINES_AROUND: usize = 4;
const LARGEST_SOURCE_BYTES: u64 = 16 << 20;

/// A place under the pointer.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    /// Several where ranks share a row.
    pub lanes: Vec<LaneId>,
    pub span: Span,
}

/// A call, or the compute that ends with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub call: IndexedCall,
    pub stretch: Option<Span>,
}

impl Subject {
    pub fn span(&self) -> Span {
        self.stretch.unwrap_or(self.call.timing.span())
    }
}

impl From<IndexedCall> for Subject {
    fn from(call: IndexedCall) -> Self {
        Self { call, stretch: None }
    }
}

pub enum Question {
    At(Spot),
    About(Subject),
    Next(SiteFilter, Cursor, Direction),
    LongestWait(Vec<LaneId>, Span),
}

/// What the view does about a new selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Stay,
    /// Brings it into view, large enough to see.
    Reveal,
}

pub struct Inspection {
    pub subject: Subject,
    /// The operations that are shown, in words.
    pub arguments: Vec<String>,
    /// For each of those: the call at the other end of its message.
    pub partners: Vec<Option<IndexedCall>>,
    pub chain: Option<Chain>,
    pub collective: Option<Collective>,
    pub source: Option<Source>,
}

pub struct Source {
    /// Numbered, and safe to print. Empty if the file is not on this machine.
    pub lines: Vec<(u32, String)>,
    pub changed_since_run: bool,
}

pub struct Hover {
    pub spot: Spot,
    /// The one lane, or the straggler of several.
    pub lane: LaneId,
    /// The mean shares of the four parts.
    pub parts: Vec<f32>,
    pub subject: Option<Subject>,
}

pub fn hover(timeline: &Timeline, spot: Spot, stop: Stop) -> Result<Option<Hover>> {
    let Some(lane) = timeline.straggler(&spot.lanes, spot.span, stop)? else { return Ok(None) };
    let shares = timeline.mean_shares(&spot.lanes, spot.span, 1, &timeline.parts(), stop)?;
    let call = timeline.call_in(lane, spot.span)?;
    let is_visible = |call: &IndexedCall| {
        let share = call.timing.span().overlap(spot.span).0 as f32 / spot.span.length().0 as f32;
        share >= LEAST_VISIBLE_SHARE
            || spot.lanes.len() == 1 && shares.class(Classes::COMPUTE)[0] <= 1.0 - LEAST_VISIBLE_SHARE
    };
    let middle = spot.span.start + Nanos(spot.span.length().0 / 2);
    let stretch =
        if call.as_ref().is_some_and(is_visible) { None } else { timeline.stretch_at(lane, middle)? };
    let subject =
        stretch.map(|(span, call)| Subject { call, stretch: Some(span) }).or(call.map(Subject::from));
    Ok(Some(Hover { spot, lane, parts: shares.classes().map(|share| share[0]).collect(), subject }))
}

pub fn answer(analyzed: &Analyzed, question: Question, stop: Stop) -> Result<Option<Inspection>> {
    let timeline = &analyzed.timeline;
    let subject = match question {
        Question::At(spot) => hover(timeline, spot, stop)?.and_then(|hover| hover.subject),
        Question::About(subject) => Some(subject),
        Question::LongestWait(lanes, span) => timeline.longest_wait(&lanes, span)?.map(Subject::from),
        Question::Next(filter, from, direction) => {
            let other_end = Nanos(if direction == Direction::Forward { i64::MIN } else { i64::MAX });
            match timeline.find(&filter, from, direction, stop)? {
                Some(call) => Some(call.into()),
                None => timeline.find(&filter, (other_end, None), direction, stop)?.map(Subject::from),
            }
        }
    };
    subject.map(|subject| inspect(analyzed, subject, stop)).transpose()
}

fn inspect(analyzed: &Analyzed, subject: Subject, stop: Stop) -> Result<Inspection> {
    let (timeline, call) = (&analyzed.timeline, &subject.call);
    let place = analyzed.run.sites.get(call.timing.site.index()).and_then(|site| site.source.as_ref());
    let source = place.map(|place| read_source(place, analyzed.run.date));
    if subject.stretch.is_some() {
        return Ok(Inspection {
            subject,
            arguments: Vec::new(),
            partners: Vec::new(),
            chain: None,
            collective: None,
            source,
        });
    }
    let partner = |operation: &Operation| match *operation {
        Operation::Send { to, tag, .. } => timeline.receive_of(timeline.entry_of(call), to, tag),
        Operation::Receive { send, .. } => timeline.call_entered(send),
        _ => Ok(None),
    };
    let shown = call.operations.iter().take(MOST_OPERATIONS_SHOWN);
    let arguments = shown.clone().map(|operation| wording::operation(&analyzed.run, operation)).collect();
    let partners = shown.map(partner).collect::<Result<_>>()?;
    let collective =
        timeline.gathering(&analyzed.run, call, stop)?.map(|all| Collective::new(all, &analyzed.run));
    Ok(Inspection { arguments, partners, chain: timeline.wait_chain(call)?, collective, source, subject })
}

fn read_source(place: &SourceLine, run_date: Option<u64>) -> Source {
    // The path comes from the trace: it might name a pipe or a device.
    let file =
        fs::metadata(&place.file).ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE_BYTES);
    let bytes = file.as_ref().and_then(|_| fs::read(&place.file).ok()).unwrap_or_default();
    let content = String::from_utf8_lossy(&bytes);
    let first = (place.line as usize).saturating_sub(LINES_AROUND + 1);
    let lines = (1..).zip(content.lines()).take(place.line as usize + LINES_AROUND).skip(first);
    let lines: Vec<_> = lines.map(|(number, line)| (number, line.replace('\t', "    "))).collect();
    let indent = |line: &str| line.find(|letter| letter != ' ');
    let margin = lines.iter().filter_map(|(_, line)| indent(line)).min().unwrap_or(0);
    let shown =
        |line: &str| text::printable(&text::shortened(line.get(margin..).unwrap_or(""), 200)).into_owned();
    let modified = file.and_then(|file| file.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    Source {
        lines: lines.iter().map(|(number, line)| (*number, shown(line))).collect(),
        changed_since_run: modified.zip(run_date).is_some_and(|(modified, run)| modified.as_secs() > run),
    }
}
