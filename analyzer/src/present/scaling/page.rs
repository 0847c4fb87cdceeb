//! A study as one HTML file.

use std::slice;

use askama::Template;

use super::{Chart, charts, prose, tables, transfers};
use crate::Result;
use crate::present::html::{self, HtmlTable};
use crate::present::table::Table;
use crate::present::{palette, svg, units};
use crate::scaling::{Factors, Scaling, Series};
use crate::wording::digits;

/// Further series appear only in the comparison, which keeps the page's size bounded.
const MOST_SERIES: usize = 12;

#[derive(Template)]
#[template(path = "scaling.html")]
struct Page<'a> {
    scaling: &'a Scaling,
    kind: &'static str,
    basis: String,
    warnings: Vec<String>,
    comparison: Option<Comparison>,
    isoefficiency: Vec<(String, HtmlTable)>,
    transfers: Option<HtmlTable>,
    series: Vec<SeriesPart<'a>>,
    has_traces: bool,
}

struct Comparison {
    figures: Vec<Figure>,
    table: HtmlTable,
    /// Says so if not all series are shown everywhere.
    note: Option<String>,
}

struct SeriesPart<'a> {
    label: &'a str,
    headline: Option<&'a str>,
    tiles: Vec<Tile>,
    conclusions: Vec<String>,
    points: HtmlTable,
    figures: Vec<Figure>,
    predictions: Option<(String, HtmlTable)>,
    loss_figures: Vec<Figure>,
    loss: Option<HtmlTable>,
    hierarchy: Hierarchy,
    worst: Vec<(String, HtmlTable)>,
}

struct Tile {
    value: String,
    caption: String,
    /// A CSS class; empty for none.
    grade: &'static str,
}

struct Figure {
    chart: Chart,
    file_name: String,
    svg: String,
    standalone: String,
}

/// The efficiency table, with a column for each count.
struct Hierarchy {
    counts: Vec<u32>,
    rows: Vec<(&'static str, usize, Vec<Tile>)>,
}

pub fn html(scaling: &Scaling) -> Result<String> {
    let is_compared = scaling.series.len() > 1;
    let comparison = is_compared.then(|| Comparison {
        figures: figures(charts(scaling, &scaling.series), ""),
        table: html::table(&tables::side_by_side(scaling)),
        note: (scaling.series.len() > palette::SERIES.len()).then(|| {
            let (all, charted) = (scaling.series.len(), palette::SERIES.len());
            format!("Of {all} series, the first {charted} are in these charts, and up to {MOST_SERIES} have a section.")
        }),
    });
    let detailed =
        scaling.series.iter().enumerate().filter(|(_, series)| !is_compared || series.points.len() > 1);
    let isoefficiency = scaling.isoefficiency.iter().filter_map(|found| {
        Some((
            prose::isoefficiency(scaling, found),
            filled(tables::isoefficiency(scaling, slice::from_ref(found)))?,
        ))
    });
    html::render(&Page {
        scaling,
        kind: prose::kind(scaling),
        basis: prose::basis(scaling),
        warnings: prose::warnings(scaling),
        comparison,
        transfers: filled(transfers::side_by_side(&scaling.series)),
        isoefficiency: isoefficiency.take(MOST_SERIES).collect(),
        series: detailed
            .take(MOST_SERIES)
            .map(|(index, series)| series_part(scaling, index, series))
            .collect(),
        has_traces: scaling.series.iter().any(|series| series.headline.is_some()),
    })
}

fn filled(table: Table) -> Option<HtmlTable> {
    (table.row_count() > 0).then(|| html::table(&tables::compact(table)))
}

fn figures(charts: Vec<Chart>, prefix: &str) -> Vec<Figure> {
    let figure = |chart: Chart| {
        let svg = chart.svg();
        Figure {
            file_name: format!("{prefix}{}.svg", chart.name),
            standalone: svg::standalone(&svg),
            svg,
            chart,
        }
    };
    charts.into_iter().map(figure).collect()
}

fn series_part<'a>(scaling: &Scaling, index: usize, series: &'a Series) -> SeriesPart<'a> {
    let only = slice::from_ref(series);
    let all_figures = figures(charts(scaling, only), &charts::file_prefix(scaling, index));
    let (loss_figures, figures) = all_figures.into_iter().partition(|figure| figure.chart.name == "loss");
    let worst = prose::worst_headings(scaling, series)
        .into_iter()
        .zip([tables::worst_stretches(only), tables::worst_calls(only)]);
    SeriesPart {
        label: &series.label,
        headline: series.headline.as_deref(),
        tiles: tiles(scaling, series),
        conclusions: prose::conclusions(scaling, series),
        points: html::table(&tables::main_points(scaling, only)),
        figures,
        predictions: prose::predicted_by(series).zip(filled(tables::predictions(scaling, only))),
        loss_figures,
        loss: filled(tables::loss(scaling, only)),
        hierarchy: hierarchy(series),
        worst: worst.filter_map(|(title, table)| Some((title, filled(table)?))).collect(),
    }
}

fn graded(efficiency: Option<f64>, caption: String) -> Tile {
    let value = efficiency.map_or(units::UNKNOWN.into(), digits::efficiency);
    Tile { value, caption, grade: efficiency.map_or("", |efficiency| palette::grade(efficiency).name) }
}

fn tiles(scaling: &Scaling, series: &Series) -> Vec<Tile> {
    let [_, .., last] = &series.points[..] else { return Vec::new() };
    let last = series.points.iter().find(|point| Some(point.ranks) == series.explained_ranks).unwrap_or(last);
    let plain = |value: String, caption: String| Tile { value, caption, grade: "" };
    let at = scaling.unit.count(last.ranks);
    let (law, name) =
        if scaling.weak { (&series.gustafson, "Gustafson") } else { (&series.amdahl, "Amdahl") };
    let fraction = match (law.fits, law.serial_fraction) {
        (Some(true), Some(fraction)) => {
            plain(digits::fraction(fraction), format!("serial fraction ({name})"))
        }
        (Some(false), _) => plain("no fit".into(), format!("{name}'s law")),
        _ => plain("untested".into(), format!("{name}'s law")),
    };
    let target = units::percent(scaling.target_efficiency);
    let speedup = if scaling.weak { "scaled speedup" } else { "speedup" };
    let mut tiles = vec![
        plain(units::ratio(last.speedup), format!("{speedup} on {at}")),
        graded(Some(last.efficiency), format!("efficiency on {at}")),
        fraction,
    ];
    tiles.extend(series.speedup_limit.map(|limit| plain(units::ratio(limit.value), "speedup limit".into())));
    tiles.extend(
        series.fastest_ranks.map(|ranks| plain(scaling.unit.count(ranks), "fastest measured".into())),
    );
    tiles.push(plain(scaling.unit.count(series.efficient_ranks), format!("most with {target} efficiency")));
    tiles
}

fn hierarchy(series: &Series) -> Hierarchy {
    let points: Vec<_> =
        series.points.iter().filter_map(|point| Some((point.ranks, point.factors?.values()))).collect();
    let row = |(index, (name, depth))| {
        (
            name,
            depth,
            points.iter().map(|(_, values): &(_, [_; 7])| graded(values[index], String::new())).collect(),
        )
    };
    Hierarchy {
        counts: points.iter().map(|(ranks, _)| *ranks).collect(),
        rows: Factors::ROWS.into_iter().enumerate().map(row).collect(),
    }
}
