//! Reads the tables of times that people already have: from spreadsheets, scripts and READMEs.
//!
//! What is ambiguous is an error that names the line or the columns, and the option that settles it.

mod columns;
mod grid;
mod heading;
mod number;
#[cfg(test)]
mod tests;
mod values;

use std::path::Path;

use rustc_hash::FxHashSet;

pub use self::number::Decimal;

use self::columns::Columns;
use self::grid::{Cell, Grid, Row, Separator};
use self::heading::{CountKind, Heading, Meaning};
use self::values::Convention;
use super::measurements::{Measurement, Measurements, Quantity, group_by};
use super::{Setting, Warning, WarningKind};
use crate::files::input;
use crate::{Error, Result, limits};

/// Columns by heading or by position from 1; those left out are found by their headings.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    pub ranks: Option<String>,
    pub threads: Option<String>,
    /// Several are compared as series.
    pub time: Vec<String>,
    pub speedup: Option<String>,
    pub size: Option<String>,
    pub series: Vec<String>,
    pub decimal: Option<Decimal>,
}

/// Whether a heading or a parameter's name is a usual one for the size of a problem.
pub fn names_a_size(name: &str) -> bool {
    matches!(Heading::new(name).meaning(), Meaning::Size | Meaning::Count(CountKind::N))
}

pub fn read(path: &Path, options: &TableOptions) -> Result<Measurements> {
    parse(&input::read_text(path, limits::TABLE)?, options).map_err(|problem| Error::bad_input(path, problem))
}

/// The error is the problem, worded for the user.
pub fn parse(text: &str, options: &TableOptions) -> Result<Measurements, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    limits::TABLE_LINES.check(text.lines().count())?;
    let text = text.lines().map(without_comment).collect::<Vec<_>>().join("\n");
    let Grid { separator, mut headings, mut rows } = Grid::find(&text)?
        .filter(|grid| !grid.rows.is_empty())
        .ok_or("no rows of numbers found; a table is UTF-8 text with columns such as \"ranks,time\"")?;
    let mut warnings = Vec::new();
    if headings.is_empty() {
        headings = invent_headings(&rows, options, &mut warnings);
    }
    grid::check_size(rows.len(), headings.len())?;
    drop_footer(&mut rows, &mut warnings);
    square(&mut rows, headings.len(), separator)?;
    if rows.is_empty() {
        return Err("there are no rows of numbers below the headings".to_owned());
    }
    let columns =
        Columns::choose(&headings, |column| rows.iter().all(|row| row[column].text.is_empty()), options)?;
    let shown = values::shown_by(rows.iter().flatten().map(|cell| number::read(&cell.text)));
    let table = Table {
        headings,
        rows,
        columns,
        convention: Convention { chosen: options.decimal, shown, separator },
    };
    table.measurements(warnings)
}

/// Drops the remark from a row such as `4, 2.5  # slow node`.
fn without_comment(line: &str) -> &str {
    let is_row = line.trim_start().starts_with(|first: char| first.is_ascii_digit()) && !line.contains('"');
    line.split_once(" # ").filter(|_| is_row).map_or(line, |(row, _)| row)
}

fn invent_headings(rows: &[Row], options: &TableOptions, warnings: &mut Vec<Warning>) -> Vec<Heading> {
    let width = rows[0].iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
    if width == 2 && options.ranks.is_none() && options.time.is_empty() && options.speedup.is_none() {
        let message = "The table has no headings, so its columns were taken as ranks and time.";
        warnings.push(Warning::new(WarningKind::Input, message));
        return vec![Heading::new("ranks"), Heading::new("time")];
    }
    (1..=width).map(|position| Heading::new(&position.to_string())).collect()
}

/// Notes and totals below the table are no runs.
fn drop_footer(rows: &mut Vec<Row>, warnings: &mut Vec<Warning>) {
    let is_total = |cell: &Cell| {
        ["total", "sum", "mean", "average", "avg"].contains(&cell.text.to_lowercase().trim_end_matches(':'))
    };
    let mut left_out = None;
    while let Some(row) = rows.pop_if(|row| grid::numbers_in(row) == 0 || is_total(&row[0])) {
        left_out = Some(row[0].line);
    }
    if let Some(line) = left_out {
        let message = format!("The text from line {line} on holds no runs and was left out.");
        warnings.push(Warning::new(WarningKind::Input, message));
    }
}

