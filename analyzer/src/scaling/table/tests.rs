use proptest::prelude::*;

use super::*;

fn runs_with(text: &str, options: &TableOptions) -> Vec<(u32, f64)> {
    let table = parse(text, options).unwrap_or_else(|problem| panic!("{text:?}: {problem}"));
    table.runs.iter().map(|run| (run.ranks, (run.value * 1e6).round() / 1e6)).collect()
}

fn runs(text: &str) -> Vec<(u32, f64)> {
    runs_with(text, &TableOptions::default())
}

fn problem(text: &str) -> String {
    parse(text, &TableOptions::default()).map(|table| table.runs).expect_err(text)
}

fn labels(text: &str, options: &TableOptions) -> Vec<String> {
    parse(text, options).unwrap().runs.iter().map(|run| Setting::label(&run.settings)).collect()
}

#[test]
fn one_table_reads_the_same_however_it_is_written() {
    for text in [
        "ranks,time\n1,1200.5\n2,630\n",
        "\u{feff}NP;Wall time [s]\r\n1;1200,5\r\n;\r\n2;630\r\n",
        "Number of processes\tExecution time (sec)\r1\t1,200.5\r2\t630",
        "Time against ranks, 3 March\n\n# by make bench\nCores, Time(s), Speedup\n1, 1200.5, 1\n\n2, 630, 1.9\n",
        "Exported,2027,3\nprocs,run,elapsed\n1.0,1,1.2005e3\n2.0,1,6.3E+02\n",
        "sep=;\nnprocs;runtime\n1;1.200,5\n2;630,0\n",
        "p;T\n1;1\u{a0}200,5\n2;630\n",
        "\"tasks\",\"time\"\n\"1\",\"1200,5\"\n\"2\",\"630,0\"\n",
        "# ranks time\n1 1200.5\n2 630\n",
        "#procs,time\n1,1200.5\n# a slow node\n2,630\n",
        "ranks time (ms)\n  1 1200500\n  2  630000\n",
        "MPI ranks   Wall time\n1           1200.5 s\n2           10.5 min\n",
        "```\n| Ranks | Time |\n|---:|:---|\n| 1 | 1200.5 |\n| 2 | **630** |\n```\n",
        "\\hline\nRanks & Time (s) \\\\\n\\hline\n1 & 1200.5 \\\\\n2 & 630 \\\\ \\hline\n",
        "ranks,time\n-,ms\n1,1200500\n2,630000\n",
        "ranks,\"wall\ntime\"\n1,20:00.5\n2,0-00:10:30\n",
        "numProcs,wallTimeMs\n1,1200500\n2,630000\n",
        "np,real\n1,20m0.500s\n2,10m30.000s\n",
        "nodes,ranks,time,comm time,time stddev\n1,1,1200.5,3,1\n1,2,630,9,2\n",
        "time,efficiency,ranks,\n1200.5,1,1,\n630,0.95,2,\nMeasured on a quiet day\n",
        "Processes;1;2\nRuntime (s);1200.5;630\n",
        "ranks,time\n1,1200.5\nranks,time\n2,630\nTotal,1830.5\n",
        "1,1200.5\n2,630  # a slow node, twice\n",
        "1 1200,5\n2 630,0\n",
    ] {
        assert_eq!(runs(text), [(1, 1200.5), (2, 630.0)], "{text:?}");
    }
}

#[test]
fn min_is_a_unit_or_a_minimum_by_its_company() {
    assert_eq!(runs("ranks,time (min)\n1,2\n"), [(1, 120.0)]);
    assert_eq!(runs("ranks,time_min\n1,2\n"), [(1, 120.0)]);
    assert_eq!(runs("ranks,min time\n1,2\n"), [(1, 2.0)]);
    assert_eq!(runs("ranks,time_min,time_avg,time_max\n1,2,3,4\n"), [(1, 3.0)]);
}

#[test]
fn three_digits_after_a_mark_are_settled_by_the_other_cells() {
    assert_eq!(runs("ranks\ttime\n1\t1,250\n2\t0,640\n"), [(1, 1.25), (2, 0.64)]);
    assert_eq!(runs("ranks\ttime\n1\t1,250\n2\t640.5\n"), [(1, 1250.0), (2, 640.5)]);
    assert_eq!(runs("ranks;time\n512;2,250\n1.024;1,125\n"), [(512, 2.25), (1024, 1.125)]);
    assert_eq!(runs("ranks,time\n1.000,2.250\n2.000,1.125\n"), [(1, 2.25), (2, 1.125)]);

    assert_eq!(runs("ranks;speedup\n1;1\n2;1.917\n"), runs("ranks\tspeedup\n1\t1\n2\t1,917\n"));
    assert!(problem("ranks;time\n1;1.250\n2;640\n").contains("could be 1.25 or 1250"));

    let doubtful = "ranks\ttime\n1\t1,250\n2\t640\n";
    assert!(problem(doubtful).starts_with("line 2: \"1,250\" in column \"time\" could be 1.25 or 1250"));
    let options = TableOptions { decimal: Some(Decimal::Point), ..TableOptions::default() };
    assert_eq!(runs_with(doubtful, &options), [(1, 1250.0), (2, 640.0)]);
}

