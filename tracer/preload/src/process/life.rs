//! The milestones of a process: its first MPI call, becoming a rank, forking and exiting.

use std::ffi::c_char;
use std::path::PathBuf;
use std::sync::{Once, OnceLock};
use std::{env, io, panic};

use ptrace_format::folder::{FOLDER_VARIABLE, decode_path};
use ptrace_format::notes::{Note, Process};

use super::{
    FOLDER, State, advance_to, alone, files, guarded, guarded_unless_interrupting, host, is, sampler, stop,
    storage,
};
use crate::mpi::{self, Abi, World, clock_offset, communicators};
use crate::record::{Lane, Phase};
use crate::{calls, clock, inside, loader, ucx};

/// Where `ptrace-run` wants the trace, read before the program can clear its environment.
static DESTINATION: OnceLock<PathBuf> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        guarded(|| {
            ucx::on_load();
            loader::hide_absent_functions();
            destination()?;
            clock::start();
            alone::consider_at_load();
            Some(())
        });
    }
    on_load
};

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        // A signal handler that exits may have interrupted the tracer, lock in hand.
        if is(State::Recording) && Lane::current().is_none_or(|lane| lane.phase() != Phase::Tracer) {
            guarded_unless_interrupting(|| {
                if FOLDER.get().is_none() {
                    finalizing(clock::real_now());
                }
                storage::note(&Note::Anchor(clock::anchor()));
                storage::close();
                Some(())
            });
        }
    }
    on_exit
};

/// GCC's AddressSanitizer otherwise ends a program into which another library was preloaded.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

pub fn destination() -> Option<&'static PathBuf> {
    DESTINATION
        .get()
        .or_else(|| decode_path(&env::var_os(FOLDER_VARIABLE)?).map(|path| DESTINATION.get_or_init(|| path)))
}

/// Comes before anything is recorded.
pub fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        panic::set_hook(Box::new(|_| {}));
        clock::start();
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    });
}

/// Prepares the process on its first MPI call. None if it is not to be traced.
pub fn abi() -> Option<&'static Abi> {
    static ABI: OnceLock<Option<Abi>> = OnceLock::new();
    let detect = || {
        prepare();
        loader::hide_absent_functions();
        // A stand-in for MPI, as serial builds use, has no profiling interface and nothing to trace.
        let is_wanted = destination().is_some() && loader::find(c"PMPI_Group_translate_ranks").is_some();
        let abi = is_wanted.then(Abi::detect).flatten();
        if is_wanted && abi.is_none() {
            stop(&io::Error::other("this MPI has neither Open MPI's ABI, nor MPICH's, nor the standard one"));
        } else if destination().is_none() {
            advance_to(State::Stopped);
        }
        abi
    };
    ABI.get_or_init(detect).as_ref()
}

/// A child shares the rank's files and must leave them alone. One forked before `MPI_Init` has none,
/// and may still become the rank.
extern "C" fn in_forked_child() {
    if FOLDER.get().is_some() || is(State::Recording) {
        advance_to(State::Stopped);
        files::disown();
    }
}

/// Makes this process a rank, after its first successful `MPI_Init` or `MPI_Session_init`. Returns
/// whether it was that first one.
pub fn become_rank(abi: &Abi, lane: &'static Lane) -> Option<bool> {
    let (rank, size) = World::place(abi)?;
    let has_world = World::with(|world| world.is_initialized);
    let is_first = FOLDER.get().is_none();
    let host = host::describe();
    let host_key = host.key;
    if is_first {
        loader::hide_absent_functions();
        let root = destination()?;
        let claimed = files::claim(root, size, |folder| storage::place_in(folder, rank));
        FOLDER.get_or_init(|| claimed.as_ref().unwrap_or(root).clone());
        if let Err(error) = claimed {
            stop(&error);
        }
        let (call_cost, poll_cost) = calls::measure_cost(abi);
        let (affinity, mpi_library) = (host::affinity_of(0), mpi::library_version());
        sampler::watch(lane);
        begin_recording(Process { world_size: size, host, affinity, mpi_library, call_cost, poll_cost });
    }
    if has_world && communicators::known(abi.world).is_none() {
        communicators::define_predefined(abi, rank, size);
        clock_offset::start(abi, FOLDER.get()?, rank, size, host_key);
    }
    if is_first {
        sampler::sample();
        inside::resources::note_now();
    }
    Some(is_first)
}

/// On the main thread, once the rank has its files.
pub fn begin_recording(process: Process) {
    storage::note(&Note::Process(Box::new(process)));
    storage::note(&Note::Anchor(clock::first_anchor()));
    storage::note(&Note::Anchor(clock::anchor()));
    if is(State::BeforeInit) && advance_to(State::Recording) {
        inside::start();
        sampler::start();
    }
}

/// The program is about to end its use of MPI.
pub fn finalizing(time: u64) {
    storage::note(&Note::Finalizing { time });
    sampler::sample();
    inside::finish();
    storage::set_finalized();
}
