//! A scaling study's charts and tables. A point or a row leads to its run.

use std::path::PathBuf;

use egui::Ui;
use ptrace_analyzer::present::palette;
use ptrace_analyzer::present::scaling::{self as show, Chart, Drawing, tables};
use ptrace_analyzer::present::svg;
use ptrace_analyzer::present::text::printable;
use ptrace_analyzer::scaling::Series;

use crate::action::{Action, Purpose};
use crate::document::OpenStudy;
use crate::widgets::{self, TableView, card, note, sentence};

pub struct ScalingView {
    pub study: OpenStudy,
    /// None shows all the series side by side.
    chosen: Option<usize>,
    content: Content,
}

struct Content {
    charts: Vec<Chart>,
    points: TableView,
    /// One for each row of `points`.
    traces: Vec<Option<PathBuf>>,
    tables: Vec<(&'static str, TableView)>,
}

fn chosen_series(study: &OpenStudy, chosen: Option<usize>) -> &[Series] {
    chosen.map_or(&study.scaling.series[..], |index| &study.scaling.series[index..=index])
}

impl Content {
    fn new(study: &OpenStudy, chosen: Option<usize>) -> Self {
        let (scaling, series) = (&*study.scaling, chosen_series(study, chosen));
        let tables = [
            (show::transfers::TITLE, show::transfers::side_by_side(series)),
            ("Efficiency by count", tables::efficiency(scaling, series)),
            ("Time lost against perfect scaling, summed over ranks", tables::loss(scaling, series)),
            ("Compute that scales worst", tables::worst_stretches(series)),
            ("Calls that scale worst", tables::worst_calls(series)),
            ("Predictions", tables::predictions(scaling, series)),
            ("Isoefficiency", tables::isoefficiency(scaling, &scaling.isoefficiency)),
        ];
        let traces: Vec<_> =
            series.iter().flat_map(|series| &series.points).map(|point| point.trace.clone()).collect();
        let points = TableView::new(tables::main_points(scaling, series));
        Self {
            charts: show::charts(scaling, series),
            points: if traces.iter().any(Option::is_some) { points.clickable() } else { points },
            traces,
            tables: (tables.into_iter().filter(|(_, table)| table.row_count() > 0))
                .map(|(title, table)| (title, TableView::new(tables::compact(table))))
                .collect(),
        }
    }
}

impl ScalingView {
    pub fn new(study: OpenStudy) -> Self {
        let chosen = (study.scaling.series.len() == 1).then_some(0);
        Self { content: Content::new(&study, chosen), study, chosen }
    }

    pub fn ui(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let mut opened = None;
        widgets::page(ui, "scaling", |ui| {
            self.heading(ui, actions);
            let series = chosen_series(&self.study, self.chosen);
            let content = &mut self.content;
            for charts in content.charts.chunks(2) {
                let mut fill = |columns: &mut [Ui]| {
                    for (ui, chart) in columns.iter_mut().zip(charts) {
                        opened = draw(ui, chart, series).or(opened.take());
                    }
                };
                match charts {
                    [left, right] => widgets::cards(
                        ui,
                        [(left.title, &left.caption), (right.title, &right.caption)],
                        |uis| fill(uis),
                    ),
                    _ => widgets::cards(ui, [(charts[0].title, &charts[0].caption)], |uis| fill(uis)),
                }
            }
            if let Some(row) = card(ui, "Measurements", "", |ui| content.points.ui(ui, 16)) {
                opened = content.traces[row].clone();
            }
            if let [only] = series {
                card(ui, "What it means", "", |ui| {
                    show::conclusions(&self.study.scaling, only)
                        .iter()
                        .for_each(|text| sentence(ui, palette::TEXT, text));
                });
            }
            for (title, table) in &mut content.tables {
                card(ui, title, "", |ui| table.ui(ui, 12));
            }
        });
        actions.extend(opened.map(|trace| Action::Use(Purpose::OpenPoint, trace)));
    }

    fn heading(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let (scaling, before) = (&self.study.scaling, self.chosen);
        card(ui, &scaling.title, &show::basis(scaling), |ui| {
            if scaling.series.len() > 1 {
                ui.horizontal_wrapped(|ui| {
                    ui.selectable_value(&mut self.chosen, None, "Side by side");
                    for (index, series) in scaling.series.iter().enumerate() {
                        ui.selectable_value(&mut self.chosen, Some(index), printable(&series.label));
                    }
                });
            }
            if let Some(headline) = self.chosen.and_then(|index| scaling.series[index].headline.as_ref()) {
                sentence(ui, palette::TEXT, headline);
            }
            let warnings = show::warnings(scaling);
            if !warnings.is_empty() {
                let title =
                    egui::RichText::new(format!("Before you quote these figures ({})", warnings.len()));
                egui::CollapsingHeader::new(title.color(ui.visuals().warn_fg_color))
                    .default_open(warnings.len() == 1)
                    .show(ui, |ui| {
                        warnings.iter().for_each(|warning| sentence(ui, palette::TEXT, warning));
                    });
            }
            // A study that was swept as weak leaves no choice.
            let mut is_weak = scaling.weak;
            if scaling.weak == self.study.is_read_as_weak
                && ui.checkbox(&mut is_weak, "The problem grows with the count (weak scaling)").changed()
            {
                actions.push(Action::ReadStudy { is_weak });
            }
            if self.content.traces.iter().any(Option::is_some) {
                note(ui, "Click a measured point or its row to open that run.");
            }
        });
        if self.chosen != before {
            self.content = Content::new(&self.study, self.chosen);
        }
    }
}

/// Returns the trace of the point that was clicked.
fn draw(ui: &mut Ui, chart: &Chart, series: &[Series]) -> Option<PathBuf> {
    match &chart.drawing {
        Drawing::Bars(bars) => {
            widgets::stacked_bars(ui, bars, 240.0);
            None
        }
        Drawing::Plot(plot) if show::transfers::CHARTS.contains(&chart.name) => {
            widgets::plot(ui, plot, 250.0, |_| false);
            None
        }
        Drawing::Plot(plot) => {
            // Beside others, a measured line is named after its series.
            let trace = |(line, point): (&svg::Series, &svg::Point)| {
                let one = if series.len() == 1 {
                    series.first()
                } else {
                    series.iter().find(|one| one.label == line.name)
                }?;
                one.points.iter().find(|measured| f64::from(measured.ranks) == point.x)?.trace.clone()
            };
            widgets::plot(ui, plot, 250.0, |place| trace(place).is_some()).and_then(trace)
        }
    }
}
