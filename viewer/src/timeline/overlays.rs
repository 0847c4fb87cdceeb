//! What is drawn over the lanes: messages, collectives, the critical path and the selection.

use egui::{Color32, Painter, Pos2, Rangef, Rect, Shape, Stroke, StrokeKind, Ui, pos2, vec2};
use ptrace_analyzer::index::{IndexedCall, LaneId, Meeting, Operation, PathStep, Root, Span};
use ptrace_analyzer::model::Nanos;
use ptrace_analyzer::present::palette;

use super::TimelineView;
use super::inspect::Inspection;
use super::rows::Rows;
use super::viewport::Projection;
use crate::theme::color;

/// A collective of more members is drawn through only this many of them.
const MOST_JOINED: usize = 64;

struct Overlay<'a> {
    painter: Painter,
    projection: &'a Projection,
    rows: &'a Rows,
    ink: Color32,
    /// Lines that must stand out on any color get an edge of this.
    halo: Color32,
}

impl TimelineView {
    pub(super) fn paint_overlays(&self, ui: &Ui, projection: &Projection) {
        let overlay = Overlay {
            painter: ui.painter_at(projection.rect),
            projection,
            rows: &self.rows,
            ink: color(ui, palette::TEXT),
            halo: self.coloring.background,
        };
        if let Some(picture) = &self.picture {
            let links = &picture.links;
            // Many arrows would hide the lanes, and so would their heads.
            let is_crowded =
                (links.messages.len() as u64) < links.message_count || links.messages.len() > 500;
            let faint = overlay.ink.gamma_multiply(if is_crowded { 0.35 } else { 0.75 });
            for message in links.messages.iter().filter(|_| self.options.messages) {
                let head = if is_crowded { 4.0 } else { 6.0 };
                overlay.arrow(message.from, message.to, message.span, Stroke::new(1.0, faint), head);
            }
            for meeting in links.collectives.iter().filter(|_| self.options.collectives) {
                overlay.collective(meeting);
            }
            if self.options.critical_path {
                overlay.path(&picture.path, color(ui, palette::CRITICAL_PATH));
            }
        }
        if let Some(selection) = &self.selection {
            overlay.selection(selection);
        }
        if let Some(range) = self.range {
            overlay.dim_outside(range, color(ui, palette::ACCENT));
        }
    }
}

impl Overlay<'_> {
    fn middle(&self, lane: LaneId) -> f32 {
        self.projection.middle(self.rows.of(lane))
    }

    fn arrow(&self, from: LaneId, to: LaneId, span: Span, stroke: Stroke, head: f32) {
        let (from_y, to_y) = (self.middle(from), self.middle(to));
        let [tail, tip] = self.projection.line((span.start, from_y), (span.end, to_y));
        if !Rect::from_two_pos(tail, tip).intersects(self.projection.rect) {
            return;
        }
        self.painter.line_segment([tail, tip], stroke);
        if tail.distance(tip) > head {
            let back = (tail - tip).normalized() * head;
            let corners = vec![tip, tip + back + back.rot90() * 0.45, tip + back - back.rot90() * 0.45];
            self.painter.add(Shape::convex_polygon(corners, stroke.color, Stroke::NONE));
        }
    }

    /// A dashed line through the members' exits, and a diamond on the one that came last.
    fn collective(&self, meeting: &Meeting) {
        let every = meeting.exits.len().div_ceil(MOST_JOINED);
        let members: Vec<_> =
            meeting.exits.iter().step_by(every).map(|&(lane, time)| (time, self.middle(lane))).collect();
        let stroke = Stroke::new(1.0, self.ink.gamma_multiply(0.75));
        let near = self.projection.rect.y_range().expand(100.0);
        for pair in members.windows(2).filter(|pair| near.intersects(Rangef::new(pair[0].1, pair[1].1))) {
            let line = self.projection.line(pair[0], pair[1]);
            if self.projection.row_height() >= 12.0 {
                self.painter.extend(Shape::dashed_line(&line, stroke, 4.0, 3.0));
            } else {
                self.painter.line_segment(line, Stroke::new(1.0, self.ink.gamma_multiply(0.4)));
            }
        }
        if let Some((time, lane)) = meeting.last {
            let (center, radius) = (pos2(self.projection.x(time), self.middle(lane)), 4.5);
            let corners = [vec2(0.0, -radius), vec2(radius, 0.0), vec2(0.0, radius), vec2(-radius, 0.0)];
            let corners = corners.map(|corner| center + corner).to_vec();
            self.painter.add(Shape::convex_polygon(corners, self.ink, Stroke::new(1.0, self.halo)));
        }
    }

    fn path(&self, path: &[PathStep], ink: Color32) {
        let near = self.projection.rect.y_range().expand(8.0);
        let ends = |step: &PathStep| -> [Pos2; 2] {
            [step.span.start, step.span.end]
                .map(|time| pos2(self.projection.x(time), near.clamp(self.middle(step.lane))))
        };
        for pair in path.windows(2) {
            self.painter.line_segment([ends(&pair[0])[1], ends(&pair[1])[0]], Stroke::new(1.0, ink));
        }
        for step in path {
            self.painter.line_segment(ends(step), Stroke::new(4.0, ink));
        }
    }

    fn outline(&self, lane: LaneId, span: Span, width: f32) {
        let rect = Rect::from_x_y_ranges(self.projection.xs(span), self.projection.band(self.rows.of(lane)));
        self.painter.rect_stroke(rect, 0.0, Stroke::new(width + 1.0, self.halo), StrokeKind::Middle);
        self.painter.rect_stroke(rect, 0.0, Stroke::new(width, self.ink), StrokeKind::Middle);
    }

    fn bold_arrow(&self, from: &IndexedCall, to: LaneId, until: Nanos) {
        let span = Span::new(from.timing.enter, until);
        self.arrow(from.id.lane, to, span, Stroke::new(2.0, self.ink), 9.0);
    }

    fn selection(&self, selection: &Inspection) {
        let call = &selection.subject.call;
        for (operation, partner) in call.operations.iter().zip(&selection.partners) {
            let Some(partner) = partner else { continue };
            let (send, receive) =
                if matches!(operation, Operation::Send { .. }) { (call, partner) } else { (partner, call) };
            self.bold_arrow(send, receive.id.lane, receive.timing.leave);
        }
        if let Some(chain) = &selection.chain {
            for step in &chain.steps {
                let waiter = &step.waiter;
                self.outline(waiter.id.lane, waiter.timing.span(), 1.0);
                self.bold_arrow(&step.late, waiter.id.lane, waiter.timing.leave);
            }
            match &chain.root {
                Root::Compute { span, before } => self.outline(before.id.lane, *span, 1.0),
                Root::Call(call) | Root::NeverCame(call) => {
                    self.outline(call.id.lane, call.timing.span(), 1.0)
                }
                Root::Unknown => {}
            }
        }
        self.outline(call.id.lane, selection.subject.span(), 2.5);
    }

    fn dim_outside(&self, range: Span, edge: Color32) {
        let (xs, rect) = (self.projection.xs(range), self.projection.rect);
        for outside in [rect.with_max_x(xs.min), rect.with_min_x(xs.max)] {
            self.painter.rect_filled(outside, 0.0, self.halo.gamma_multiply(0.55));
        }
        for x in [xs.min, xs.max] {
            self.painter.vline(x, rect.y_range(), Stroke::new(1.5, edge));
        }
    }
}
