//! Fortran and Python are traced as C is.

use std::fs;

use ptrace_tests::ledger::assert_traffic;
use ptrace_tests::{Mpi, project_root, rows, trace};

#[test]
fn fortran_in_three_bindings_with_its_own_lines_on_any_mpi() {
    let source = fs::read_to_string(project_root().join("tests/programs/bindings.F90")).unwrap();
    let line = source.lines().position(|line| line.contains("call MPI_Isend")).unwrap() + 1;
    let bindings = std::env::var("MPI_BINDINGS").unwrap_or("-DMPIF_H -DUSE_MPI -DUSE_F08".into());
    for mpi in Mpi::all().into_iter().filter(|mpi| !mpi.fortran.is_empty()) {
        for binding in bindings.split(' ') {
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

/// Debian's mpi4py on Debian's Open MPI, or the interpreter in `MPI_PYTHON` on the MPI in `MPI_LIBRARIES`.
#[test]
fn python_on_any_mpi() {
    let script = project_root().join("tests/programs/ring.py").display().to_string();
    let launch = match ["MPI_PYTHON", "MPI_LIBRARIES"].map(std::env::var) {
        [Ok(python), Ok(libraries)] => {
            Mpi::all()[0].launch(4, &["env".into(), format!("LD_LIBRARY_PATH={libraries}"), python, script])
        }
        _ => Mpi::open_mpi().launch(4, &["/usr/bin/python3", &script]),
    };
    let (summary, ledger) = trace(&launch);
    assert_traffic("mpi4py", &summary, &ledger);
}
