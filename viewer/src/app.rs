//! The window: what is open, what is being loaded or saved, and what the user's actions do to that.

use std::path::{Path, PathBuf};

use egui::{CentralPanel, Context, Frame, Panel, Theme, Ui, ViewportCommand};
use ptrace_analyzer::analysis::Progress;
use ptrace_analyzer::present::palette::{self, Color};
use ptrace_analyzer::present::story;

use crate::action::{Action, Format, Purpose, View};
use crate::dialog::{Answer, Dialog};
use crate::document::{Document, name_of};
use crate::export::{Snapshot, Subject};
use crate::memory::Memory;
use crate::menu::{self, MenuBar};
use crate::task::Task;
use crate::views::{RunViews, ScalingView, start};
use crate::{examples, theme, widgets};

#[derive(Default)]
pub struct App {
    pub(crate) run: Option<RunViews>,
    study: Option<ScalingView>,
    view: View,
    loading: Option<Loading>,
    /// Done one after the other, each when nothing is loading.
    queued: Vec<Action>,
    saving: Option<Task<PathBuf>>,
    snapshot: Option<Snapshot>,
    dialog: Option<Dialog>,
    shows_shortcuts: bool,
    notice: Option<(Color, String)>,
    /// Nobody watches the window, so it does not make room for the notice that a file was saved.
    pub is_unattended: bool,
    /// The first thing that went wrong, for a caller that nobody watches.
    pub failure: Option<String>,
    memory: Memory,
    /// Where examples are unpacked.
    cache: PathBuf,
}

struct Loading {
    purpose: Purpose,
    name: String,
    task: Option<Task<Document>>,
}

impl App {
    pub fn new(memory: Memory, cache: PathBuf) -> Self {
        Self { memory, cache, ..Self::default() }
    }

    /// Call once, before the first frame.
    pub fn attach(&self, ctx: &Context) {
        theme::install(ctx);
        if let Some(is_dark) = self.memory.is_dark {
            ctx.set_theme(Theme::from_dark_mode(is_dark));
        }
    }

    /// Does `action` once everything before it has loaded.
    pub fn queue(&mut self, ctx: &Context, action: Action) {
        self.queued.push(action);
        self.work_off_queue(ctx);
    }

    /// Nothing is left to load, draw or save.
    pub fn is_idle(&self) -> bool {
        self.is_drawn() && self.snapshot.is_none() && self.saving.is_none()
    }

    fn is_drawn(&self) -> bool {
        self.loading.is_none()
            && self.queued.is_empty()
            && self.dialog.as_ref().is_none_or(Dialog::is_finished)
            && self.run.as_ref().is_none_or(|run| run.is_finished(self.view))
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        let ctx = ui.ctx().clone();
        self.collect_finished_work(&ctx);
        let mut actions = Vec::new();
        self.top_bar(ui, &mut actions);
        self.notice_bar(ui);
        CentralPanel::no_frame()
            .frame(Frame::new().fill(ui.visuals().panel_fill))
            .show(ui, |ui| self.content(ui, &mut actions));
        self.overlays(&ctx, &mut actions);
        let is_drawn = self.is_drawn() && actions.is_empty();
        if let Some(saving) = self.snapshot.as_mut().and_then(|snapshot| snapshot.advance(&ctx, is_drawn)) {
            (self.snapshot, self.saving) = (None, Some(saving));
        }
        for action in actions {
            self.apply(&ctx, action);
            ctx.request_repaint();
        }
    }

    fn views(&self) -> Vec<View> {
        let has =
            |view: &View| if *view == View::Scaling { self.study.is_some() } else { self.run.is_some() };
        View::ALL.into_iter().filter(has).collect()
    }

    /// The study or the run, whichever is in front.
    fn current_path(&self) -> Option<&Path> {
        let study = self.study.as_ref().filter(|_| self.view == View::Scaling).map(|view| &view.study.path);
        study.or(self.run.as_ref().map(|views| &views.run.path)).map(PathBuf::as_path)
    }

