//! The minimap above the lanes, and the charts below them: ranks computing, CPU and memory.

use egui::{Align2, Color32, Mesh, Rect, Sense, Stroke, StrokeKind, Ui, pos2, vec2};
use ptrace_analyzer::index::{Span, Spread};
use ptrace_analyzer::model::Nanos;
use ptrace_analyzer::present::{palette, units};
use ptrace_analyzer::summary::Summary;

use super::TimelineView;
use super::lanes::LABEL_FONT;
use super::layout::Layout;
use super::picture::Tracks;
use super::viewport::Projection;
use crate::theme::color;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    Computing,
    Cpu,
    Memory,
}

impl Track {
    /// Imported traces have no readings of CPU and memory.
    pub fn known_in(summary: &Summary) -> Vec<Self> {
        let cpu = summary.ranks.iter().any(|rank| rank.cpu_percent.is_some());
        let memory = summary.ranks.iter().any(|rank| rank.peak_memory_bytes.is_some());
        [Some(Self::Computing), cpu.then_some(Self::Cpu), memory.then_some(Self::Memory)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn name(self) -> &'static str {
        match self {
            Self::Computing => "Computing",
            Self::Cpu => "CPU",
            Self::Memory => "Memory",
        }
    }

    fn values(self, tracks: &Tracks) -> Vec<Option<Spread>> {
        match self {
            Self::Computing => {
                tracks.computing.iter().map(|&n| Some(Spread { min: n, mean: n, max: n })).collect()
            }
            Self::Cpu => tracks.usage.iter().map(|bin| bin.cpu_percent).collect(),
            Self::Memory => tracks.usage.iter().map(|bin| bin.resident_bytes).collect(),
        }
    }

    fn format(self, value: f32) -> String {
        match self {
            Self::Computing if value >= 100.0 || value.fract() == 0.0 => {
                units::counted(value.round() as u64, "rank")
            }
            Self::Computing => format!("{value:.1} ranks"),
            Self::Cpu => format!("{value:.0}%"),
            Self::Memory => units::bytes(value as u64),
        }
    }

    fn describe(self, value: Spread) -> String {
        let [min, mean, max] = [value.min, value.mean, value.max].map(|value| self.format(value));
        match self {
            Self::Computing => format!("{mean} computing"),
            _ if min == max => format!("{} {mean} per rank", self.name()),
            _ => format!("{} {mean} per rank, from {min} to {max}", self.name()),
        }
    }
}

impl TimelineView {
    pub(super) fn shown_tracks(&self) -> Vec<Track> {
        let is_chosen = |track: &Track| match track {
            _ if self.options.compact => false,
            Track::Computing => self.options.computing_track,
            Track::Cpu => self.options.cpu_track,
            Track::Memory => self.options.memory_track,
        };
        self.known_tracks.iter().copied().filter(is_chosen).collect()
    }

    pub(super) fn paint_tracks(&self, ui: &Ui, layout: &Layout, projection: &Projection) {
        if let Some(rect) = layout.minimap {
            self.paint_minimap(ui, rect, projection.span);
        }
        for &(track, rect) in &layout.tracks {
            ui.painter().rect_filled(rect, 0.0, self.coloring.background);
            let corner = rect.left_top() - vec2(8.0, 0.0);
            ui.painter().text(corner, Align2::RIGHT_TOP, track.name(), LABEL_FONT, color(ui, palette::TEXT));
            if let Some(tracks) = &self.tracks {
                self.paint_track(ui, track, tracks, &Projection { rect, ..*projection });
            }
        }
    }

