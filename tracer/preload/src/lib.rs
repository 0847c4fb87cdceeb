//! The library that is preloaded into each rank. It links no MPI: it exports MPI's symbols, takes
//! arguments as machine words, and learns at run time which ABI gives them meaning.
//!
//! A call goes from its stub (`exports`, `arch`) to `dispatch`, which finds the calling thread's state
//! for that call site and runs the site's body (`calls`). The body writes items (`record`) before and
//! after it forwards to the real function. That path takes no lock, allocates nothing and makes no
//! system call; whatever does runs under [`process::guarded`].
//!
//! Two rules keep the program's behaviour as it was. An argument is read only where the standard says
//! that it matters, and a handle is passed to MPI only after the program's own call has accepted it.

mod arch;
mod calls;
mod clock;
mod dispatch;
mod exports;
mod frame;
mod hash;
mod inside;
mod loader;
mod mpi;
mod process;
mod record;
mod ucx;
