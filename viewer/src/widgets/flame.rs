//! The flame graph. A click on a bar widens it to the whole graph.

use egui::{Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};
use ptrace_analyzer::present::inside::flame::{self, LEGEND, ROW_HEIGHT};
use ptrace_analyzer::present::text::printable;
use ptrace_analyzer::summary::FlameBar;

use super::{legend, one_line};
use crate::theme;

/// `focus` is the bar that fills the width; a click on it goes back to the whole.
pub fn flame_graph(ui: &mut Ui, bars: &[FlameBar], whole_s: f64, focus: &mut Option<usize>) {
    legend(ui, LEGEND);
    let (from_s, shown_s) =
        focus.and_then(|index| bars.get(index)).map_or((0.0, whole_s), |bar| (bar.start_s, bar.time_s));
    let (row, rows) = (ROW_HEIGHT as f32, bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(0));
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), row * rows as f32), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Figure, true, "Flame graph"));
    let x_of =
        |seconds: f64| rect.left() + rect.width() * ((seconds - from_s) / shown_s).clamp(0.0, 1.0) as f32;
    let mut hovered = None;
    for (index, bar) in bars.iter().enumerate() {
        let top = rect.top() + row * bar.depth as f32;
        let area = Rect::from_min_max(
            pos2(x_of(bar.start_s), top),
            pos2(x_of(bar.start_s + bar.time_s) - 1.0, top + row - 1.0),
        );
        if area.width() <= 0.0 || !ui.is_rect_visible(area) {
            continue;
        }
        let ((color, opacity), ink) = (flame::paint(bar), ui.visuals().text_color());
        ui.painter().rect_filled(area, 2, theme::color(ui, color).gamma_multiply(opacity as f32));
        if area.width() > 30.0 {
            let label = one_line(ui, &printable(&bar.function), 12.0, ink, area.width() - 8.0);
            ui.painter().galley(pos2(area.left() + 4.0, area.center().y - label.size().y / 2.0), label, ink);
        }
        if response.hover_pos().is_some_and(|pointer| area.contains(pointer)) {
            ui.painter().rect_stroke(area, 2, (1.0, ink), egui::StrokeKind::Inside);
            hovered = Some(index);
        }
    }
    let response = match hovered {
        Some(index) => response.on_hover_text_at_pointer(flame::tip(&bars[index], whole_s)),
        None => response,
    };
    if response.clicked() {
        *focus = hovered.filter(|_| hovered != *focus);
    }
}
