//! Inside the compute time: hot spots and their flame graph, spans, threads, devices, and the CPU summary.

use egui::Ui;
use ptrace_analyzer::present::inside::{self, Section, flame, tables};
use ptrace_analyzer::present::svg::Plot;
use ptrace_analyzer::present::text::printable;
use ptrace_analyzer::summary::{Instance, Summary};

use crate::action::Action;
use crate::widgets::{self, TableView, card};

pub struct Compute {
    hot: Vec<Listing>,
    grouping: usize,
    focus: Option<usize>,
    spans: Vec<Listing>,
    counters: Vec<(String, Plot)>,
    cpu: TableView,
}

struct Listing {
    title: &'static str,
    caption: &'static str,
    table: TableView,
    /// For each row, where a click on it leads.
    instances: Vec<Instance>,
}

impl Listing {
    fn new(summary: &Summary, Section { title, caption, table }: Section) -> Self {
        let regions = summary.inside.threading.iter().flat_map(|threading| &threading.regions);
        let instances: Vec<_> = match table.name {
            "spans" => summary.inside.spans.iter().map(|row| row.longest).collect(),
            "threading_regions" => regions.map(|row| row.worst).collect(),
            _ => Vec::new(),
        };
        let table = TableView::new(table);
        Self {
            title,
            caption,
            table: if instances.is_empty() { table } else { table.clickable() },
            instances,
        }
    }
}

impl Compute {
    pub fn new(summary: &Summary) -> Self {
        let list = |sections: Vec<Section>| {
            sections.into_iter().map(|section| Listing::new(summary, section)).collect()
        };
        Self {
            hot: list(inside::hot_sections(summary)),
            grouping: 0,
            focus: None,
            spans: list(inside::span_sections(summary)),
            counters: inside::counter_plots(summary),
            cpu: TableView::new(tables::cpu(summary).shown()),
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, summary: &Summary, actions: &mut Vec<Action>) {
        widgets::page(ui, "compute", |ui| {
            card(ui, "Hot spots", &inside::hot_caption(summary), |ui| {
                self.hot.first()?;
                ui.horizontal(|ui| {
                    for (index, listing) in self.hot.iter().enumerate() {
                        ui.selectable_value(&mut self.grouping, index, listing.title);
                    }
                });
                self.hot.get_mut(self.grouping).map(|listing| listing.table.ui(ui, 8))
            });
            if let Some(sampling) = summary.inside.sampling {
                card(ui, "Flame graph", &format!("{} Click a bar to widen it.", flame::CAPTION), |ui| {
                    widgets::flame_graph(ui, &summary.inside.flame, sampling.sampled_s, &mut self.focus);
                });
            }
            for listing in &mut self.spans {
                let clicked = card(ui, listing.title, listing.caption, |ui| listing.table.ui(ui, 10));
                actions.extend(clicked.and_then(|row| listing.instances.get(row).copied()).map(Action::Show));
            }
            for (heading, plot) in &self.counters {
                card(ui, &printable(heading), "", |ui| widgets::plot(ui, plot, 150.0, |_| false));
            }
            if summary.inside.cpu.is_some() {
                card(ui, "CPU", "", |ui| widgets::facts(ui, &inside::cpu_facts(summary)));
                card(ui, "CPU by rank", "", |ui| self.cpu.ui(ui, 12));
            }
        });
    }
}
