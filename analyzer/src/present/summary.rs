//! The terminal summary: how the run ended and what to fix, then where the time went.

use std::path::Path;

use super::ending::Ending;
use super::table::{Cell, Table};
use super::terminal::{Screen, Style, Tone};
use super::text::{capitalized, shell_path, shortened};
use super::{inside, network, story, tables, units};
use crate::model::Role;
use crate::summary::{Parts, RankSummary, Summary};

/// How much of each section is shown.
#[derive(Clone, Copy)]
struct Budget {
    explained_findings: usize,
    findings: usize,
    endings: usize,
    ranks: usize,
    causes: usize,
    sites: usize,
    caveats: usize,
}

const fn budget(
    [explained_findings, findings, endings, ranks, causes, sites, caveats]: [usize; 7],
) -> Budget {
    Budget { explained_findings, findings, endings, ranks, causes, sites, caveats }
}

/// From most to least; the first that fits is taken.
const BUDGETS: [Budget; 7] = [
    budget([3, 5, 12, 8, 3, 5, 4]),
    budget([3, 5, 8, 4, 3, 4, 3]),
    budget([2, 4, 8, 4, 2, 3, 2]),
    budget([1, 3, 6, 4, 2, 3, 2]),
    budget([1, 3, 6, 2, 0, 3, 2]),
    budget([1, 3, 4, 2, 0, 0, 1]),
    budget([1, 2, 3, 0, 0, 0, 1]),
];

/// Shows as much as fits into `max_lines`, or everything. `trace` is named in the commands that it suggests.
pub fn render(summary: &Summary, trace: &Path, max_lines: Option<usize>, style: Style) -> String {
    let Some(max_lines) = max_lines else { return lay_out(summary, trace, budget([usize::MAX; 7]), style) };
    let mut text = String::new();
    for budget in BUDGETS {
        text = lay_out(summary, trace, budget, style);
        if text.lines().count() <= max_lines {
            break;
        }
    }
    text
}

fn lay_out(summary: &Summary, trace: &Path, budget: Budget, style: Style) -> String {
    let mut screen = Screen::new(style);
    let scope = story::scope(summary);
    let room = style.width.saturating_sub(scope.chars().count() + 2).max(20);
    screen.line(&[
        (Tone::Strong, &shortened(&story::title(summary), room)),
        (Tone::Plain, ": "),
        (Tone::Plain, &scope),
    ]);
    if let Some(ending) = Ending::of(summary) {
        screen.gap();
        screen.paragraph("", Tone::Warning, &format!("{}.", ending.headline));
        ending.verdict.iter().for_each(|verdict| screen.paragraph("", Tone::Strong, verdict));
        ending
            .first_ranks(budget.endings)
            .iter()
            .for_each(|ranks| screen.paragraph("  ", Tone::Plain, ranks));
    }
    screen.gap();
    findings(&mut screen, summary, budget);
    screen.gap();
    if inside::has_mpi(summary) {
        let [parallel, balance, _, serialization, transfer] = story::efficiency_tree(summary);
        product(&mut screen, [parallel, balance, serialization, transfer]);
    }
    inside::thread_factors(summary).into_iter().for_each(|factors| product(&mut screen, factors));
    if inside::has_mpi(summary) {
        time_split(&mut screen, summary, budget.ranks);
    }
    costliest(&mut screen, summary, budget);
    network::print_links(&mut screen, summary, budget.ranks.max(4));
    screen.gap();
    if budget.sites == usize::MAX {
        inside::cpu_facts(summary)
            .iter()
            .for_each(|fact| screen.paragraph(&format!("{}: ", fact.name), Tone::Plain, &fact.value));
        screen.gap();
    } else if let Some(line) = inside::cpu_line(summary) {
        screen.paragraph("", Tone::Plain, &line);
    }
    network::print_transports(&mut screen, summary, budget.ranks == usize::MAX);
    trust(&mut screen, summary, budget.caveats);
    let trace = shell_path(trace);
    let [view, report] =
        [format!("ptrace-run view {trace}"), format!("ptrace-run report {trace} -o report.html")];
    screen.line(&[(Tone::Muted, "Timeline: "), (Tone::Plain, &view)]);
    screen.line(&[(Tone::Muted, "Report:   "), (Tone::Plain, &report)]);
    screen.finish()
}

