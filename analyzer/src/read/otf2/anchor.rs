//! The anchor file, which says how the rest of an archive is stored.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::codes::{MAGIC, mark};
use super::records::{Damage, Fields, PADDING};
use crate::files::input;
use crate::{Error, Result};

/// The limits that the format sets for a chunk. An anchor fits in the smallest.
const CHUNK_BYTES: std::ops::RangeInclusive<u64> = 256 << 10..=16 << 20;
const LATEST_TRACE_FORMAT: u8 = 2;

pub struct Anchor {
    pub event_chunk_bytes: u64,
    pub definition_chunk_bytes: u64,
    pub is_score_ps: bool,
}

/// The global definitions, and the folder with each location's files.
pub fn companions(anchor: &Path) -> [PathBuf; 2] {
    [anchor.with_extension("def"), anchor.with_extension("")]
}

impl Anchor {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        input::open_regular(path)
            .and_then(|file| file.take(*CHUNK_BYTES.start()).read_to_end(&mut bytes))
            .map_err(Error::io(path))?;
        bytes.extend([0; PADDING]);
        let refuse = |problem: &str| Err(Error::bad_input(path, problem));
        let mut fields = Fields::new(&bytes);
        let (Some(mark::CHUNK), Some(order), Some(MAGIC)) =
            (fields.byte(), fields.byte(), fields.text().as_deref())
        else {
            return refuse("this is not an OTF2 anchor file");
        };
        if order == mark::BIG_ENDIAN {
            return Err(Damage::BigEndian.of(path));
        }
        let mut read = || {
            let [_, format, ..] = [(); 5].map(|()| fields.byte());
            let (event_chunk_bytes, definition_chunk_bytes) = (fields.word()?, fields.word()?);
            let (substrate, compression) = (fields.byte()?, fields.byte()?);
            let _counts_and_machine = (fields.word()?, fields.word()?, fields.text()?);
            let anchor = Self {
                event_chunk_bytes,
                definition_chunk_bytes,
                is_score_ps: fields.text()?.starts_with("Score-P"),
            };
            Some((format?, substrate, compression, anchor))
        };
        match read().ok_or_else(|| Damage::Truncated.of(path))? {
            (format, ..) if format > LATEST_TRACE_FORMAT => refuse(&format!(
                "OTF2's trace format {format} is not supported, only those of OTF2 1.x to 3.x"
            )),
            (_, 2, ..) => {
                refuse("SION containers are not supported; record with SCOREP_TRACING_USE_SION=false")
            }
            (_, 3, ..) => refuse("this archive was written with the substrate NONE, which stores no events"),
            (_, _, 2.., _) => refuse("archives compressed with zlib are not supported"),
            (_, 1, _, anchor)
                if CHUNK_BYTES.contains(&anchor.event_chunk_bytes)
                    && CHUNK_BYTES.contains(&anchor.definition_chunk_bytes) =>
            {
                Ok(anchor)
            }
            _ => Err(Damage::Corrupt.of(path)),
        }
    }
}
