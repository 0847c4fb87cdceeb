//! What the window shows while nothing is open, and while something is being opened.

use std::path::{Path, PathBuf};

use egui::{Label, RichText, Ui};
use ptrace_analyzer::present::palette;
use ptrace_analyzer::present::text::printable;

use crate::action::{Action, Purpose};
use crate::document::name_of;
use crate::examples::EXAMPLES;
use crate::widgets::{self, card, clickable, note, sentence};

pub fn ui(ui: &mut Ui, recent: &[PathBuf], actions: &mut Vec<Action>) {
    widgets::page(ui, "start", |ui| {
        widgets::centered(ui, 680.0, |ui| {
            ui.add_space(28.0);
            ui.label(RichText::new("See where an MPI run's time went").size(28.0));
            ui.horizontal(|ui| {
                actions.extend(
                    ui.button("Open a trace or a study…").clicked().then_some(Action::Choose(Purpose::Open)),
                );
                ui.weak("or drop one on this window. To record one:");
                ui.monospace("ptrace-run mpirun -n 4 ./app");
            });
            ui.add_space(8.0);
            card(ui, "Examples", "", |ui| {
                for example in &EXAMPLES {
                    let entry = clickable(ui, &format!("Open {}", example.name), |ui| {
                        sentence(ui, palette::ACCENT, example.title);
                        note(ui, example.description);
                    });
                    actions.extend(entry.clicked().then_some(Action::OpenExample(example.name)));
                }
            });
            if !recent.is_empty() {
                card(ui, "Recent", "", |ui| recent.iter().for_each(|path| recent_entry(ui, path, actions)));
            }
        });
    });
}

fn recent_entry(ui: &mut Ui, path: &Path, actions: &mut Vec<Action>) {
    let entry = clickable(ui, &format!("Reopen {}", name_of(path)), |ui| {
        ui.horizontal(|ui| {
            ui.add(Label::new(RichText::new(name_of(path)).color(ui.visuals().hyperlink_color)).truncate());
            let folder = path.parent().unwrap_or(path).to_string_lossy();
            ui.add(Label::new(RichText::new(printable(&folder)).weak()).truncate());
        });
    });
    actions.extend(entry.clicked().then(|| Action::Use(Purpose::Open, path.into())));
}

/// Returns whether the user gave up.
pub fn loading(ui: &mut Ui, name: &str, fraction: f32) -> bool {
    let mut is_cancelled = false;
    widgets::centered(ui, 420.0, |ui| {
        ui.add_space(ui.available_height() * 0.35);
        widgets::progress(ui, &format!("Opening {name}"), fraction);
        note(ui, "A trace is analyzed once; after that it opens at once.");
        is_cancelled = ui.button("Cancel").clicked();
    });
    is_cancelled
}
