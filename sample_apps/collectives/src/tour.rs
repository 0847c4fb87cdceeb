//! Each collective once. Every rank makes every call, in the same order; the root prints what it got.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::Duration;

use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use crate::{ROOT, starts};

pub fn run(world: &SimpleCommunicator) {
    let (rank, size) = (world.rank(), world.size());
    let (root, is_root) = (world.process_at_rank(ROOT), rank == ROOT);
    // Before each stop another rank is late, so that the timeline shows who has to wait for whom.
    let mut stops = 0;
    let mut next_stop = |name: &str, result: &dyn Debug| {
        if is_root {
            println!("{name:<16}{result:?}");
        }
        stops += 1;
        sleep(Duration::from_millis(if stops % size == rank { 20 } else { 5 }));
    };

    // Nobody leaves until all have come.
    world.barrier();
    next_stop("Barrier", &format_args!("{size} ranks"));

    // The root's value is copied to everyone.
    let mut answer = if is_root { 42 } else { 0 };
    root.broadcast_into(&mut answer);
    next_stop("Bcast", &answer);

    // The root's array is cut into equal parts, one for each rank.
    let mut own = 0;
    if is_root {
        let tens: Vec<i32> = (1..=size).map(|place| 10 * place).collect();
        root.scatter_into_root(&tens, &mut own);
    } else {
        root.scatter_into(&mut own);
    }
    next_stop("Scatter", &own);

    // The reverse: the parts come to the root, in the order of the ranks.
    let mut all = vec![0; size as usize];
    if is_root {
        root.gather_into_root(&own, &mut all);
    } else {
        root.gather_into(&own);
    }
    next_stop("Gather", &all);

    // In the `v` forms the parts differ in length. Here rank r gets r + 1 numbers.
    let counts: Vec<i32> = (1..=size).collect();
    let mut whole: Vec<i32> = (0..counts.iter().sum()).collect();
    let mut part = vec![0; rank as usize + 1];
    if is_root {
        root.scatter_varcount_into_root(&Partition::new(&whole, &*counts, starts(&counts)), &mut part);
    } else {
        root.scatter_varcount_into(&mut part);
    }
    next_stop("Scatterv", &part);

    part.iter_mut().for_each(|number| *number += 100 * rank);
    if is_root {
        root.gather_varcount_into_root(&part, &mut PartitionMut::new(&mut whole, &*counts, starts(&counts)));
    } else {
        root.gather_varcount_into(&part);
    }
    next_stop("Gatherv", &whole);

    // A gather whose result everyone gets.
    world.all_gather_into(&(rank * rank), &mut all);
    next_stop("Allgather", &all);

    // Everyone scatters at once, which transposes: rank r ends up with element r of each array.
    let row: Vec<i32> = (0..size).map(|column| 100 * rank + column).collect();
    world.all_to_all_into(&row, &mut all);
    next_stop("Alltoall", &all);

    // The values are combined on their way to the root.
    let mut sum = 0;
    if is_root {
        root.reduce_into_root(&own, &mut sum, SystemOperation::sum());
    } else {
        root.reduce_into(&own, SystemOperation::sum());
    }
    next_stop("Reduce (sum)", &sum);

    // The largest value and who has it. C has MPI_MAXLOC for this and the `mpi` crate does not, so
    // the pair travels as one number: the value above the rank, which is inverted to let the lowest win ties.
    let pair = i64::from(rank * 7 % 10) << 32 | i64::from(!rank as u32);
    let mut best = 0i64;
    if is_root {
        root.reduce_into_root(&pair, &mut best, SystemOperation::max());
    } else {
        root.reduce_into(&pair, SystemOperation::max());
    }
    next_stop("Reduce (maxloc)", &format_args!("{} on rank {}", best >> 32, !best as u32));

    // A reduction whose result everyone gets.
    world.all_reduce_into(&rank, &mut sum, SystemOperation::sum());
    next_stop("Allreduce", &sum);
}
