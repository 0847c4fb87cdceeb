//! The names that a trace's `.pcf` file gives to states and events, and its `.row` file to nodes.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::files::input;
use crate::model::SourceLine;
use crate::{Error, Result, limits};

#[derive(Default)]
pub struct Labels {
    pub states: FxHashMap<u64, String>,
    /// An event type's name, and the place in `values` of the names that it shares with others.
    types: FxHashMap<u64, (String, usize)>,
    values: Vec<FxHashMap<u64, String>>,
}

fn read_text(path: &Path) -> Result<String> {
    if !path.is_file() {
        return Err(Error::bad_input(
            path,
            "the file is missing; it names the MPI calls of the trace beside it",
        ));
    }
    Ok(String::from_utf8_lossy(&input::read_part(path, limits::NAMES)?).into_owned())
}

/// A line's leading number and the rest.
fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, rest) = line.split_once(char::is_whitespace)?;
    Some((number.parse().ok()?, rest.trim_start()))
}

impl Labels {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let (mut labels, mut section) = (Self::default(), "");
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match (numbered(line), section, labels.values.last_mut()) {
                (None, ..) if line.starts_with(|first: char| first.is_ascii_uppercase()) => {
                    section = line;
                    labels.values.extend((line == "EVENT_TYPE").then(FxHashMap::default));
                }
                (Some((state, name)), "STATES", _) => _ = labels.states.insert(state, name.into()),
                (Some((_color, rest)), "EVENT_TYPE", _) => {
                    let values = labels.values.len() - 1;
                    labels.types.extend(numbered(rest).map(|(kind, name)| (kind, (name.into(), values))));
                }
                (Some((value, name)), "VALUES", Some(values)) => _ = values.insert(value, name.into()),
                _ => {}
            }
        }
        if labels.types.is_empty() {
            return Err(Error::bad_input(
                path,
                "it names no event types; it should be the trace's own .pcf file",
            ));
        }
        Ok(labels)
    }

    pub fn type_name(&self, kind: u64) -> Option<&str> {
        Some(&self.types.get(&kind)?.0)
    }

    /// Extrae shortens a long name and adds the whole in brackets.
    pub fn value_name(&self, kind: u64, value: u64) -> Option<&str> {
        let name = self.values[self.types.get(&kind)?.1].get(&value)?;
        let whole = name.strip_suffix(']').and_then(|name| name.split_once(" [")).map(|(_, whole)| whole);
        Some(whole.unwrap_or(name)).filter(|name| !["Unresolved", "_NOT_Found", "End"].contains(name))
    }

    /// From a name such as `71 (balance.F90, epoch2d)`.
    pub fn source_line(&self, kind: u64, value: u64) -> Option<SourceLine> {
        let (line, place) = numbered(self.value_name(kind, value)?).filter(|&(line, _)| line > 0)?;
        let file = place.strip_prefix('(')?.split([',', ')']).next()?;
        Some(SourceLine { file: file.into(), line: line.try_into().ok()? })
    }
}

/// In the order of their numbers; none without the file.
pub fn node_names(path: &Path) -> Vec<String> {
    let text = read_text(path).unwrap_or_default();
    let names = text.lines().map(str::trim).skip_while(|line| !line.starts_with("LEVEL NODE")).skip(1);
    names.take_while(|line| !line.is_empty() && !line.starts_with("LEVEL ")).map(Into::into).collect()
}
