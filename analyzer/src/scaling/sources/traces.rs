//! A set of traces as a study.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::analysis::Progress;
use crate::scaling::measurements::{Measurement, Measurements, group_by};
use crate::scaling::profile::Profile;
use crate::scaling::{Setting, Warning, WarningKind};
use crate::wording::text::{shell_line, shortened};
use crate::wording::units::counted;
use crate::{Error, Result, index, read};

pub const TIMED: &str = "Times run from the first rank's exit from MPI_Init to the last rank's entry into \
    MPI_Finalize; launching is not in them.";

const PARAVER_TIMED: &str = "Times are the whole lengths of the Paraver files.";

/// A whole run's profile and command; None for a run that was not recorded to its end.
pub type Loaded = Result<Option<(Profile, Vec<String>)>>;

/// Cached summaries are read in parallel. An analysis uses all cores itself, so those take turns.
pub fn load(paths: &[PathBuf], progress: &dyn Progress) -> Vec<Loaded> {
    let done = AtomicUsize::new(0);
    let load = |path: &PathBuf| -> Loaded {
        let (_, summary) = index::summarize(path, &Part { whole: progress, done: &done, of: paths.len() })?;
        done.fetch_add(1, Ordering::Relaxed);
        let is_whole = summary.complete && summary.elapsed_s > 0.0 && !summary.ranks.is_empty();
        Ok(is_whole.then(|| (Profile::new(path.clone(), &summary), summary.run.command)))
    };
    let cached: Vec<_> = paths.par_iter().map(|path| index::is_cached(path).then(|| load(path))).collect();
    cached.into_iter().zip(paths).map(|(cached, path)| cached.unwrap_or_else(|| load(path))).collect()
}

/// One trace's progress as a part of that of all.
struct Part<'a> {
    whole: &'a dyn Progress,
    done: &'a AtomicUsize,
    of: usize,
}

impl Progress for Part<'_> {
    fn advance(&self, fraction: f64) {
        self.whole.advance((self.done.load(Ordering::Relaxed) as f64 + fraction) / self.of as f64);
    }

    fn cancelled(&self) -> bool {
        self.whole.cancelled()
    }
}

pub fn read(paths: &[PathBuf], progress: &dyn Progress) -> Result<Measurements> {
    let (mut runs, mut warnings) = (Vec::new(), Vec::new());
    for (path, loaded) in paths.iter().zip(load(paths, progress)) {
        match loaded? {
            Some((profile, command)) => runs.push((without_count(&command, profile.ranks), profile)),
            None => {
                let message =
                    format!("{} was left out: that run was not recorded to its end.", path.display());
                warnings.push(Warning::new(WarningKind::RunLeftOut, message));
            }
        }
    }
    if runs.is_empty() {
        return Err(Error::BadRequest(
            "none of these runs was recorded to its end, so they have no times".into(),
        ));
    }

    let commands = group_by(runs, |(command, _)| command.clone());
    let are_series = commands.iter().all(|(_, runs)| runs.iter().any(|run| run.1.ranks != runs[0].1.ranks));
    let title = match &commands[..] {
        [(command, _)] if !command.is_empty() => command.clone(),
        _ => counted(paths.len() as u64, "trace"),
    };
    if let [(one, _), (other, _), ..] = &commands[..]
        && !are_series
    {
        let message = format!(
            "The commands differ in more than the rank count, and were taken as one series: {} and {}",
            shortened(one, 80),
            shortened(other, 80)
        );
        warnings.push(Warning::new(WarningKind::Input, message));
    }
    let runs = commands.into_iter().flat_map(|(_, runs)| runs).map(|(command, profile)| Measurement {
        ranks: profile.ranks,
        threads: None,
        settings: Vec::from_iter(are_series.then(|| Setting::new("", command))),
        value: profile.elapsed_s,
        profile: Some(profile),
    });
    let timed = if paths.iter().all(|path| read::is_paraver(path)) { PARAVER_TIMED } else { TIMED };
    Ok(Measurements { title, timed: timed.into(), runs: runs.collect(), warnings, ..Measurements::default() })
}

/// The command with `{ranks}` for the launcher's count.
fn without_count(command: &[String], ranks: u32) -> String {
    // Open MPI takes `-c` for the ranks too, but Slurm for each rank's cores.
    const OPTIONS: [&[&str]; 2] = [&["-n", "-np", "--n", "--np", "--ntasks"], &["-c"]];
    let count = ranks.to_string();
    let mut words = command.to_vec();
    let place = |options: &[&str]| {
        let is_option = |word: &str| options.contains(&word.trim_end_matches('='));
        (0..command.len()).find(|&index| match command[index].strip_suffix(&count) {
            Some("") => index > 0 && is_option(&command[index - 1]),
            Some(option) => is_option(option),
            None => false,
        })
    };
    if let Some(index) = OPTIONS.into_iter().find_map(place) {
        words[index] = words[index].replace(&count, "{ranks}");
    }
    command_text(&words)
}

/// A command as it would be typed. A placeholder's braces need no quotes.
pub fn command_text(words: &[String]) -> String {
    let typed = |word: &String| {
        let bare = word.replace(['{', '}'], "_");
        if !bare.contains(',') && shell_line(&[&bare]) == bare { word.clone() } else { shell_line(&[word]) }
    };
    words.iter().map(typed).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cores_of_a_rank_are_not_taken_for_the_count() {
        let general =
            |line: &str| super::without_count(&Vec::from_iter(line.split(' ').map(String::from)), 4);
        assert_eq!(general("srun -c 4 -n 4 app 4"), "srun -c 4 -n {ranks} app 4");
        assert_eq!(general("mpirun -c 4 app"), "mpirun -c {ranks} app");
    }
}
