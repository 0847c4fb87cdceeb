//! A table of typed values, defined once and shown alike by terminal, CSV, HTML and viewer.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::units;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Unknown,
    /// Nothing belongs here, as opposed to a value that could not be determined.
    Blank,
    Text(String),
    Flag(bool),
    /// A number that names something, such as a rank.
    Id(u64),
    Count(u64),
    Bytes(u64),
    /// Seconds.
    Time(f64),
    TimeChange(f64),
    /// From 0 to 1.
    Share(f64),
    ShareChange(f64),
    /// Already in percent, as CPU use is.
    Percent(f64),
    Ratio(f64),
    Number(f64),
    /// A value that brings its own text, where a table needs more digits than the others give.
    Written(f64, String),
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// The value without its unit; None for text and for what is unknown.
    pub fn value(&self) -> Option<f64> {
        match *self {
            Self::Unknown | Self::Blank | Self::Text(_) | Self::Flag(_) => None,
            Self::Id(whole) | Self::Count(whole) | Self::Bytes(whole) => Some(whole as f64),
            Self::Time(value)
            | Self::TimeChange(value)
            | Self::Share(value)
            | Self::ShareChange(value)
            | Self::Percent(value)
            | Self::Ratio(value)
            | Self::Number(value)
            | Self::Written(value, _) => value.is_finite().then_some(value),
        }
    }

    /// For people: rounded, with its unit, and free of control characters.
    pub fn readable(&self) -> String {
        match self {
            Self::Unknown => units::UNKNOWN.into(),
            Self::Blank => String::new(),
            Self::Text(text) => super::text::printable(text).into_owned(),
            Self::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => units::count(*count),
            Self::Bytes(bytes) => units::bytes(*bytes),
            Self::Time(seconds) => units::time(*seconds),
            Self::TimeChange(seconds) => units::time_change(*seconds),
            Self::Share(share) => units::percent(*share),
            Self::ShareChange(share) => units::percent_change(*share),
            Self::Percent(percent) => format!("{percent:.0}%"),
            Self::Ratio(factor) => units::ratio(*factor),
            Self::Number(value) => units::number(*value),
            Self::Written(_, text) => text.clone(),
        }
    }

    /// Numbers by value and text by letter; what is unknown comes before both.
    pub fn order(&self, other: &Self) -> Ordering {
        fn words(cell: &Cell) -> Option<&str> {
            match cell {
                Cell::Text(text) => Some(text),
                Cell::Flag(flag) => Some(if *flag { "yes" } else { "no" }),
                _ => None,
            }
        }
        let value = |cell: &Self| cell.value().unwrap_or(f64::NEG_INFINITY);
        value(self).total_cmp(&value(other)).then_with(|| words(self).cmp(&words(other)))
    }
}

impl From<Option<Cell>> for Cell {
    fn from(cell: Option<Cell>) -> Self {
        cell.unwrap_or(Self::Unknown)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The name in JSON and CSV.
    pub key: &'static str,
    /// The heading for people.
    pub title: Cow<'static, str>,
    /// What the column means, shown on hover; may be empty.
    pub help: &'static str,
    /// Whether a bar behind each value shows its size.
    pub has_bars: bool,
    pub audience: Audience,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Everyone,
    /// A wording of other columns, which CSV leaves out.
    People,
    /// A detail that [`Table::shown`] leaves out.
    Scripts,
}

impl Column {
    /// Numbers are aligned to the right.
    pub fn is_numeric(&self) -> bool {
        !self.cells.iter().any(|cell| matches!(cell, Cell::Text(_) | Cell::Flag(_)))
    }

    /// The value whose bar is full; None if the column has no bars.
    pub fn full_bar(&self) -> Option<f64> {
        let largest = || self.cells.iter().filter_map(Cell::value).map(f64::abs).fold(0.0, f64::max);
        self.has_bars.then(largest).filter(|largest| *largest > 0.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The name in JSON, and of the CSV file.
    pub name: &'static str,
    pub columns: Vec<Column>,
}

impl Table {
    /// Starts a table with one row per item.
    pub fn of<Row>(name: &'static str, rows: impl IntoIterator<Item = Row>) -> TableBuilder<Row> {
        TableBuilder { rows: rows.into_iter().collect(), table: Self { name, columns: Vec::new() } }
    }

    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    pub fn column(&self, key: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.key == key)
    }

    /// Keeps these columns, in this order.
    pub fn select(mut self, keys: &[&str]) -> Self {
        let place = |column: &Column| keys.iter().position(|key| *key == column.key);
        self.columns.retain(|column| place(column).is_some());
        self.columns.sort_by_key(place);
        self
    }

    /// Drops the columns in which nothing is known.
    pub fn without_empty_columns(mut self) -> Self {
        self.columns
            .retain(|column| column.cells.iter().any(|cell| !matches!(cell, Cell::Unknown | Cell::Blank)));
        self
    }

    /// The columns that are worth a person's time.
    pub fn shown(mut self) -> Self {
        self.columns.retain(|column| column.audience != Audience::Scripts);
        self.without_empty_columns()
    }

    /// Keeps the first `count` rows.
    pub fn top(mut self, count: usize) -> Self {
        self.columns.iter_mut().for_each(|column| column.cells.truncate(count));
        self
    }
}

pub struct TableBuilder<Row> {
    rows: Vec<Row>,
    table: Table,
}

impl<Row> TableBuilder<Row> {
    /// `cell` gives a [`Cell`], or an `Option` of one where the value may be unknown.
    pub fn column<C: Into<Cell>>(
        mut self,
        key: &'static str,
        title: impl Into<Cow<'static, str>>,
        cell: impl Fn(&Row) -> C,
    ) -> Self {
        let cells = self.rows.iter().map(|row| cell(row).into()).collect();
        self.table.columns.push(Column {
            key,
            title: title.into(),
            help: "",
            has_bars: false,
            audience: Audience::Everyone,
            cells,
        });
        self
    }

    /// A column for CSV alone.
    pub fn detail<C: Into<Cell>>(self, key: &'static str, cell: impl Fn(&Row) -> C) -> Self {
        self.column(key, key, cell).for_scripts()
    }

    /// Keeps the column that was added last for CSV alone.
    pub fn for_scripts(self) -> Self {
        self.with_last(|column| column.audience = Audience::Scripts)
    }

    /// Keeps the column that was added last out of CSV.
    pub fn for_people(self) -> Self {
        self.with_last(|column| column.audience = Audience::People)
    }

    /// Explains the column that was added last.
    pub fn help(self, help: &'static str) -> Self {
        self.with_last(|column| column.help = help)
    }

    /// Gives bars to the column that was added last.
    pub fn bars(self) -> Self {
        self.with_last(|column| column.has_bars = true)
    }

    pub fn build(self) -> Table {
        self.table
    }

    fn with_last(mut self, change: impl FnOnce(&mut Column)) -> Self {
        self.table.columns.last_mut().map(change);
        self
    }
}
