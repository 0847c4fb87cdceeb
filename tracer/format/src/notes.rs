//! Stream 0 of a rank: everything that is not a call. Each note is postcard's encoding of a [`Note`].
//!
//! Sites, modules and communicators are numbered in the order of their notes: sites and modules from
//! 0, communicators from 1. Times are ticks of the host's clock, which [`Anchor`]s tie to seconds.

use serde::{Deserialize, Serialize};

use crate::inside::Inside;
use crate::items::Ticks;
use crate::shape::{Role, Shape};
use crate::transport::TransportNote;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    Process(Box<Process>),
    Module(Module),
    Site(Site),
    Communicator(Communicator),
    /// A communicator or window with the members and topology of an earlier one.
    Duplicate {
        id: u64,
        of: u32,
    },
    Anchor(Anchor),
    /// When this host's clock showed `local`, rank 0's showed `reference`, give or take half of `round_trip`.
    ClockOffset {
        local: Ticks,
        reference: Ticks,
        round_trip: Ticks,
    },
    Usage(Usage),
    /// MPI was initialized, by the thread that writes `stream`. With stream 0, a program without MPI
    /// began; should it initialize MPI after all, the later note counts.
    Started {
        time: Ticks,
        stream: u32,
    },
    /// The program entered the call that ends its use of MPI.
    Finalizing {
        time: Ticks,
    },
    /// The process exits, and the record file has all that came before this note.
    Closed,
    Inside(Inside),
    Transport(TransportNote),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub world_size: u32,
    pub host: Host,
    pub affinity: Vec<u32>,
    pub mpi_library: Option<String>,
    /// What recording adds to a call and to a failed poll, in nanoseconds.
    pub call_cost: f32,
    pub poll_cost: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// Equal for processes that share a clock.
    pub key: u64,
    pub os: Option<String>,
    pub cpu_model: Option<String>,
    pub logical_cores: Option<u32>,
    pub physical_cores: Option<u32>,
    pub memory_bytes: Option<u64>,
}

/// An executable or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// In hexadecimal; empty if the module has none.
    pub build_id: String,
}

impl Module {
    pub fn build_id_text(bytes: Option<&[u8]>) -> String {
        bytes.map(hex::encode).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub function: String,
    pub role: Role,
    pub shape: Shape,
    /// None for code that was generated at run time.
    pub module: Option<u32>,
    /// The call's return address, as the module's file numbers it.
    pub address: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Communicator {
    /// The same on all members, and on no other communicator.
    pub id: u64,
    pub group: Group,
    pub remote_group: Option<Group>,
    /// In a process topology, the local ranks that this member receives from.
    pub sources: Option<Vec<u32>>,
}

/// World ranks in order, as arithmetic runs: most groups need one, however large they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group(Vec<(i32, i32, u32)>);

impl Group {
    /// Stands for a member of another MPI world.
    pub const FOREIGN: i32 = -1;

    pub fn of(ranks: impl IntoIterator<Item = i32>) -> Self {
        let mut runs: Vec<(i32, i32, u32)> = Vec::new();
        for rank in ranks {
            match runs.last_mut() {
                Some((first, stride, count @ 1)) => (*stride, *count) = (rank - *first, 2),
                Some((first, stride, count)) if *first + *stride * *count as i32 == rank => *count += 1,
                _ => runs.push((rank, 0, 1)),
            }
        }
        Self(runs)
    }

    pub fn size(&self) -> u64 {
        self.0.iter().map(|&(_, _, count)| u64::from(count)).sum()
    }

    pub fn ranks(&self) -> impl Iterator<Item = i32> + '_ {
        let run = |&(first, stride, count): &(i32, i32, u32)| {
            (0..count).map(move |step| first.wrapping_add(stride.wrapping_mul(step as i32)))
        };
        self.0.iter().flat_map(run)
    }

    /// The same for equal groups, on any machine.
    pub fn digest(&self) -> u64 {
        let words = self.0.iter().flat_map(|&(first, stride, count)| [first, stride, count as i32]);
        crate::stable_hash(words.flat_map(i32::to_le_bytes))
    }
}

/// One moment on three clocks; the last two in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub time: Ticks,
    pub monotonic: u64,
    pub calendar: u64,
}

/// Totals since the process began, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub time: Ticks,
    pub cpu: u64,
    pub main_cpu: u64,
    pub main_runnable: Option<u64>,
    pub in_mpi: bool,
    pub resident_bytes: u64,
}

impl Note {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a note holds nothing that postcard refuses")
    }

    /// The notes in `bytes`, up to the first that is cut off or damaged.
    pub fn decode_all(mut bytes: &[u8]) -> impl Iterator<Item = Note> {
        std::iter::from_fn(move || {
            let (note, rest) = postcard::take_from_bytes(bytes).ok()?;
            bytes = rest;
            Some(note)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_regular_group_stays_small() {
        let every_third =
            Communicator { group: Group::of((0..30_000).step_by(3)), ..Communicator::default() };
        assert!(Note::Communicator(every_third).encode().len() < 12);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_group_gives_back_its_ranks(ranks in prop::collection::vec(-1..6, 0..40)) {
            prop_assert_eq!(Group::of(ranks.clone()).ranks().collect::<Vec<_>>(), ranks);
        }
    }
}
