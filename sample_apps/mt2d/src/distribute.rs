//! Deals the tasks to the ranks.

use std::iter;

use clap::ValueEnum;
use mpi::Rank;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, Destination, Source};

use crate::exchange::{self, ROOT};
use crate::model::Model;
use crate::response::{self, Response};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Distribution {
    /// Consecutive tasks, so that the first ranks get all the costly TE ones
    #[default]
    Block,
    /// Every n-th task
    Cyclic,
    /// Rank 0 hands the next task to whichever rank is free
    MasterWorker,
}

const NO_TASK: usize = usize::MAX;

/// Solves every task somewhere. The root gets the responses by task and station, the others none.
pub fn solve(world: &SimpleCommunicator, model: &Model, distribution: Distribution) -> Vec<Response> {
    let (tasks, ranks) = (model.tasks.len(), world.size() as usize);
    let (rank, root) = (world.rank(), world.process_at_rank(ROOT));
    let on_demand = distribution == Distribution::MasterWorker && ranks > 1;
    let owners: Vec<Rank> = match distribution {
        _ if on_demand && rank == ROOT => serve_tasks(world, tasks),
        _ if on_demand => Vec::new(),
        Distribution::Cyclic => (0..tasks).map(|task| (task % ranks) as Rank).collect(),
        _ => (0..tasks).map(|task| (task * ranks / tasks) as Rank).collect(),
    };
    let own_tasks: &mut dyn Iterator<Item = usize> = if on_demand && rank != ROOT {
        &mut iter::from_fn(|| request_task(&root))
    } else {
        &mut (0..tasks).filter(|&task| owners[task] == rank)
    };
    let own: Vec<Response> = own_tasks.flat_map(|task| response::solve(model, model.tasks[task])).collect();
    if rank == ROOT {
        exchange::collect(&root, &own, &owners, ranks, model.stations.len())
    } else {
        exchange::hand_in(&root, &own);
        Vec::new()
    }
}

/// Answers requests until every worker has been told that no task is left; returns who got each task.
fn serve_tasks(world: &SimpleCommunicator, tasks: usize) -> Vec<Rank> {
    let workers = world.size() as usize - 1;
    let mut owners = Vec::new();
    for task in (0..tasks).chain(iter::repeat_n(NO_TASK, workers)) {
        let worker = world.any_process().receive_into(&mut [0_u8; 0][..]).source_rank();
        world.process_at_rank(worker).send(&task);
        owners.push(worker);
    }
    owners.truncate(tasks);
    owners
}

fn request_task(master: &Process) -> Option<usize> {
    let mut task = NO_TASK;
    master.send(&[0_u8; 0][..]);
    master.receive_into(&mut task);
    (task != NO_TASK).then_some(task)
}
