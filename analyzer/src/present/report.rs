//! The HTML report of one run. Every chart and table has a bounded size, and so has the page.

use askama::Template;

use super::ending::Ending;
use super::html::{self, HtmlTable};
use super::matrix::{Matrix, Metric};
use super::story::{Fact, Factor};
use super::svg::{self, Lanes};
use super::table::Table;
use super::{charts, inside, matrix, network, story, tables, text};
use crate::Result;
use crate::index::{Analyzed, Bands, Span};
use crate::model::Rank;
use crate::summary::Summary;

const FULL_WIDTH: f64 = 1060.0;
const HALF_WIDTH: f64 = 516.0;
const MOST_BARS: usize = 32;
const MOST_LANES: usize = 32;
const MOST_BLOCKS: usize = 48;
const MOST_SENTENCES: usize = 40;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    summary: &'a Summary,
    title: String,
    key_figures: Vec<Fact>,
    ending: Option<Ending>,
    efficiency: Vec<Factor>,
    time_split: String,
    timelines: Timelines,
    cpu: Option<String>,
    matrices: Vec<(&'static str, String)>,
    /// With the traffic that collectives imply.
    implied_matrix: Option<String>,
    transport_matrix: Option<String>,
    sizes: String,
    transfers: Option<String>,
    flame: Option<String>,
    span_sections: Vec<inside::Section>,
    counters: Vec<(String, String)>,
}

struct Timelines {
    mean: String,
    /// Only where ranks share a lane.
    worst: Option<String>,
}

/// `summary` is the run's own, or that of a part of it.
pub fn render(analyzed: &Analyzed, summary: &Summary) -> Result<String> {
    let ranks: Vec<Rank> = summary.ranks.iter().map(|row| row.rank).collect();
    let span =
        Span::new(summary.window.on_axis(summary.window.from_s), summary.window.on_axis(summary.window.to_s));
    let messages = &summary.messages;
    let everyone = 0..analyzed.run.ranks.len();
    let by_rank = Matrix::of_ranks(messages, everyone.clone(), everyone.clone(), MOST_BLOCKS);
    // These fill every cell, so they get fewer.
    let coarse = || Matrix::of_ranks(messages, everyone.clone(), everyone.clone(), MOST_BLOCKS / 2);
    let implied = &summary.network.implied;
    let second = match analyzed.run.hosts.len() {
        0 | 1 => ("Waiting between ranks", svg::matrix(&by_rank, Metric::Waiting, HALF_WIDTH)),
        _ => (
            "Bytes between hosts",
            svg::matrix(&Matrix::of_hosts(messages, &analyzed.run, MOST_BLOCKS), Metric::Bytes, HALF_WIDTH),
        ),
    };
    html::render(&Report {
        summary,
        title: story::title(summary),
        key_figures: story::key_figures(summary),
        ending: Ending::of(summary),
        efficiency: inside::hierarchy(summary),
        time_split: charts::time_split(summary, MOST_BARS).svg(HALF_WIDTH),
        timelines: timelines(analyzed, summary, &ranks, span)?,
        cpu: charts::cpu_use(&summary.window, &analyzed.timeline.usage(&ranks, span, 200)?)
            .map(|plot| plot.svg(FULL_WIDTH, 220.0)),
        matrices: vec![("Bytes between ranks", svg::matrix(&by_rank, Metric::Bytes, HALF_WIDTH)), second],
        flame: inside::flame::svg(summary, FULL_WIDTH),
        span_sections: inside::span_sections(summary),
        counters: (inside::counter_plots(summary).into_iter())
            .map(|(heading, plot)| (heading, plot.svg(HALF_WIDTH, 200.0)))
            .collect(),
        implied_matrix: (!implied.flows.is_empty())
            .then(|| svg::matrix(&coarse().with_implied(implied, &analyzed.run), Metric::Bytes, HALF_WIDTH)),
        transport_matrix: (!summary.transports.is_empty()).then(|| {
            svg::matrix(
                &coarse().with_transports(&summary.transports, &analyzed.run),
                Metric::Transport,
                HALF_WIDTH,
            )
        }),
        sizes: charts::message_sizes(messages).svg(HALF_WIDTH),
        transfers: charts::transfer_times(messages).map(|plot| plot.svg(HALF_WIDTH, 280.0)),
    })
}

fn timelines(analyzed: &Analyzed, summary: &Summary, ranks: &[Rank], span: Span) -> Result<Timelines> {
    let timeline = &analyzed.timeline;
    let is_whole = span == timeline.window() && ranks.len() == analyzed.run.ranks.len();
    let bands = |bins| -> Result<Bands> {
        if is_whole {
            timeline.overview(MOST_LANES, bins)
        } else {
            timeline.bands(span, ranks, MOST_LANES, bins)
        }
    };
    let (bins, tips) = if ranks.len() <= MOST_LANES / 2 { (512, 128) } else { (256, 64) };
    let lanes = Lanes {
        window: summary.window,
        ranks,
        picture: &bands(bins)?,
        tips: &bands(tips)?,
        critical_path: &timeline.critical_path(span, 128)?,
    };
    Ok(Timelines {
        mean: lanes.svg(FULL_WIDTH, |band| &band.mean),
        worst: (ranks.len() > MOST_LANES).then(|| lanes.svg(FULL_WIDTH, |band| &band.worst)),
    })
}

impl Report<'_> {
    fn table(&self, table: Table) -> HtmlTable {
        html::table(&table.shown())
    }

    /// Of more ranks than a table holds, those that compute most and least.
    fn ranks(&self) -> HtmlTable {
        let mut table = tables::ranks(self.summary);
        let count = table.row_count();
        if count > html::MAX_ROWS {
            let mut order: Vec<usize> = (0..count).collect();
            let compute = |row: usize| self.summary.ranks[row].compute_s.unwrap_or(f64::INFINITY);
            order.sort_by(|&a, &b| compute(b).total_cmp(&compute(a)));
            order[html::MAX_ROWS / 2..].rotate_right(html::MAX_ROWS / 2);
            for column in &mut table.columns {
                column.cells = order.iter().map(|&row| column.cells[row].clone()).collect();
            }
        }
        self.table(table)
    }

    /// Bounds a sentence that holds the user's text.
    fn brief(&self, sentence: &str) -> String {
        text::shortened(&text::printable(sentence), 1000).into_owned()
    }
}
