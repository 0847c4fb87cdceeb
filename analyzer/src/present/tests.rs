//! The summary, the tables and the report of runs whose story is known.

use std::path::Path;

use super::ending::Ending;
use super::table::Audience;
use super::terminal::Style;
use super::{charts, report, summary, tables};
use crate::builder::{MemoryTrace, TraceBuilder, ms, us};
use crate::diagnose::summarize;
use crate::index::Analyzed;
use crate::model::Fate;

/// Ten steps around a ring, in which the last rank computes `last_ms` and the others ten milliseconds.
fn ring(ranks: u32, last_ms: i64) -> MemoryTrace {
    let builder = TraceBuilder::with_ranks(ranks).network(us(2), 1e9).each_rank(|rank, script| {
        let work = ms(if rank == ranks - 1 { last_ms } else { 10 });
        script.repeat(10, |_, script| {
            let script = script.compute(work).at("solve.c:88").allreduce();
            script
                .at("halo.c:7")
                .isend((rank + 1) % ranks)
                .at("halo.c:8")
                .recv((rank + ranks - 1) % ranks)
                .at("halo.c:9")
                .wait()
        })
    });
    builder.build()
}

fn screen(trace: &MemoryTrace, width: usize, lines: usize) -> String {
    summary::render(
        &summarize(trace).unwrap(),
        Path::new("my trace"),
        Some(lines),
        Style { width, color: false },
    )
}

fn ending(trace: &MemoryTrace) -> Vec<String> {
    Ending::of(&summarize(trace).unwrap()).unwrap().ranks
}

