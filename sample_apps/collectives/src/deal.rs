//! Three ways to deal N items to P ranks when P does not divide N. Each squares the numbers 1 to N.

use std::thread::sleep;
use std::time::Duration;

use clap::ValueEnum;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use crate::{ROOT, starts};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Deal {
    /// Add dummy items until all ranks get the same number: balanced, but some work is wasted
    Padded,
    /// N / P each, and the last rank takes the remainder as well: all wait for that one
    Remainder,
    /// The first N mod P ranks take one more each: no two differ by more than an item
    Even,
}

impl Deal {
    /// How many items each rank gets.
    fn counts(self, items: i32, ranks: i32) -> Vec<i32> {
        let (each, left) = (items / ranks, items % ranks);
        let extra = |rank| match self {
            Self::Padded => i32::from(left > 0),
            Self::Remainder => left * i32::from(rank == ranks - 1),
            Self::Even => i32::from(rank < left),
        };
        (0..ranks).map(|rank| each + extra(rank)).collect()
    }

    pub fn run(self, world: &SimpleCommunicator, items: i32, item_time: Duration) {
        let (root, is_root) = (world.process_at_rank(ROOT), world.rank() == ROOT);
        let counts = self.counts(items, world.size());
        let mut all: Vec<i64> = (1..=items.into()).collect();
        all.resize(counts.iter().sum::<i32>() as usize, 0);
        let mut own = vec![0i64; counts[world.rank() as usize] as usize];

        // Padding is what lets the plain Scatter do; unequal parts need Scatterv.
        match (self, is_root) {
            (Self::Padded, true) => root.scatter_into_root(&all, &mut own),
            (Self::Padded, false) => root.scatter_into(&mut own),
            (_, true) => {
                root.scatter_varcount_into_root(&Partition::new(&all, &*counts, starts(&counts)), &mut own)
            }
            (_, false) => root.scatter_varcount_into(&mut own),
        }

        own.iter_mut().for_each(|item| *item *= *item);
        // Sleeping stands in for real work, so that the picture is the same on fewer cores than ranks.
        sleep(item_time * own.len() as u32);

        match self {
            Self::Padded => world.all_gather_into(&own, &mut all),
            Self::Remainder | Self::Even => world
                .all_gather_varcount_into(&own, &mut PartitionMut::new(&mut all, &*counts, starts(&counts))),
        }
        if is_root {
            let sum: i64 = all.iter().sum();
            println!("{:<16}{counts:?} items; their squares add up to {sum}", format!("{self:?}"));
        }
    }
}
