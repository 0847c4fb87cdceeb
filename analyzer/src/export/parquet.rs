//! Every call and message as Parquet, each table in a folder of parts.
//!
//! A column of a row group is one page. The rows hold their texts as places in a list already, which is
//! Parquet's dictionary encoding, so the pages are laid out here: the library's own column writers would
//! hash every text again.

use std::borrow::Cow;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnDescPtr, TypePtr};
use rayon::prelude::*;

use super::Job;
use super::listing::{self, Column, Content, NAMES, NULL, Rows};
use crate::Result;
use crate::files::draft::Draft;
use crate::files::unwritable;

const GROUP_ROWS: usize = 100_000;
/// A part is then some hundred megabytes at most, which suits Spark's tasks and a notebook's memory.
const PART_GROUPS: usize = 50;

pub fn write(job: &Job, folder: &Path) -> Result<()> {
    let draft = Draft::new(folder, &NAMES)?;
    let [calls, messages] = listing::columns(job.trace.run());
    let table = |name, columns| Table::new(draft.path(name), folder, columns).map_err(unwritable(folder));
    let mut tables = [table(NAMES[0], calls)?, table(NAMES[1], messages)?];
    listing::list(job, &mut tables)?;
    tables.into_iter().try_for_each(Table::finish).map_err(unwritable(folder))?;
    draft.publish()
}

struct Table<'a> {
    export: &'a Path,
    folder: PathBuf,
    schema: TypePtr,
    columns: Vec<Column>,
    /// The row group that is being filled, by column.
    values: Vec<Vec<i64>>,
    part: SerializedFileWriter<File>,
    parts: usize,
}

fn new_part(folder: &Path, number: usize, schema: &TypePtr) -> ParquetResult<SerializedFileWriter<File>> {
    let file = File::create(folder.join(format!("part-{number:05}.parquet")))?;
    SerializedFileWriter::new(file, schema.clone(), Arc::default())
}

impl<'a> Table<'a> {
    fn new(folder: PathBuf, export: &'a Path, columns: Vec<Column>) -> ParquetResult<Self> {
        fs::create_dir(&folder)?;
        let declare = |Column { name, content, is_optional }: &Column| {
            let presence = if *is_optional { "optional" } else { "required" };
            match content {
                Content::Small => format!("{presence} int32 {name};"),
                Content::Large => format!("{presence} int64 {name};"),
                Content::Text(_) => format!("{presence} binary {name} (STRING);"),
            }
        };
        let fields: String = columns.iter().map(declare).collect();
        let schema = Arc::new(parse_message_type(&format!("message schema {{ {fields} }}"))?);
        let (part, values) = (new_part(&folder, 0, &schema)?, vec![Vec::new(); columns.len()]);
        Ok(Self { export, folder, schema, columns, values, part, parts: 1 })
    }

    fn write_group(&mut self) -> ParquetResult<()> {
        if self.part.flushed_row_groups().len() == PART_GROUPS {
            std::mem::replace(&mut self.part, new_part(&self.folder, self.parts, &self.schema)?).close()?;
            self.parts += 1;
        }
        let columns = self.columns.par_iter().zip(&self.values).zip(self.part.schema_descr().columns());
        let chunks =
            columns.map(|((column, values), description)| chunk(column, values, description.clone()));
        let chunks: Vec<_> = chunks.collect::<ParquetResult<_>>()?;
        let mut group = self.part.next_row_group()?;
        for (bytes, description) in chunks {
            group.append_column(&bytes, description)?;
        }
        group.close()?;
        self.values.iter_mut().for_each(Vec::clear);
        Ok(())
    }

    fn finish(mut self) -> ParquetResult<()> {
        if !self.values[0].is_empty() {
            self.write_group()?;
        }
        self.part.close().map(drop)
    }
}

impl Rows for Table<'_> {
    #[inline]
    fn add(&mut self, row: &[i64]) -> Result<()> {
        self.values.iter_mut().zip(row).for_each(|(values, &value)| values.push(value));
        if self.values[0].len() < GROUP_ROWS {
            Ok(())
        } else {
            self.write_group().map_err(unwritable(self.export))
        }
    }
}

/// Starts a run of `count` bit-packed values, which Parquet counts in eights.
fn start_packed_run(count: usize, page: &mut Vec<u8>) {
    prost::encoding::encode_varint((count.div_ceil(8) as u64) << 1 | 1, page);
}

/// The low `N` bytes of each value.
fn append<const N: usize>(values: &[i64], page: &mut Vec<u8>) {
    page.extend(
        values.iter().flat_map(|value| std::array::from_fn::<u8, N, _>(|at| value.to_le_bytes()[at])),
    );
}

