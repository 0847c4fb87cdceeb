//! The what-if panel: `predict`, replayed whenever a control changes.

use std::sync::Arc;

use egui::{ComboBox, Grid, RichText, Slider, TextEdit, Ui};
use ptrace_analyzer::analysis::{self, Change, Replayable, Scenario};
use ptrace_analyzer::model::Run;
use ptrace_analyzer::present::text::{printable, shortened};
use ptrace_analyzer::present::{palette, prediction, story, units};
use ptrace_analyzer::summary::{Prediction, Stretch, Summary};

use super::Shown;
use crate::task::Task;
use crate::theme;
use crate::widgets::{card, note, sentence};

const MOST_STRETCHES: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Network {
    Measured,
    Ideal,
    Given,
}

pub struct WhatIf {
    is_balanced: bool,
    network: Network,
    /// As typed; empty stands for the run's own.
    latency: String,
    bandwidth: String,
    shared_link: bool,
    is_faster: bool,
    /// The stretches on offer, and the place of the chosen one among them.
    stretches: Vec<Stretch>,
    stretch: usize,
    factor: f64,
    /// The trace is read once, for all scenarios.
    matched: Option<Task<Arc<(Run, Replayable)>>>,
    replay: Option<(Scenario, Task<Vec<Prediction>>)>,
}

impl WhatIf {
    pub fn new(summary: &Summary) -> Self {
        Self {
            is_balanced: false,
            network: Network::Measured,
            latency: String::new(),
            bandwidth: String::new(),
            shared_link: false,
            is_faster: false,
            stretches: summary
                .stretches
                .iter()
                .filter(|row| row.site_id.is_some())
                .take(MOST_STRETCHES)
                .cloned()
                .collect(),
            stretch: 0,
            factor: 2.0,
            matched: None,
            replay: None,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.matched.as_ref().is_none_or(Task::is_seen)
            && self.replay.as_ref().is_none_or(|(_, task)| task.is_seen())
    }

    pub fn ui(&mut self, ui: &mut Ui, shown: Shown) {
        card(ui, "What if", "The run is replayed with these changes.", |ui| {
            ui.checkbox(&mut self.is_balanced, "The load were balanced");
            self.faster_controls(ui);
            ui.separator();
            self.network_controls(ui, shown.summary);
        });
        card(ui, "Predicted time", "", |ui| match self.scenario() {
            Ok(scenario) => self.result(ui, shown, scenario),
            Err(problem) => {
                self.replay = None;
                self.matched.take_if(|task| !task.is_seen());
                sentence(ui, palette::BAD, &problem);
            }
        });
    }

    fn faster_controls(&mut self, ui: &mut Ui) {
        ui.add_enabled(
            !self.stretches.is_empty(),
            egui::Checkbox::new(&mut self.is_faster, "Some code were faster"),
        );
        if !self.is_faster {
            return;
        }
        let name = |stretch: &Stretch| shortened(&printable(&stretch.site), 30).into_owned();
        ui.indent("faster", |ui| {
            note(ui, "The compute before");
            let menu = ComboBox::from_id_salt("stretch")
                .width(ui.available_width())
                .truncate()
                .selected_text(name(&self.stretches[self.stretch]));
            let menu = menu.show_ui(ui, |ui| {
                for (index, stretch) in self.stretches.iter().enumerate() {
                    ui.selectable_value(
                        &mut self.stretch,
                        index,
                        format!("{} ({})", name(stretch), units::time(stretch.spread.mean_s)),
                    );
                }
            });
            menu.response.accessible_name("The compute to speed up");
            ui.add(
                Slider::new(&mut self.factor, 1.0..=100.0)
                    .logarithmic(true)
                    .max_decimals(1)
                    .text("times as fast"),
            );
        });
    }

    fn network_controls(&mut self, ui: &mut Ui, summary: &Summary) {
        ui.radio_value(&mut self.network, Network::Measured, "The network as measured");
        ui.radio_value(&mut self.network, Network::Ideal, "An ideal network");
        ui.radio_value(&mut self.network, Network::Given, "Another network");
        if self.network == Network::Given {
            ui.indent("network", |ui| {
                Grid::new("link").num_columns(2).show(ui, |ui| {
                    for (name, text, example) in [
                        ("Latency", &mut self.latency, "such as 5us"),
                        ("Bandwidth", &mut self.bandwidth, "such as 10GB/s"),
                    ] {
                        let label = ui.label(name);
                        ui.add(TextEdit::singleline(text).hint_text(example)).labelled_by(label.id);
                        ui.end_row();
                    }
                });
                ui.checkbox(&mut self.shared_link, "All ranks share one link");
            });
        }
        if let Some(network) = story::network(summary) {
            note(ui, &format!("The run's own: {network}."));
        }
    }

    fn scenario(&self) -> Result<Scenario, String> {
        let typed = |text: &str, parse: fn(&str) -> Result<f64, String>| {
            (!text.trim().is_empty()).then(|| parse(text)).transpose()
        };
        let network = match self.network {
            Network::Measured => None,
            Network::Ideal => Some(Change::IdealNetwork),
            Network::Given => {
                let latency_s = typed(&self.latency, units::parse_time)?;
                let bandwidth_bytes_per_s = typed(&self.bandwidth, units::parse_bandwidth)?;
                (latency_s.is_some() || bandwidth_bytes_per_s.is_some() || self.shared_link).then_some(
                    Change::Network { latency_s, bandwidth_bytes_per_s, shared_link: self.shared_link },
                )
            }
        };
        let site =
            self.stretches.get(self.stretch).and_then(|stretch| stretch.site_id).filter(|_| self.is_faster);
        let faster =
            site.map(|site| Change::Faster { sites: Some(vec![site]), ranks: None, factor: self.factor });
        Ok(Scenario(
            [network, self.is_balanced.then_some(Change::Balance), faster].into_iter().flatten().collect(),
        ))
    }

    fn result(&mut self, ui: &mut Ui, shown: Shown, scenario: Scenario) {
        if scenario.0.is_empty() {
            self.replay = None;
            self.matched.take_if(|task| !task.is_seen());
            return note(
                ui,
                &format!("Measured: {}. Choose a change above.", units::time(shown.summary.elapsed_s)),
            );
        }
        let matching = self.matched.get_or_insert_with(|| {
            let (open, selection) = (shown.run.trace.clone(), shown.selection.clone());
            Task::spawn(ui.ctx(), move |progress| {
                let trace = open()?;
                Ok(Arc::new((trace.run().clone(), analysis::replayable(&*trace, &selection, progress)?)))
            })
        });
        let Some(matched) = matching.value_or_status(ui, "Reading the trace") else { return };
        self.replay.take_if(|(replayed, _)| *replayed != scenario);
        let (_, task) = self.replay.get_or_insert_with(|| {
            let (matched, scenarios) = (matched.clone(), [scenario.fitted(&shown.summary.messages)]);
            (
                scenario,
                Task::spawn(ui.ctx(), move |progress| matched.1.predict(&matched.0, &scenarios, progress)),
            )
        });
        if let Some(result) = task.value_or_status(ui, "Replaying").and_then(|results| results.first()) {
            let outcome = prediction::outcome(result);
            ui.label(
                RichText::new(units::time(result.predicted_s))
                    .size(28.0)
                    .color(theme::color(ui, outcome.color)),
            );
            sentence(ui, palette::TEXT, &format!("{}.", outcome.value));
        }
    }
}
