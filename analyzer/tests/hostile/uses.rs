//! All that users do with an input once it is open. A field that lies often hurts only there.
//!
//! Each function gives an error or passes; it panics where the input's text does not stay text.

use std::path::Path;

use ptrace_analyzer::analysis::{self, Change, Selection};
use ptrace_analyzer::compare::Comparison;
use ptrace_analyzer::export::{self, Format};
use ptrace_analyzer::index::{Analyzed, Direction, LaneId, SiteFilter, Span};
use ptrace_analyzer::model::{Rank, Trace};
use ptrace_analyzer::present::scaling as show;
use ptrace_analyzer::present::table::Table;
use ptrace_analyzer::present::terminal::Style;
use ptrace_analyzer::present::{self, comparison, report, tables};
use ptrace_analyzer::summary::Summary;
use ptrace_analyzer::{Result, diagnose, scaling};

/// A formula, quotes, markup, an escape code, a change of writing direction and a shell's substitution.
pub const HOSTILE: &str = "=\"'><hostile>\x1b[2J\u{202e}$(id)";

#[track_caller]
pub fn assert_plain(text: &str) {
    let acts = |letter: char| (letter.is_control() && letter != '\n') || letter == '\u{202e}';
    assert!(!text.contains(acts), "{:?}", text.lines().find(|line| line.contains(acts)));
}

#[track_caller]
pub fn assert_no_markup(page: &str) {
    assert!(!page.contains("<hostile"), "{:?}", page.lines().find(|line| line.contains("<hostile")));
    assert_plain(page);
}

#[track_caller]
pub fn assert_no_formula(table: &[u8]) {
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(table).records() {
        for field in &row.unwrap() {
            assert!(field.parse::<f64>().is_ok() || !field.starts_with(['=', '+', '-', '@']), "{field:?}");
        }
    }
}

fn as_csv(tables: &[Table]) {
    for table in tables {
        let mut bytes = Vec::new();
        present::csv::write(table, &mut bytes).unwrap();
        assert_no_formula(&bytes);
    }
}

pub fn summary(summary: &Summary) {
    assert_plain(&present::summary::render(summary, Path::new(HOSTILE), None, Style::default()));
    assert_plain(&comparison::render(&Comparison::of(summary, summary), 5, Style::default()));
    as_csv(&tables::all(summary));
}

pub fn report(analyzed: &Analyzed, summary: &Summary) -> Result<()> {
    report::render(analyzed, summary).map(|page| assert_no_markup(&page))
}

/// What the viewer asks.
pub fn timeline(Analyzed { run, timeline, .. }: &Analyzed) -> Result<()> {
    let (window, never) = (timeline.window(), &|| false);
    let lanes: Vec<_> = (0..timeline.lanes().len().min(16) as u32).map(LaneId).collect();
    timeline.merged_shares(&lanes, window, 32, &timeline.parts(), never)?;
    timeline.links(&lanes, window, 32, never)?;
    timeline.critical_path(window, usize::MAX >> 1)?;
    timeline.longest_wait(&lanes, window)?;
    timeline.find(&SiteFilter::new(run, "wait"), (window.start, None), Direction::Forward, never)?;
    for lane in lanes {
        let mut ids = Vec::new();
        timeline.each_timing(lane, window, |id, _| ids.push(id))?;
        for id in ids.iter().step_by(1 + ids.len() / 8) {
            let Some(call) = timeline.call(*id)? else { continue };
            timeline.wait_chain(&call)?;
            timeline.gathering(run, &call, never)?;
            timeline.stretch_at(lane, call.timing.enter)?;
            timeline.call_in(lane, Span::new(call.timing.enter, call.timing.leave))?;
        }
    }
    Ok(())
}

/// How many ways [`trace`] has.
pub const TRACE_USES: usize = 8;

/// Exports go into `scratch`, which must not exist.
pub fn trace(trace: &dyn Trace, which: usize, scratch: &Path) -> Result<()> {
    let (all, quiet) = (Selection::default(), &|_| {});
    let export = |format| export::write(trace, &all, format, scratch, quiet);
    match which {
        0 => diagnose::summarize(trace).map(|found| summary(&found)),
        1 => Analyzed::of(trace).and_then(|analyzed| report(&analyzed, &analyzed.summary)),
        2 => timeline(&Analyzed::of(trace)?),
        3 => {
            let part = Selection { from_s: Some(1e-4), to_s: Some(2e-3), ranks: Some(vec![Rank(0)]) };
            diagnose::analyze(trace, &part, &mut (), quiet).map(|found| summary(&found))
        }
        4 => {
            let network = Change::Network { latency_s: None, bandwidth_bytes_per_s: None, shared_link: true };
            analysis::measure(trace, &all, &[Change::Balance.into(), network.into()], &mut (), quiet)
                .map(drop)
        }
        5 => export(Format::Csv).map(|()| {
            ["calls.csv", "messages.csv"]
                .iter()
                .for_each(|name| assert_no_formula(&std::fs::read(scratch.join(name)).unwrap()))
        }),
        6 => export(Format::Perfetto),
        _ => export(Format::Otf2),
    }
}

/// A study, a table or a trace as a scaling study.
pub fn study(path: &Path, weak: bool) -> Result<()> {
    let scaling = scaling::open(&[path.to_owned()], &scaling::Options { weak, ..Default::default() })?;
    assert_plain(&show::text(&scaling, Style::default()));
    assert_no_markup(&show::html(&scaling)?);
    show::charts(&scaling, &scaling.series).iter().for_each(|chart| assert_no_markup(&chart.svg()));
    as_csv(&show::tables::all(&scaling));
    serde_json::to_string(&scaling.to_json()).unwrap();
    Ok(())
}
