//! The window's look, in light and dark, from the palette that the report uses too.

use egui::{Color32, Context, FontDefinitions, FontFamily, FontId, Stroke, TextStyle, Theme, Ui, vec2};
use ptrace_analyzer::present::palette::{self, Color};

/// A color of the palette in the current theme.
pub fn color(ui: &Ui, color: Color) -> Color32 {
    shade(color, ui.visuals().dark_mode)
}

pub fn shade(color: Color, dark: bool) -> Color32 {
    let [red, green, blue] = color.rgb(dark);
    Color32::from_rgb(red, green, blue)
}

pub fn install(ctx: &Context) {
    // The proportional font lacks arrows and triangles, which the monospace one has.
    let mut fonts = FontDefinitions::default();
    fonts.families.entry(FontFamily::Proportional).or_default().push("Hack".into());
    ctx.set_fonts(fonts);
    for theme in [Theme::Light, Theme::Dark] {
        ctx.style_mut_of(theme, |style| restyle(style, theme == Theme::Dark));
    }
}

fn restyle(style: &mut egui::Style, dark: bool) {
    style.text_styles.extend([
        (TextStyle::Small, FontId::proportional(12.0)),
        (TextStyle::Body, FontId::proportional(14.0)),
        (TextStyle::Button, FontId::proportional(14.0)),
        (TextStyle::Heading, FontId::proportional(18.0)),
        (TextStyle::Monospace, FontId::monospace(12.5)),
    ]);
    style.spacing.item_spacing = vec2(8.0, 6.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.scroll = egui::style::ScrollStyle {
        foreground_color: true,
        floating_width: 4.0,
        dormant_handle_opacity: 0.25,
        dormant_background_opacity: 0.0,
        ..egui::style::ScrollStyle::thin()
    };
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.15;

    let [surface, rule, text, accent] =
        [palette::SURFACE, palette::RULE, palette::TEXT, palette::ACCENT].map(|color| shade(color, dark));
    let visuals = &mut style.visuals;
    visuals.panel_fill = shade(palette::BACKGROUND, dark);
    visuals.faint_bg_color = visuals.panel_fill;
    visuals.extreme_bg_color = rule;
    visuals.text_edit_bg_color = Some(surface.lerp_to_gamma(rule, 0.45));
    visuals.window_fill = surface;
    visuals.window_stroke = Stroke::new(1.0, rule);
    visuals.weak_text_color = Some(shade(palette::MUTED, dark));
    visuals.hyperlink_color = accent;
    visuals.warn_fg_color = shade(palette::WARNING, dark);
    visuals.error_fg_color = shade(palette::BAD, dark);
    visuals.selection.bg_fill = surface.lerp_to_gamma(accent, 0.28);
    visuals.selection.stroke = Stroke::new(1.0, text);
    // A blinking cursor would repaint an idle window.
    visuals.text_cursor.blink = false;

    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke = Stroke::new(1.0, rule);
    widgets.noninteractive.fg_stroke.color = text;
    widgets.inactive.fg_stroke.color = text;
    widgets.inactive.weak_bg_fill = surface.lerp_to_gamma(rule, 0.75);
    widgets.inactive.bg_fill = rule;
    widgets.hovered.weak_bg_fill = rule.lerp_to_gamma(accent, 0.15);
    for state in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active, &mut widgets.open] {
        state.corner_radius = 4.into();
    }
}
