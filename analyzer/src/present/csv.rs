//! Tables as CSV: the JSON's column names and units, every digit, and an empty field for what is unknown.

use std::path::{Path, PathBuf};

use super::table::{Audience, Cell, Column, Table};
use super::text;
use crate::Result;
use crate::files::output;

/// Writes `NAME.csv` for each table into `folder` and returns the files. An earlier export is replaced; if
/// any of the names is taken by something else, nothing is written.
pub fn export(tables: &[Table], folder: &Path) -> Result<Vec<PathBuf>> {
    let describe = |table: &Table| (format!("{}.csv", table.name), format!("{}\n", header(table).join(",")));
    output::replace_all(folder, tables, describe, |table, file| Ok(write(table, file)?))
}

pub fn write(table: &Table, to: impl std::io::Write) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(header(table))?;
    for row in 0..table.row_count() {
        writer.write_record(columns(table).map(|column| field(&column.cells[row])))?;
    }
    Ok(writer.flush()?)
}

fn header(table: &Table) -> Vec<&str> {
    columns(table).map(|column| column.key).collect()
}

fn columns(table: &Table) -> impl Iterator<Item = &Column> {
    table.columns.iter().filter(|column| column.audience != Audience::People)
}

fn field(cell: &Cell) -> String {
    match cell {
        Cell::Text(words) => text::spreadsheet(words).into_owned(),
        Cell::Flag(flag) => flag.to_string(),
        Cell::Id(whole) | Cell::Count(whole) | Cell::Bytes(whole) => whole.to_string(),
        _ => cell.value().map(|value| value.to_string()).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn hosts(name: &'static str) -> Table {
        Table::of(name, [("=cmd()", Some(-0.25)), ("a,b", None)])
            .column("host", "Host", |row| Cell::text(row.0))
            .column("time_s", "Time", |row| row.1.map(Cell::Time))
            .build()
    }

    #[test]
    fn an_export_replaces_an_earlier_one() {
        let folder = tempfile::tempdir().unwrap();
        export(&[hosts("ranks").top(1)], folder.path()).unwrap();
        let files = export(&[hosts("ranks")], folder.path()).unwrap();
        assert_eq!(fs::read_to_string(&files[0]).unwrap(), "host,time_s\n'=cmd(),-0.25\n\"a,b\",\n");
    }

    #[test]
    fn an_export_spares_other_data() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("waits.csv"), "my,own\n").unwrap();
        assert!(export(&[hosts("ranks"), hosts("waits")], folder.path()).is_err());
        assert_eq!(fs::read_to_string(folder.path().join("waits.csv")).unwrap(), "my,own\n");
        assert!(!folder.path().join("ranks.csv").exists());
    }
}
