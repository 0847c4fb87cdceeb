//! From runs to results: against formulas for tables, and against planted delays for traces.

use super::measurements::{Measurement, Measurements};
use super::profile::Profile;
use super::*;
use crate::builder::{Script, TraceBuilder, ms};
use crate::diagnose::summarize;
use crate::present::scaling as show;
use crate::present::terminal::Style;
use crate::summary::Summary;

#[track_caller]
fn assert_near(got: f64, expected: f64) {
    assert!((got - expected).abs() <= 1e-6 * expected.abs().max(1.0), "{got}, expected {expected}");
}

fn weak() -> Options {
    Options { weak: true, ..Options::default() }
}

fn of_table_with(text: &str, options: &Options) -> Scaling {
    analyze::analyze(table::parse(text, &options.table).unwrap(), options)
}

fn of_table(text: &str) -> Scaling {
    of_table_with(text, &Options::default())
}

fn table_of(counts: &[u32], time: impl Fn(f64) -> f64) -> String {
    counts.iter().fold("ranks,time\n".into(), |text, &p| format!("{text}{p},{:e}\n", time(f64::from(p))))
}

fn of_traces(traces: impl IntoIterator<Item = TraceBuilder>, options: &Options) -> Series {
    of_summaries(traces.into_iter().map(|builder| summarize(&builder.build()).unwrap()), options)
}

fn of_summaries(summaries: impl IntoIterator<Item = Summary>, options: &Options) -> Series {
    let run = |summary: Summary| {
        let profile = Profile::new(PathBuf::new(), &summary);
        Measurement {
            ranks: profile.ranks,
            threads: None,
            settings: vec![],
            value: profile.elapsed_s,
            profile: Some(profile),
        }
    };
    let runs = summaries.into_iter().map(run).collect();
    analyze::analyze(Measurements { runs, ..Measurements::default() }, options).series.remove(0)
}

fn program(ranks: u32, script: impl Fn(u32, Script) -> Script) -> TraceBuilder {
    TraceBuilder::with_ranks(ranks).each_rank(script)
}

fn kinds(series: &Series) -> Vec<WarningKind> {
    series.warnings.iter().map(|warning| warning.kind).collect()
}

#[track_caller]
fn assert_loss(point: &Point, parts_ms: [f64; 5]) {
    let loss = point.loss.as_ref().unwrap();
    loss.parts_s().into_iter().zip(parts_ms).for_each(|(got, expected)| assert_near(got * 1e3, expected));
    assert_near(loss.parts_s().iter().sum(), loss.total_s);
    assert_near(loss.shares().iter().sum(), 1.0 - point.efficiency);
}

#[test]
fn amdahl_times_give_every_textbook_figure() {
    let series = &of_table(&table_of(&[1, 2, 4, 8], |p| 10.0 + 90.0 / p)).series[0];
    assert_near(series.points[3].speedup, 100.0 / 21.25);
    assert_near(series.points[3].efficiency, 100.0 / 21.25 / 8.0);
    assert_eq!(series.points[0].karp_flatt, None);
    series.points[1..].iter().for_each(|point| assert_near(point.karp_flatt.unwrap(), 0.1));
    assert_eq!(series.trend.direction, Direction::Flat);
    assert_near(series.speedup_limit.unwrap().value, 10.0);
    assert_near(series.gustafson.serial_fraction.unwrap(), 10.0 / 21.25);
    assert_eq!((series.fastest_ranks, series.efficient_ranks), (Some(8), 2));
    let forecast = series.forecast.as_ref().unwrap();
    assert_eq!((forecast.efficient_ranks, forecast.predictions[1].ranks), (Some(3), 32));
    assert_near(forecast.predictions[1].time_s.unwrap(), 10.0 + 90.0 / 32.0);
    assert_eq!(kinds(series), []);
}

#[test]
fn weak_efficiency_is_not_divided_by_the_count() {
    let text = table_of(&[1, 2, 4, 8], |p| 10.0 * p / (p - 0.2 * (p - 1.0)));
    let series = &of_table_with(&text, &weak()).series[0];
    assert_near(series.points[3].speedup, 6.6);
    assert_near(series.points[3].efficiency, 6.6 / 8.0);
    assert_near(series.points[3].gustafson_fraction.unwrap(), 0.2);
    assert_near(series.forecast.as_ref().unwrap().predictions[0].speedup, 16.0 - 0.2 * 15.0);
    assert_eq!((series.amdahl.serial_fraction, series.gustafson.fits), (None, Some(true)));
}

