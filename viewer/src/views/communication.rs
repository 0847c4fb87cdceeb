//! Who sends what to whom, and how long a message of each size takes.

use std::ops::Range;

use egui::Ui;
use ptrace_analyzer::present::matrix::{self, Matrix, Metric, Wiring};
use ptrace_analyzer::present::network;
use ptrace_analyzer::present::svg::{Plot, StackedBars};
use ptrace_analyzer::present::{charts, palette, tables};

use super::Shown;
use crate::widgets::{self, TableView, card, note};

const MOST_BLOCKS: usize = 100;
const MOST_PAIRS: usize = 10_000;

#[derive(Clone, PartialEq, Eq)]
enum Scope {
    Ranks,
    Hosts,
    /// The senders and receivers of one cell, enlarged.
    Block(Range<usize>, Range<usize>),
}

pub struct Communication {
    metric: Metric,
    scope: Scope,
    with_implied: bool,
    matrix: Matrix,
    sizes: StackedBars,
    transfers: Option<Plot>,
    pairs: TableView,
    lanes: TableView,
}

fn matrix_of(scope: &Scope, with_implied: bool, shown: Shown) -> Matrix {
    let (messages, run) = (&shown.summary.messages, &shown.run.analyzed.run);
    let matrix = match scope.clone() {
        Scope::Ranks => Matrix::of_ranks(messages, 0..run.ranks.len(), 0..run.ranks.len(), MOST_BLOCKS),
        Scope::Hosts => Matrix::of_hosts(messages, run, MOST_BLOCKS),
        Scope::Block(senders, receivers) => Matrix::of_ranks(messages, senders, receivers, MOST_BLOCKS),
    };
    let matrix = matrix.with_transports(&shown.summary.transports, run);
    if with_implied { matrix.with_implied(&shown.summary.network.implied, run) } else { matrix }
}

impl Communication {
    pub fn new(shown: Shown) -> Self {
        let with_implied = shown.summary.messages.pairs.is_empty();
        Self {
            metric: Metric::Bytes,
            scope: Scope::Ranks,
            with_implied,
            matrix: matrix_of(&Scope::Ranks, with_implied, shown),
            lanes: TableView::new(network::lanes(shown.summary, MOST_PAIRS).shown()),
            sizes: charts::message_sizes(&shown.summary.messages),
            transfers: charts::transfer_times(&shown.summary.messages),
            pairs: TableView::new(tables::busiest_pairs(shown.summary, MOST_PAIRS)),
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, shown: Shown) {
        let messages = &shown.summary.messages;
        let side = ui.available_height() - 190.0;
        widgets::page(ui, "communication", |ui| {
            if messages.pairs.is_empty()
                && shown.summary.network.implied.flows.is_empty()
                && shown.summary.transports.is_empty()
            {
                let caption = "The ranks sent each other none here. The Profile view has the collectives and their payload.";
                return card(ui, "No point-to-point messages", caption, |_| {});
            }
            ui.columns_const(|[left, right]| {
                card(left, "Who sends to whom", &self.caption(shown), |ui| self.matrix_ui(ui, shown, side));
                self.transports_ui(right, shown);
                if messages.pairs.is_empty() {
                    return card(
                        right,
                        "No point-to-point messages",
                        "The ranks used only collectives here.",
                        |_| {},
                    );
                }
                card(left, "Busiest pairs", "", |ui| self.pairs.ui(ui, 10));
                card(right, "Message sizes", "", |ui| {
                    widgets::stacked_bars(ui, &self.sizes, (16.0 * self.sizes.bars.len() as f32).max(120.0))
                });
                card(right, "Time against size", charts::TRANSFER_CAPTION, |ui| match &self.transfers {
                    Some(plot) => drop(widgets::plot(ui, plot, 240.0, |_| false)),
                    None => note(ui, "No transfer could be timed."),
                });
            });
        });
    }

    fn caption(&self, shown: Shown) -> String {
        match self.metric {
            Metric::Transport => matrix::TRANSPORT_CAPTION.into(),
            Metric::Bytes | Metric::Count if self.with_implied => {
                matrix::implied_caption(&shown.summary.network.implied)
            }
            _ => matrix::caption(&shown.summary.messages),
        }
    }

    fn transports_ui(&mut self, ui: &mut Ui, shown: Shown) {
        let summary = shown.summary;
        if !network::has_transports(&summary.network) {
            return;
        }
        card(ui, "Transports", "", |ui| {
            network::choices_in_words(&summary.network)
                .inspect(|text| widgets::sentence(ui, palette::TEXT, text));
            network::settings(summary).inspect(|text| note(ui, text));
            if !summary.transports.is_empty() {
                ui.collapsing("Every endpoint's lanes", |ui| {
                    note(ui, network::LANES_CAPTION);
                    self.lanes.ui(ui, 8);
                });
            }
        });
    }

    fn matrix_ui(&mut self, ui: &mut Ui, shown: Shown, side: f32) {
        let (mut scope, mut with_implied) = (self.scope.clone(), self.with_implied);
        let transport = (!shown.summary.transports.is_empty()).then_some(Metric::Transport);
        ui.horizontal_wrapped(|ui| {
            for metric in Metric::ALL.into_iter().chain(transport) {
                ui.selectable_value(&mut self.metric, metric, metric.name());
            }
            ui.separator();
            ui.selectable_value(&mut scope, Scope::Ranks, "By rank");
            if !shown.run.analyzed.run.hosts.is_empty() {
                ui.selectable_value(&mut scope, Scope::Hosts, "By host");
            }
            if matches!(scope, Scope::Block(..)) && ui.button("Zoom out").clicked() {
                scope = Scope::Ranks;
            }
            if !shown.summary.network.implied.flows.is_empty() {
                ui.checkbox(&mut with_implied, "With collectives");
            }
        });
        if self.metric == Metric::Transport {
            widgets::legend(
                ui,
                Wiring::LEGEND.map(|medium| (network::medium(medium), Wiring::color_of(medium))),
            );
        }
        let can_enlarge = self.scope != Scope::Hosts
            && self.matrix.senders.len() * self.matrix.receivers.len() > 1
            && self.matrix.senders.iter().chain(&self.matrix.receivers).any(|block| block.members.len() > 1);
        if let Some((row, column)) = widgets::matrix(ui, &self.matrix, self.metric, side, can_enlarge) {
            scope = Scope::Block(
                self.matrix.senders[row].members.clone(),
                self.matrix.receivers[column].members.clone(),
            );
        }
        if can_enlarge {
            note(ui, "Each cell is a block of ranks. Click one to enlarge it.");
        }
        if (&scope, with_implied) != (&self.scope, self.with_implied) {
            self.matrix = matrix_of(&scope, with_implied, shown);
            (self.scope, self.with_implied) = (scope, with_implied);
            ui.ctx().request_repaint();
        }
    }
}
