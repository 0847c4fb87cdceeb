//! Markup, formulas and escape codes in an input stay text in all that is made of it.

use super::uses::HOSTILE;
use super::*;

#[test]
fn in_our_own_trace() {
    let folder = saved(&recording::everything(HOSTILE));
    let found = summary(folder.path()).unwrap();
    let names = [
        &found.run.command[0],
        &found.run.hosts[0].name,
        &found.hotspots[0].module,
        &found.inside.spans[0].name,
    ];
    assert!(found.complete && names.iter().all(|name| name.contains("<hostile>")), "{names:?}");
    use_fully(folder.path());
    uses::study(folder.path(), false).unwrap();
}

#[test]
fn in_a_hung_trace() {
    let hung = [0, 1].map(|rank| {
        let mut recording = Recording::new(rank, 2, HOSTILE);
        recording.call("MPI_Barrier", &[], &[]).enter("MPI_Recv", &[], &[]);
        recording
    });
    let folder = saved(&hung);
    assert!(summary(folder.path()).unwrap().hang.unwrap().blocked[0].site.contains("<hostile>"));
    use_fully(folder.path());
}

#[test]
fn in_a_paraver_trace() {
    let (folder, path) = file("a.prv", PARAVER_RECORDS);
    let names = ["Not created", "solve_step", "PAPI_TOT_INS", "solve.F90"];
    let labels = names.iter().fold(PARAVER_LABELS.to_owned(), |labels, name| labels.replace(name, HOSTILE));
    fs::write(folder.path().join("a.pcf"), labels).unwrap();
    fs::write(folder.path().join("a.row"), format!("LEVEL NODE SIZE 1\n{HOSTILE}\n")).unwrap();
    assert!(summary(&path).unwrap().functions.iter().any(|function| function.name == HOSTILE));
    use_fully(&path);
}

#[test]
fn in_a_table() {
    let rows = format!("1;8;{HOSTILE};1\n2;5;{HOSTILE};1\n1;9;b;1\n2;6;b;1\n1;19;b;2\n2;11;b;2\n");
    let table = format!("{HOSTILE} ranks;time {HOSTILE};{HOSTILE} version;{HOSTILE} size\n{rows}");
    uses::study(&file(&format!("{HOSTILE}.csv"), table).1, false).unwrap();
}
