//! Paints the lanes: the worker's picture, the names of calls, how ranks ended, and the tooltip.

use egui::{Align2, Color32, FontId, Painter, Rangef, Rect, Response, Stroke, Ui, pos2, vec2};
use ptrace_analyzer::index::{LaneKind, Span};
use ptrace_analyzer::model::{Fate, Nanos};
use ptrace_analyzer::present::{palette, text, units};

use super::inspect::Hover;
use super::picture::Picture;
use super::rows::lane_name;
use super::viewport::Projection;
use super::{TimelineView, wording};
use crate::theme::color;

pub const LABEL_FONT: FontId = FontId::proportional(12.0);
/// No name fits a narrower call.
const LEAST_NAMED_WIDTH: f32 = 30.0;

impl TimelineView {
    pub(super) fn paint_lanes(&self, ui: &Ui, projection: &Projection) {
        let painter = ui.painter_at(projection.rect);
        painter.rect_filled(projection.rect, 0.0, self.coloring.background);
        let usable = |picture: &&Picture| picture.request.rows == self.rows;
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
            self.name_calls(&painter, picture, projection);
        }
        self.paint_endings(ui, &painter, projection);
    }

    fn name_calls(&self, painter: &Painter, picture: &Picture, projection: &Projection) {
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
            if room.width() < LEAST_NAMED_WIDTH - 8.0 || room.height() < 11.0 {
                continue;
            }
            let classes = coloring.classes.of(call.site);
            let starts_waiting = projection.x(call.enter + call.wait) > room.left() + 16.0;
            let ink = coloring.ink(if starts_waiting { classes.waiting } else { classes.rest });
            let name = wording::function(&self.analyzed.run, call);
            let names = [name.as_str(), name.strip_prefix("MPI_").unwrap_or(&name)];
            let mut labels =
                names.into_iter().map(|name| painter.layout_no_wrap(name.into(), LABEL_FONT, ink));
            if let Some(label) = labels.find(|label| label.size().x <= room.width()) {
                // Arrows end in the middle of a row, so tall rows have their names above that.
                let top = ((room.height() - label.size().y) / 2.0).min(3.0);
                painter.galley(room.left_top() + vec2(0.0, top), label, ink);
            }
        }
    }

    /// Marks where a rank's record ends before `MPI_Finalize`.
    fn paint_endings(&self, ui: &Ui, painter: &Painter, projection: &Projection) {
        if self.analyzed.summary.complete {
            return;
        }
        let (alarm, mut last_y) = (color(ui, palette::BAD), f32::MIN);
        for row in projection.visible_rows() {
            let lane = self.analyzed.timeline.lane(self.rows.lanes[row]);
            let (info, band) = (&self.analyzed.run.ranks[lane.rank.index()], projection.band(row));
            if lane.kind != LaneKind::MAIN || info.fate == Fate::Finalized || band.min < last_y + 1.0 {
                continue;
            }
            last_y = band.min;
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
        let mut ranks: Vec<_> =
            hover.spot.lanes.iter().map(|&lane| analyzed.timeline.lane(lane).rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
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
