//! The parts that every HTML report shares. Its template extends `templates/page.html`.

use std::path::Path;

use askama::Template;

use super::table::{Cell, Table};
use super::{palette, text};
use crate::files::output;
use crate::{Error, Result};

/// How `page.html` starts, which marks a file as a report that may be replaced.
const SIGNATURE: &str = "<!doctype html>\n<!-- ptrace-run report -->";

/// With these limits on a table's rows and a cell's text, a page's size has a bound.
pub(crate) const MAX_ROWS: usize = 256;
const MAX_TEXT: usize = 160;

/// Fails if `path` holds something other than an earlier report. Worth asking before a long analysis.
pub fn ensure_replaceable(path: &Path) -> Result<()> {
    output::ensure_replaceable(path, SIGNATURE.as_bytes())
}

/// Saves a page, replacing nothing but an earlier report.
pub fn save(page: &str, path: &Path) -> Result<()> {
    ensure_replaceable(path)?;
    output::replace(path, |file| file.write_all(page.as_bytes()))
}

pub fn render(template: &impl Template) -> Result<String> {
    let page =
        template.render().map_err(|error| Error::BadRequest(format!("cannot make the report: {error}")))?;
    Ok(text::printable_lines(&page))
}

/// The palette as CSS variables of one theme.
pub(crate) fn color_variables(dark: bool) -> String {
    palette::all().map(|color| format!("--{}:{};", color.name, palette::hex(color.rgb(dark)))).collect()
}

/// A sortable table. It is a template: put it into a page with `{{ table|safe }}`.
#[derive(Template)]
#[template(path = "table.html")]
pub struct HtmlTable {
    headings: Vec<Heading>,
    rows: Vec<Vec<Field>>,
    total_rows: usize,
}

struct Heading {
    title: String,
    help: &'static str,
    is_numeric: bool,
}

struct Field {
    text: String,
    value: Option<f64>,
    is_numeric: bool,
    bar_percent: Option<u8>,
}

pub fn table(table: &Table) -> HtmlTable {
    let headings: Vec<_> = (table.columns.iter())
        .map(|column| Heading {
            title: column.title.to_string(),
            help: column.help,
            is_numeric: column.is_numeric(),
        })
        .collect();
    let full_bars: Vec<_> = table.columns.iter().map(|column| column.full_bar()).collect();
    let field = |column: usize, cell: &Cell| Field {
        text: text::shortened(&cell.readable(), MAX_TEXT).into_owned(),
        value: cell.value(),
        is_numeric: headings[column].is_numeric,
        bar_percent: cell
            .value()
            .zip(full_bars[column])
            .map(|(value, full)| (100.0 * value.abs() / full) as u8),
    };
    let rows = (0..table.row_count().min(MAX_ROWS))
        .map(|row| {
            table.columns.iter().enumerate().map(|(index, column)| field(index, &column.cells[row])).collect()
        })
        .collect();
    HtmlTable { headings, rows, total_rows: table.row_count() }
}
