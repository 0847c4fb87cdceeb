//! Paints the lanes: the worker's picture, the names of calls, how ranks ended, and the tooltip.

use std::sync::Arc;

use egui::{Align2, Color32, FontId, Painter, Rangef, Rect, Response, Stroke, Ui, pos2, vec2};
use ptrace_analyzer::index::{LaneKind, Span, span_name};
use ptrace_analyzer::model::{Fate, Nanos};
use ptrace_analyzer::present::{palette, text, units};

use super::inspect::Hover;
use super::picture::Picture;
use super::rows::lane_name;
use super::viewport::Projection;
use super::{TimelineView, wording};
use crate::theme::color;
use crate::widgets::one_line;

pub const LABEL_FONT: FontId = FontId::proportional(12.0);
/// No name fits into less.
const LEAST_NAME_WIDTH: f32 = 22.0;
/// Room for the first five letters or so.
const LEAST_CUT_NAME_WIDTH: f32 = 42.0;

impl TimelineView {
    pub(super) fn paint_lanes(&self, ui: &Ui, projection: &Projection) {
        let painter = ui.painter_at(projection.rect);
        painter.rect_filled(projection.rect, 0.0, self.coloring.background);
        let usable = |picture: &&Picture| Arc::ptr_eq(&picture.request.rows, &self.rows);
        let picture = self.picture.as_deref().filter(usable);
        let is_in_place = |picture: &Picture| {
            (picture.request.span, picture.request.visible) == (projection.span, projection.rows)
        };
        if !picture.is_some_and(is_in_place)
            && let Some(backdrop) = self.backdrop.as_deref().filter(usable)
        {
            paint_stretched(&painter, backdrop, projection);
        }
        if let Some(picture) = picture {
            paint_stretched(&painter, picture, projection);
            self.name_calls(ui, &painter, picture, projection);
        }
        // Beside a longer run, the axis goes on into this one's `MPI_Finalize`, which no figure counts.
        let end = projection.x(self.analyzed.timeline.window().end).ceil();
        painter.rect_filled(projection.rect.with_min_x(end), 0.0, self.coloring.background);
        self.paint_endings(ui, &painter, projection);
    }

    fn name_calls(&self, ui: &Ui, painter: &Painter, picture: &Picture, projection: &Projection) {
        let coloring = &picture.request.coloring;
        let mut last_leave = None;
        for (row, call) in picture.calls.iter().filter(|(_, call)| call.span().touches(projection.span)) {
            let rect = Rect::from_x_y_ranges(projection.xs(call.span()), projection.band(*row));
            // Calls that follow each other at once would look like one.
            if last_leave.is_some_and(|(last_row, x)| last_row == row && rect.left() - x < 1.0) {
                painter.vline(rect.left(), rect.y_range(), Stroke::new(1.0, coloring.background));
            }
            last_leave = Some((row, rect.right()));

            let room = rect.intersect(projection.rect).shrink2(vec2(4.0, 0.0));
            if room.width() < LEAST_NAME_WIDTH || room.height() < 11.0 {
                continue;
            }
            let (name, ink) = (wording::function(&self.analyzed.run, call), Color32::PLACEHOLDER);
            let names = [name.as_str(), name.strip_prefix("MPI_").unwrap_or(&name)];
            let mut labels =
                names.into_iter().map(|name| painter.layout_no_wrap(name.into(), LABEL_FONT, ink));
            // No legend tells the spans apart, so even the start of a name helps.
            let cut = || {
                span_name(&self.analyzed.run, call.site)
                    .filter(|_| room.width() >= LEAST_CUT_NAME_WIDTH)
                    .map(|_| one_line(ui, &name, LABEL_FONT.size, ink, room.width()))
            };
            let Some(label) = labels.find(|label| label.size().x <= room.width()).or_else(cut) else {
                continue;
            };
            // Arrows end in the middle of a row, so tall rows have their names above that.
            let corner = room.left_top() + vec2(0.0, ((room.height() - label.size().y) / 2.0).min(3.0));
            let place = Rect::from_min_size(corner, label.size()).expand(1.0);
            let (classes, wait_end) =
                (coloring.classes.of(call.site), place.x_range().clamp(projection.x(call.enter + call.wait)));
            for (part, class) in
                [(place.with_max_x(wait_end), classes.waiting), (place.with_min_x(wait_end), classes.rest)]
            {
                if part.is_positive() {
                    painter.with_clip_rect(part).galley(corner, label.clone(), coloring.ink(class));
                }
            }
        }
    }

