//! The runs of a sweep's folder.

use std::path::Path;

use super::traces;
use crate::analysis::Progress;
use crate::scaling::measurements::{Measurement, Measurements, group_by};
use crate::scaling::study::{Record, Study};
use crate::scaling::{Options, Warning, WarningKind, table};
use crate::wording::units::counted;
use crate::{Error, Result};

const WALL_TIMED: &str =
    "Times are those of the whole command, launching included, because it left no trace.";

pub fn read(folder: &Path, options: &Options, progress: &dyn Progress) -> Result<Measurements> {
    let study = Study::load(folder)?;
    let mut notes = failures(&study);
    let mut records: Vec<&Record> = study.runs.iter().filter(|run| run.failure.is_none()).collect();
    if records.is_empty() {
        let why = notes.first().map_or("Run the sweep again to resume it.", String::as_str);
        return Err(Error::bad_input(folder, format!("has no finished run. {why}")));
    }
    if study.pending > 0 {
        let pending = counted(study.pending as u64, "run");
        notes.push(format!("The sweep has {pending} to go; the same command resumes it."));
    }
    // Times with and without launching do not compare.
    let untraced = records.iter().filter(|run| run.elapsed_s.is_none()).count();
    let is_traced = untraced < records.len();
    if is_traced && untraced > 0 {
        records.retain(|run| run.elapsed_s.is_some());
        notes.push(format!("Left out for lack of a trace: {}.", counted(untraced as u64, "run")));
    }

    let mut runs: Vec<Measurement> = records.iter().map(|record| measurement(record)).collect();
    if is_traced {
        let paths: Vec<_> = records.iter().map(|run| Study::trace_of(folder, run)).collect();
        let mut problems = Vec::new();
        for ((run, loaded), path) in runs.iter_mut().zip(traces::load(&paths, progress)).zip(&paths) {
            match loaded {
                Ok(Some((profile, _))) => (run.value, run.profile) = (profile.elapsed_s, Some(profile)),
                Ok(None) => problems.push(format!("{} is incomplete", path.display())),
                Err(error) if progress.cancelled() => return Err(error),
                Err(error) => problems.push(error.to_string()),
            }
        }
        notes.extend(problems.first().map(|problem| {
            let traces = counted(problems.len() as u64, "trace");
            format!("{traces} could not be read ({problem}). The times count, but the loss cannot be split.")
        }));
    }
    Ok(Measurements {
        title: traces::command_text(&study.command),
        timed: if is_traced { traces::TIMED } else { WALL_TIMED }.into(),
        weak: Some(study.weak),
        size: size(folder, &records, options)?,
        runs,
        warnings: notes.into_iter().map(|note| Warning::new(WarningKind::RunLeftOut, note)).collect(),
        ..Measurements::default()
    })
}

fn measurement(record: &Record) -> Measurement {
    let threads = record.job.threads();
    let others =
        record.job.settings().filter(|setting| threads.is_none_or(|(counted, _)| counted != *setting));
    Measurement {
        ranks: record.traced_ranks.or(record.job.ranks).unwrap_or(1),
        threads: threads.map(|(_, count)| count),
        settings: others.cloned().collect(),
        value: record.elapsed_s.unwrap_or(record.wall_s),
        profile: None,
    }
}

/// One sentence for each configuration that failed.
fn failures(study: &Study) -> Vec<String> {
    let failed = study.runs.iter().filter_map(|run| Some((run, run.failure.as_ref()?)));
    let sentence = |(label, runs): (String, Vec<(&Record, &String)>)| {
        let ((first, failure), count) = (runs[0], counted(runs.len() as u64, "run"));
        format!("{count} failed with {label}: {failure}. See {}/{}.", first.folder, Record::OUTPUT)
    };
    group_by(failed, |(run, _)| run.job.label()).into_iter().map(sentence).collect()
}

/// The parameter that was named, else one that is called like a size, else the only one that is a number.
fn size(folder: &Path, records: &[&Record], options: &Options) -> Result<Option<String>> {
    let job = &records[0].job;
    if let Some(name) = &options.table.size {
        return match job.settings().any(|setting| setting.name == *name) {
            true => Ok(Some(name.clone())),
            false => {
                Err(Error::bad_input(folder, format!("has no parameter \"{name}\" to take as the size")))
            }
        };
    }
    let is_threads = |name: &str| job.threads().is_some_and(|(setting, _)| setting.name == name);
    let numbers = job.params.iter().filter(|param| param.number().is_some() && !is_threads(&param.name));
    let names: Vec<&String> = numbers.map(|param| &param.name).collect();
    let only = names.first().filter(|_| names.len() == 1);
    Ok(names.iter().find(|name| table::names_a_size(name)).or(only).map(|name| name.to_string()))
}
