//! Fortran and Python are traced as C is.

use std::fs;

use ptrace_tests::ledger::assert_traffic;
use ptrace_tests::{Mpi, project_root, rows, trace};

#[test]
fn fortran_in_three_bindings_with_its_own_lines_on_any_mpi() {
    let source = fs::read_to_string(project_root().join("tests/programs/bindings.F90")).unwrap();
    let line = source.lines().position(|line| line.contains("call MPI_Isend")).unwrap() + 1;
    for mpi in Mpi::all().into_iter().filter(|mpi| !mpi.fortran.is_empty()) {
        for binding in ["-DMPIF_H", "-DUSE_MPI", "-DUSE_F08"] {
            let (summary, ledger) = trace(&mpi.launch(4, &[mpi.build("bindings.F90", &[binding])]));
            assert_traffic(&format!("{binding} with {}", mpi.fortran), &summary, &ledger);
            let sends = rows(&summary["sites"]).iter().filter(|site| site["function"] == "MPI_Isend");
            assert_eq!(
                sends.map(|site| &site["site"]).collect::<Vec<_>>(),
                [&format!("bindings.F90:{line}")],
                "{binding}"
            );
        }
    }
}

/// Debian's mpi4py on Debian's Open MPI, or the interpreter that `MPI_PYTHON` names on the MPI given.
#[test]
fn python_on_any_mpi() {
    let (mpi, python) = match std::env::var("MPI_PYTHON") {
        Ok(python) => (Mpi::all().remove(0), python),
        Err(_) => (Mpi::open_mpi(), "/usr/bin/python3".into()),
    };
    let script = project_root().join("tests/programs/ring.py");
    let (summary, ledger) = trace(&mpi.launch(4, &[&python, script.to_str().unwrap()]));
    assert_traffic("mpi4py", &summary, &ledger);
}
