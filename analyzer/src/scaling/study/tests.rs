use super::*;

fn plan(command: &str, ranks: &[u32], params: &[&str], env: &[&str]) -> Plan {
    let variables = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
    let command = command.split(' ').map(String::from).collect();
    Plan {
        command,
        ranks: ranks.to_vec(),
        params: variables(params),
        env: variables(env),
        repeats: 1,
        weak: false,
    }
}

fn commands(plan: &Plan) -> Vec<String> {
    plan.jobs().unwrap().iter().map(|job| plan.command_of(job).unwrap().join(" ")).collect()
}

#[test]
fn values_can_hold_commas() {
    for (text, values) in [
        ("n=1,2", &["1", "2"][..]),
        (r"UCX_TLS=tcp\,self,sm\,self", &["tcp,self", "sm,self"]),
        (r#"UCX_TLS="tcp,self",'sm,self',all"#, &["tcp,self", "sm,self", "all"]),
        ("OMP_PLACES={0,1},{2,3}", &["{0,1}", "{2,3}"]),
        (r"flag=,a=b,it's\n", &["", "a=b", r"it's\n"]),
    ] {
        assert_eq!(text.parse::<Variable>().unwrap().values, values);
    }
    for text in ["n", "=1", "a b=1", "n=\"1,2", "n={1,2"] {
        assert!(text.parse::<Variable>().is_err(), "{text}");
    }
}

#[test]
fn repeats_are_interleaved_and_every_combination_runs() {
    let plan = Plan { repeats: 2, ..plan("{ranks} {n}{E}", &[2, 1, 2], &["n=a", "n=b,a"], &["E=!"]) };
    assert_eq!(commands(&plan), ["1 a!", "2 a!", "1 b!", "2 b!", "2 b!", "1 b!", "2 a!", "1 a!"]);
}

#[test]
fn only_placeholders_are_replaced() {
    let plan = plan(r#"-n={ranks} ${HOME} {"a":{n}} {{n}} {} {1} {n}{n}"#, &[4], &["n=$({ranks});"], &[]);
    assert_eq!(commands(&plan), [r#"-n=4 ${HOME} {"a":$({ranks});} {n} {} {1} $({ranks});$({ranks});"#]);
}

#[test]
fn a_weak_study_grows_its_problem() {
    let weak = |plan: Plan| commands(&Plan { weak: true, ..plan });
    assert_eq!(
        weak(plan("{ranks} {n} {s}", &[1, 4], &["n=10,20", "s=x,y"], &[])),
        ["1 10 x", "4 20 x", "1 10 y", "4 20 y"]
    );
    assert_eq!(weak(plan("{ranks} {n*ranks}", &[1, 4], &["n=10,20"], &[])), ["1 10", "4 40", "1 20", "4 80"]);
    assert_eq!(
        weak(plan("{OMP_NUM_THREADS} {n}", &[], &["n=10,20"], &["OMP_NUM_THREADS=1,2"])),
        ["1 10", "2 20"]
    );
}

#[test]
fn a_plan_that_cannot_be_meant_is_refused() {
    for (plan, hint) in [
        (plan("app", &[1, 2], &[], &[]), "no {ranks}"),
        (plan("{ranks}", &[], &[], &[]), "--ranks"),
        (plan("{ranks} {m}", &[1], &[], &[]), "--param m="),
        (plan("{ranks}", &[1], &["n=1"], &[]), "no {n}"),
        (plan("{ranks} {100*ranks}", &[1, 2], &[], &[]), "--weak"),
        (plan("{2*n}", &[], &["n=big"], &[]), "whole numbers"),
        (Plan { repeats: u32::MAX, ..plan("{ranks}", &[1], &[], &[]) }, "more than 10000 runs"),
    ] {
        let message = plan.jobs().unwrap_err().to_string();
        assert!(message.contains(hint), "{message}");
    }
}

#[test]
fn a_study_comes_back_as_saved_and_damage_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let plan = plan("{ranks} {n}", &[2], &["n=../x"], &[]);
    let job = plan.jobs().unwrap().remove(0);
    let mut study = Study::new(&plan, BTreeMap::new());
    let name = study.fresh_folder(folder.path(), &job);
    assert_eq!(name, "runs/001-p2-x-r1");
    let record =
        Record { job, folder: name, failure: None, wall_s: 2.0, elapsed_s: Some(1.5), traced_ranks: Some(2) };
    study.record(record.clone());
    study.save(folder.path()).unwrap();
    assert_eq!(Study::load(folder.path()).unwrap(), study);

    for damaged in
        [Record { elapsed_s: Some(0.0), ..record.clone() }, Record { folder: "../other".into(), ..record }]
    {
        study.record(damaged);
        study.save(folder.path()).unwrap();
        assert!(Study::load(folder.path()).unwrap_err().to_string().contains("run 1 has an impossible"));
    }
    std::fs::write(folder.path().join(MANIFEST), r#"{"format": 7}"#).unwrap();
    assert!(Study::load(folder.path()).unwrap_err().to_string().contains("format version 7"));
}
