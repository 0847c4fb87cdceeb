//! Finds the table in a text: its separator, its headings and its rows.

use super::heading::{Heading, Meaning};
use super::number::{is_number, seconds_in};
use crate::limits::{self, Exceeded};

/// The separator is chosen on this many lines.
const LINES_TRIED: usize = 200;

#[derive(Clone, Debug)]
pub struct Cell {
    pub text: String,
    pub line: usize,
}

pub type Row = Vec<Cell>;

#[derive(Debug)]
pub struct Grid {
    pub separator: Separator,
    /// Empty for a table of bare numbers.
    pub headings: Vec<Heading>,
    /// All that follows the headings, but for comments, rules and empty rows.
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Mark(u8),
    /// Two spaces or more, so that a heading may have several words.
    Gaps,
    Spaces,
}

impl Grid {
    /// `text` has `\n` line ends. None if it holds no row of numbers.
    pub fn find(text: &str) -> Result<Option<Self>, Exceeded> {
        let opening = text.match_indices('\n').nth(LINES_TRIED).map_or(text, |(end, _)| &text[..end]);
        let separators =
            b"\t;|&,".map(Separator::Mark).into_iter().chain([Separator::Gaps, Separator::Spaces]);
        // Of equally good ones the first wins, and `max_by_key` keeps the last.
        let grids = separators.rev().map(|separator| Self::split(opening, separator));
        let best = grids.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().max_by_key(Self::merit);
        best.map_or(Ok(None), |best| Self::split(text, best.separator))
    }

    fn merit(&self) -> (usize, bool, usize) {
        let width = |row: &Row| row.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
        let numeric = || self.rows.iter().filter(|row| numbers_in(row) >= 2);
        let lined_up = numeric().any(|row| width(row) == self.headings.len());
        (known_roles(&self.headings), lined_up, numeric().count())
    }

    fn split(text: &str, separator: Separator) -> Result<Option<Self>, Exceeded> {
        let mut rows = separator.rows(text);
        rows.retain(|row| !row.iter().all(|cell| cell.text.chars().all(|mark| "-=:+_ ".contains(mark))));
        let is_across = |row: &Row| {
            is_data(row)
                && matches!(Heading::new(&row[0].text).meaning(), Meaning::Count(_) | Meaning::Threads)
        };
        let first_data = rows.iter().position(is_data);
        if let Some(first) = first_data
            .filter(|&first| is_across(&rows[first]) && numbers_in(&rows[first]) + 1 == rows[first].len())
        {
            let across: Vec<Row> =
                rows.drain(first..).filter(|row| !is_comment(row) && row.len() > 1).collect();
            if !across[1..].iter().any(is_across) {
                check_size(across[0].len(), across.len())?;
                return Ok(Some(Self::with_headings(separator, transpose(&across))));
            }
            rows.extend(across);
        }
        Ok(Self::downward(separator, rows, first_data.is_some()))
    }

    /// A table with a row for each run.
    fn downward(separator: Separator, mut rows: Vec<Row>, has_data: bool) -> Option<Self> {
        // A title may hold numbers too, so headings that name both a count and a value win wherever they are.
        let roles = |row: &Row| if numbers_in(row) == 0 { known_roles(&headings(row)) } else { 0 };
        let candidates = &rows[..rows.len().min(LINES_TRIED)];
        let start = candidates.iter().position(|row| roles(row) == 2 && row.len() > 1).unwrap_or(0);
        let end = rows[start..].iter().position(is_data).map_or(candidates.len(), |offset| start + offset);
        let could_head = |row: &Row| {
            let named = row.iter().filter(|cell| !cell.text.is_empty()).count();
            named >= 2 && numbers_in(row) == 0 && !is_units(row) && (!is_comment(row) || roles(row) > 0)
        };
        match (start..end).filter(|&index| could_head(&rows[index])).max_by_key(|&index| roles(&rows[index]))
        {
            Some(header) => Some(Self::with_headings(separator, rows.split_off(header))),
            None => {
                let first =
                    rows.iter().position(|row| is_data(row) || (row.len() > 1 && is_number(&row[0].text)))?;
                rows.drain(..first);
                rows.retain(|row| !is_comment(row));
                has_data.then(|| Self { separator, headings: Vec::new(), rows })
            }
        }
    }

