//! Two runs on one time axis, with their differences.

use egui::{Context, Label, Panel, RichText, Ui, UiBuilder};
use ptrace_analyzer::compare::Comparison;
use ptrace_analyzer::present::{comparison, palette, story};

use crate::action::{Action, Purpose};
use crate::document::{OpenRun, name_of};
use crate::theme;
use crate::timeline::TimelineView;
use crate::widgets::{self, TableView, card, note, sentence};

const TITLES: [&str; 4] = ["By part", "By function", "By call site", "Compute between calls"];

pub struct CompareView {
    /// Before and after.
    runs: [OpenRun; 2],
    timelines: [TimelineView; 2],
    comparison: Comparison,
    tables: [TableView; 4],
}

pub fn invitation(ui: &mut Ui, actions: &mut Vec<Action>) {
    widgets::centered(ui, 520.0, |ui| {
        ui.add_space(60.0);
        let caption =
            "See both on one time axis, and what got faster or slower by part, function and call site.";
        card(ui, "Compare this run with another", caption, |ui| {
            actions.extend(
                ui.button("Choose the other run…").clicked().then_some(Action::Choose(Purpose::Compare)),
            );
            note(ui, "Or drop it on this window.");
        });
    });
}

impl CompareView {
    pub fn new(ctx: &Context, runs: [OpenRun; 2]) -> Self {
        let comparison = Comparison::of(&runs[0].analyzed.summary, &runs[1].analyzed.summary);
        let timelines = runs.each_ref().map(|run| {
            let mut timeline = TimelineView::new(ctx, run.analyzed.clone());
            timeline.make_compact();
            timeline
        });
        let tables = comparison::tables(&comparison).map(|table| {
            // A site's label needs the room more than its function does.
            let label = table.columns[0].key;
            TableView::new(table.select(&[label, "before_s", "after_s", "change_s"]))
        });
        Self { runs, timelines, comparison, tables }
    }

    pub fn is_finished(&self) -> bool {
        self.timelines.iter().all(TimelineView::is_finished)
    }

    pub fn ui(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        Panel::top("verdict").frame(widgets::bar_frame(ui)).show(ui, |ui| self.verdict(ui, actions));
        widgets::side_page(ui, "differences", 440.0, |ui| {
            for (title, table) in TITLES.into_iter().zip(&mut self.tables) {
                card(ui, title, if title == TITLES[0] { comparison::CAPTION } else { "" }, |ui| {
                    table.ui(ui, 5)
                });
            }
        });
        let (upper, lower) = ui.available_rect_before_wrap().split_top_bottom_at_fraction(0.5);
        let sides =
            [("Before", upper), ("After", lower)].into_iter().zip(&self.runs).zip(&mut self.timelines);
        for (((side, rect), run), timeline) in sides {
            ui.scope_builder(
                UiBuilder::new().id_salt(side).max_rect(rect.shrink2(egui::vec2(10.0, 6.0))),
                |ui| {
                    let title =
                        format!("{side}: {}, {}", name_of(&run.path), story::scope(&run.analyzed.summary));
                    ui.add(Label::new(RichText::new(title).strong()).truncate());
                    timeline.ui(ui);
                },
            );
        }
        let [before, after] = &mut self.timelines;
        TimelineView::link(before, after);
    }

    fn verdict(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let verdict = comparison::verdict(&self.comparison);
        let mut is_swapped = false;
        ui.horizontal(|ui| {
            ui.label(RichText::new(&verdict.value).size(17.0).color(theme::color(ui, verdict.color)));
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                actions
                    .extend(ui.button("Another run…").clicked().then_some(Action::Choose(Purpose::Compare)));
                is_swapped = ui.button("Swap").clicked();
            });
        });
        note(ui, &comparison::efficiency(&self.comparison));
        self.comparison.warnings.iter().for_each(|warning| sentence(ui, palette::WARNING, warning));
        if is_swapped {
            *self = Self::new(ui.ctx(), [self.runs[1].clone(), self.runs[0].clone()]);
        }
    }
}
