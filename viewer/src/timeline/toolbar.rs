//! The controls above the timeline, and its legend.

use std::sync::Arc;

use egui::{Align, Button, Id, Key, Layout, Sense, TextEdit, Ui, vec2};
use ptrace_analyzer::index::{Analyzed, Direction, SiteFilter};
use ptrace_analyzer::present::{text, units};

use super::TimelineView;
use super::coloring::ColorBy;
use super::tracks::Track;

/// What a search finds.
#[derive(Clone, Copy)]
pub struct Matches {
    calls: u64,
    spans: bool,
}

impl Matches {
    pub fn new(analyzed: &Analyzed, filter: &SiteFilter) -> Self {
        let sites = analyzed.summary.sites.iter().filter(|site| filter.matches[site.site_id.index()]);
        let spans = filter.matches[analyzed.run.sites.len()..].contains(&true);
        Self { calls: sites.map(|site| site.calls).sum(), spans }
    }

    fn any(self) -> bool {
        self.calls > 0 || self.spans
    }
}

impl TimelineView {
    pub(super) fn toolbar(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            self.navigation_buttons(ui);
            ui.separator();
            self.display_buttons(ui);
            if !self.options.compact {
                ui.separator();
                self.search_box(ui);
            }
        });
        for failure in [&self.artist.failure, &self.inspector.failure].into_iter().flatten().take(1) {
            ui.colored_label(ui.visuals().error_fg_color, text::printable(failure));
        }
    }

    fn navigation_buttons(&mut self, ui: &mut Ui) {
        let mut button = |enabled, label: &str, help: &str| {
            ui.add_enabled(enabled, Button::new(label))
                .on_hover_text(help)
                .on_disabled_hover_text(help)
                .clicked()
        };
        if button(!self.history.is_empty(), "Back", "The view before this one (Backspace)") {
            self.go_back();
        }
        if button(true, "Whole run", "All ranks, from start to end (Home)") {
            self.show_whole_run();
        }
        let help = "Click a call, or drag out a range with Shift or on the ruler (F)";
        if button(self.can_zoom_to_selection(), "Zoom to selection", help) {
            self.zoom_to_selection();
        }
    }

    fn display_buttons(&mut self, ui: &mut Ui) {
        let options = &mut self.options;
        ui.selectable_value(&mut options.color_by, ColorBy::Part, "By part")
            .on_hover_text("Color by cause: compute, communication, synchronization and I/O");
        ui.selectable_value(&mut options.color_by, ColorBy::Function, "By function")
            .on_hover_text("Color by MPI function");
        ui.separator();
        ui.toggle_value(&mut options.critical_path, "Critical path")
            .on_hover_text("The chain of work that sets the run's length (C)");
        let was_by_host = options.by_host;
        ui.menu_button("Show ▾", |ui| {
            ui.checkbox(&mut options.messages, "Messages");
            ui.checkbox(&mut options.collectives, "Collectives");
            ui.checkbox(&mut options.by_host, "Ranks grouped by host");
            if !options.compact {
                ui.separator();
                ui.checkbox(&mut options.computing_track, "Ranks computing");
                for (track, is_shown, name) in [
                    (Track::Cpu, &mut options.cpu_track, "CPU use"),
                    (Track::Memory, &mut options.memory_track, "Memory use"),
                ] {
                    if self.known_tracks.contains(&track) {
                        ui.checkbox(is_shown, name);
                    }
                }
            }
        });
        if options.by_host != was_by_host {
            self.arrange_rows();
        }
    }

    pub(super) fn search_id(&self) -> Id {
        Id::unique(("timeline search", Arc::as_ptr(&self.analyzed).addr()))
    }

    fn search_box(&mut self, ui: &mut Ui) {
        let id = self.search_id();
        let edit = TextEdit::singleline(&mut self.search).id(id).hint_text("Find function or site");
        let field = ui.add(edit.desired_width(160.0).char_limit(200)).accessible_name("Find");
        let mut direction = None;
        if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            let backward = ui.input(|input| input.modifiers.shift);
            direction = Some(if backward { Direction::Backward } else { Direction::Forward });
            field.request_focus();
        }
        for (arrow, name, way) in [("←", "Previous", Direction::Backward), ("→", "Next", Direction::Forward)]
        {
            let button = ui.add_enabled(self.matches.is_some_and(Matches::any), Button::new(arrow));
            if button.accessible_name(name).on_hover_text(format!("{name} match")).clicked() {
                direction = Some(way);
            }
        }
        if let Some(matches) = self.matches {
            if !matches.any() {
                ui.colored_label(ui.visuals().warn_fg_color, "no match");
            } else if matches.calls > 0 {
                ui.weak(units::counted(matches.calls, "call"));
            }
        }
        if field.changed() {
            ui.ctx().request_repaint();
        }
        if let Some(direction) = direction {
            self.find_next(direction);
        }
    }

    /// Always one line high, so that the lanes do not move when its text changes.
    pub(super) fn legend(&mut self, ui: &mut Ui) {
        let size = vec2(ui.available_width(), ui.spacing().interact_size.y + 4.0);
        ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
            ui.set_min_size(size);
            ui.style_mut().override_text_style = Some(egui::TextStyle::Small);
            ui.spacing_mut().item_spacing.x = 4.0;
            self.status(ui);
            let rest = ui.available_rect_before_wrap();
            let mut ui = ui.new_child(
                egui::UiBuilder::new().max_rect(rest).layout(Layout::left_to_right(Align::Center)),
            );
            ui.shrink_clip_rect(rest);
            for (name, color) in &self.coloring.legend {
                let (swatch, _) = ui.allocate_exact_size(vec2(10.0, 10.0), Sense::hover());
                ui.painter().rect_filled(swatch, 2.0, *color);
                ui.label(text::printable(name.strip_prefix("MPI_").unwrap_or(name)));
                ui.add_space(6.0);
            }
            if self.options.color_by == ColorBy::Function {
                ui.weak(if ui.visuals().dark_mode { "darker: waiting" } else { "paler: waiting" });
            }
        });
    }

    /// What the picture leaves out. Laid out from the right.
    fn status(&mut self, ui: &mut Ui) {
        let Some(picture) = &self.picture else { return };
        let links = &picture.links;
        if picture.request.shares_rows() {
            ui.selectable_value(&mut self.options.stragglers, true, "straggler")
                .on_hover_text("At each moment, the rank that computes most and waits least");
            ui.selectable_value(&mut self.options.stragglers, false, "mean");
            ui.weak("Ranks share rows (Ctrl+wheel parts them). Show their");
        } else if self.options.messages && (links.messages.len() as u64) < links.message_count {
            let about = if links.count_is_rounded { "about " } else { "" };
            let (shown, all) = (units::count(links.messages.len() as u64), units::count(links.message_count));
            ui.weak(format!("{shown} of {about}{all} messages shown")).on_hover_text(
                "In each part of the screen, the one with the longest wait. Zoom in to see all.",
            );
        }
    }
}