    fn top_bar(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let mut subject = self.current_path().map(name_of).unwrap_or_default();
        if let Some(views) = self.run.as_ref().filter(|_| self.view != View::Scaling) {
            subject += &format!(": {}", story::scope(&views.run.analyzed.summary));
        }
        let bar = MenuBar {
            views: &self.views(),
            current: self.view,
            recent: &self.memory.recent,
            subject: &subject,
        };
        if self.dialog.is_none() {
            bar.read_keys(ui.ctx(), actions);
        }
        Panel::top("menu").frame(widgets::bar_frame(ui)).show(ui, |ui| bar.ui(ui, actions));
    }

    fn notice_bar(&mut self, ui: &mut Ui) {
        let Some((color, text)) = &self.notice else { return };
        let frame = widgets::bar_frame(ui)
            .fill(theme::color(ui, palette::SURFACE).lerp_to_gamma(theme::color(ui, *color), 0.12));
        if Panel::top("notice").frame(frame).show(ui, |ui| widgets::banner(ui, *color, text, "Dismiss")).inner
        {
            self.notice = None;
        }
    }

    fn content(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        if let Some(loading) = &self.loading {
            if start::loading(ui, &loading.name, loading.task.as_ref().map_or(1.0, Task::fraction)) {
                self.loading = None;
                self.queued.clear();
            }
            return;
        }
        match (&mut self.study, &mut self.run) {
            (Some(study), _) if self.view == View::Scaling => study.ui(ui, actions),
            (_, Some(run)) => run.ui(ui, self.view, actions),
            _ => start::ui(ui, &self.memory.recent, actions),
        }
    }

