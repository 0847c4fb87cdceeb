//! Sees which transports UCX chooses for each peer (`setup`), and which of them get used (`sends`).
//!
//! An exported `ucp_*` symbol would make UCX look present to any program that probes for it, and would
//! capture the calls meant for a second, private copy of UCX. So only three are exported, and they can
//! be found only while MPI initializes, which is when it loads UCX. After that the import slots of the
//! libraries that use this very UCX are pointed at the wrappers.

mod sends;
mod setup;

use std::env;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ptrace_format::notes::Note;
use ptrace_format::transport::{SETTINGS, TransportNote};

use crate::loader::{self, Hideable, Symbol};
use crate::process::storage;

const LONGEST_SETTING: usize = 256;
static EXPORTED: LazyLock<Vec<Hideable>> =
    LazyLock::new(|| setup::exports().into_iter().filter_map(Hideable::at).collect());

/// Whether what is sent now is the program's, not MPI's start-up or the tracer's comparing of clocks.
static IS_PROGRAMS_TURN: AtomicBool = AtomicBool::new(false);

fn note(note: TransportNote) {
    storage::note(&Note::Transport(note));
}

pub fn on_load() {
    Hideable::set_visible(&EXPORTED, false);
}

/// The settings are read before MPI can add its own.
pub fn before_init() -> Option<()> {
    for &name in SETTINGS {
        if let Some(value) = env::var_os(name) {
            let value = value.to_string_lossy().chars().take(LONGEST_SETTING).collect();
            note(TransportNote::Setting { name: name.into(), value });
        }
    }
    Hideable::set_visible(&EXPORTED, true);
    Some(())
}

pub fn after_init() -> Option<()> {
    Hideable::set_visible(&EXPORTED, false);
    setup::has_worker().then(|| {
        let wrappers: Vec<(&Symbol, usize)> = sends::wrappers().chain([setup::endpoint_wrapper()]).collect();
        loader::redirect_imports(&wrappers);
    })
}

pub fn set_programs_turn(is_programs: bool) {
    IS_PROGRAMS_TURN.store(is_programs, Relaxed);
}