#[test]
fn a_bad_cell_is_an_error_that_gives_its_line() {
    for bad in ["0", "-3", "fast", "NaN", "inf", "", "#DIV/0!", "1e999", "1.2.3", "3,5"] {
        for (text, line) in [
            (format!("Title\n\nranks,time\n\n\n1,{bad}\n2,4\n"), 6),
            (format!("ranks,time\r\n1,4\r\n\r\n2,{bad}"), 4),
        ] {
            assert!(problem(&text).starts_with(&format!("line {line}: ")), "{}", problem(&text));
        }
    }
    for bad in ["0", "2.5", "-1", "many", "", "1e12"] {
        assert!(problem(&format!("ranks,time\n1,4\n{bad},2\n")).starts_with("line 3: "), "{bad}");
    }
    assert!(problem("ranks,time\n1,4\n2,2\n\nWeak scaling\nranks,time\n1,4\n").starts_with("line 5: "));
}

#[test]
fn ambiguous_columns_are_named_with_the_option_that_chooses() {
    let two_times = "ranks,setup time,solve time\n1,3,8\n2,3,4\n";
    let message = problem(two_times);
    assert!(
        message.contains("\"setup time\", \"solve time\"") && message.contains("--time-column"),
        "{message}"
    );
    let time = |names: &[&str]| TableOptions {
        time: names.iter().map(|&name| name.into()).collect(),
        ..TableOptions::default()
    };
    assert_eq!(runs_with(two_times, &time(&["Solve Time"])), [(1, 8.0), (2, 4.0)]);
    assert_eq!(
        labels(two_times, &time(&["2", "3"])),
        ["setup time", "setup time", "solve time", "solve time"]
    );
    assert!(parse(two_times, &time(&["total"])).unwrap_err().starts_with("no column is called \"total\""));

    let message = problem("a,b\n1,8\n2,4\n");
    assert!(
        message.contains("\"a\", \"b\"") && message.contains("--ranks-column and --time-column"),
        "{message}"
    );
    assert_eq!(
        runs_with("a,b\n1,8\n", &TableOptions { ranks: Some("a".into()), ..time(&["b"]) }),
        [(1, 8.0)]
    );
}

#[test]
fn columns_of_repeats_are_repeats() {
    assert_eq!(runs("ranks,Run 1,Run 2,Mean\n1,8,9,8.5\n2,4,,4\n"), [(1, 8.0), (2, 4.0), (1, 9.0)]);
}

#[test]
fn sizes_and_variants_become_settings() {
    let options = TableOptions::default();
    assert_eq!(
        labels("N,np,version,time\n1e3,1,old,8\n1000,2,new,4\n", &options),
        ["version=old, N=1000", "version=new, N=1000"]
    );
    assert_eq!(
        labels("np,net,time\n1,ib,8\n2,ib,4\n1,tcp,8\n2,tcp,5\n", &options),
        ["net=ib", "net=ib", "net=tcp", "net=tcp"]
    );

    let unsure = parse("np,k,time\n1,5,8\n2,5,4\n1,7,9\n2,7,5\n", &options).unwrap();
    assert!(unsure.warnings[0].message.contains("\"k\" were taken as repeats"));
}

#[test]
fn a_series_spelled_two_ways_is_pointed_out() {
    let table = parse("np,version,time\n1,Old.,8\n2,old,4\n", &TableOptions::default()).unwrap();
    assert!(table.warnings[0].message.starts_with("\"Old.\" in line 2 and \"old\" in line 3"));
}

#[test]
fn a_unit_in_another_encoding_is_not_taken_for_seconds() {
    assert!(
        problem(&String::from_utf8_lossy(b"ranks,time (\xb5s)\n1,8\n")).ends_with("save the table as UTF-8")
    );
}

#[test]
fn text_without_a_table_is_refused() {
    for text in ["", "\n\n", "ranks,time\n", "hello world\n", "ranks,time\nsome,words\n"] {
        assert!(problem(text).contains("no rows of numbers"), "{text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_positive_times_or_an_error(
        text in r##"(ranks|time|n|threads|speedup|run 1|[0-9]{1,3}|[,;\t|&\n\n\n\n "#.:e-]|ms|é){0,60}"##
    ) {
        if let Ok(table) = parse(&text, &TableOptions::default()) {
            prop_assert!(!table.runs.is_empty());
            prop_assert!(table.runs.iter().all(|run| run.ranks > 0 && run.value > 0.0 && run.value.is_finite()));
        }
    }
}