#[test]
fn the_wrong_kind_of_study_is_noticed() {
    assert!(kinds(&of_table("p,t\n1,10\n2,10.4\n4,11").series[0]).contains(&WarningKind::KindOfStudy));
    assert!(
        kinds(&of_table_with("p,t\n1,10\n2,5.2\n4,3", &weak()).series[0]).contains(&WarningKind::KindOfStudy)
    );

    let growing = of_table("p,size,t\n1,100,10\n2,141,10\n4,200,12.5");
    assert!(growing.weak && growing.series.len() == 1);
    assert_near(growing.series[0].points[2].efficiency, 0.8);

    let two = of_table_with("p,size,t\n1,100,1\n2,200,1\n1,200,2\n2,400,2", &weak());
    assert_eq!([&two.series[0].label, &two.series[1].label], ["size per rank=100", "size per rank=200"]);
}

#[test]
fn figures_are_relative_to_the_smallest_count_and_say_so() {
    let series = &of_table(&table_of(&[4, 8, 16], |p| 10.0 + 90.0 / p)).series[0];
    assert_near(series.points[2].efficiency, 32.5 / 15.625 / 4.0);
    assert_near(series.points[2].karp_flatt.unwrap(), 10.0 / 32.5);
    assert_near(series.amdahl.serial_fraction.unwrap(), 0.1);
    assert_near(series.speedup_limit.unwrap().value, 3.25);
    assert!(kinds(series).contains(&WarningKind::Baseline));
}

#[test]
fn speedups_need_no_row_for_one_rank() {
    let series = &of_table("procs,speedup\n2,1.8\n4,3.0").series[0];
    assert_eq!((series.baseline_ranks, series.points[2].time_s), (1, None));
    assert_near(series.points[2].efficiency, 0.75);
}

#[test]
fn repeats_give_a_median_and_a_spread() {
    let series = &of_table("p,t\n1,10\n1,30\n1,11\n2,5\n2,5.1").series[0];
    assert_eq!(series.points[0].time_range_s, Some(Range { low: 10.0, high: 30.0 }));
    assert_near(series.points[1].speedup, 11.0 / 5.05);
    assert_eq!(kinds(series), [WarningKind::Noisy, WarningKind::Superlinear, WarningKind::TooFewPoints]);
}

#[test]
fn trends_are_read() {
    let trend =
        |time: fn(f64) -> f64| of_table(&table_of(&[1, 2, 4, 8, 16, 32], time)).series[0].trend.direction;
    assert_eq!(trend(|p| 100.0 / p + 0.5 * p), Direction::Rising);
    assert_eq!(trend(|p| if p > 1.0 { 150.0 / p } else { 100.0 }), Direction::Falling);
    assert_eq!(trend(|p| 100.0 / p.powf(1.2)), Direction::Negative);
    assert_eq!(trend(|p| if p == 8.0 { 25.0 } else { 100.0 / p }), Direction::Erratic);
}

#[test]
fn threads_are_the_count_a_series_or_a_factor() {
    let threads = of_table("threads,time\n1,8\n4,2");
    assert_eq!((threads.unit, threads.series[0].points[1].ranks), (Unit::Threads, 4));
    let crossed = of_table("ranks,threads,time\n1,1,8\n2,1,4\n1,2,5\n2,2,3");
    assert_eq!((crossed.unit, crossed.series[1].label.as_str()), (Unit::Ranks, "threads=2"));
    assert_near(crossed.series[0].points[0].time_over_best.unwrap(), 1.6);
    let ladder = of_table("ranks,threads,time\n1,1,8\n1,2,4\n1,4,2\n2,4,1");
    assert_eq!((ladder.unit, ladder.series[0].points[3].ranks), (Unit::Cores, 8));
}

