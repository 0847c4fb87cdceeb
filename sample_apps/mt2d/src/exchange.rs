//! The program's collectives: the model goes out, the responses come back.

use mpi::Rank;
use mpi::datatype::PartitionMut;
use mpi::topology::{Process, SimpleCommunicator};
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

/// Sends a rank's responses, in ascending order of task, to [`collect`].
pub fn hand_in(root: &Process, own: &[Response]) {
    root.gather_varcount_into(own.as_flattened());
}

/// Gathers every task's responses on the root, given the rank that solved each.
pub fn collect(
    root: &Process,
    own: &[Response],
    owners: &[Rank],
    ranks: usize,
    stations: usize,
) -> Vec<Response> {
    let mut counts = vec![0; ranks];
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