    fn paint_minimap(&self, ui: &Ui, rect: Rect, view: Span) {
        let (painter, window) = (ui.painter_at(rect.expand(2.0)), self.analyzed.timeline.window());
        let axis = Span::new(window.start, window.start + Nanos(self.extent_ns as i64));
        let whole = Projection { rect, span: axis, rows: self.viewport.rows };
        let area = |span| Rect::from_x_y_ranges(whole.xs(span), rect.y_range());
        painter.rect_filled(rect, 0.0, self.coloring.background);
        if let Some(texture) = &self.minimap {
            painter.image(
                texture.id(),
                area(window),
                Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
                Color32::WHITE,
            );
        }
        let shown = area(view);
        for hidden in [rect.with_max_x(shown.left()), rect.with_min_x(shown.right())] {
            painter.rect_filled(hidden, 0.0, ui.visuals().panel_fill.gamma_multiply(0.6));
        }
        if let Some(range) = self.range {
            painter.hline(
                whole.xs(range).expand(1.0),
                rect.bottom(),
                Stroke::new(3.0, color(ui, palette::ACCENT)),
            );
        }
        painter.rect_stroke(shown, 1.0, Stroke::new(1.5, color(ui, palette::TEXT)), StrokeKind::Outside);
        let label = rect.left_center() - vec2(8.0, 0.0);
        ui.painter().text(label, Align2::RIGHT_CENTER, "All ranks", LABEL_FONT, color(ui, palette::MUTED));
    }

    /// The mean as an area, and paler above it up to the highest rank.
    fn paint_track(&self, ui: &Ui, track: Track, tracks: &Tracks, projection: &Projection) {
        let (rect, values) = (projection.rect, track.values(tracks));
        let highest = values.iter().flatten().fold(0.0_f32, |highest, value| highest.max(value.max));
        let (top, ink) = match track {
            Track::Computing => (self.analyzed.run.ranks.len() as f32, palette::COMPUTE),
            // Readings jitter around a busy core's 100%, which should not double the scale.
            Track::Cpu => (((highest - 15.0) / 100.0).ceil().max(1.0) * 100.0, palette::series(2)),
            Track::Memory => (highest.max(1.0).log2().ceil().exp2(), palette::series(3)),
        };
        if highest > 0.0 || track == Track::Computing {
            let (corner, scale) = (rect.left_top() + vec2(-8.0, 15.0), format!("of {}", track.format(top)));
            ui.painter().text(corner, Align2::RIGHT_TOP, scale, LABEL_FONT, color(ui, palette::MUTED));
        }

        // The values may be of an earlier view, and then are stretched like the lanes.
        let view = projection.span;
        let scale = tracks.span.length().0 as f64 / view.length().0 as f64 / values.len() as f64;
        let first = (tracks.span.start - view.start).0 as f64 / view.length().0 as f64;
        let x = |bin: usize| rect.left() + rect.width() * (first + bin as f64 * scale).clamp(0.0, 1.0) as f32;
        let y = |value: f32| rect.bottom() - rect.height() * (value / top).min(1.0);
        let (ink, mut mesh) = (color(ui, ink), Mesh::default());
        let [fill, pale] = [0.55, 0.82].map(|fading| ink.lerp_to_gamma(self.coloring.background, fading));
        for (bin, value) in values.iter().enumerate() {
            let Some(value) = value else { continue };
            let bar = |from: f32, to: f32| Rect::from_x_y_ranges(x(bin)..=x(bin + 1), y(to)..=y(from));
            if value.max > value.mean {
                mesh.add_colored_rect(bar(value.mean, value.max), pale);
            }
            let area = bar(0.0, value.mean);
            mesh.add_colored_rect(area, fill);
            // A reading of zero keeps its line, which tells it from no reading.
            let edge = area.top().min(rect.bottom() - 1.5);
            mesh.add_colored_rect(area.with_min_y(edge).with_max_y(edge + 1.5), ink);
        }
        ui.painter_at(rect).add(mesh);

        let response = ui.interact(rect, ui.scope_id().with(track), Sense::hover());
        let bin = response.hover_pos().map(|at| (projection.across(at.x) - first) / scale);
        if let Some(&Some(value)) = bin.and_then(|bin| values.get(bin as usize)) {
            response.on_hover_text_at_pointer(track.describe(value));
        }
    }
}
