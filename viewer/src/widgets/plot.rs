//! Draws the report's line and point charts in the window.

use egui::{CursorIcon, Role, Ui, WidgetInfo};
use egui_plot::{GridMark, Line, LineStyle, PlotPoint, Points};
use ptrace_analyzer::present::palette;
use ptrace_analyzer::present::svg::{Axis, Mark, Plot, Point, Series};

use super::legend;
use crate::theme;

/// How near the pointer must be to a point, in pixels.
const REACH: f32 = 14.0;

/// Returns the series and the point that was clicked, among those for which `is_clickable` holds.
pub fn plot<'a>(
    ui: &mut Ui,
    chart: &'a Plot,
    height: f32,
    is_clickable: impl Fn((&Series, &Point)) -> bool,
) -> Option<(&'a Series, &'a Point)> {
    if chart.series.iter().any(|series| !series.name.is_empty()) {
        legend(ui, chart.series.iter().map(|series| (series.name.as_str(), series.color)));
    }
    let dark = ui.visuals().dark_mode;
    let description = format!("{} against {}", chart.y.title, chart.x.title);
    // The plot's own coordinates run from 0 to 1, so that the axes are those of the report.
    let shown = egui_plot::Plot::new(ui.auto_id_with(&description))
        .height(height)
        .default_x_bounds(-0.03, 1.05)
        .default_y_bounds(-0.04, 1.06)
        .x_axis_label(&chart.x.title)
        .y_axis_label(&chart.y.title)
        .y_axis_min_width(48.0)
        .x_grid_spacer(|_| marks(&chart.x))
        .y_grid_spacer(|_| marks(&chart.y))
        .x_axis_formatter(|mark, _| label(&chart.x, mark))
        .y_axis_formatter(|mark, _| label(&chart.y, mark))
        .grid_color(theme::color(ui, palette::RULE))
        .grid_fade(0.0)
        .show_background(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_drag(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .show(ui, |plot| chart.series.iter().for_each(|series| draw(plot, chart, series, dark)));
    shown.response.widget_info(|| WidgetInfo::labeled(Role::Figure, true, &description));

    let pointer = shown.response.hover_pos()?;
    let on_screen = |point: &Point| {
        chart.place(point).map(|[x, y]| shown.transform.position_from_point(&PlotPoint::new(x, y)))
    };
    let (series, point, center) = (chart.series.iter())
        .flat_map(|series| series.points.iter().map(move |point| (series, point)))
        .filter(|(.., point)| !point.tip.is_empty())
        .filter_map(|(series, point)| Some((series, point, on_screen(point)?)))
        .filter(|(.., center)| center.distance(pointer) < REACH)
        .min_by(|a, b| a.2.distance(pointer).total_cmp(&b.2.distance(pointer)))?;
    ui.painter().circle_stroke(center, 6.5, (1.5, ui.visuals().text_color()));

    let response = shown.response.on_hover_text_at_pointer(&point.tip);
    (is_clickable((series, point)) && response.on_hover_cursor(CursorIcon::PointingHand).clicked())
        .then_some((series, point))
}

fn draw(plot: &mut egui_plot::PlotUi<'_>, chart: &Plot, series: &Series, dark: bool) {
    let color = theme::shade(series.color, dark);
    let places: Vec<[f64; 2]> = series.points.iter().filter_map(|point| chart.place(point)).collect();
    if series.mark.has_line() {
        let style = if series.mark == Mark::Dashed { LineStyle::dashed_dense() } else { LineStyle::Solid };
        plot.line(Line::new("", places.clone()).color(color).width(1.8).style(style));
    }
    if series.mark.has_dots() {
        for ends in series.points.iter().filter_map(|point| chart.error_bar(point)) {
            plot.line(Line::new("", ends.to_vec()).color(color).width(1.2));
        }
        plot.points(Points::new("", places).color(color).radius(4.0).filled(series.mark != Mark::Rings));
    }
}

fn marks(axis: &Axis) -> Vec<GridMark> {
    axis.marks.iter().map(|(value, _)| GridMark { value: axis.fraction(*value), step_size: 1.0 }).collect()
}

fn label(axis: &Axis, mark: GridMark) -> String {
    let found = axis.marks.iter().find(|(value, _)| axis.fraction(*value) == mark.value);
    found.map(|(_, label)| label.clone()).unwrap_or_default()
}
