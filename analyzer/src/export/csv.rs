//! Every call and message as CSV.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::Job;
use super::listing::{self, Column, Content, NULL, Rows};
use crate::Result;
use crate::files::draft::Draft;
use crate::files::unwritable;
use crate::wording::text;

const FILES: [&str; 2] = ["calls.csv", "messages.csv"];

pub fn write(job: &Job, folder: &Path) -> Result<()> {
    let draft = Draft::new(folder, &FILES)?;
    let [calls, messages] = listing::columns(job.trace.run());
    let table = |name, columns| Table::new(&draft.path(name), folder, columns).map_err(unwritable(folder));
    let mut tables = [table(FILES[0], calls)?, table(FILES[1], messages)?];
    listing::list(job, &mut tables)?;
    tables.iter_mut().try_for_each(|table| table.file.flush()).map_err(unwritable(folder))?;
    draft.publish()
}

struct Table<'a> {
    folder: &'a Path,
    file: BufWriter<File>,
    /// For each column, its texts as fields; none for a column of numbers.
    fields: Vec<Vec<Vec<u8>>>,
    line: Vec<u8>,
}

/// Quoted once, as the same few texts fill millions of rows.
fn field(words: &str) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([text::spreadsheet(words).as_bytes()])?;
    let mut field = writer.into_inner().map_err(|error| error.into_error())?;
    field.pop();
    Ok(field)
}

impl<'a> Table<'a> {
    fn new(path: &Path, folder: &'a Path, columns: Vec<Column>) -> io::Result<Self> {
        let mut file = BufWriter::with_capacity(256 << 10, File::create(path)?);
        writeln!(file, "{}", columns.iter().map(|column| column.name).collect::<Vec<_>>().join(","))?;
        let fields = columns.iter().map(|column| match &column.content {
            Content::Text(texts) => texts.iter().map(|words| field(words)).collect(),
            _ => Ok(Vec::new()),
        });
        Ok(Self { folder, file, fields: fields.collect::<io::Result<_>>()?, line: Vec::new() })
    }
}

impl Rows for Table<'_> {
    fn add(&mut self, row: &[i64]) -> Result<()> {
        self.line.clear();
        for (&value, fields) in row.iter().zip(&self.fields) {
            match (value, fields.get(value as usize)) {
                (NULL, _) => {}
                (_, Some(field)) => self.line.extend_from_slice(field),
                (0..10, None) => self.line.push(b'0' + value as u8),
                (_, None) => self.line.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            }
            self.line.push(b',');
        }
        self.line.pop();
        self.line.push(b'\n');
        self.file.write_all(&self.line).map_err(unwritable(self.folder))
    }
}
