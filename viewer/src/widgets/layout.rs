//! The page, and the cards, bars and boxes on it.

use egui::{
    Align, Color32, Frame, Label, Layout, Margin, Rect, Response, RichText, ScrollArea, Sense, Shape, Ui,
    UiBuilder, vec2,
};
use ptrace_analyzer::present::palette::{self, Color};
use ptrace_analyzer::present::story::Fact;
use ptrace_analyzer::present::text::printable;

use super::{note, sentence};
use crate::theme;

/// A view that scrolls as a whole.
pub fn page(ui: &mut Ui, name: &str, content: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().id_salt(name).auto_shrink(false).content_margin(Margin::same(12)).show(ui, |ui| {
        ui.spacing_mut().item_spacing = vec2(10.0, 10.0);
        content(ui);
    });
}

/// A page of its own along the right edge.
pub fn side_page(ui: &mut Ui, name: &str, width: f32, content: impl FnOnce(&mut Ui)) {
    let panel = egui::Panel::right(name)
        .exact_size(width)
        .resizable(false)
        .show_separator_line(false)
        .frame(Frame::new());
    panel.show(ui, |ui| page(ui, name, content));
}

/// Cards of equal height beside each other, each with its title and caption.
pub fn cards<const N: usize>(ui: &mut Ui, headings: [(&str, &str); N], content: impl FnOnce(&mut [Ui; N])) {
    let (room, frame) = (ui.available_rect_before_wrap(), surface(ui));
    let margin = frame.total_margin();
    let pitch = (room.width() + ui.spacing().item_spacing.x) / N as f32;
    let size = vec2(pitch - ui.spacing().item_spacing.x, room.height().max(100.0));
    let inner = |index: usize| {
        Rect::from_min_size(room.min + vec2((pitch * index as f32).floor(), 0.0), size) - margin
    };
    // The frames lie behind the content, whose height is not known yet.
    let background = ui.painter().add(Shape::Noop);
    let mut insides: [Ui; N] = std::array::from_fn(|index| {
        let (title, caption) = headings[index];

        let mut inside = ui.new_child(
            UiBuilder::new().id_salt(title).max_rect(inner(index)).layout(Layout::top_down(Align::Min)),
        );
        inside.spacing_mut().item_spacing = vec2(8.0, 5.0);
        inside.heading(printable(title));
        if !caption.is_empty() {
            note(&mut inside, caption);
        }
        inside
    });
    content(&mut insides);
    let bottom = insides.iter().map(|inside| inside.min_rect().bottom()).fold(room.top(), f32::max);
    let frames = (0..N).map(|index| frame.paint(inner(index).with_max_y(bottom)));
    ui.painter().set(background, Shape::Vec(frames.collect()));
    ui.advance_cursor_after_rect(room.with_max_y(bottom + margin.bottom));
}

fn surface(ui: &Ui) -> Frame {
    Frame::new()
        .fill(theme::color(ui, palette::SURFACE))
        .stroke(ui.visuals().window_stroke)
        .corner_radius(6)
        .inner_margin(Margin::symmetric(14, 10))
}

/// For a bar along the window's top.
pub fn bar_frame(ui: &Ui) -> Frame {
    Frame::new().fill(theme::color(ui, palette::SURFACE)).inner_margin(Margin::symmetric(12, 6))
}

/// A titled box as wide as the room that it has. `caption` says how to read it, and may be empty.
pub fn card<R: Default>(ui: &mut Ui, title: &str, caption: &str, content: impl FnOnce(&mut Ui) -> R) -> R {
    let mut result = R::default();
    cards(ui, [(title, caption)], |[inside]| result = content(inside));
    result
}

/// A row of large figures, each above its name.
pub fn figures(ui: &mut Ui, figures: &[Fact]) {
    ui.columns(figures.len(), |columns| {
        for (ui, figure) in columns.iter_mut().zip(figures) {
            surface(ui).inner_margin(Margin::symmetric(14, 7)).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                ui.add(
                    Label::new(RichText::new(&figure.value).size(22.0).color(theme::color(ui, figure.color)))
                        .truncate(),
                );
                ui.add(Label::new(RichText::new(figure.name).size(12.5).weak()).truncate());
            });
        }
    });
}

/// Makes all of `content` one button, which lights up under the pointer.
pub fn clickable(ui: &mut Ui, name: &str, content: impl FnOnce(&mut Ui)) -> Response {
    let framed = |ui: &mut Ui| {
        let fill = if ui.response().hovered() || ui.response().has_focus() {
            ui.visuals().selection.bg_fill.gamma_multiply(0.5)
        } else {
            Color32::TRANSPARENT
        };
        Frame::new().fill(fill).corner_radius(4).inner_margin(Margin::symmetric(8, 5)).show(ui, |ui| {
            ui.take_available_width();
            content(ui);
        });
    };
    let response = ui.scope_builder(UiBuilder::new().sense(Sense::click()), framed).response;
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, printable(name)));
    response.on_hover_cursor(egui::CursorIcon::PointingHand)
}

/// A column of at most `width` in the middle of the room.
pub fn centered(ui: &mut Ui, width: f32, content: impl FnOnce(&mut Ui)) {
    let room = ui.available_rect_before_wrap();
    let column = room.shrink2(vec2(((room.width() - width) / 2.0).max(0.0).floor(), 0.0));
    ui.scope_builder(UiBuilder::new().max_rect(column), content);
}

/// A sentence with a button at the right end. Returns whether that was clicked.
pub fn banner(ui: &mut Ui, color: Color, text: &str, button: &str) -> bool {
    let content = |ui: &mut Ui| {
        let is_clicked = ui.button(button).clicked();
        ui.vertical(|ui| {
            ui.add_space(3.0);
            sentence(ui, color, text);
        });
        is_clicked
    };
    ui.with_layout(Layout::right_to_left(Align::Min), content).inner
}

/// A box in the middle of the window that holds all input until it is closed.
pub fn modal<R>(
    ctx: &egui::Context,
    name: &str,
    content: impl FnOnce(&mut Ui) -> R,
) -> egui::ModalResponse<R> {
    let frame = Frame::popup(&ctx.global_style()).inner_margin(Margin::same(16));
    egui::Modal::new(egui::Id::unique(name)).frame(frame).show(ctx, content)
}
