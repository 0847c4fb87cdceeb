//! Reads whatever `scaling` is given into one list of runs.

mod sweep;
mod traces;

use std::path::{Path, PathBuf};

use super::measurements::Measurements;
use super::study::{MANIFEST, Study};
use super::{Options, Setting, table};
use crate::analysis::Progress;
use crate::{Error, Result, read};

const TABLE_EXTENSIONS: [&str; 6] = ["csv", "tsv", "txt", "dat", "md", "tab"];
const TRACE_EXTENSIONS: [&str; 3] = ["otf2", "prv", "gz"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

fn study_folder(path: &Path) -> Option<&Path> {
    let folder = if path.ends_with(MANIFEST) { path.parent()? } else { path };
    Study::is_in(folder).then_some(folder)
}

/// Whether `path` is a sweep's folder or, going by its name, a table of times.
pub fn is_study(path: &Path) -> bool {
    study_folder(path).is_some() || (path.is_file() && has_extension(path, &TABLE_EXTENSIONS))
}

/// Gives at least one run.
pub fn read(paths: &[PathBuf], options: &Options, progress: &dyn Progress) -> Result<Measurements> {
    let mut sources = Vec::new();
    let mut trace_paths = Vec::new();
    // A file that is named twice is no repeat of itself.
    let identity = |path: &&PathBuf| path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
    for (_, named) in super::measurements::group_by(paths, identity) {
        let path = named[0];
        let name = path.to_string_lossy().trim_end_matches('/').to_owned();
        if let Some(folder) = study_folder(path) {
            sources.push((name, sweep::read(folder, options, progress)?));
        } else if path.is_dir() || has_extension(path, &TRACE_EXTENSIONS) {
            trace_paths.extend(traces_in(path));
        } else {
            let title = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            sources.push((name, Measurements { title, ..table::read(path, &options.table)? }));
        }
    }
    if !trace_paths.is_empty() {
        sources.push(("traces".into(), traces::read(&trace_paths, progress)?));
    }
    merge(sources)
}

/// A folder that is no trace but holds some stands for them all.
fn traces_in(path: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(path).into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()));
    let mut inside: Vec<PathBuf> = entries.filter(|entry| read::is_trace(entry)).collect();
    inside.sort();
    if inside.is_empty() || read::is_trace(path) { vec![path.to_owned()] } else { inside }
}

/// Sets several sources side by side, as series named after them.
fn merge(mut sources: Vec<(String, Measurements)>) -> Result<Measurements> {
    if sources.len() <= 1 {
        let only = sources.pop().map(|(_, source)| source);
        return only.ok_or_else(|| Error::BadRequest("name a study, some traces or a table".into()));
    }
    let names: Vec<&str> = sources.iter().map(|(name, _)| name.as_str()).collect();
    let mut all =
        Measurements { title: names.join(", "), quantity: sources[0].1.quantity, ..Measurements::default() };
    for (name, mut source) in sources {
        let clash =
            |problem: &str| Err(Error::BadRequest(format!("{name}: {problem}; analyze them one at a time")));
        if source.quantity != all.quantity {
            return clash("speedups and times cannot be set side by side");
        }
        if all.weak.zip(source.weak).is_some_and(|(so_far, this)| so_far != this) {
            return clash("a weak and a strong study cannot be set side by side");
        }
        if !all.timed.contains(&source.timed) {
            all.timed = format!("{} {}", all.timed, source.timed).trim_start().to_owned();
        }
        source.runs.iter_mut().for_each(|run| run.settings.insert(0, Setting::new("", &name)));
        source.warnings.iter_mut().for_each(|warning| warning.message.insert_str(0, &format!("{name}: ")));
        (all.weak, all.size) = (all.weak.or(source.weak), all.size.or(source.size));
        all.runs.append(&mut source.runs);
        all.warnings.append(&mut source.warnings);
    }
    Ok(all)
}