#[test]
fn isoefficiency_finds_the_planted_growth() {
    // T = n/p + p - 1 has the overhead p(p-1), so 80% takes n = 4p(p-1).
    let mut text = String::from("n,ranks,time\n");
    for (n, p) in [10.0, 100.0, 400.0].into_iter().flat_map(|n| [1.0, 2.0, 4.0, 8.0, 16.0].map(|p| (n, p))) {
        text += &format!("{n},{p},{:e}\n", n / p + p - 1.0);
    }
    let found = &of_table(&text).isoefficiency[0];
    let bases: Vec<_> = found.points.iter().map(|point| point.basis).collect();
    assert_eq!(
        bases,
        [SizeBasis::AtMost, SizeBasis::Interpolated, SizeBasis::Interpolated, SizeBasis::Extrapolated]
    );
    for point in &found.points[1..] {
        assert_near(point.size.unwrap(), f64::from(4 * point.ranks * (point.ranks - 1)));
    }
    assert_near(found.exponent.unwrap(), (960.0_f64 / 48.0).log(4.0));
}

#[test]
fn only_a_chart_with_predictions_speaks_of_them() {
    let scaling = of_table("ranks,size,time\n1,1,8\n2,1,5\n4,1,3\n1,2,9\n2,2,6\n8,3,2\n");
    let charts = show::charts(&scaling, &scaling.series);
    assert!(charts.iter().any(|chart| chart.name == "karp-flatt"));
    assert!(charts.iter().all(|chart| !chart.caption.contains("predictions")));
}

#[test]
fn a_law_that_does_not_fit_shows_no_figure_anywhere() {
    let scaling = of_table("p,t\n1,100\n2,50\n4,45\n8,13\n16,7\n32,30");
    let series = &scaling.series[0];
    assert_eq!((series.amdahl.fits, series.speedup_limit, &series.forecast), (Some(false), None, &None));
    for shown in [show::text(&scaling, Style::default()), show::html(&scaling).unwrap()] {
        assert!(
            shown.contains("law does not fit")
                && !shown.contains("serial fraction is")
                && !shown.contains("Predicted")
        );
    }
    let laws = show::tables::laws(&scaling.series);
    assert_eq!(laws.column("amdahl_serial_fraction").unwrap().cells[0].value(), None);
}

#[test]
fn a_label_stays_text_in_every_output() {
    let label = "<script>\u{1b}[2J";
    let scaling = of_table(&format!("p,version,t\n1,{label},4\n2,{label},2\n1,b,4\n2,b,3"));
    assert!(!show::text(&scaling, Style::default()).contains('\u{1b}'));
    assert!(!show::html(&scaling).unwrap().contains("=<script>"));
    let folder = tempfile::tempdir().unwrap();
    for file in show::save_charts(&scaling, folder.path()).unwrap() {
        let svg = std::fs::read_to_string(file).unwrap();
        assert!(
            svg.contains("xmlns=")
                && !svg.contains("var(")
                && !svg.contains("<script")
                && !svg.contains('\u{1b}')
        );
    }
}

#[test]
fn charts_replace_only_charts() {
    let (scaling, folder) = (of_table("p,t\n1,4\n2,3"), tempfile::tempdir().unwrap());
    let files = show::save_charts(&scaling, folder.path()).unwrap();
    assert_eq!(show::save_charts(&scaling, folder.path()).unwrap(), files);
    std::fs::write(&files[0], "<svg>edited for the paper</svg>").unwrap();
    assert!(show::save_charts(&scaling, folder.path()).is_err());
}

