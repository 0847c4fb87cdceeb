//! The three ABIs: Open MPI's, MPICH's (shared by Intel MPI, MVAPICH and Cray) and the standard one.

use ptrace_format::items::{ANY, NOBODY, Status, THIS_ROOT};

use super::pmpi;
use crate::loader;

#[derive(Clone, Copy)]
pub struct Abi {
    pub handle_bytes: usize,
    pub status_bytes: usize,
    /// Where `MPI_SOURCE` lies in a status; `MPI_TAG` follows it.
    status_source_at: usize,
    any_source: i32,
    root: i32,
    any_tag: i32,
    pub in_place: usize,
    pub status_ignore: usize,
    pub world: usize,
    pub comm_self: usize,
    pub comm_null: usize,
    pub request_null: usize,
    pub byte: usize,
    pub no_op: usize,
    pub lock_exclusive: i32,
    pub error_truncate: i32,
    pub thread_multiple: i32,
    pub cartesian: i32,
    pub graph: i32,
    pub distributed_graph: i32,
}

const MPICH: Abi = Abi {
    handle_bytes: 4,
    status_bytes: 20,
    status_source_at: 8,
    any_source: -2,
    root: -3,
    any_tag: -1,
    in_place: usize::MAX,
    status_ignore: 1,
    world: 0x4400_0000,
    comm_self: 0x4400_0001,
    comm_null: 0x0400_0000,
    request_null: 0x2c00_0000,
    byte: 0x4c00_010d,
    no_op: 0x5800_000e,
    lock_exclusive: 234,
    error_truncate: 14,
    thread_multiple: 3,
    cartesian: 2,
    graph: 1,
    distributed_graph: 3,
};

const STANDARD: Abi = Abi {
    handle_bytes: 8,
    status_bytes: 32,
    status_source_at: 0,
    any_source: -1,
    root: -4,
    any_tag: -2,
    in_place: 1,
    status_ignore: 0,
    world: 0x101,
    comm_self: 0x102,
    comm_null: 0x100,
    request_null: 0x180,
    byte: 0x247,
    no_op: 0x3d,
    lock_exclusive: 301,
    error_truncate: 15,
    thread_multiple: 4096,
    cartesian: 211,
    graph: 212,
    distributed_graph: 213,
};

fn open_mpi() -> Option<Abi> {
    Some(Abi {
        handle_bytes: 8,
        status_bytes: 24,
        status_source_at: 0,
        any_source: -1,
        root: -4,
        any_tag: -1,
        in_place: 1,
        status_ignore: 0,
        world: loader::find_data(c"ompi_mpi_comm_world")?,
        comm_self: loader::find_data(c"ompi_mpi_comm_self")?,
        comm_null: loader::find_data(c"ompi_mpi_comm_null")?,
        request_null: loader::find_data(c"ompi_request_null")?,
        byte: loader::find_data(c"ompi_mpi_byte")?,
        no_op: loader::find_data(c"ompi_mpi_op_no_op")?,
        lock_exclusive: 1,
        error_truncate: 15,
        thread_multiple: 3,
        cartesian: 1,
        graph: 2,
        distributed_graph: 3,
    })
}

impl Abi {
    /// The largest status, in words.
    pub const STATUS_WORDS: usize = 4;

    /// None for an MPI that has none of the three.
    pub fn detect() -> Option<Self> {
        // MPICH's own ABI has this function too, and answers -1.
        let (mut major, mut minor) = (0i32, 0i32);
        pmpi!(Abi_get_version(&mut major, &mut minor));
        if major > 0 {
            return Some(STANDARD);
        }
        // MPICH's header names MPIR_Dup_fn, so every library with its ABI exports it.
        loader::find(c"MPIR_Dup_fn").map(|_| MPICH).or_else(open_mpi)
    }

    /// A handle that was passed by value.
    #[inline(always)]
    pub fn handle(&self, word: usize) -> usize {
        if self.handle_bytes == 4 { word as u32 as usize } else { word }
    }

    #[inline(always)]
    pub fn handle_at(&self, array: usize, index: usize) -> usize {
        unsafe {
            if self.handle_bytes == 4 {
                *(array as *const u32).add(index) as usize
            } else {
                *(array as *const usize).add(index)
            }
        }
    }

    /// A rank argument as the trace writes it.
    #[inline(always)]
    pub fn peer(&self, rank: i32) -> i64 {
        match rank {
            0.. => rank.into(),
            _ if rank == self.any_source => ANY,
            _ if rank == self.root => THIS_ROOT,
            // MPI_PROC_NULL, or a rank for which the call fails.
            _ => NOBODY,
        }
    }

    #[inline(always)]
    pub fn tag(&self, tag: i32) -> i64 {
        if tag == self.any_tag { ANY } else { tag.into() }
    }

    #[inline(always)]
    pub fn status(&self, status: usize, position: u32) -> Status {
        let [source, tag] = unsafe { *((status + self.status_source_at) as *const [i32; 2]) };
        Status { position, source: self.peer(source) as i32, tag }
    }
}
