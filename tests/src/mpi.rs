//! The MPIs to test on, and the programs built with them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs};

use crate::{project_root, run};

/// Each field is a command line, split at spaces.
#[derive(Clone, Debug, Hash)]
pub struct Mpi {
    pub cc: String,
    pub fortran: String,
    pub launcher: String,
}

impl Mpi {
    /// Debian's Open MPI.
    pub fn open_mpi() -> Self {
        Self {
            cc: "mpicc.openmpi".into(),
            fortran: "mpifort.openmpi".into(),
            launcher: "mpirun.openmpi --oversubscribe".into(),
        }
    }

    /// The same through UCX, which it otherwise takes only for InfiniBand.
    pub fn open_mpi_on_ucx() -> Self {
        let options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any";
        Self { launcher: format!("{} {options}", Self::open_mpi().launcher), ..Self::open_mpi() }
    }

    /// Debian's MPICH.
    pub fn mpich() -> Self {
        Self { cc: "mpicc.mpich".into(), fortran: "mpifort.mpich".into(), launcher: "mpirun.mpich".into() }
    }

    /// The one that `MPICC`, `MPIFORT` and `MPIEXEC` name, or else Debian's two.
    pub fn all() -> Vec<Self> {
        match ["MPICC", "MPIFORT", "MPIEXEC"].map(env::var) {
            [Ok(cc), Ok(fortran), Ok(launcher)] => vec![Self { cc, fortran, launcher }],
            _ => vec![Self::open_mpi(), Self::mpich()],
        }
    }

    pub fn is_open_mpi(&self) -> bool {
        self.launcher.contains("--oversubscribe")
    }

    pub fn launch(&self, ranks: u32, command: &[impl AsRef<str>]) -> Vec<String> {
        let ranks = ranks.to_string();
        self.launcher
            .split(' ')
            .chain(["-n", &ranks])
            .chain(command.iter().map(AsRef::as_ref))
            .map(str::to_owned)
            .collect()
    }

    /// The launch of one case of a C program in `programs/`.
    pub fn case(&self, ranks: u32, source: &str, case: &str) -> Vec<String> {
        self.launch(ranks, &[&self.build(source, &[]), case])
    }

    /// The cases that a C program has with this MPI.
    pub fn cases(&self, source: &str) -> Vec<String> {
        let listed = run(Command::new(self.build(source, &[])).arg("list")).success();
        assert!(!listed.is_empty(), "{source} has no cases");
        listed.lines().map(str::to_owned).collect()
    }

    /// Compiles a file in `programs/`, once per process, and gives the executable's path.
    pub fn build(&self, source: &str, flags: &[&str]) -> String {
        static BUILT: Mutex<BTreeMap<u64, String>> = Mutex::new(BTreeMap::new());
        let mut hasher = DefaultHasher::new();
        (self, source, flags).hash(&mut hasher);
        let compile = || {
            let folder = project_root().join(format!("target/programs/{:016x}", hasher.finish()));
            fs::create_dir_all(&folder).unwrap();
            let program = folder.join(source.split('.').next().unwrap());
            let mut words = if source.ends_with(".F90") { &self.fortran } else { &self.cc }.split(' ');
            let mut command = Command::new(words.next().unwrap());
            command
                .args(words)
                .args(["-g", "-O0", "-pthread"])
                .arg(project_root().join("tests/programs").join(source));
            run(command.args(flags).arg("-o").arg(&program).current_dir(&folder)).success();
            program.to_str().unwrap().to_owned()
        };
        BUILT
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
            .entry(hasher.finish())
            .or_insert_with(compile)
            .clone()
    }
}
