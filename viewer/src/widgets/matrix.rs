//! Draws the communication matrix as a heat map.

use egui::{Align2, CursorIcon, FontId, Mesh, Rect, Role, Sense, StrokeKind, Ui, WidgetInfo, pos2, vec2};
use ptrace_analyzer::present::matrix::{Matrix, Metric, Wiring};
use ptrace_analyzer::present::palette::{self, heat_opacity};
use ptrace_analyzer::present::text::printable;

use super::one_line;
use crate::theme;

const FONT_SIZE: f32 = 12.0;
const TOP: f32 = 36.0;
const SCALE_WIDTH: f32 = 96.0;
/// Cells at least this wide have their value written in them.
const WIDTH_FOR_VALUES: f32 = 58.0;
const WIDTH_FOR_NAMES: f32 = 32.0;

/// Returns the row and column that was clicked.
pub fn matrix(
    ui: &mut Ui,
    matrix: &Matrix,
    metric: Metric,
    max_side: f32,
    is_clickable: bool,
) -> Option<(usize, usize)> {
    let (ink, font) = (ui.visuals().weak_text_color(), FontId::proportional(FONT_SIZE));
    let widths = matrix
        .senders
        .iter()
        .chain(&matrix.receivers)
        .map(|block| one_line(ui, &block.label, FONT_SIZE, ink, 200.0).size().x);
    let label_width = widths.fold(0.0, f32::max) + 10.0;
    let left = label_width + 18.0;
    let side = (ui.available_width() - left - SCALE_WIDTH).min(max_side).max(60.0);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), TOP + side), Sense::click());
    let area = Rect::from_min_size(rect.min + vec2(left, TOP), vec2(side, side));
    let size = vec2(side / matrix.receivers.len() as f32, side / matrix.senders.len() as f32);
    let cell = |row: usize, column: usize| {
        Rect::from_min_size(area.min + size * vec2(column as f32, row as f32), size)
    };
    let largest = matrix.largest(metric);
    response.widget_info(|| {
        WidgetInfo::labeled(Role::Figure, true, format!("Matrix up to {}", metric.readable(largest)))
    });

    let painter = ui.painter();
    painter.text(pos2(area.center().x, rect.top()), Align2::CENTER_TOP, "Receiver", font.clone(), ink);
    let sender = one_line(ui, "Sender", FONT_SIZE, ink, side);
    let start = pos2(rect.left(), area.center().y + sender.size().x / 2.0);
    painter.add(egui::epaint::TextShape::new(start, sender, ink).with_angle(-std::f32::consts::FRAC_PI_2));
    for (column, block) in matrix.receivers.iter().enumerate().step_by((label_width / size.x).ceil() as usize)
    {
        painter.text(
            cell(0, column).center_top() - vec2(0.0, 3.0),
            Align2::CENTER_BOTTOM,
            &block.label,
            font.clone(),
            ink,
        );
    }
    for (row, block) in matrix.senders.iter().enumerate().step_by((16.0 / size.y).ceil() as usize) {
        painter.text(
            cell(row, 0).left_center() - vec2(5.0, 0.0),
            Align2::RIGHT_CENTER,
            &block.label,
            font.clone(),
            ink,
        );
    }

    match metric {
        Metric::Transport => paint_transports(ui, matrix, area, cell),
        _ => paint_amounts(ui, matrix, metric, area, cell),
    }

    let place = (response.hover_pos().filter(|pointer| area.contains(*pointer))? - area.min) / size;
    let (row, column) = (
        (place.y as usize).min(matrix.senders.len() - 1),
        (place.x as usize).min(matrix.receivers.len() - 1),
    );
    painter.rect_stroke(cell(row, column), 0, (1.5, ui.visuals().text_color()), StrokeKind::Outside);
    let response = response.on_hover_text_at_pointer(matrix.tip(row, column));
    (is_clickable && response.on_hover_cursor(CursorIcon::PointingHand).clicked()).then_some((row, column))
}

