//! An index that is damaged is rebuilt, however late that shows.

use std::cell::Cell;

use ptrace_analyzer::index::{self, Analyzed};
use ptrace_analyzer::present::report;

use super::*;

const INDEX: &str = "analysis.ptrace-index";

#[test]
fn a_query_that_meets_damage_is_answered_from_a_new_index() {
    let folder = saved(&recording::everything("app"));
    let render = |analyzed: &Analyzed| report::render(analyzed, &analyzed.summary);
    let expected = Analyzed::ask(folder.path(), &|_| {}, render).unwrap();
    let attempts = Cell::new(0);
    let found = Analyzed::ask(folder.path(), &|_| {}, |analyzed| {
        if attempts.replace(attempts.get() + 1) == 0 {
            fs::write(folder.path().join(INDEX), [0; 1 << 16]).unwrap();
        }
        render(analyzed)
    });
    assert!(found.unwrap() == expected && attempts.get() == 2 && index::is_cached(folder.path()));
}

#[test]
fn an_analysis_under_way_has_no_file_to_leave_behind() {
    let folder = saved(&recording::everything("app"));
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let (before, seen) = (files(), std::sync::Mutex::new(Vec::new()));
    Analyzed::open(folder.path(), &|_| seen.lock().unwrap().push(files())).unwrap();
    assert_eq!((seen.into_inner().unwrap().into_iter().max(), files()), (Some(before), before + 1));
}
