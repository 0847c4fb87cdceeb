//! What surrounds the lanes: the ruler, the names of hosts and ranks, and each rank's totals.

use egui::{Align2, Rangef, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use ptrace_analyzer::index::LaneKind;
use ptrace_analyzer::model::{HostId, Nanos, Rank};
use ptrace_analyzer::present::svg::round_step;
use ptrace_analyzer::present::{charts, palette, text, units};
use ptrace_analyzer::summary::RankSummary;

use super::lanes::LABEL_FONT;
use super::layout::Layout;
use super::rows::kind_name;
use super::tracks::Track;
use super::viewport::Projection;
use super::{TimelineView, wording};
use crate::theme::color;
use crate::widgets::one_line;

const LINE_HEIGHT: f32 = 14.0;
const MARK_PITCH: f32 = 110.0;
const CPU_WIDTH: f32 = 44.0;

impl TimelineView {
    pub(super) fn paint_margins(&mut self, ui: &Ui, layout: &Layout, projection: &Projection) {
        self.ruler(ui, layout.ruler, projection);
        self.hosts(ui, layout, projection);
        if let Some(rect) = layout.totals {
            self.totals(ui, rect, projection);
        }
        let rows = self.rows.lanes.len() as f64;
        if projection.rows.length < rows {
            let track = layout.scrollbar.shrink2(vec2(2.0, 0.0)).translate(vec2(2.0, 0.0));
            let length = (track.height() * (projection.rows.length / rows) as f32).max(16.0);
            let top = track.top()
                + (track.height() - length)
                    * (projection.rows.start / (rows - projection.rows.length)) as f32;
            ui.painter().rect_filled(track, 3.0, color(ui, palette::RULE));
            ui.painter().rect_filled(
                track.with_min_y(top).with_max_y(top + length),
                3.0,
                color(ui, palette::MUTED),
            );
        }
        if let Some(rank) = self.names(ui, layout.names, projection) {
            if !self.unfolded.remove(&rank) {
                self.unfolded.insert(rank);
            }
            self.arrange_rows();
            ui.ctx().request_repaint();
        }
    }

    fn ruler(&self, ui: &Ui, rect: Rect, projection: &Projection) {
        let (painter, muted, accent) =
            (ui.painter_at(rect), color(ui, palette::MUTED), color(ui, palette::ACCENT));
        let (origin, view) = (self.analyzed.timeline.window().start, projection.span);
        let step =
            (round_step(view.length().0 as f64 * f64::from(MARK_PITCH / rect.width())).round() as i64).max(1);
        let badge = self.range.filter(|range| range.touches(view)).map(|range| {
            let label = painter.layout_no_wrap(
                wording::time(range.length()),
                LABEL_FONT,
                color(ui, palette::SURFACE),
            );
            let x = rect.x_range().shrink(label.size().x / 2.0 + 6.0).clamp(projection.xs(range).center());
            (Rect::from_center_size(pos2(x, rect.bottom() - 11.0), label.size()), label)
        });
        for mark in (view.start - origin).0 / step..=(view.end - origin).0 / step {
            let time = origin + Nanos(mark * step);
            let x = projection.x(time);
            painter.vline(
                x + 0.5,
                rect.bottom() - 16.0..=rect.bottom(),
                Stroke::new(1.0, muted.gamma_multiply(0.6)),
            );
            let label =
                painter.layout_no_wrap(wording::moment(&self.analyzed, time, Nanos(step)), LABEL_FONT, muted);
            let place = Align2::LEFT_BOTTOM.anchor_size(pos2(x + 4.0, rect.bottom() - 4.0), label.size());
            if rect.contains_rect(place)
                && badge.as_ref().is_none_or(|(badge, _)| !badge.expand(8.0).intersects(place))
            {
                painter.galley(place.min, label, muted);
            }
        }
        for span in self.range.into_iter().chain(self.marked.as_ref().map(|(span, _)| *span)) {
            painter.hline(projection.xs(span), rect.bottom() - 1.5, Stroke::new(3.0, accent));
        }
        if let Some((place, label)) = badge {
            painter.rect_filled(place.expand2(vec2(6.0, 2.0)), 4.0, accent);
            painter.galley(place.min, label, accent);
        }
    }

    fn hosts(&self, ui: &Ui, layout: &Layout, projection: &Projection) {
        let muted = color(ui, palette::MUTED);
        let label = |host: Option<HostId>, width| {
            let name = host.map_or(units::UNKNOWN, |host| &self.analyzed.run.hosts[host.index()].name);
            one_line(ui, &text::printable(name), LABEL_FONT.size, muted, width)
        };
        let Some(rect) = layout.hosts else {
            if let [(_, host @ Some(_))] = self.rows.hosts[..] {
                let label = label(host, layout.names.width() - 8.0);
                ui.painter().galley(layout.names.right_top() - vec2(8.0, 4.0) - label.size(), label, muted);
            }
            return;
        };
        let painter = ui.painter_at(rect.with_max_x(layout.lanes.right()));
        let mut free_from = rect.top();
        for (rows, host) in projection.thinned(&self.rows.hosts, |(rows, _)| rows.start) {
            let ys = Rangef::new(projection.y(rows.start as f64), projection.y(rows.end as f64));
            if ys.span() >= LINE_HEIGHT && rows.start > 0 && rect.y_range().contains(ys.min) {
                painter.hline(
                    rect.left()..=layout.lanes.right(),
                    ys.min,
                    Stroke::new(1.0, muted.gamma_multiply(0.6)),
                );
            }
            // A host's name stays in view for as long as some of its rows do.
            let top = ys.min.max(rect.top());
            if ys.max > rect.top() + ys.span().min(LINE_HEIGHT) / 2.0
                && top >= free_from
                && top + LINE_HEIGHT <= rect.bottom()
            {
                painter.galley(pos2(rect.left(), top + 1.0), label(*host, rect.width()), muted);
                free_from =
                    top + if ys.span() >= LINE_HEIGHT { LINE_HEIGHT - 1.0 } else { 2.0 * LINE_HEIGHT };
            }
        }
    }

    /// Returns the rank whose other lanes the user folds or unfolds.
    fn names(&self, ui: &Ui, rect: Rect, projection: &Projection) -> Option<Rank> {
        let (painter, timeline) = (ui.painter_at(rect), &self.analyzed.timeline);
        for &rank in self.marked.iter().flat_map(|(_, ranks)| ranks) {
            let band = projection.band(self.rows.of(timeline.main_lane(rank)));
            painter.vline(rect.right() - 3.0, band.expand(1.0), Stroke::new(3.0, color(ui, palette::ACCENT)));
        }
        let is_sparse = projection.row_height() < LINE_HEIGHT;
        let every = if is_sparse {
            round_step(f64::from(1.6 * LINE_HEIGHT / projection.row_height())).round() as usize
        } else {
            1
        };
        let rows = projection.visible_rows();
        let (mut toggled, mut free_from) = (None, f32::MIN);
        for row in (rows.start.next_multiple_of(every)..rows.end).step_by(every) {
            // Where only some rows can be named, those are the ranks' own.
            let main_row = self.rows.of(timeline.main_lane(timeline.lane(self.rows.lanes[row]).rank));
            let row = if is_sparse { main_row } else { row };
            let lane = timeline.lane(self.rows.lanes[row]);
            let y = projection.middle(row);
            let y = if is_sparse { rect.y_range().shrink(LINE_HEIGHT / 2.0).clamp(y) } else { y };
            if y < free_from {
                continue;
            }
            free_from = y + LINE_HEIGHT - 1.0;
            let (name, ink) = match lane.kind {
                LaneKind::Spans { depth: 1.., .. } => continue,
                LaneKind::MAIN => (format!("Rank {}", lane.rank), palette::TEXT),
                kind => (kind_name(kind), palette::MUTED),
            };
            let place = painter.text(
                pos2(rect.right() - 8.0, y),
                Align2::RIGHT_CENTER,
                name,
                LABEL_FONT,
                color(ui, ink),
            );
            let others = timeline.lanes_of(lane.rank).len() - 1;
            if lane.kind == LaneKind::MAIN && others > 0 {
                let arrow = if self.unfolded.contains(&lane.rank) { "▾" } else { "▸" };
                let arrow = painter.text(
                    place.left_center() - vec2(3.0, 0.0),
                    Align2::RIGHT_CENTER,
                    arrow,
                    LABEL_FONT,
                    color(ui, palette::ACCENT),
                );
                let button = ui.interact(
                    place.union(arrow).expand(3.0).intersect(rect),
                    ui.scope_id().with(lane.rank),
                    Sense::click(),
                );
                button.widget_info(|| {
                    WidgetInfo::labeled(Role::Button, true, format!("Lanes of rank {}", lane.rank))
                });
                let button = button.on_hover_cursor(egui::CursorIcon::PointingHand);
                if button.on_hover_text(units::counted(others as u64, "more lane")).clicked() {
                    toggled = Some(lane.rank);
                }
            }
        }
        toggled
    }

    /// The summary's time split and CPU%. Where rows are too low, one rank stands for each pixel row.
    fn totals(&self, ui: &Ui, rect: Rect, projection: &Projection) {
        let (summary, muted) = (&self.analyzed.summary, color(ui, palette::MUTED));
        let bar = Rangef::new(rect.left() + 10.0, rect.right() - CPU_WIDTH);
        let shows_cpu =
            self.known_tracks.contains(&Track::Cpu) && projection.row_height() >= LINE_HEIGHT - 2.0;
        let bar = if shows_cpu { bar } else { Rangef::new(bar.min, rect.right()) };
        ui.painter().text(
            pos2(bar.min, rect.top() - 4.0),
            Align2::LEFT_BOTTOM,
            "Whole run",
            LABEL_FONT,
            muted,
        );
        if shows_cpu {
            ui.painter().text(
                rect.right_top() - vec2(0.0, 4.0),
                Align2::RIGHT_BOTTOM,
                "CPU",
                LABEL_FONT,
                muted,
            );
        }
        let rank_in = |row: usize| -> Option<&RankSummary> {
            let lane = self.analyzed.timeline.lane(*self.rows.lanes.get(row)?);
            summary.ranks.get(lane.rank.index()).filter(|_| lane.kind == LaneKind::MAIN)
        };
        let (painter, mut mesh) = (ui.painter_at(rect), egui::Mesh::default());
        let every = (1.0 / projection.row_height()).ceil() as usize;
        for row in projection.visible_rows().step_by(every) {
            let Some(rank) = rank_in(row) else { continue };
            let band = Rangef::new(projection.band(row).min, projection.band(row + every - 1).max);
            let (ys, mut left) = (band.shrink((band.span() - 16.0).max(0.0) / 2.0), bar.min);
            for (seconds, (_, part)) in
                charts::four_parts(&rank.parts().unwrap_or_default()).into_iter().zip(palette::PARTS)
            {
                let width = bar.span() * (seconds / summary.elapsed_s.max(1e-9)) as f32;
                mesh.add_colored_rect(Rect::from_x_y_ranges(left..=left + width, ys), color(ui, part));
                left += width;
            }
            if shows_cpu {
                let cpu = rank.cpu_percent.map_or("–".into(), |percent| format!("{percent:.0}%"));
                painter.text(
                    pos2(rect.right(), band.center()),
                    Align2::RIGHT_CENTER,
                    cpu,
                    LABEL_FONT,
                    color(ui, palette::TEXT),
                );
            }
        }
        painter.add(mesh);

        let response = ui.interact(rect, ui.scope_id().with("totals"), Sense::hover());
        if let Some(rank) = response.hover_pos().and_then(|at| rank_in(projection.row(at.y) as usize)) {
            response.on_hover_ui_at_pointer(|ui| describe_rank(ui, rank));
        }
    }
}

fn describe_rank(ui: &mut Ui, rank: &RankSummary) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.spacing_mut().item_spacing.y = 2.0;
    let host = rank.host.as_ref().map(|host| format!(" on {}", text::printable(host))).unwrap_or_default();
    ui.weak(format!("Rank {}{host}, whole run", rank.rank));
    for (seconds, (name, _)) in rank.parts().iter().flat_map(charts::four_parts).zip(palette::PARTS) {
        ui.label(format!("{name} {}", units::time(seconds)));
    }
    ui.label(format!(
        "CPU {}",
        rank.cpu_percent.map_or(units::UNKNOWN.into(), |percent| format!("{percent:.0}%"))
    ));
}