fn paint_amounts(ui: &Ui, matrix: &Matrix, metric: Metric, area: Rect, cell: impl Fn(usize, usize) -> Rect) {
    let (painter, ink, font) =
        (ui.painter(), ui.visuals().weak_text_color(), FontId::proportional(FONT_SIZE));
    let largest = matrix.largest(metric);
    let (paper, accent) = (theme::color(ui, palette::BACKGROUND), theme::color(ui, palette::ACCENT));
    let heat = |share: f64| paper.lerp_to_gamma(accent, heat_opacity(share) as f32);
    let mut mesh = Mesh::default();
    mesh.add_colored_rect(area, paper);
    // Waiting in collectives belongs to no pair, so a cell with only their traffic has no figure for it.
    let cells =
        || matrix.used_cells().filter(|(.., traffic)| traffic.count > 0 || traffic.is_implied(metric));
    for (row, column, traffic) in cells() {
        mesh.add_colored_rect(cell(row, column), heat(traffic.value(metric) / largest));
        if traffic.is_implied(metric) {
            let (corner, first) = (cell(row, column).right_top(), mesh.vertices.len() as u32);
            let notch = (cell(row, column).width() / 2.5).min(12.0);
            for offset in [vec2(-notch, 0.0), vec2(0.0, 0.0), vec2(0.0, notch)] {
                mesh.colored_vertex(corner + offset, theme::color(ui, palette::WARNING));
            }
            mesh.add_triangle(first, first + 1, first + 2);
        }
    }
    let scale = Rect::from_min_size(area.right_top() + vec2(14.0, 0.0), vec2(12.0, area.height().min(150.0)));
    for step in 0..scale.height() as u8 {
        let stripe = Rect::from_min_size(scale.min + vec2(0.0, step.into()), vec2(scale.width(), 1.0));
        mesh.add_colored_rect(stripe, heat(1.0 - f64::from(f32::from(step) / scale.height())));
    }
    painter.add(mesh);
    painter.text(
        scale.right_top() + vec2(5.0, 0.0),
        Align2::LEFT_TOP,
        metric.readable(largest),
        font.clone(),
        ink,
    );
    painter.text(scale.right_bottom() + vec2(5.0, 0.0), Align2::LEFT_BOTTOM, "0", font.clone(), ink);
    for (row, column, traffic) in cells().filter(|_| cell(0, 0).width() >= WIDTH_FOR_VALUES) {
        let value = traffic.value(metric);
        let color = theme::color(ui, if value > 0.65 * largest { palette::SURFACE } else { palette::TEXT });
        painter.text(
            cell(row, column).center(),
            Align2::CENTER_CENTER,
            metric.readable(value),
            font.clone(),
            color,
        );
    }
}

fn paint_transports(ui: &Ui, matrix: &Matrix, area: Rect, cell: impl Fn(usize, usize) -> Rect) {
    let (painter, paper) = (ui.painter(), theme::color(ui, palette::BACKGROUND));
    let mut mesh = Mesh::default();
    mesh.add_colored_rect(area, paper);
    for (row, column, wiring) in matrix.wired_cells() {
        let color = theme::color(ui, Wiring::color_of(wiring.medium));
        mesh.add_colored_rect(cell(row, column), paper.lerp_to_gamma(color, wiring.opacity() as f32));
    }
    painter.add(mesh);
    for (row, column, wiring) in matrix.wired_cells().filter(|_| cell(0, 0).width() >= WIDTH_FOR_NAMES) {
        let (place, ink) =
            (cell(row, column), theme::color(ui, if wiring.used { palette::SURFACE } else { palette::TEXT }));
        let name = one_line(ui, &printable(wiring.short_name()), FONT_SIZE, ink, place.width());
        painter.galley(place.center() - name.size() / 2.0, name, ink);
    }
}
