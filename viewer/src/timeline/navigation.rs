//! Jumps: to a selection, a search result or the whole run, and back.

use ptrace_analyzer::index::{Direction, Span};
use ptrace_analyzer::model::Nanos;

use super::TimelineView;
use super::inspect::{Inspection, Motion, Question, Subject};
use super::viewport::{Interval, SHORTEST_NS, Viewport};

/// A jump to some ranks leaves at most this many rows in view, so that each can be told apart.
const READABLE_ROWS: f64 = 32.0;

impl TimelineView {
    /// A time as a position on the viewport's axis.
    pub(super) fn offset(&self, time: Nanos) -> f64 {
        (time - self.analyzed.timeline.window().start).0 as f64
    }

    pub(super) fn zoom_to(&mut self, span: Span, rows: &[usize]) {
        self.history.jump_from(self.viewport);
        self.viewport.time = Interval::around(self.offset(span.start), self.offset(span.end), SHORTEST_NS);
        self.reveal_rows(rows);
    }

    /// Shows all of `rows` if they can be told apart at once, and otherwise the first.
    fn reveal_rows(&mut self, rows: &[usize]) {
        let (Some(&first), Some(&top), Some(&bottom)) = (rows.first(), rows.iter().min(), rows.iter().max())
        else {
            return;
        };
        let (top, bottom) =
            if (bottom - top) as f64 <= 2.0 * READABLE_ROWS { (top, bottom) } else { (first, first) };
        let shown = self.viewport.rows.within(1.0, self.rows.lanes.len() as f64);
        if shown.length > 2.0 * READABLE_ROWS || shown.start > top as f64 || shown.end() < (bottom + 1) as f64
        {
            self.viewport.rows =
                Interval::around(top as f64, (bottom + 1) as f64, shown.length.min(READABLE_ROWS));
        }
    }

    pub(super) fn reveal_selection(&mut self) {
        let Some(Inspection { subject, .. }) = &self.selection else { return };
        let (lane, span) = (subject.call.id.lane, subject.span());
        let (start, end) = (self.offset(span.start), self.offset(span.end));
        let before = self.viewport;
        let timeline = &self.analyzed.timeline;
        let rank = timeline.lane(lane).rank;
        if lane != timeline.main_lane(rank) && self.unfolded.insert(rank) {
            self.arrange_rows();
        }
        let time = &mut self.viewport.time;
        *time = time.within(SHORTEST_NS, self.extent_ns);
        let is_too_small = end - start < time.length / 200.0;
        if is_too_small || start < time.start || end > time.end() {
            let length = if is_too_small { 20.0 * (end - start).max(SHORTEST_NS) } else { time.length };
            *time = Interval::around(start, end, length.min(time.length));
        }
        self.reveal_rows(&[self.rows.of(lane)]);
        if self.viewport != before {
            self.history.jump_from(before);
        }
    }

    pub(super) fn can_zoom_to_selection(&self) -> bool {
        self.range.is_some() || self.selection.is_some()
    }

    /// To the range that was dragged out, or else to the selected call.
    pub(super) fn zoom_to_selection(&mut self) {
        if let Some(range) = self.range {
            self.history.jump_from(self.viewport);
            self.viewport.time =
                Interval { start: self.offset(range.start), length: range.length().0 as f64 };
        } else if let Some(Inspection { subject, .. }) = &self.selection {
            self.zoom_to(subject.span(), &[self.rows.of(subject.call.id.lane)]);
        }
    }

    pub(super) fn show_whole_run(&mut self) {
        self.history.jump_from(self.viewport);
        self.viewport = Viewport::ALL;
    }

    pub(super) fn go_back(&mut self) {
        self.viewport = self.history.back().unwrap_or(self.viewport);
    }

    /// Goes on from the selection, or else from the edge of the view.
    pub(super) fn find_next(&mut self, direction: Direction) {
        let Some(filter) = self.filter() else { return };
        let view = self.visible_span();
        let from = match self.selection.as_ref().map(|selection| &selection.subject) {
            Some(Subject { call, stretch: None }) => (call.timing.enter, Some(call.id)),
            Some(stretch) => (stretch.span().start, None),
            None => (if direction == Direction::Forward { view.start } else { view.end }, None),
        };
        self.inspector.ask((Question::Next(filter, from, direction), Motion::Reveal));
    }
}
