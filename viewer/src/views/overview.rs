//! The view that the window opens on: what to fix, and then where the time went.

use egui::{Align, Context, Label, Layout, ProgressBar, RichText, Ui, vec2};
use ptrace_analyzer::index::Span;
use ptrace_analyzer::present::ending::Ending;
use ptrace_analyzer::present::story::{self, Factor};
use ptrace_analyzer::present::svg::{Plot, StackedBars};
use ptrace_analyzer::present::text::{capitalized, printable};
use ptrace_analyzer::present::{charts, inside, palette, tables};
use ptrace_analyzer::summary::{Finding, Summary};

use super::Shown;
use crate::action::Action;
use crate::task::Task;
use crate::theme;
use crate::widgets::{self, TableView, card, note, sentence};

const MOST_BARS: usize = 32;
const MOST_SENTENCES: usize = 12;

pub struct Overview {
    ending: Option<Ending>,
    time_split: StackedBars,
    cpu: Task<Option<Plot>>,
    ranks: TableView,
    threads: Option<TableView>,
}

impl Overview {
    pub fn new(ctx: &Context, shown: Shown) -> Self {
        let (summary, analyzed) = (shown.summary, shown.run.analyzed.clone());
        let window = summary.window;
        let cpu = Task::spawn(ctx, move |_| {
            let ranks: Vec<_> = analyzed.run.rank_ids().collect();
            let bins = analyzed.timeline.usage(
                &ranks,
                Span::new(window.on_axis(window.from_s), window.on_axis(window.to_s)),
                200,
            )?;
            Ok(charts::cpu_use(&window, &bins))
        });
        Self {
            ending: Ending::of(summary),
            time_split: charts::time_split(summary, MOST_BARS),
            cpu,
            ranks: TableView::new(tables::ranks(summary).shown()),
            threads: Some(tables::threads(summary)).filter(|table| table.row_count() > 0).map(TableView::new),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.cpu.is_seen()
    }

    pub fn ui(&mut self, ui: &mut Ui, shown: Shown, actions: &mut Vec<Action>) {
        let summary = shown.summary;
        widgets::page(ui, "overview", |ui| {
            widgets::figures(ui, &story::key_figures(summary));
            if let Some(ending) = &self.ending {
                card(ui, &ending.headline, "", |ui| {
                    ending.verdict.iter().for_each(|verdict| sentence(ui, palette::WARNING, verdict));
                    ending
                        .first_ranks(MOST_SENTENCES)
                        .iter()
                        .for_each(|ranks| sentence(ui, palette::TEXT, ranks));
                });
            }
            card(ui, "Findings", "", |ui| findings(ui, summary, actions));
            let caption = charts::time_split_caption(summary, MOST_BARS);
            let headings =
                [("Efficiency", story::EFFICIENCY_CAPTION), ("Where each rank's time went", &caption)];
            widgets::cards(ui, headings, |[left, right]| {
                inside::hierarchy(summary).iter().for_each(|node| factor(left, node));
                widgets::stacked_bars(
                    right,
                    &self.time_split,
                    if self.time_split.bars.len() > 8 { 160.0 } else { 140.0 },
                );
            });
            card(ui, "CPU use", charts::CPU_CAPTION, |ui| match self.cpu.value_or_status(ui, "Reading") {
                Some(Some(plot)) => drop(widgets::plot(ui, plot, 170.0, |_| false)),
                Some(None) => note(ui, "The trace has no readings here."),
                None => {}
            });
            card(ui, "Ranks", "", |ui| self.ranks.ui(ui, 12));
            if let Some(threads) = &mut self.threads {
                card(ui, "Other threads that call MPI", "", |ui| threads.ui(ui, 12));
            }
            widgets::cards(ui, [("How far to trust it", ""), ("The run", "")], |[left, right]| {
                widgets::facts(left, &story::trust(summary));
                for caveat in summary.trust.caveats.iter().take(MOST_SENTENCES) {
                    sentence(left, palette::WARNING, caveat);
                }
                widgets::facts(right, &story::run_facts(summary));
            });
        });
    }
}

fn findings(ui: &mut Ui, summary: &Summary, actions: &mut Vec<Action>) {
    if summary.findings.is_empty() {
        let verdict = story::without_findings(summary);
        sentence(ui, verdict.color, &verdict.value);
    }
    for (number, finding) in (1..).zip(&summary.findings) {
        let entry = widgets::clickable(ui, &format!("Show finding {number}"), |ui| {
            explain(ui, summary, number, finding)
        });
        if entry.clicked() {
            actions.extend(finding.worst.map(Action::Show).or(finding.site.clone().map(Action::Find)));
        }
    }
}

fn explain(ui: &mut Ui, summary: &Summary, number: usize, finding: &Finding) {
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.horizontal_wrapped(|ui| {
        ui.label(RichText::new(format!("{number}. {}", printable(&finding.title))).size(16.0).strong());
        ui.label(
            RichText::new(capitalized(&story::gain(summary, finding)))
                .size(16.0)
                .color(theme::color(ui, palette::BAD)),
        );
    });
    sentence(ui, palette::TEXT, &finding.evidence);
    sentence(ui, palette::TEXT, &finding.advice);
    if let Some(worst) = &finding.worst {
        sentence(ui, palette::ACCENT, &format!("Show the worst instance: {} →", story::instance(worst)));
    }
}

fn factor(ui: &mut Ui, factor: &Factor) {
    let color = theme::color(ui, factor.color());
    ui.allocate_ui_with_layout(
        vec2(ui.available_width(), 32.0),
        Layout::right_to_left(Align::Center),
        |ui| {
            ui.add_sized([56.0, 20.0], Label::new(RichText::new(factor.readable()).size(16.0).color(color)));

            let bar = ProgressBar::new(factor.value.unwrap_or(0.0) as f32).desired_height(8.0).fill(color);
            ui.add(bar.desired_width(ui.available_width() * 0.25));
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add_space(18.0 * factor.depth as f32);
                ui.vertical(|ui| {
                    ui.spacing_mut().item_spacing.y = 0.0;
                    ui.label(factor.name);
                    ui.add(Label::new(RichText::new(factor.meaning).small().weak()).truncate());
                });
            });
        },
    );
}
