//! Whose fault the waiting is, where it is felt, and what sets the pace.

use egui::Ui;
use ptrace_analyzer::present::{story, tables};
use ptrace_analyzer::summary::Summary;

use super::Shown;
use super::what_if::WhatIf;
use crate::action::Action;
use crate::widgets::{self, TableView, card};

pub struct Bottlenecks {
    causes: TableView,
    wait_sites: TableView,
    critical_stretches: TableView,
    waits: TableView,
    critical_ranks: TableView,
    what_if: WhatIf,
}

impl Bottlenecks {
    pub fn new(summary: &Summary) -> Self {
        Self {
            causes: TableView::new(tables::causes(summary).shown()).clickable(),
            wait_sites: TableView::new(tables::wait_sites(summary).shown()).clickable(),
            critical_stretches: TableView::new(tables::critical_stretches(summary).shown()).clickable(),
            waits: TableView::new(tables::waits(summary).shown()),
            critical_ranks: TableView::new(tables::critical_path(summary).shown()),
            what_if: WhatIf::new(summary),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.what_if.is_finished()
    }

    pub fn ui(&mut self, ui: &mut Ui, shown: Shown, actions: &mut Vec<Action>) {
        let summary = shown.summary;
        widgets::side_page(ui, "what_if", 330.0, |ui| self.what_if.ui(ui, shown));
        widgets::page(ui, "bottlenecks", |ui| {
            let caption = format!("{} Click a row to see its worst instance.", story::waiting(summary));
            let row = card(ui, "What causes the waiting", &caption, |ui| self.causes.ui(ui, 8));
            actions.extend(row.map(|row| Action::Show(summary.causes[row].worst)));

            let row = card(ui, "Where ranks wait", "Click a row to see its longest wait.", |ui| {
                self.wait_sites.ui(ui, 8)
            });
            actions.extend(row.map(|row| Action::Show(summary.wait_sites[row].worst)));

            let caption =
                "Only work on this path can shorten the run. Click a row to find it on the timeline.";
            let row = card(ui, "What the critical path runs through", caption, |ui| {
                self.critical_stretches.ui(ui, 8)
            });
            let stretch =
                row.map(|row| &summary.critical_stretches[row]).filter(|stretch| stretch.site_id.is_some());
            actions.extend(stretch.map(|stretch| Action::Find(stretch.site.clone())));

            widgets::cards(ui, [("Waiting by rank", ""), ("Critical path by rank", "")], |[left, right]| {
                self.waits.ui(left, 10);
                self.critical_ranks.ui(right, 10);
            });
        });
    }
}
