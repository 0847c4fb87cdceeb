//! Sentences, labels and legends.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::{Color32, FontId, Galley, Label, Rect, RichText, Sense, Ui, vec2};
use ptrace_analyzer::present::palette::{self, Color};
use ptrace_analyzer::present::story::Fact;
use ptrace_analyzer::present::text::printable;

use crate::theme;

/// Small print.
pub fn note(ui: &mut Ui, text: &str) {
    ui.add(Label::new(RichText::new(printable(text)).size(12.5).weak()).wrap());
}

/// Wrapped text in a color of the palette.
pub fn sentence(ui: &mut Ui, color: Color, text: &str) {
    ui.add(Label::new(RichText::new(printable(text)).color(theme::color(ui, color))).wrap());
}

/// Text laid out on one line, which ends in an ellipsis if it is wider than `width`.
pub fn one_line(ui: &Ui, text: &str, size: f32, color: Color32, width: f32) -> Arc<Galley> {
    let mut job = LayoutJob::simple_singleline(text.into(), FontId::proportional(size), color);
    job.wrap = TextWrapping::truncate_at_width(width);
    ui.painter().layout_job(job)
}

pub fn facts(ui: &mut Ui, facts: &[Fact]) {
    for Fact { name, value, color } in facts {
        fact(ui, name, value, *color);
    }
}

/// A name in a column of its own, and beside it a value that wraps.
fn fact(ui: &mut Ui, name: &str, value: &str, color: Color) {
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width(104.0);
            ui.weak(name);
        });
        ui.vertical(|ui| sentence(ui, color, value));
    });
}

pub fn legend<'a>(ui: &mut Ui, entries: impl IntoIterator<Item = (&'a str, Color)>) {
    ui.horizontal_wrapped(|ui| {
        for (name, color) in entries.into_iter().filter(|(name, _)| !name.is_empty()) {
            let label = one_line(
                ui,
                &printable(name),
                12.5,
                ui.visuals().weak_text_color(),
                ui.max_rect().width() - 20.0,
            );
            let (rect, _) = ui.allocate_exact_size(label.size() + vec2(19.0, 0.0), Sense::hover());
            let swatch = Rect::from_center_size(rect.left_center() + vec2(5.0, 0.0), vec2(10.0, 10.0));
            ui.painter().rect_filled(swatch, 2, theme::color(ui, color));
            ui.painter().galley(rect.min + vec2(15.0, 0.0), label, Color32::PLACEHOLDER);
        }
    });
}

pub fn progress(ui: &mut Ui, doing: &str, fraction: f32) {
    ui.label(printable(doing));
    let bar =
        egui::ProgressBar::new(fraction).desired_height(8.0).desired_width(ui.available_width().min(420.0));
    ui.add(bar.fill(theme::color(ui, palette::ACCENT)));
}
