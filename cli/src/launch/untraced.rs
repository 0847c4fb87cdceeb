//! Says why a command recorded nothing.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitStatus;

use object::{Object, ObjectSymbol, ReadCache};
use ptrace_analyzer::present::text::shell_path;

/// The problem, and the exit status that a shell gives for it.
pub fn cannot_start(program: &Path, error: &io::Error) -> (String, u8) {
    let (name, is_absent) = (shell_path(program), error.kind() == ErrorKind::NotFound);
    let problem = if program.is_dir() {
        format!("this is a folder, not a command. To read a trace, run: ptrace-run summary {name}")
    } else if !is_absent {
        format!("it cannot be run: {error}")
    } else if program.is_file() && program.parent() == Some(Path::new("")) {
        format!("command not found. For the file in this folder, write ./{name}")
    } else {
        "command not found. Check its name and PATH, or see `ptrace-run --help`".into()
    };
    (problem, if is_absent { 127 } else { 126 })
}

pub fn explain(command: &[OsString], status: ExitStatus) -> String {
    let is_static =
        |word: &&OsString| which::which(word).is_ok_and(|path| is_linked_statically(&path) == Some(true));
    let reason = match command.iter().rev().find(is_static) {
        Some(program) => format!(
            "{} is linked statically, so its calls cannot be intercepted. Link it with MPI's shared library",
            shell_path(Path::new(program))
        ),
        None if !status.success() => "the command failed before any process got through MPI_Init".into(),
        None => "no process of the command called MPI_Init. Give the whole launch, as in `ptrace-run mpirun -n 4 ./app`. \
                 If the ranks run in a container or on hosts that do not share this folder, start ptrace-run there"
            .into(),
    };
    format!("no MPI rank was traced: {reason}.")
}

/// Whether the executable has no shared libraries at all, or has MPI inside it. None if it is no executable.
fn is_linked_statically(path: &Path) -> Option<bool> {
    let cache = ReadCache::new(File::open(path).ok()?);
    let elf = object::File::parse(&cache).ok()?;
    let holds_mpi = elf.symbols().any(|symbol| symbol.is_definition() && symbol.name() == Ok("PMPI_Init"));
    Some(holds_mpi || elf.section_by_name(".interp").is_none())
}