fn findings(screen: &mut Screen, summary: &Summary, budget: Budget) {
    if summary.findings.is_empty() {
        let verdict = story::without_findings(summary);
        screen.paragraph("", verdict.color.into(), &verdict.value);
    }
    for (index, finding) in summary.findings.iter().take(budget.findings).enumerate() {
        let is_explained = index < budget.explained_findings;
        let place = finding
            .site
            .as_ref()
            .filter(|_| !is_explained)
            .map(|site| format!(" at {site}"))
            .unwrap_or_default();
        let heading = format!("{}{place}: {}", finding.title, story::gain(summary, finding));
        screen.paragraph(&format!("{}. ", index + 1), Tone::Strong, &heading);
        if is_explained {
            screen.paragraph("   ", Tone::Plain, &finding.evidence);
            screen.paragraph("   ", Tone::Plain, &finding.advice);
        }
        if let Some(worst) = finding.worst.as_ref().filter(|_| budget.findings == usize::MAX) {
            screen.paragraph("   ", Tone::Muted, &format!("Worst instance: {}.", story::instance(worst)));
        }
    }
    if summary.findings.len() > budget.explained_findings {
        let count = summary.findings.len();
        screen.paragraph("   ", Tone::Muted, &format!("`summary --all` explains all {count} findings."));
    }
}

/// An efficiency as the product of its three factors.
fn product(screen: &mut Screen, factors: [story::Factor; 4]) {
    let words = (["", " = ", " x ", " x "].into_iter().zip(factors)).map(|(sign, factor)| {
        let name = if sign.is_empty() {
            factor.name.into()
        } else {
            factor.name.to_lowercase().replace("thread ", "")
        };
        (format!("{sign}{name} "), factor.color().into(), factor.readable())
    });
    let words: Vec<(String, Tone, String)> = words.collect();
    let pieces = words.iter().flat_map(|(name, tone, value)| [(Tone::Plain, &name[..]), (*tone, value)]);
    let pieces: Vec<_> = pieces.collect();
    let is_too_wide = pieces.iter().map(|(_, text)| text.len()).sum::<usize>() > screen.style.width;
    let (whole, factors) = pieces.split_at(if is_too_wide { 2 } else { pieces.len() });
    [whole, factors].iter().filter(|line| !line.is_empty()).for_each(|line| screen.line(line));
}