    /// Marks where a rank's record ends before `MPI_Finalize`.
    fn paint_endings(&self, ui: &Ui, painter: &Painter, projection: &Projection) {
        let alarm = color(ui, palette::BAD);
        for &row in projection.thinned(&self.rows.unfinished, |&row| row) {
            let lane = self.analyzed.timeline.lane(self.rows.lanes[row]);
            let (info, band) = (&self.analyzed.run.ranks[lane.rank.index()], projection.band(row));
            let end = if info.fate == Fate::Missing { projection.span.start } else { info.last_seen };
            if !projection.span.touches(Span::new(end, end)) {
                continue;
            }
            let x = projection.rect.x_range().shrink(1.5).clamp(projection.x(end));
            painter.vline(x, band.expand(1.0), Stroke::new(3.0, color(ui, palette::TEXT)));
            let ending = self.analyzed.summary.ranks.get(lane.rank.index()).and_then(wording::ending);
            if let Some(ending) = ending.filter(|_| band.span() >= 12.0) {
                let label = painter.layout_no_wrap(ending, LABEL_FONT, alarm);
                let fits_right = x + label.size().x + 16.0 < projection.rect.right();
                let (anchor, side) =
                    if fits_right { (Align2::LEFT_CENTER, 1.0) } else { (Align2::RIGHT_CENTER, -1.0) };
                let place = anchor.anchor_size(pos2(x + side * 10.0, band.center()), label.size());
                painter.rect_filled(place.expand2(vec2(5.0, 1.0)), 3.0, self.coloring.background);
                painter.galley(place.min, label, alarm);
            }
        }
    }

    pub(super) fn tooltip(&mut self, lanes: &Response, projection: &Projection) {
        let pointer = lanes.hover_pos().filter(|_| !lanes.dragged());
        let spot = pointer.and_then(|at| self.spot_at(at, 0.5, projection));
        if spot != self.spot {
            match &spot {
                Some(spot) => self.pointer.ask(spot.clone()),
                None => self.hover = None,
            }
            self.spot = spot;
        }
        if let Some(hover) = self.hover.as_ref().filter(|_| self.spot.is_some()) {
            lanes.clone().on_hover_ui_at_pointer(|ui| self.describe(ui, hover));
        }
    }

    fn describe(&self, ui: &mut Ui, hover: &Hover) {
        let (analyzed, Span { start, end }) = (&*self.analyzed, hover.spot.span);
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.spacing_mut().item_spacing.y = 2.0;
        let lane = lane_name(analyzed.timeline.lane(hover.lane));
        let is_shared = hover.spot.lanes.len() > 1;
        let ranks = hover.spot.lanes.iter().map(|&lane| analyzed.timeline.lane(lane).rank);
        let whose = if is_shared { text::ranks(ranks) } else { lane.clone() };
        ui.weak(format!(
            "{} at {}",
            text::capitalized(&whose),
            wording::moment(analyzed, start, end - start)
        ));

        let is_within = |span: Span| span.overlap(hover.spot.span) == end - start;
        let is_mixed = is_shared || hover.subject.as_ref().is_some_and(|subject| !is_within(subject.span()));
        let is_of_calls = matches!(analyzed.timeline.lane(hover.lane).kind, LaneKind::Thread(_));
        if is_of_calls && (is_mixed || hover.subject.is_none()) {
            for ((name, _), &share) in
                palette::PARTS.iter().zip(&hover.parts).filter(|(_, share)| **share > 1e-4)
            {
                ui.label(format!("{name} {}", units::percent((f64::from(share) * 1e4).round() / 1e4)));
            }
            if hover.parts.iter().all(|&share| share == 0.0) {
                ui.label("Not recorded");
            }
        }
        let Some(subject) = &hover.subject else { return };
        if is_mixed {
            ui.add_space(4.0);
            ui.weak(if is_shared { format!("The straggler here is {lane}:") } else { "For example:".into() });
        }
        ui.strong(format!(
            "{}, {}",
            wording::title(&analyzed.run, subject),
            wording::time(subject.span().length())
        ));
        ui.label(wording::site(&analyzed.run, &subject.call.timing));
        if let Some(waiting) = wording::waiting(&subject.call).filter(|_| subject.stretch.is_none()) {
            ui.label(format!("Waits {waiting}"));
        }
    }
}

/// Paints the part of a picture that is in view where it now belongs.
fn paint_stretched(painter: &Painter, picture: &Picture, projection: &Projection) {
    let (span, rows) = (picture.request.span, picture.request.visible);
    let shown = Span::new(span.start.max(projection.span.start), span.end.min(projection.span.end));
    let (top, bottom) = (rows.start.max(projection.rows.start), rows.end().min(projection.rows.end()));
    if shown.start < shown.end && top < bottom {
        let across = |time: Nanos| ((time - span.start).0 as f64 / span.length().0 as f64) as f32;
        let down = |row: f64| ((row - rows.start) / rows.length) as f32;
        let source = Rect::from_x_y_ranges(across(shown.start)..=across(shown.end), down(top)..=down(bottom));
        let target =
            Rect::from_x_y_ranges(projection.xs(shown), Rangef::new(projection.y(top), projection.y(bottom)));
        painter.image(picture.texture.id(), target, source, Color32::WHITE);
    }
}
