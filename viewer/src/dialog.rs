//! The file dialog. It is drawn in the window, since a desktop's own cannot offer folders and files
//! together, and a cluster's login node has none.

use std::fs;
use std::path::{Path, PathBuf};

use egui::{Align, Button, Context, Key, Layout, ScrollArea, TextEdit, Ui, vec2};
use ptrace_analyzer::present::text::{printable, shortened};
use ptrace_analyzer::{Error, Result, read, scaling};

use crate::action::{Format, Purpose};
use crate::document::name_of;
use crate::task::Task;
use crate::widgets;

const ROW_HEIGHT: f32 = 24.0;
const LIST_HEIGHT: f32 = 12.0 * ROW_HEIGHT;

pub struct Dialog {
    pub purpose: Purpose,
    folder: PathBuf,
    entries: Task<Vec<Entry>>,
    name: String,
    /// Finds out what the typed name is.
    typed: Option<Task<Entry>>,
}

pub enum Answer {
    Chosen(PathBuf),
    Cancelled,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    kind: Kind,
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Trace,
    Study,
    Folder,
    Other,
}

impl Entry {
    fn of(path: PathBuf) -> Self {
        let kind = match () {
            () if scaling::is_study(&path) => Kind::Study,
            () if read::is_trace(&path) => Kind::Trace,
            () if path.is_dir() => Kind::Folder,
            () => Kind::Other,
        };
        Self { kind, path }
    }
}

fn list(ctx: &Context, folder: PathBuf, purpose: Purpose) -> Task<Vec<Entry>> {
    Task::spawn(ctx, move |_| -> Result<_> {
        let paths = fs::read_dir(&folder).map_err(Error::io(&folder))?.flatten().map(|entry| entry.path());
        let is_offered = |entry: &Entry| match purpose {
            Purpose::Export(_) => entry.kind == Kind::Folder,
            Purpose::Compare => matches!(entry.kind, Kind::Trace | Kind::Folder),
            Purpose::Open | Purpose::OpenPoint => entry.kind != Kind::Other,
        };
        let mut entries: Vec<_> =
            paths.filter(|path| !name_of(path).starts_with('.')).map(Entry::of).filter(is_offered).collect();
        entries.sort();
        Ok(entries)
    })
}

impl Dialog {
    /// `current` is what is open: the dialog starts beside it, and an export is named after it.
    pub fn new(ctx: &Context, purpose: Purpose, current: Option<&Path>) -> Self {
        let beside = current.and_then(Path::parent).map(Path::to_owned);
        let folder = beside.or_else(|| std::env::current_dir().ok()).unwrap_or("/".into());
        let stem = current.map_or("ptrace-view".into(), name_of);
        let name = match purpose {
            Purpose::Export(Format::Html) => format!("{stem}.html"),
            Purpose::Export(Format::Csv) => format!("{stem}-tables"),
            Purpose::Export(Format::Png) => format!("{stem}.png"),
            _ => String::new(),
        };
        Self { purpose, entries: list(ctx, folder.clone(), purpose), folder, name, typed: None }
    }

    pub fn is_finished(&self) -> bool {
        self.entries.is_seen() && self.typed.is_none()
    }

    pub fn show(&mut self, ctx: &Context) -> Option<Answer> {
        let modal = widgets::modal(ctx, "dialog", |ui| self.ui(ui));
        if modal.should_close() { Some(Answer::Cancelled) } else { modal.inner }
    }

    fn ui(&mut self, ui: &mut Ui) -> Option<Answer> {
        let (title, verb) = match self.purpose {
            Purpose::Open | Purpose::OpenPoint => ("Open a trace or a study", "Open"),
            Purpose::Compare => ("Choose a run to compare with", "Open"),
            Purpose::Export(Format::Html) => ("Export an HTML report", "Save"),
            Purpose::Export(Format::Csv) => ("Export a folder of CSV tables", "Save"),
            Purpose::Export(Format::Png) => ("Export a picture of the window", "Save"),
        };
        ui.set_width(560.0);
        ui.heading(title);
        let mut picked = self.browser(ui);
        let mut answer = None;
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            if ui.button("Cancel").clicked() {
                answer = Some(Answer::Cancelled);
            }
            let is_clicked = ui.add_enabled(!self.name.is_empty(), Button::new(verb)).clicked();
            let field = TextEdit::singleline(&mut self.name)
                .hint_text("Name or path")
                .desired_width(ui.available_width());
            let field = ui.add(field).accessible_name("Name or path");
            let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            if ui.memory(|memory| memory.focused().is_none()) {
                field.request_focus();
            }
            if (is_clicked || is_entered) && !self.name.is_empty() {
                let home = self
                    .name
                    .strip_prefix("~/")
                    .zip(std::env::home_dir())
                    .map(|(rest, home)| home.join(rest));
                let path = home.unwrap_or_else(|| self.folder.join(&self.name));
                self.typed =
                    Some(Task::spawn(ui.ctx(), move |_| Ok(Entry::of(path.canonicalize().unwrap_or(path)))));
            }
        });
        if let Some(Ok(entry)) = Task::take_finished(&mut self.typed) {
            if entry.kind == Kind::Folder && self.purpose == Purpose::Export(Format::Csv) {
                return Some(Answer::Chosen(entry.path));
            }
            self.name.clear();
            picked = Some(entry);
        }
        match picked {
            Some(Entry { kind: Kind::Folder, path }) => {
                self.entries = list(ui.ctx(), path.clone(), self.purpose);
                self.folder = path;
                answer
            }
            Some(entry) => Some(Answer::Chosen(entry.path)),
            None => answer,
        }
    }

    /// Returns the entry that was clicked.
    fn browser(&mut self, ui: &mut Ui) -> Option<Entry> {
        let mut picked = None;
        ui.horizontal(|ui| {
            if ui.add_enabled(self.folder.parent().is_some(), Button::new("Up")).clicked() {
                picked = self.folder.parent().map(|parent| Entry { kind: Kind::Folder, path: parent.into() });
            }
            ui.label(shortened(&printable(&self.folder.to_string_lossy()), 70));
        });
        ui.separator();
        ui.vertical(|ui| {
            ui.set_height(LIST_HEIGHT);
            ui.spacing_mut().item_spacing.y = 0.0;
            let Some(entries) = self.entries.value_or_status(ui, "Reading the folder") else { return };
            if entries.is_empty() {
                widgets::note(ui, "Nothing to choose here.");
            }
            ScrollArea::vertical().id_salt(&self.folder).auto_shrink(false).show_rows(
                ui,
                ROW_HEIGHT,
                entries.len(),
                |ui, rows| {
                    for entry in &entries[rows] {
                        let (name, kind) = match entry.kind {
                            Kind::Trace => (name_of(&entry.path), "trace"),
                            Kind::Study => (name_of(&entry.path), "study"),
                            Kind::Folder | Kind::Other => (format!("{}/", name_of(&entry.path)), ""),
                        };
                        let row = Button::selectable(false, name)
                            .right_text(egui::RichText::new(kind).color(ui.visuals().hyperlink_color));
                        if ui.add(row.truncate().min_size(vec2(ui.available_width(), ROW_HEIGHT))).clicked() {
                            picked = Some(entry.clone());
                        }
                    }
                },
            );
        });
        ui.separator();
        picked
    }
}
