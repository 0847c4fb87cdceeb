//! The bar along the top, the keys that work everywhere, and the list of shortcuts.

use std::path::PathBuf;

use egui::{Align, Button, Context, Grid, Key, KeyboardShortcut, Label, Layout, Modifiers, RichText, Ui};
use ptrace_analyzer::present::text::{printable, shortened};

use crate::action::{Action, Format, Purpose, View};
use crate::{timeline, widgets};

const OPEN: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::O);
const EXPORT: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::E);
const CLOSE: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::W);
const QUIT: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::Q);
const DIGITS: [Key; 8] =
    [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8];

const SHORTCUTS: &[(&str, &str)] = &[
    ("1 to 8", "Switch the view"),
    ("Ctrl+O", "Open a trace or a study"),
    ("Ctrl+E", "Export an HTML report"),
    ("Ctrl+W", "Close"),
    ("Ctrl+Q", "Quit"),
    ("Ctrl+Plus, Ctrl+Minus", "Larger or smaller text"),
    ("T", "Light or dark"),
    ("? or F1", "This list"),
];

pub struct MenuBar<'a> {
    /// The views that there is something to show in.
    pub views: &'a [View],
    pub current: View,
    pub recent: &'a [PathBuf],
    /// What is open.
    pub subject: &'a str,
}

impl MenuBar<'_> {
    pub fn ui(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            let file = egui::containers::menu::MenuButton::from_button(
                Button::new("File").frame_when_inactive(false),
            );
            file.ui(ui, |ui| self.file_menu(ui, actions));
            ui.separator();
            for &view in self.views {
                if ui.selectable_label(view == self.current, view.name()).clicked() {
                    actions.push(Action::Switch(view));
                }
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let other_theme = if ui.visuals().dark_mode { "Light" } else { "Dark" };
                for (name, action) in
                    [("Shortcuts", Action::ToggleShortcuts), (other_theme, Action::ToggleTheme)]
                {
                    actions.extend(ui.selectable_label(false, name).clicked().then_some(action));
                }
                ui.add_space(10.0);
                ui.add(Label::new(RichText::new(self.subject).weak()).truncate());
            });
        });
    }

    fn file_menu(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let is_open = !self.views.is_empty();
        let mut item =
            |ui: &mut Ui, is_enabled: bool, name: &str, keys: Option<KeyboardShortcut>, action: Action| {
                let keys = keys.map(|keys| ui.ctx().format_shortcut(&keys)).unwrap_or_default();
                actions.extend(
                    ui.add_enabled(is_enabled, Button::new(name).shortcut_text(keys))
                        .clicked()
                        .then_some(action),
                );
            };
        item(ui, true, "Open…", Some(OPEN), Action::Choose(Purpose::Open));
        ui.add_enabled_ui(!self.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                for path in self.recent {
                    let name = shortened(&printable(&path.to_string_lossy()), 60).into_owned();
                    item(ui, true, &name, None, Action::Use(Purpose::Open, path.clone()));
                }
            })
        });
        item(
            ui,
            self.views.contains(&View::Compare),
            "Compare with…",
            None,
            Action::Choose(Purpose::Compare),
        );
        ui.separator();
        item(ui, is_open, "Export HTML report…", Some(EXPORT), Action::Choose(Purpose::Export(Format::Html)));
        item(ui, is_open, "Export CSV tables…", None, Action::Choose(Purpose::Export(Format::Csv)));
        item(ui, is_open, "Export PNG picture…", None, Action::Choose(Purpose::Export(Format::Png)));
        ui.separator();
        item(ui, is_open, "Close", Some(CLOSE), Action::Close);
        item(ui, true, "Quit", Some(QUIT), Action::Quit);
    }

    pub fn read_keys(&self, ctx: &Context, actions: &mut Vec<Action>) {
        let mut keys =
            vec![(OPEN, Action::Choose(Purpose::Open)), (CLOSE, Action::Close), (QUIT, Action::Quit)];
        if !self.views.is_empty() {
            keys.push((EXPORT, Action::Choose(Purpose::Export(Format::Html))));
        }
        if !ctx.text_edit_focused() {
            let plain = [
                (Key::T, Action::ToggleTheme),
                (Key::Questionmark, Action::ToggleShortcuts),
                (Key::F1, Action::ToggleShortcuts),
            ];
            let views = DIGITS.into_iter().zip(self.views.iter().map(|&view| Action::Switch(view)));
            keys.extend(
                plain
                    .into_iter()
                    .chain(views)
                    .map(|(key, action)| (KeyboardShortcut::new(Modifiers::NONE, key), action)),
            );
        }
        let pressed =
            keys.into_iter().filter(|(keys, _)| ctx.input_mut(|input| input.consume_shortcut(keys)));
        actions.extend(pressed.map(|(_, action)| action));
    }
}

pub fn shortcuts(ctx: &Context, actions: &mut Vec<Action>) {
    let modal = widgets::modal(ctx, "shortcuts", |ui| {
        ui.horizontal_top(|ui| {
            for (title, shortcuts) in [("Everywhere", SHORTCUTS), ("On the timeline", timeline::SHORTCUTS)] {
                ui.vertical(|ui| {
                    ui.heading(title);
                    Grid::new(title).spacing([18.0, 5.0]).show(ui, |ui| {
                        for (keys, effect) in shortcuts {
                            ui.colored_label(ui.visuals().hyperlink_color, *keys);
                            ui.label(*effect);
                            ui.end_row();
                        }
                    });
                });
                ui.add_space(16.0);
            }
        });
        ui.button("Done").clicked()
    });
    actions.extend((modal.should_close() || modal.inner).then_some(Action::ToggleShortcuts));
}