    /// The first of `rows` holds the headings, and the second may hold their units.
    fn with_headings(separator: Separator, mut rows: Vec<Row>) -> Self {
        let mut header = rows.remove(0);
        let texts = |row: &Row| row.iter().map(|cell| cell.text.clone()).collect::<Vec<_>>();
        let repeated = texts(&header);
        rows.retain(|row| !is_comment(row) && texts(row) != repeated);
        if rows.first().is_some_and(is_units) {
            for (heading, unit) in header.iter_mut().zip(rows.remove(0)).filter(|(_, unit)| is_unit(unit)) {
                heading.text = format!("{} ({})", heading.text, bare(&unit.text));
            }
        }
        if is_comment(&header) && header[0].text.len() == 1 && separator != Separator::Mark(b',') {
            // The mark of `# ranks time` is no column, unless the rows have a cell under it.
            let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
            header.drain(..usize::from(widest < header.len()));
        }
        while header.last().is_some_and(|cell| cell.text.is_empty()) {
            header.pop();
        }
        Self { separator, headings: headings(&header), rows }
    }
}

impl Separator {
    fn rows(self, text: &str) -> Vec<Row> {
        let Self::Mark(mark) = self else {
            let row = |(index, line)| {
                self.words(line).into_iter().map(|text| Cell { text, line: index + 1 }).collect()
            };
            return text.lines().enumerate().map(row).collect();
        };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(mark)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let row = |record: csv::StringRecord| {
            // A record's position is before the empty lines that lead up to it.
            let position = record.position()?;
            let skipped =
                text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
            let line = position.line() as usize + skipped;
            let cell = |text: &str| {
                let text = text.split("\\\\").next().unwrap_or(text).trim().trim_matches(['"', '*']);
                Cell { text: text.replace('\n', " "), line }
            };
            let framed = mark == b'|' && record.get(0).is_some_and(|first| first.trim().is_empty());
            Some(record.iter().skip(usize::from(framed)).map(cell).collect())
        };
        reader.records().filter_map(|record| row(record.ok()?)).collect()
    }

    fn words(self, line: &str) -> Vec<String> {
        let pieces: Vec<&str> = match self {
            Self::Gaps => line.split("  ").flat_map(|piece| piece.split('\t')).collect(),
            _ => line.split([' ', '\t']).collect(),
        };
        let mut words: Vec<String> = Vec::new();
        for piece in pieces.into_iter().map(str::trim).filter(|piece| !piece.is_empty()) {
            match words.last_mut() {
                // A unit belongs to the heading or the number before it.
                Some(last)
                    if piece.starts_with(['(', '[']) || (seconds_in(piece).is_some() && is_number(last)) =>
                {
                    last.extend([" ", piece]);
                }
                _ => words.push(piece.to_owned()),
            }
        }
        words
    }
}

fn headings(row: &Row) -> Vec<Heading> {
    row.iter().map(|cell| Heading::new(cell.text.trim_start_matches(['#', ' ']))).collect()
}

/// How many of the two things that a table needs, a count and a value, the headings name.
fn known_roles(headings: &[Heading]) -> usize {
    let has = |role: fn(Meaning) -> bool| usize::from(headings.iter().map(Heading::meaning).any(role));
    has(|meaning| matches!(meaning, Meaning::Count(_) | Meaning::Threads))
        + has(|meaning| matches!(meaning, Meaning::Time(_) | Meaning::Speedup))
}

/// Short rows are filled up, so a small file can ask for many cells.
pub fn check_size(rows: usize, columns: usize) -> Result<(), Exceeded> {
    limits::TABLE_COLUMNS.check(columns)?;
    limits::TABLE_LINES.check(rows)?;
    limits::TABLE_CELLS.check(rows * columns)
}

fn is_data(row: &Row) -> bool {
    !is_comment(row) && numbers_in(row) >= 2
}

pub fn numbers_in(row: &Row) -> usize {
    row.iter().filter(|cell| is_number(&cell.text)).count()
}

fn is_comment(row: &Row) -> bool {
    // A spreadsheet's errors, such as #REF! and #N/A, are cells.
    let is_error = |text: &str| text == "#N/A" || (text.ends_with(['!', '?']) && !text.contains(' '));
    row.first().is_some_and(|cell| {
        ["#", "//", "%", "```", "\\"].iter().any(|mark| cell.text.starts_with(mark)) && !is_error(&cell.text)
    })
}

fn bare(unit: &str) -> &str {
    unit.trim_matches(['(', ')', '[', ']'])
}

fn is_unit(cell: &Cell) -> bool {
    seconds_in(&bare(&cell.text).to_lowercase()).is_some()
}

fn is_units(row: &Row) -> bool {
    numbers_in(row) == 0 && row.iter().any(is_unit) && known_roles(&headings(row)) < 2
}

fn transpose(rows: &[Row]) -> Vec<Row> {
    let cell = |row: &Row, column: usize| {
        row.get(column).cloned().unwrap_or(Cell { text: String::new(), line: row[0].line })
    };
    (0..rows[0].len()).map(|column| rows.iter().map(|row| cell(row, column)).collect()).collect()
}
