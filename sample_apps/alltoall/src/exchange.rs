//! Carries out a rank's steps with point-to-point messages.

use std::collections::HashMap;

use mpi::request::{WaitGuard, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use mpi::{Rank, Tag};

use crate::plan::Step;
use crate::schedule::{Block, Message};

const DATA: Tag = 0;
const TOKEN: Tag = 1;

/// Does what `MPI_Alltoall` does: block i of `given` goes to rank i, and block i of `taken` comes from it.
pub fn run(world: &SimpleCommunicator, steps: &[Step], given: &[u8], taken: &mut [u8]) {
    let (me, size) = (world.rank() as usize, given.len() / world.size() as usize);
    let peer = |rank: usize| world.process_at_rank(rank as Rank);
    let place = |rank: usize| rank * size..(rank + 1) * size;
    taken[place(me)].copy_from_slice(&given[place(me)]);
    let mut in_transit: HashMap<Block, Vec<u8>> = HashMap::new();
    let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());

    scope(|whole| {
        let mut tokens = Vec::new();
        for step in steps {
            outgoing.clear();
            for block in blocks(&step.send) {
                match in_transit.remove(block) {
                    Some(bytes) => outgoing.extend_from_slice(&bytes),
                    None => outgoing.extend_from_slice(&given[place(block.destination)]),
                }
            }
            incoming.resize(blocks(&step.receive).len() * size, 0u8);

            for &rank in &step.awaits {
                peer(rank).receive_with_tag::<u8>(TOKEN);
            }
            scope(|phase| {
                // The receive comes second. Posted earlier, it would let a partner fill their connection
                // with data, and the handshake for our own message would wait behind all of that.
                let target = step.send.as_ref().map(|message| peer(message.to));
                let sending = target.map(|target| target.immediate_send_with_tag(phase, &outgoing[..], DATA));
                let (source, buffer) =
                    (step.receive.as_ref().map(|message| peer(message.from)), &mut incoming[..]);
                let receiving =
                    source.map(move |source| source.immediate_receive_into_with_tag(phase, buffer, DATA));
                if let Some(request) = receiving {
                    request.wait();
                }
                for &rank in &step.releases {
                    tokens.push(WaitGuard::from(peer(rank).immediate_send_with_tag(whole, &0u8, TOKEN)));
                }
                if let Some(request) = sending {
                    request.wait();
                }
            });

            for (block, bytes) in blocks(&step.receive).iter().zip(incoming.chunks(size)) {
                if block.destination == me {
                    taken[place(block.source)].copy_from_slice(bytes);
                } else {
                    in_transit.insert(*block, bytes.to_vec());
                }
            }
        }
    });
}

fn blocks(message: &Option<Message>) -> &[Block] {
    message.as_ref().map_or(&[], |message| &message.blocks)
}
