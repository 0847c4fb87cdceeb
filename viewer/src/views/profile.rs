//! Time by function, by call site and by stretch of compute, with the details of the chosen row.

use egui::{TextEdit, Ui};
use ptrace_analyzer::present::{charts, story, tables};
use ptrace_analyzer::summary::{DurationClass, Instance, Spread, Summary};

use crate::action::Action;
use crate::widgets::{self, TableView, card};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    Functions,
    Sites,
    Stretches,
}

pub struct Profile {
    grouping: Grouping,
    /// In the order of [`Grouping`].
    tables: [TableView; 3],
    filter: String,
}

/// What is known of the chosen row.
struct Details<'a> {
    name: String,
    /// What to search the timeline for.
    search: Option<&'a str>,
    spread: Spread,
    durations: Option<&'a [DurationClass]>,
    longest: Option<Instance>,
}

impl Profile {
    pub fn new(summary: &Summary) -> Self {
        let tables = [tables::functions, tables::sites, tables::stretches].map(|table| {
            let mut view = TableView::new(table(summary).shown()).clickable();
            view.selected = Some(0);
            view
        });
        Self { grouping: Grouping::Functions, tables, filter: String::new() }
    }

    pub fn ui(&mut self, ui: &mut Ui, summary: &Summary, actions: &mut Vec<Action>) {
        // The table takes half of the window, so that the chosen row's details stay in sight.
        let rows = ((ui.available_height() / 2.0 - 110.0) / 22.0).max(5.0) as usize;
        widgets::page(ui, "profile", |ui| {
            card(ui, "Profile", story::PROFILE_CAPTION, |ui| {
                ui.horizontal(|ui| {
                    ui.selectable_value(&mut self.grouping, Grouping::Functions, "By function");
                    ui.selectable_value(&mut self.grouping, Grouping::Sites, "By call site");
                    ui.selectable_value(&mut self.grouping, Grouping::Stretches, "Compute between calls");
                    ui.add_space(12.0);
                    ui.add(TextEdit::singleline(&mut self.filter).hint_text("Filter").desired_width(200.0))
                        .accessible_name("Filter");
                });
                let table = &mut self.tables[self.grouping as usize];
                table.set_filter(&self.filter);
                table.selected = table.ui(ui, rows).or(table.selected);
            });
            if let Some(details) = self.details(summary) {
                details.ui(ui, actions);
            }
        });
    }

    fn details<'a>(&self, summary: &'a Summary) -> Option<Details<'a>> {
        let row = self.tables[self.grouping as usize].selected?;
        Some(match self.grouping {
            Grouping::Functions => {
                let row = summary.functions.get(row)?;
                Details {
                    name: row.name.clone(),
                    search: Some(&row.name),
                    spread: row.spread,
                    durations: Some(&row.durations),
                    longest: None,
                }
            }
            Grouping::Sites => {
                let row = summary.sites.get(row)?;
                let name = format!("{} at {}", row.function, row.site);
                Details {
                    name,
                    search: Some(&row.site),
                    spread: row.spread,
                    durations: Some(&row.durations),
                    longest: row.longest,
                }
            }
            Grouping::Stretches => {
                let row = summary.stretches.get(row)?;
                let search = row.site_id.map(|_| row.site.as_str());
                Details {
                    name: format!("Compute before {}", row.site),
                    search,
                    spread: row.spread,
                    durations: None,
                    longest: row.longest,
                }
            }
        })
    }
}

impl Details<'_> {
    fn ui(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let durations = self.durations.filter(|classes| !classes.is_empty());
        let caption = if durations.is_some() {
            "How many calls took how long. A polling loop counts as one."
        } else {
            "Only MPI calls have a histogram."
        };
        widgets::cards(
            ui,
            [(&self.name, "The spread of its time over the ranks."), ("Durations", caption)],
            |[left, right]| {
                widgets::stacked_bars(left, &charts::spread(&self.spread), 90.0);
                left.horizontal(|ui| {
                    if let Some(search) = self.search.filter(|_| ui.button("Find on the timeline").clicked())
                    {
                        actions.push(Action::Find(search.into()));
                    }
                    actions.extend(
                        self.longest.filter(|_| ui.button("Show the longest").clicked()).map(Action::Show),
                    );
                });
                if let Some(classes) = durations {
                    widgets::stacked_bars(
                        right,
                        &charts::durations(classes),
                        (18.0 * classes.len() as f32).min(252.0),
                    );
                }
            },
        );
    }
}