/// Gives each row one cell per heading.
fn square(rows: &mut [Row], width: usize, separator: Separator) -> Result<(), String> {
    for row in rows {
        let (line, cells) = (row[0].line, row.len());
        if grid::numbers_in(row) == 0 {
            return Err(format!(
                "line {line}: text in the middle of the table; start the line with # or, if another table \
                 begins here, give that a file of its own"
            ));
        }
        // Without marks between the cells, a short row cannot say which one is missing.
        let is_short = cells < width && !matches!(separator, Separator::Mark(_));
        if is_short || row.iter().skip(width).any(|cell| !cell.text.is_empty()) {
            let hint = match separator {
                Separator::Mark(b',') => {
                    "; put numbers with a decimal comma in quotes, or separate with semicolons"
                }
                _ => "",
            };
            return Err(format!("line {line}: {cells} cells, where the table has {width} columns{hint}"));
        }
        row.resize(width, Cell { text: String::new(), line });
    }
    Ok(())
}

struct Table {
    headings: Vec<Heading>,
    rows: Vec<Row>,
    columns: Columns,
    convention: Convention,
}

impl Table {
    fn cells(&self, column: usize) -> Vec<&Cell> {
        self.rows.iter().map(|row| &row[column]).collect()
    }

    fn name(&self, column: usize) -> &str {
        &self.headings[column].text
    }

    fn measurements(&self, mut warnings: Vec<Warning>) -> Result<Measurements, String> {
        let Columns { values, repeats, .. } = &self.columns;
        let counts = |column: Option<usize>| {
            column.map(|at| values::counts(&self.cells(at), self.name(at))).transpose()
        };
        let (ranks, threads) = (counts(self.columns.ranks)?, counts(self.columns.threads)?);
        let count_of =
            |row: usize| (ranks.as_ref().map_or(1, |all| all[row]), threads.as_ref().map(|all| all[row]));
        let settings = self.settings(&count_of, &mut warnings);
        warnings.extend(self.columns.series.iter().filter_map(|&column| self.two_spellings(column)));

        let mut runs = Vec::new();
        for &column in values {
            // The µ of a unit, in another encoding, would leave only the s.
            if self.name(column).contains(char::REPLACEMENT_CHARACTER) {
                let heading = excerpt(self.name(column));
                return Err(format!("the heading \"{heading}\" is not UTF-8 text; save the table as UTF-8"));
            }
            // One of several columns may have gaps, as long as the row has a time.
            let is_gap =
                |row: &Row| row[column].text.is_empty() && values.iter().any(|&at| !row[at].text.is_empty());
            let filled: Vec<usize> = (0..self.rows.len()).filter(|&row| !is_gap(&self.rows[row])).collect();
            let cells: Vec<&Cell> = filled.iter().map(|&row| &self.rows[row][column]).collect();
            let read = values::positive(
                &cells,
                self.name(column),
                self.unit(column).unwrap_or(1.0),
                self.convention,
            )?;
            let series = (values.len() > 1 && !repeats).then(|| Setting::new("", self.name(column)));
            runs.extend(filled.into_iter().zip(read).map(|(row, value)| {
                let (ranks, threads) = count_of(row);
                let settings = series.iter().chain(&settings[row]).cloned().collect();
                Measurement { ranks, threads, settings, value, profile: None }
            }));
        }
        Ok(Measurements {
            timed: self.timed(),
            quantity: self.columns.quantity,
            size: self.columns.size.map(|column| self.name(column).to_owned()),
            runs,
            warnings,
            ..Measurements::default()
        })
    }

