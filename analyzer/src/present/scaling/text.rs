//! A study for the terminal: the answer first, then the figures, then what to be careful about.

use std::slice;

use super::{prose, tables, transfers};
use crate::present::table::Table;
use crate::present::terminal::{Screen, Style, Tone};
use crate::scaling::{Scaling, Series};

/// Beyond this many series, only their comparison is printed.
const MOST_SERIES: usize = 6;
const MOST_SITES: usize = 3;

pub fn text(scaling: &Scaling, style: Style) -> String {
    let mut screen = Screen::new(style);
    screen.line(&[
        (Tone::Strong, prose::kind(scaling)),
        (Tone::Plain, " of "),
        (Tone::Plain, &scaling.title),
    ]);
    screen.paragraph("", Tone::Muted, &prose::basis(scaling));
    let is_compared = scaling.series.len() > 1;
    for series in
        scaling.series.iter().take(MOST_SERIES).filter(|series| !is_compared || series.points.len() > 1)
    {
        one_series(&mut screen, scaling, series);
    }
    if scaling.series.len() > MOST_SERIES {
        screen.gap();
        let rest = scaling.series.len() - MOST_SERIES;
        screen.paragraph("", Tone::Muted, &format!("--json and --csv have the fits of {rest} more series."));
    }
    if is_compared {
        section(&mut screen, "Side by side", tables::side_by_side(scaling));
    }
    let title = [format!("{}.", transfers::TITLE)].into_iter().chain(transfers::transports(&scaling.series));
    section(&mut screen, &title.collect::<Vec<_>>().join(" "), transfers::side_by_side(&scaling.series));
    for found in &scaling.isoefficiency {
        let title = format!("Isoefficiency. {}", prose::isoefficiency(scaling, found));
        section(&mut screen, &title, tables::isoefficiency(scaling, slice::from_ref(found)));
    }
    let warnings = prose::warnings(scaling);
    if !warnings.is_empty() {
        screen.gap();
    }
    for warning in warnings {
        screen.paragraph("! ", Tone::Warning, &warning);
    }
    screen.finish()
}

fn one_series(screen: &mut Screen, scaling: &Scaling, series: &Series) {
    let only = slice::from_ref(series);
    screen.gap();
    if !series.label.is_empty() {
        screen.line(&[(Tone::Muted, "== "), (Tone::Strong, &series.label)]);
    }
    if let Some(headline) = &series.headline {
        screen.paragraph("", Tone::Strong, headline);
        screen.gap();
    }
    screen.table(&tables::main_points(scaling, only));
    screen.gap();
    for sentence in prose::conclusions(scaling, series) {
        screen.paragraph("- ", Tone::Plain, &sentence);
    }
    if let Some(title) = prose::predicted_by(series) {
        section(screen, &title, tables::predictions(scaling, only));
    }
    section(screen, "Time lost against perfect scaling, summed over ranks", tables::loss(scaling, only));
    section(screen, "Efficiency (global = parallel x computation)", tables::efficiency(scaling, only));
    let [stretches, calls] = prose::worst_headings(scaling, series);
    section(screen, &stretches, tables::worst_stretches(only).top(MOST_SITES));
    section(screen, &calls, tables::worst_calls(only).top(MOST_SITES));
}

fn section(screen: &mut Screen, title: &str, table: Table) {
    if table.row_count() > 0 {
        screen.gap();
        screen.paragraph("", Tone::Muted, title);
        screen.table(&tables::compact(table));
    }
}