#[test]
fn the_summary_leads_with_the_finding_and_fits_a_small_screen() {
    let text = screen(&ring(100, 30), 80, 23);
    let first = text.lines().nth(2).unwrap();
    assert!(first.starts_with("1. ") && first.contains("saves about 198 ms of 300 ms (66%)"), "{text}");
    assert!(text.contains("solve.c:88") && text.contains("ptrace-run view 'my trace'"), "{text}");
    assert!(text.lines().count() <= 23 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn the_straggler_is_among_the_ranks_shown() {
    let text = screen(&ring(100, 30), 100, 40);
    assert!(text.lines().any(|line| line.starts_with("99 ") && line.contains("300 ms")), "{text}");
}

#[test]
fn only_a_whole_efficient_run_is_called_healthy() {
    assert!(screen(&ring(4, 10), 100, 40).contains("this run is healthy"));
    assert!(!screen(&ring(4, 10).without_rank(1), 100, 40).contains("healthy"));
}

#[test]
fn each_rank_is_told_where_it_ended() {
    let trace = TraceBuilder::with_ranks(4)
        .each_rank(
            |rank, script| {
                if rank == 3 { script.compute(ms(5)).killed() } else { script.at("a.c:7").barrier() }
            },
        )
        .build();
    assert_eq!(
        ending(&trace),
        ["Rank 3 ended outside MPI.", "Ranks 0-2 ended in MPI_Barrier at a.c:7, waiting for rank 3."]
    );
}

#[test]
fn a_large_deadlock_takes_one_sentence() {
    let trace = TraceBuilder::with_ranks(50)
        .each_rank(|rank, script| script.at("a.c:7").recv((rank + 1) % 50))
        .build();
    assert_eq!(ending(&trace), ["Ranks 0-49 ended in MPI_Recv at a.c:7, waiting for various ranks."]);
    assert!(screen(&trace, 100, 40).contains("Deadlock"));
}

#[test]
fn missing_and_cut_short_ranks_are_named() {
    let mut trace = ring(4, 10).without_rank(1);
    trace.run.ranks[2].fate = Fate::CutShort("the disk is full".into());
    let sentences = ending(&trace);
    assert!(sentences[0].starts_with("Rank 1 is missing"), "{sentences:?}");
    assert!(sentences[1].starts_with("Rank 2 is cut short") && sentences[1].contains("the disk is full"));
}

#[test]
fn csv_columns_hold_the_values_of_the_json() {
    let summary = summarize(&ring(4, 30)).unwrap();
    let json = serde_json::to_value(&summary).unwrap();
    let whole = [json.clone()].into();
    for table in
        tables::all(&summary).iter().filter(|table| table.row_count() > 0 && table.name != "implied_groups")
    {
        let rows =
            [&json[table.name], &json["messages"][table.name], &json["network"][table.name]["flows"], &whole]
                .into_iter()
                .find_map(|rows: &serde_json::Value| rows.as_array())
                .unwrap();
        for column in table.columns.iter().filter(|column| column.audience != Audience::People) {
            let pointer = format!("/{}", column.key.replace('.', "/"));
            let sorted = |values: Vec<Option<f64>>| {
                let mut numbers: Vec<f64> = values.into_iter().flatten().collect();
                numbers.sort_by(f64::total_cmp);
                numbers
            };
            let expected = rows.iter().map(|row| {
                row.pointer(&pointer).unwrap_or_else(|| panic!("{}{pointer}", table.name)).as_f64()
            });
            let found = column.cells.iter().map(|cell| cell.value());
            assert_eq!(sorted(found.collect()), sorted(expected.collect()), "{}{pointer}", table.name);
        }
    }
}

#[test]
fn csv_lists_every_rank_of_a_scattered_group() {
    let trace = TraceBuilder::with_ranks(16)
        .communicator((0..16).step_by(2))
        .each_rank(|rank, script| if rank % 2 == 0 { script.on(1).allreduce() } else { script })
        .build();
    let all = tables::all(&summarize(&trace).unwrap());
    let first = |name, key| {
        all.iter().find(|table| table.name == name).unwrap().column(key).unwrap().cells[0].readable()
    };
    assert_eq!(first("implied", "to.group"), first("implied_groups", "group"));
    assert_eq!(first("implied_groups", "ranks"), "0, 2, 4, 6, 8, 10, 12, 14");
}

#[test]
fn a_rank_on_an_unknown_host_is_not_called_missing() {
    let mut summary = summarize(&ring(3, 10).without_rank(1)).unwrap();
    summary.ranks[0].host = None;
    let bars = charts::time_split(&summary, 8).bars;
    assert_eq!([0, 1].map(|rank| bars[rank].tip.lines().next().unwrap()), ["Rank 0", "Rank 1: missing"]);
}

#[test]
fn the_users_text_stays_text() {
    let hostile = "</title><script>\x1b[2J";
    let mut trace = ring(4, 30);
    trace.run.command = vec![hostile.into()];
    trace.run.mpi_library = Some(hostile.into());
    trace.run.caveats.push(hostile.into());
    trace.run.hosts[0].name = hostile.into();
    trace.run.sites.iter_mut().for_each(|site| site.label += hostile);
    assert!(!screen(&trace, 100, 40).contains('\x1b'));
    let analyzed = Analyzed::of(&trace).unwrap();
    assert_eq!(report::render(&analyzed, &analyzed.summary).unwrap().matches("<script>").count(), 1);
}

#[test]
fn a_report_stays_small_when_everything_in_it_is_full() {
    const RANKS: u32 = 288;
    let builder =
        TraceBuilder::with_ranks(RANKS).ranks_per_host(6).network(us(2), 1e9).each_rank(|rank, script| {
            script.repeat(48, |step, script| {
                let (hop, noise) = (step as u32 * 6 + 1, (rank * 7919 + step as u32 * 104_729) % 977);
                let site = format!("{}.c:{}", "<&>".repeat(100), noise % 300);
                let script = script.compute(us(noise.into())).at(&site).isend((rank + hop) % RANKS);
                script.at(&site).recv((rank + RANKS - hop) % RANKS).wait()
            })
        });
    let analyzed = Analyzed::of(&builder.build()).unwrap();
    let size = report::render(&analyzed, &analyzed.summary).unwrap().len();
    assert!(size < 5_000_000, "{size} bytes");
}

#[test]
fn a_run_of_no_length_can_be_shown() {
    let trace = TraceBuilder::with_ranks(1).build();
    let analyzed = Analyzed::of(&trace).unwrap();
    let shown = screen(&trace, 80, 23) + &report::render(&analyzed, &analyzed.summary).unwrap();
    assert!(shown.contains("too short to judge") && !shown.contains("NaN"));
}