    fn overlays(&mut self, ctx: &Context, actions: &mut Vec<Action>) {
        if self.shows_shortcuts {
            menu::shortcuts(ctx, actions);
        }
        if let Some((purpose, answer)) =
            self.dialog.as_mut().and_then(|dialog| Some((dialog.purpose, dialog.show(ctx)?)))
        {
            self.dialog = None;
            ctx.request_repaint();
            if let Answer::Chosen(path) = answer {
                actions.push(Action::Use(purpose, path));
            }
        }
        if ctx.input(|input| !input.raw.hovered_files.is_empty()) {
            widgets::modal(ctx, "drop", |ui| ui.heading("Drop to open"));
        }
        if let Some(path) =
            ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()))
        {
            let is_comparing = self.view == View::Compare && self.run.is_some();
            actions.push(Action::Use(if is_comparing { Purpose::Compare } else { Purpose::Open }, path));
        }
    }

    fn apply(&mut self, ctx: &Context, action: Action) {
        match action {
            Action::Switch(view) if self.views().contains(&view) => self.view = view,
            Action::Switch(view) => {
                self.fail(format!("there is nothing to show in the {} view", view.name()))
            }
            Action::Show(instance) => self.on_timeline(|run| run.show(&instance)),
            Action::Find(text) => self.on_timeline(|run| run.timeline.find(&text)),
            Action::ClearRange => self.run.iter_mut().for_each(|run| run.timeline.clear_range()),
            Action::Choose(purpose) => {
                let current = self.current_path().map(|path| match path.strip_prefix(&self.cache) {
                    // Nobody wants to browse or to save in the cache.
                    Ok(_) => std::path::absolute(name_of(path)).unwrap_or(path.into()),
                    Err(_) => path.into(),
                });
                self.dialog = Some(Dialog::new(ctx, purpose, current.as_deref()));
            }
            Action::Use(Purpose::Export(format), path) => self.export(ctx, format, path),
            Action::Use(purpose, path) => {
                self.load(ctx, purpose, name_of(&path), move |progress| Document::open(&path, progress))
            }
            Action::OpenExample(name) => {
                let cache = self.cache.clone();
                self.load(ctx, Purpose::Open, name.into(), move |progress| {
                    Document::open(&examples::unpack(name, &cache)?, progress)
                });
            }
            Action::ReadStudy { is_weak } => {
                let Some(path) = self.study.as_ref().map(|view| view.study.path.clone()) else { return };
                self.load(ctx, Purpose::Open, name_of(&path), move |progress| {
                    Document::open_study(path, is_weak, progress)
                });
            }
            Action::Close => {
                (self.run, self.study, self.loading, self.notice) = (None, None, None, None);
                ctx.send_viewport_cmd(ViewportCommand::Title("ptrace-view".into()));
            }
            Action::ToggleTheme => {
                let is_dark = ctx.theme() == Theme::Light;
                ctx.set_theme(Theme::from_dark_mode(is_dark));
                self.memory.is_dark = Some(is_dark);
                self.memory.save();
            }
            Action::ToggleShortcuts => self.shows_shortcuts ^= true,
            Action::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
        }
    }

    fn on_timeline(&mut self, go: impl FnOnce(&mut RunViews)) {
        if let Some(run) = &mut self.run {
            go(run);
            self.view = View::Timeline;
        }
    }

    pub(crate) fn load(
        &mut self,
        ctx: &Context,
        purpose: Purpose,
        name: String,
        open: impl FnOnce(&dyn Progress) -> ptrace_analyzer::Result<Document> + Send + 'static,
    ) {
        self.notice = None;
        self.loading = Some(Loading { purpose, name, task: Some(Task::spawn(ctx, open)) });
    }

    fn export(&mut self, ctx: &Context, format: Format, path: PathBuf) {
        let subject = match (&self.study, &mut self.run) {
            _ if format == Format::Png => {
                self.notice.take_if(|(color, _)| *color == palette::GOOD);
                self.snapshot = Some(Snapshot::new(path));
                return;
            }
            (Some(view), _) if self.view == View::Scaling => Subject::Study(view.study.scaling.clone()),
            (_, Some(views)) => match views.shown_part(self.view).transpose() {
                Ok(part) => Subject::Run(views.run.analyzed.clone(), part),
                Err(error) => return self.fail(error),
            },
            _ => return,
        };
        self.saving = Some(Task::spawn(ctx, move |_| {
            if format == Format::Html { subject.save_html(&path) } else { subject.save_csv(&path) }
                .map(|()| path)
        }));
    }

    fn collect_finished_work(&mut self, ctx: &Context) {
        if let Some((purpose, outcome)) = self
            .loading
            .as_mut()
            .and_then(|loading| Some((loading.purpose, Task::take_finished(&mut loading.task)?)))
        {
            self.loading = None;
            match outcome {
                Ok(document) => self.adopt(ctx, purpose, document),
                Err(error) => self.fail(error),
            }
        }
        match Task::take_finished(&mut self.saving) {
            Some(Ok(_)) if self.is_unattended => {}
            Some(Ok(path)) => self.notice = Some((palette::GOOD, format!("Saved {}", path.display()))),
            Some(Err(error)) => self.fail(error),
            None => {}
        }
        self.work_off_queue(ctx);
    }

    fn work_off_queue(&mut self, ctx: &Context) {
        while self.loading.is_none() && !self.queued.is_empty() {
            let action = self.queued.remove(0);
            self.apply(ctx, action);
        }
    }

    fn adopt(&mut self, ctx: &Context, purpose: Purpose, document: Document) {
        if purpose == Purpose::Open {
            if !document.path().starts_with(&self.cache) {
                self.memory.note_opened(document.path());
            }
            ctx.send_viewport_cmd(ViewportCommand::Title(format!(
                "{} - ptrace-view",
                name_of(document.path())
            )));
            (self.run, self.study) = (None, None);
        }
        match (document, &mut self.run) {
            (Document::Run(other), Some(views)) if purpose == Purpose::Compare => {
                views.compare_with(ctx, other);
                self.view = View::Compare;
            }
            _ if purpose == Purpose::Compare => {
                self.fail("only two runs can be compared, not a study".into())
            }
            (Document::Run(run), _) => {
                (self.run, self.view) = (Some(RunViews::new(ctx, run)), View::Overview)
            }
            (Document::Study(study), _) => {
                (self.study, self.view) = (Some(ScalingView::new(study)), View::Scaling)
            }
        }
    }

    /// Drops what was queued, which built on what has failed.
    fn fail(&mut self, error: String) {
        self.queued.clear();
        self.failure.get_or_insert(error.clone());
        self.notice = Some((palette::BAD, error));
    }
}
