//! Two runs' differences in words and tables.

use super::palette::{self, PARTS};
use super::story::Fact;
use super::table::{Cell, Table, TableBuilder};
use super::terminal::{Screen, Style, Tone};
use super::units::{self, percent, time};
use crate::compare::{Comparison, Row};

/// A change of less than this is not colored as good or bad: two runs of one program differ as much.
const NOISE: f64 = 0.02;

pub fn verdict(comparison: &Comparison) -> Fact {
    let elapsed = comparison.elapsed;
    let times = format!("{} before, {} after", time(elapsed.before_s), time(elapsed.after_s));
    let (value, color) = match elapsed.change {
        Some(change) if change <= -NOISE => {
            let speedup = units::ratio(elapsed.before_s / elapsed.after_s);
            (
                format!(
                    "Faster by {} ({}, a speedup of {speedup}): {times}",
                    time(-elapsed.change_s),
                    percent(-change)
                ),
                palette::GOOD,
            )
        }
        Some(change) if change >= NOISE => {
            (format!("Slower by {} ({}): {times}", time(elapsed.change_s), percent(change)), palette::BAD)
        }
        Some(change) => {
            (format!("About the same ({}): {times}", units::percent_change(change)), palette::TEXT)
        }
        None => (times, palette::TEXT),
    };
    Fact { name: "Elapsed", value, color }
}

pub fn efficiency(comparison: &Comparison) -> String {
    let (before, after) = (comparison.before.efficiency, comparison.after.efficiency);
    let step = |one: Option<f64>, other: Option<f64>| {
        [one, other].map(|share| share.map_or(units::UNKNOWN.into(), percent)).join(" to ")
    };
    format!(
        "Parallel efficiency {}; load balance {}; communication {}.",
        step(before.parallel, after.parallel),
        step(before.load_balance, after.load_balance),
        step(before.communication, after.communication)
    )
}

pub const CAPTION: &str = "Times are means over the ranks.";

fn with_times<Item>(table: TableBuilder<Item>, row: impl Fn(&Item) -> &Row) -> TableBuilder<Item> {
    table
        .column("before_s", "Before", |item| Cell::Time(row(item).time.before_s))
        .column("after_s", "After", |item| Cell::Time(row(item).time.after_s))
        .column("change_s", "Change", |item| Cell::TimeChange(row(item).time.change_s))
        .bars()
        .column("change", "Relative", |item| row(item).time.change.map_or(Cell::Blank, Cell::ShareChange))
}

/// By part, by function, by call site and by stretch of compute.
pub fn tables(comparison: &Comparison) -> [Table; 4] {
    let parts =
        Table::of("parts", PARTS.iter().zip(&comparison.parts))
            .column("name", "Part", |((name, _), _)| Cell::text(*name));
    let functions =
        Table::of("functions", &comparison.functions).column("name", "Function", |row| Cell::text(&row.name));
    let functions = with_times(functions, |row| row)
        .column("before_calls", "Calls before", |row| row.before_calls.map(Cell::Count))
        .column("after_calls", "Calls after", |row| row.after_calls.map(Cell::Count));
    let by_site = |name, title, rows: &[Row]| {
        let table = Table::of(name, rows)
            .column("site", title, |row| row.site.clone().map(Cell::Text))
            .column("name", "Function", |row| Cell::text(&row.name));
        with_times(table, |row| row).build()
    };
    [
        with_times(parts, |(_, row)| row).build(),
        functions.build(),
        by_site("sites", "Call site", &comparison.sites),
        by_site("stretches", "Compute before", &comparison.stretches),
    ]
}

/// Each table's `rows` largest changes.
pub fn render(comparison: &Comparison, rows: usize, style: Style) -> String {
    let mut screen = Screen::new(style);
    let verdict = verdict(comparison);
    screen.paragraph("", verdict.color.into(), &format!("{}.", verdict.value));
    screen.paragraph("", Tone::Plain, &efficiency(comparison));
    comparison.warnings.iter().for_each(|warning| screen.paragraph("Note: ", Tone::Warning, warning));
    for table in tables(comparison).into_iter().filter(|table| table.row_count() > 0) {
        screen.gap();
        screen.table(&table.top(rows));
    }
    screen.gap();
    screen.line(&[(Tone::Muted, CAPTION)]);
    screen.finish()
}
