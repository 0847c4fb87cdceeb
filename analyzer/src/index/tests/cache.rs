use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::Error;
use crate::diagnose;
use crate::model::Fate;

/// A folder that stands for a trace, with a user's cache next to it.
struct Situation {
    root: tempfile::TempDir,
    trace: MemoryTrace,
    analyses: AtomicU32,
}

impl Situation {
    fn new() -> Self {
        let situation =
            Self { root: tempfile::tempdir().unwrap(), trace: busy_trace(2, 400, 1), analyses: 0.into() };
        fs::create_dir(situation.path("trace")).unwrap();
        fs::write(situation.path("trace/rank-0.trace"), "calls").unwrap();
        situation
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn index(&self) -> PathBuf {
        self.path("trace/analysis.ptrace-index")
    }

    fn open(&self) -> Analyzed {
        let folder = self.path("trace");
        let store = Store::new(&folder, Some(&self.path("cache")));
        store.cached(Cached::analyzed).unwrap_or_else(|| {
            self.analyses.fetch_add(1, Ordering::Relaxed);
            store.analyze(|| Ok(Box::new(self.trace.clone())), &|_| {}).unwrap().analyzed().unwrap()
        })
    }

    fn opens_from_cache(&self) -> bool {
        let before = self.analyses.load(Ordering::Relaxed);
        self.open();
        self.analyses.load(Ordering::Relaxed) == before
    }

    fn files_in(&self, folder: &str) -> usize {
        fs::read_dir(self.path(folder)).unwrap().count()
    }
}

#[test]
fn the_second_opening_gives_the_same_without_an_analysis() {
    let situation = Situation::new();
    let (first, second) = (situation.open(), situation.open());
    assert_eq!(situation.analyses.load(Ordering::Relaxed), 1);
    assert_eq!((&first.run, &first.summary), (&second.run, &second.summary));
    assert_eq!(all_calls(&first.timeline, 1), all_calls(&second.timeline, 1));
}

#[test]
fn a_changed_trace_is_analyzed_again_but_a_report_in_its_folder_changes_nothing() {
    let situation = Situation::new();
    situation.open();
    for name in ["trace/report.html", "trace/summary.json"] {
        fs::write(situation.path(name), "results").unwrap();
    }
    assert!(situation.opens_from_cache());
    for name in ["trace/rank-0.trace", "trace/rank-1.trace"] {
        fs::write(situation.path(name), "more calls").unwrap();
        assert!(!situation.opens_from_cache());
    }
    assert!(situation.opens_from_cache());
}

#[test]
fn damage_anywhere_has_the_index_rebuilt() {
    let situation = Situation::new();
    situation.open();
    let whole = fs::read(situation.index()).unwrap();
    let flipped = (0..=12).map(|place| {
        let mut bytes = whole.clone();
        bytes[place * (whole.len() - 1) / 12] ^= 0x40;
        bytes
    });
    for damaged in flipped.chain([Vec::new(), whole[..whole.len() / 2].to_vec()]) {
        fs::write(situation.index(), damaged).unwrap();
        assert!(!situation.opens_from_cache());
    }
}

#[test]
fn damage_that_shows_late_is_an_error_and_removes_the_index() {
    let situation = Situation::new();
    let timeline = situation.open().timeline;
    fs::write(situation.index(), vec![0; 1 << 16]).unwrap();
    let error = timeline.overview(2, 100).unwrap_err().to_string();
    assert!(error.contains("open the trace again") && !situation.index().exists(), "{error}");
}

#[test]
fn a_running_job_leaves_nothing_behind() {
    let mut situation = Situation::new();
    situation.trace.run.ranks[1].fate = Fate::Running;
    assert!(situation.open().timeline.overview(2, 10).is_ok());
    assert!(!situation.opens_from_cache());
    assert_eq!(situation.files_in("trace"), 1);
}

#[test]
fn the_users_cache_serves_where_the_traces_folder_takes_no_file() {
    // Permissions would not stop root, so the first place lies under a plain file.
    let situation = Situation::new();
    let folder = situation.path("trace");
    let mut store = Store::new(&folder, Some(&situation.path("cache")));
    store.places[0] = situation.path("trace/rank-0.trace/index");
    store.analyze(|| Ok(Box::new(situation.trace.clone())), &|_| {}).unwrap();
    assert_eq!([situation.files_in("trace"), situation.files_in("cache")], [1, 1]);
    assert!(situation.opens_from_cache());
}

#[test]
fn a_full_disk_costs_the_timeline_but_not_the_summary() {
    let (trace, full) = (busy_trace(2, 50, 1), fs::File::options().write(true).open("/dev/full").unwrap());
    let fresh = store::analyze_into(full, Path::new("index"), 0, &trace, &|_| {}).unwrap();
    assert_eq!(fresh.summary, diagnose::summarize(&trace).unwrap());
    assert!(
        matches!(fresh.timeline, Err(Error::BadInput { problem, .. }) if problem.contains("No space left"))
    );
}

#[test]
fn analyses_at_once_do_not_disturb_each_other() {
    let situation = Situation::new();
    let opened = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| situation.open())).map(|t| t.join().unwrap())
    });
    for analyzed in &opened {
        assert_eq!(all_calls(&analyzed.timeline, 0), all_calls(&opened[0].timeline, 0));
    }
    assert!(situation.opens_from_cache());
    assert_eq!(situation.files_in("trace"), 2);
}
