//! The program's collectives: the model goes out, the responses come back.

use mpi::Rank;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Root};

use crate::response::Response;

pub const ROOT: Rank = 0;

/// Returns the root's `text` on every rank.
pub fn share_text(world: &SimpleCommunicator, text: &str) -> String {
    let root = world.process_at_rank(ROOT);
    let mut bytes = text.as_bytes().to_vec();
    let mut length = bytes.len();
    root.broadcast_into(&mut length);
    bytes.resize(length, 0);
    // An empty slice of bytes has the address 1, which Open MPI takes for MPI_IN_PLACE.
    if length > 0 {
        root.broadcast_into(&mut bytes[..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Collects each task's responses from the rank that solved it. Only the root knows `owners`, the
/// rank of each task, and only it gets a result. A rank's own tasks are in ascending order.
pub fn gather(
    world: &SimpleCommunicator,
    own: &[Response],
    owners: &[Rank],
    stations: usize,
) -> Vec<Response> {
    let root = world.process_at_rank(ROOT);
    if world.rank() != ROOT {
        root.gather_varcount_into(own.as_flattened());
        return Vec::new();
    }
    let mut counts = vec![0; world.size() as usize];
    for &owner in owners {
        counts[owner as usize] += 2 * stations as i32;
    }
    let starts: Vec<i32> =
        counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
    let mut by_rank = vec![Response::default(); owners.len() * stations];
    let mut parts = PartitionMut::new(by_rank.as_flattened_mut(), counts, starts);
    root.gather_varcount_into_root(own.as_flattened(), &mut parts);

    let mut tasks: Vec<usize> = (0..owners.len()).collect();
    tasks.sort_by_key(|&task| owners[task]);
    let mut by_task = by_rank.clone();
    for (task, responses) in tasks.into_iter().zip(by_rank.chunks(stations)) {
        by_task[task * stations..][..stations].copy_from_slice(responses);
    }
    by_task
}