#[test]
fn serial_code_is_named_with_its_site() {
    let run = |p: u32| {
        program(p, |rank, r| {
            let r = r.compute(ms(if rank == 0 { 200 } else { 0 })).at("io.c:40").bcast(0);
            r.compute(ms(800 / i64::from(p))).at("solve.c:9").barrier()
        })
    };
    let series = of_traces([1, 2, 16].map(run), &Options::default());
    assert_loss(&series.points[1], [200.0, 0.0, 0.0, 0.0, 0.0]);
    assert_loss(&series.points[2], [3000.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(
        series.headline.unwrap(),
        "At 16 ranks, 100% of the loss is serial code before MPI_Bcast at io.c:40."
    );
    assert_eq!(series.worst_stretches[0].place.site, "io.c:40");
    assert_near(series.worst_calls[0].lost_s, 3.0);
}

#[test]
fn work_that_only_ends_at_another_call_is_not_lost() {
    let run = |shares: &[i64]| {
        program(shares.len() as u32, |rank, r| {
            r.compute(ms(shares[rank as usize]))
                .at(if rank == 0 { "root.c:1" } else { "other.c:2" })
                .barrier()
        })
    };
    let worst = |shares: &[i64]| of_traces([run(&[800]), run(shares)], &Options::default()).worst_stretches;
    assert!(worst(&[400, 400]).is_empty());
    let [only] = &worst(&[600, 200])[..] else { panic!("one stretch is to blame") };
    assert_eq!(only.place.site, "root.c:1");
    assert_near(only.lost_s, 0.4);
}

#[test]
fn five_planted_losses_are_told_apart() {
    let one = program(1, |_, r| {
        r.compute(ms(10)).at("read.c:1").barrier().compute(ms(280)).at("work.c:2").barrier()
    });
    let two = program(2, |rank, r| {
        let either = |first, second| ms(if rank == 0 { first } else { second });
        r.compute(either(10, 0))
            .at("read.c:1")
            .barrier()
            .compute(either(100, 60))
            .at("work.c:2")
            .barrier()
            .compute(either(55, 70))
            .at("work.c:3")
            .barrier()
    });
    let series = of_traces([one, two.network(ms(1), f64::INFINITY)], &Options::default());
    // Rank 0 computes 165 and rank 1 130; free transfers would take 10 + 100 + 70.
    assert_loss(&series.points[1], [10.0, 25.0, 30.0, 6.0, 5.0]);
    let factors = series.points[1].factors.unwrap();
    assert_near(factors.computation_scalability.unwrap(), 290.0 / 295.0);
    assert_near(factors.global.unwrap(), series.points[1].efficiency);
}

#[test]
fn ranks_that_are_all_busy_in_code_of_their_own_are_not_serial() {
    let one = program(1, |_, r| r.compute(ms(220)).barrier());
    let two = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(120)).at("ocean.c:5").send(1))
        .rank(1, |r| r.compute(ms(100)).at("air.c:7").recv(0));
    assert_loss(&of_traces([one, two], &Options::default()).points[1], [0.0, 20.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_split_adds_up_with_even_repeats_a_larger_baseline_and_weak_scaling() {
    let run = |(p, slow): (u32, i64)| {
        program(p, move |rank, r| r.compute(ms(if rank == 0 { slow } else { 100 })).barrier())
    };
    let series = of_traces([(2, 110), (4, 120), (4, 140)].map(run), &weak());
    // The baseline's 10 ms of imbalance and 210 of work count twice, as the problem has doubled.
    assert_loss(&series.points[1], [0.0, 90.0 - 20.0, 0.0, 0.0, 430.0 - 420.0]);
}

#[test]
fn more_ranks_than_cores_are_flagged() {
    let run = |p: u32| {
        let mut trace = program(p, |_, r| r.compute(ms(10)).barrier()).build();
        trace.run.hosts[0].logical_cores = Some(64);
        trace.run.ranks.iter_mut().for_each(|rank| rank.affinity = vec![0, 1]);
        summarize(&trace).unwrap()
    };
    let series = of_summaries([1, 2, 3].map(run), &Options::default());
    assert_eq!(
        Vec::from_iter(series.points.iter().map(|point| point.oversubscribed)),
        [false, false, true].map(Some)
    );
    assert_eq!(series.explained_ranks, Some(2));
    assert!(series.warnings[0].message.starts_with("Oversubscribed at 3 ranks: a host had only 2 cores"));
}

#[test]
fn ranks_kept_from_their_cores_are_flagged() {
    let run = |(p, runnable_s): (u32, f64)| {
        let mut summary = summarize(&program(p, |_, r| r.compute(ms(100)).barrier()).build()).unwrap();
        summary.ranks.iter_mut().for_each(|rank| rank.runnable_s = Some(runnable_s));
        summary
    };
    let series = of_summaries([(1, 0.002), (2, 0.04)].map(run), &Options::default());
    assert_eq!([series.points[0].disturbed, series.points[1].disturbed], [Some(false), Some(true)]);
    assert_eq!(kinds(&series)[0], WarningKind::Disturbed);
}

#[test]
fn the_bundled_study_shows_what_dealing_cyclically_gains() {
    let study = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../traces/study");
    let scaling = open(&[study], &Options::default()).unwrap();
    assert_eq!(scaling.warnings, []);
    let [block, cyclic] = [0, 1].map(|series| scaling.series[series].points[1].loss.as_ref().unwrap());
    assert!(block.imbalance_s > 5.0 * cyclic.imbalance_s);
    for point in scaling.series.iter().flat_map(|series| &series.points[1..]) {
        assert_near(point.loss.as_ref().unwrap().shares().iter().sum(), 1.0 - point.efficiency);
    }
}