/// The mean, and the ranks; of too many, those that compute least and most.
fn time_split(screen: &mut Screen, summary: &Summary, limit: usize) {
    let mut ranks: Vec<(&RankSummary, Parts)> =
        summary.ranks.iter().filter_map(|row| Some((row, row.parts()?))).collect();
    let recorded = ranks.len();
    if recorded > limit {
        ranks.sort_by(|a, b| b.1.compute_s.total_cmp(&a.1.compute_s));
        ranks.drain(limit / 2..recorded - limit / 2);
    }
    let mut rows: Vec<_> = ranks
        .iter()
        .map(|(row, parts)| (row.rank.to_string(), *parts, row.cpu_percent.map(Cell::Percent).into()))
        .collect();
    if recorded != 1 || rows.is_empty() {
        rows.insert(
            if recorded > limit { limit / 2 } else { recorded },
            ("mean".into(), summary.parts, Cell::Blank),
        );
    }
    let optional = |is_used: bool, seconds: f64| if is_used { Cell::Time(seconds) } else { Cell::Blank };
    let mean = &summary.parts;
    let extra_columns =
        [mean.io_s, mean.paused_s, mean.unrecorded_s].iter().filter(|seconds| **seconds > 0.0).count();
    let bar_width = screen.style.width.saturating_sub(62 + 12 * extra_columns).min(30);
    let table = Table::of("ranks", rows)
        .column("rank", "Rank", |row| Cell::text(&row.0))
        .column("bar", "", |row| {
            if bar_width < 10 { Cell::Blank } else { Cell::Text(bar(&row.1, summary.elapsed_s, bar_width)) }
        })
        .column("compute_s", "█ Compute", |row| Cell::Time(row.1.compute_s))
        .column("communication_s", "▒ Communication", |row| Cell::Time(row.1.communication_s))
        .column("synchronization_s", "░ Synchronization", |row| Cell::Time(row.1.synchronization_s))
        .column("io_s", "▓ I/O", |row| optional(mean.io_s > 0.0, row.1.io_s))
        .column("paused_s", "Paused", |row| optional(mean.paused_s > 0.0, row.1.paused_s))
        .column("unrecorded_s", "Unrecorded", |row| optional(mean.unrecorded_s > 0.0, row.1.unrecorded_s))
        .column("cpu_percent", "CPU", |row| Cell::clone(&row.2));
    screen.gap();
    screen.table(&table.build().without_empty_columns());
    if recorded > limit && limit > 0 {
        let note = format!("Of {} ranks, those that compute most and least.", units::count(recorded as u64));
        screen.line(&[(Tone::Muted, &note)]);
    }
}

fn bar(parts: &Parts, elapsed_s: f64, width: usize) -> String {
    let (mut text, mut end_s, mut drawn) = (String::new(), 0.0, 0);
    for (seconds, glyph) in [
        (parts.compute_s, "█"),
        (parts.communication_s, "▒"),
        (parts.synchronization_s, "░"),
        (parts.io_s, "▓"),
    ] {
        end_s += seconds;
        let end = ((end_s / elapsed_s * width as f64).round() as usize).clamp(drawn, width);
        text += &glyph.repeat(end - drawn);
        drawn = end;
    }
    text
}

fn costliest(screen: &mut Screen, summary: &Summary, budget: Budget) {
    // Start-up lies outside the elapsed time, and would head the list of every short run.
    let sites = summary.sites.iter().filter(|site| !matches!(site.role, Role::Init | Role::Finalize));
    let sites = tables::site_table(sites.take(budget.sites));
    let tables = [
        tables::causes(summary).select(&["activity", "site", "rank", "time_s"]).top(budget.causes),
        sites.select(&["site", "function", "calls", "time_s", "wait_s", "payload_bytes"]),
        inside::tables::hotspots(summary)
            .select(&["function", "where", "time_s", "share"])
            .top(budget.sites.clamp(2, 20)),
        inside::tables::spans(summary)
            .select(&["name", "kind", "count", "time_s", "self_s", "bytes"])
            .without_empty_columns()
            .top(budget.sites),
    ];
    for table in tables.iter().filter(|table| table.row_count() > 0) {
        screen.gap();
        screen.table(table);
    }
}

fn trust(screen: &mut Screen, summary: &Summary, caveats: usize) {
    let facts = story::trust(summary);
    let is_doubtful = facts.iter().any(|fact| Tone::from(fact.color) == Tone::Warning);
    let network = story::network(summary).map(|network| format!(" Fitted {network}.")).unwrap_or_default();
    let phrases = facts.map(|fact| fact.value).join("; ");
    screen.paragraph(
        "",
        if is_doubtful { Tone::Warning } else { Tone::Muted },
        &format!("{}.{network}", capitalized(&phrases)),
    );
    summary
        .trust
        .caveats
        .iter()
        .take(caveats)
        .for_each(|caveat| screen.paragraph("Note: ", Tone::Warning, caveat));
    if let Some(rest @ 1..) = summary.trust.caveats.len().checked_sub(caveats) {
        screen.line(&[(
            Tone::Warning,
            &format!("`summary --all` shows {}.", units::counted(rest as u64, "more note")),
        )]);
    }
}