/// The texts that a row group uses, and its values as places among those. Each group has a dictionary of
/// its own, and a run can have far more sites than one group sees.
fn dictionary<'a>(texts: &'a [String], values: &[i64]) -> (Vec<&'a str>, Vec<i64>) {
    let (mut used, mut places) = (Vec::new(), vec![None; texts.len()]);
    let place = |&value: &i64| {
        let place = places[value as usize].get_or_insert_with(|| {
            used.push(texts[value as usize].as_str());
            used.len() as u32 - 1
        });
        i64::from(*place)
    };
    let values = values.iter().map(place).collect();
    (used, values)
}

/// Which rows have a value, if the column is optional, and then those values.
fn data_page(column: &Column, all: &[i64], present: &[i64], texts: &[&str]) -> Vec<u8> {
    let mut page = Vec::new();
    if column.is_optional {
        let mut levels = Vec::new();
        start_packed_run(all.len(), &mut levels);
        let bits =
            |eight: &[i64]| eight.iter().rev().fold(0, |bits, &value| bits << 1 | u8::from(value != NULL));
        levels.extend(all.chunks(8).map(bits));
        page.extend((levels.len() as u32).to_le_bytes().into_iter().chain(levels));
    }
    match &column.content {
        Content::Small => append::<4>(present, &mut page),
        Content::Large => append::<8>(present, &mut page),
        Content::Text(_) => {
            let width = if texts.len() <= 1 << 8 {
                1
            } else if texts.len() <= 1 << 16 {
                2
            } else {
                4
            };
            page.push(8 * width as u8);
            start_packed_run(present.len(), &mut page);
            let end = page.len() + present.len().next_multiple_of(8) * width;
            match width {
                1 => append::<1>(present, &mut page),
                2 => append::<2>(present, &mut page),
                _ => append::<4>(present, &mut page),
            }
            page.resize(end, 0);
        }
    }
    page
}

fn chunk(
    column: &Column,
    all: &[i64],
    description: ColumnDescPtr,
) -> ParquetResult<(Bytes, ColumnCloseResult)> {
    let filtered: Option<Vec<i64>> =
        column.is_optional.then(|| all.iter().copied().filter(|&value| value != NULL).collect());
    let present = filtered.as_deref().unwrap_or(all);
    let (texts, present) = match &column.content {
        Content::Text(texts) if texts.len() > 1 << 8 => {
            let (used, places) = dictionary(texts, present);
            (used, Cow::from(places))
        }
        Content::Text(texts) => (texts.iter().map(String::as_str).collect(), present.into()),
        _ => (Vec::new(), present.into()),
    };
    let (mut bytes, mut plain_bytes) = (TrackedWrite::new(Vec::new()), 0);
    let mut write_page = |plain: Vec<u8>, page: &dyn Fn(Bytes) -> Page| -> ParquetResult<i64> {
        let packed = snap::raw::Encoder::new()
            .compress_vec(&plain)
            .map_err(|error| ParquetError::External(error.into()))?;
        let written = SerializedPageWriter::new(&mut bytes)
            .write_page(CompressedPage::new(page(packed.into()), plain.len()))?;
        plain_bytes += written.uncompressed_size as i64;
        Ok(written.offset as i64)
    };
    // The least and the greatest value let a query skip the row groups outside its time range.
    let (least, greatest) = (present.iter().copied().min(), present.iter().copied().max());
    let (nulls, small) = (Some((all.len() - present.len()) as u64), |value: i64| value as i32);
    let metadata = ColumnChunkMetaData::builder(description);
    let (metadata, encoding) = match &column.content {
        Content::Small => (
            metadata.set_statistics(Statistics::int32(
                least.map(small),
                greatest.map(small),
                None,
                nulls,
                false,
            )),
            Encoding::PLAIN,
        ),
        Content::Large => {
            (metadata.set_statistics(Statistics::int64(least, greatest, None, nulls, false)), Encoding::PLAIN)
        }
        Content::Text(_) => {
            let plain = texts
                .iter()
                .flat_map(|text| (text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()));
            let (num_values, encoding) = (texts.len() as u32, Encoding::PLAIN);
            let at = write_page(plain.collect(), &|buf| Page::DictionaryPage {
                buf,
                num_values,
                encoding,
                is_sorted: false,
            })?;
            (metadata.set_dictionary_page_offset(Some(at)), Encoding::RLE_DICTIONARY)
        }
    };
    let at = write_page(data_page(column, all, &present, &texts), &|buf| Page::DataPage {
        buf,
        num_values: all.len() as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    })?;
    let bytes = Bytes::from(bytes.into_inner()?);
    let metadata = metadata
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_compression(Compression::SNAPPY)
        .set_num_values(all.len() as i64)
        .set_data_page_offset(at)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(plain_bytes)
        .build()?;
    let (bytes_written, rows_written) = (bytes.len() as u64, all.len() as u64);
    Ok((
        bytes,
        ColumnCloseResult {
            bytes_written,
            rows_written,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        },
    ))
}