    /// `old` and `Old.` may be a slip, which splits a series and changes its baseline.
    fn two_spellings(&self, column: usize) -> Option<Warning> {
        let is_stray = |letter: char| letter == '.' || letter.is_control();
        let alike = group_by(self.cells(column), |cell| cell.text.trim_end_matches(is_stray).to_lowercase());
        let (one, other) = alike.iter().find_map(|(_, cells)| {
            Some((cells[0], *cells.iter().find(|cell| cell.text != cells[0].text)?))
        })?;
        let [one, other] =
            [one, other].map(|cell| format!("\"{}\" in line {}", excerpt(&cell.text), cell.line));
        let message =
            format!("{one} and {other} were taken as two series. If they are one, spell them alike.");
        Some(Warning::new(WarningKind::Input, message))
    }

    fn unit(&self, column: usize) -> Option<f64> {
        let beside_maximum = self.headings.iter().any(Heading::is_maximum);
        self.headings[column].unit(beside_maximum).filter(|_| self.columns.quantity == Quantity::Seconds)
    }

    fn timed(&self) -> String {
        let Columns { values, quantity, .. } = &self.columns;
        let quoted = |&column: &usize| format!("\"{}\"", self.name(column));
        let list = |columns: Vec<String>| columns.join(", ");
        let counted = list(self.columns.ranks.iter().chain(&self.columns.threads).map(quoted).collect());
        let source = format!("the table's {} against {counted}", list(values.iter().map(quoted).collect()));
        let has_unit = |row: &Row| row[values[0]].text.contains([':', 's', 'm', 'h']);
        match quantity {
            Quantity::Speedup => format!("Speedups are {source}; it gives no times."),
            _ if self.unit(values[0]).is_some() || self.rows.iter().all(has_unit) => {
                format!("Times are {source}.")
            }
            _ => format!("Times are {source}, taken as seconds."),
        }
    }

    /// Each row's size, and whatever else tells its series.
    fn settings(
        &self,
        count_of: &dyn Fn(usize) -> (u32, Option<u32>),
        warnings: &mut Vec<Warning>,
    ) -> Vec<Vec<Setting>> {
        let mut settings = vec![Vec::new(); self.rows.len()];
        let add = |settings: &mut [Vec<Setting>], column: usize| {
            let cells = self.cells(column);
            // A size is spelled one way, so that 1,000 and 1000 are one series.
            let numbers = (Some(column) == self.columns.size)
                .then(|| values::positive(&cells, "", 1.0, self.convention).ok())
                .flatten();
            for (row, settings) in settings.iter_mut().enumerate() {
                let value =
                    numbers.as_ref().map_or_else(|| cells[row].text.clone(), |all| all[row].to_string());
                settings.push(Setting::new(self.name(column), value));
            }
        };
        for &column in self.columns.series.iter().chain(&self.columns.size) {
            add(&mut settings, column);
        }
        for &column in &self.columns.unknown {
            let rows = 0..self.rows.len();
            let points: FxHashSet<_> = rows.clone().map(|row| (count_of(row), &settings[row])).collect();
            let groups = group_by(rows, |&row| &self.rows[row][column].text);
            let spans_counts = |rows: &[usize]| rows.iter().any(|&row| count_of(row) != count_of(rows[0]));
            let split: usize = groups
                .iter()
                .map(|(_, rows)| {
                    rows.iter().map(|&row| (count_of(row), &settings[row])).collect::<FxHashSet<_>>().len()
                })
                .sum();
            if split == points.len() || !groups.iter().all(|(_, rows)| spans_counts(rows)) {
                continue;
            }
            if groups.iter().all(|(text, _)| text.starts_with(char::is_alphabetic)) {
                add(&mut settings, column);
            } else if !self.name(column).is_empty() {
                let message = format!(
                    "Rows that differ in column \"{}\" were taken as repeats. If they are not, name it with \
                     --series-column or --size-column.",
                    self.name(column)
                );
                warnings.push(Warning::new(WarningKind::Input, message));
            }
        }
        settings
    }
}

/// The start of a cell, made safe to quote in an error.
fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let start =
        text.chars().take(LONGEST).map(|letter| if letter.is_control() { '\u{fffd}' } else { letter });
    start.chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}
