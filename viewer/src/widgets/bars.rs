//! Draws the report's stacked bars in the window.

use egui::{Align2, FontId, Rangef, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};
use ptrace_analyzer::present::svg::StackedBars;
use ptrace_analyzer::present::text::{printable, shortened};

use super::{legend, one_line};
use crate::theme;

const FONT_SIZE: f32 = 12.0;
/// Bars at least this far apart all have their labels.
const LABEL_PITCH: f32 = 14.0;
const AXIS_HEIGHT: f32 = 20.0;

/// The bars get thinner to stay within `max_height`.
pub fn stacked_bars(ui: &mut Ui, chart: &StackedBars, max_height: f32) {
    if chart.parts.len() > 1 {
        legend(ui, chart.parts.iter().map(|(name, color)| (name.as_str(), *color)));
    }
    let ink = ui.visuals().weak_text_color();
    let labels: Vec<_> = chart
        .bars
        .iter()
        .map(|bar| one_line(ui, &shortened(&printable(&bar.label), 24), FONT_SIZE, ink, 200.0))
        .collect();
    let label_width = labels.iter().map(|label| label.size().x).fold(0.0, f32::max) + 8.0;
    let pitch = (max_height / chart.bars.len() as f32).clamp(3.0, 36.0).floor();
    let size = vec2(ui.available_width(), pitch * chart.bars.len() as f32 + AXIS_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Figure, true, &chart.title));

    let axis = chart.axis();
    let span = Rangef::new(rect.left() + label_width, rect.right() - 20.0);
    let x_of = |value: f64| span.min + span.span() * axis.fraction(value) as f32;
    let bottom = rect.bottom() - AXIS_HEIGHT;
    let painter = ui.painter();
    for (value, label) in &axis.marks {
        painter.vline(x_of(*value), Rangef::new(rect.top(), bottom + 3.0), ui.visuals().window_stroke);
        painter.text(
            pos2(x_of(*value), bottom + 4.0),
            Align2::CENTER_TOP,
            label,
            FontId::proportional(FONT_SIZE),
            ink,
        );
    }
    let (mut hovered, mut free_from) = (None, rect.top());
    for (index, (bar, label)) in chart.bars.iter().zip(labels).enumerate() {
        let row = Rangef::new(rect.top() + pitch * index as f32, rect.top() + pitch * (index + 1) as f32);
        // Where not all labels fit, that of an empty row would pass for its neighbor's.
        if pitch >= LABEL_PITCH || row.min >= free_from && bar.values.iter().any(|&value| value != 0.0) {
            free_from = row.min + LABEL_PITCH;
            painter.galley(
                pos2(span.min - 8.0 - label.size().x, row.center() - label.size().y / 2.0),
                label,
                ink,
            );
        }
        let band = row.shrink(pitch * 0.1);
        for (from, to, color) in chart.pieces(bar) {
            // A histogram's rare classes are often the ones that matter.
            let end = x_of(to).max(x_of(from) + if chart.parts.len() == 1 { 2.0 } else { 0.0 });
            painter.rect_filled(Rect::from_x_y_ranges(x_of(from)..=end, band), 0, theme::color(ui, color));
        }
        if response.hover_pos().is_some_and(|pointer| row.min <= pointer.y && pointer.y < row.max) {
            let outline = Rect::from_x_y_ranges(span, band);
            painter.rect_stroke(outline, 0, (1.0, ui.visuals().text_color()), egui::StrokeKind::Outside);
            hovered = Some(index);
        }
    }
    if let Some(index) = hovered {
        response.on_hover_text_at_pointer(&chart.bars[index].tip);
    }
}
