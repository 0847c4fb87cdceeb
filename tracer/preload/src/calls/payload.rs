//! How many bytes a rank contributes to a collective, read only from arguments that matter on that rank.

use ptrace_format::items::{Field, THIS_ROOT};
use ptrace_format::shape::MOST_BLOCKS_LISTED;

use crate::frame::Place;
use crate::record::Record;

#[derive(Clone, Copy)]
pub struct Payload {
    givers: Givers,
    blocks: Blocks,
    counts: Counts,
}

#[derive(Clone, Copy, PartialEq)]
enum Givers {
    Nobody,
    Root,
    /// All but the root's side of an intercommunicator.
    TowardsRoot,
    All,
}

/// For whom a rank's buffer holds a block.
#[derive(Clone, Copy, PartialEq)]
enum Blocks {
    One,
    EachPeer,
    EachLocalRank,
    EachNeighbor,
}

#[derive(Clone, Copy, PartialEq)]
enum Counts {
    Equal,
    /// The `v` forms.
    Varying,
    /// The `w` forms.
    VaryingTypes,
}

impl Payload {
    pub fn of(family: &str) -> Self {
        use {Blocks::*, Counts::*, Givers::*};
        let (givers, blocks, counts) = match family {
            "bcast" => (Root, One, Equal),
            "scatter" => (Root, EachPeer, Equal),
            "scatterv" => (Root, EachPeer, Varying),
            "reduce" | "gather" => (TowardsRoot, One, Equal),
            "gatherv" => (TowardsRoot, One, Varying),
            "allreduce" | "scan" | "exscan" | "allgather" | "neighbor_allgather" => (All, One, Equal),
            "allgatherv" | "neighbor_allgatherv" => (All, One, Varying),
            "alltoall" => (All, EachPeer, Equal),
            "alltoallv" => (All, EachPeer, Varying),
            "alltoallw" => (All, EachPeer, VaryingTypes),
            "reduce_scatter_block" => (All, EachLocalRank, Equal),
            "reduce_scatter" => (All, EachLocalRank, Varying),
            "neighbor_alltoall" => (All, EachNeighbor, Equal),
            "neighbor_alltoallv" => (All, EachNeighbor, Varying),
            "neighbor_alltoallw" => (All, EachNeighbor, VaryingTypes),
            _ => (Nobody, One, Equal),
        };
        Self { givers, blocks, counts }
    }

    /// For a call that has succeeded.
    #[inline(always)]
    pub fn bytes(self, record: &mut Record) -> i64 {
        let (comm, places, root) = (record.site.comm, *record.places(), record.site.fields.get(Field::Peer));
        let gives = match self.givers {
            Givers::Nobody => false,
            Givers::Root => root == if comm.remote_size.is_some() { THIS_ROOT } else { comm.rank.into() },
            Givers::TowardsRoot => root >= 0,
            Givers::All => true,
        };
        if !gives || comm.number == 0 {
            return 0;
        }
        // In place, the receiving side describes the data; a reduce-scatter has only that side.
        let by_receiver = places.receive_count.exists()
            && (!places.count.exists() || record.frame.word(places.buffer) == record.abi().in_place);
        let (count, datatype) = match by_receiver {
            true => (places.receive_count, places.receive_type),
            false => (places.count, places.datatype),
        };
        let blocks = match self.blocks {
            Blocks::One => {
                let is_array = by_receiver && self.counts == Counts::Varying;
                return record.bytes(
                    if is_array { record.count_at(count, comm.rank) } else { record.count(count) },
                    datatype,
                );
            }
            Blocks::EachPeer => comm.remote_size.unwrap_or(comm.size),
            Blocks::EachLocalRank => comm.size,
            Blocks::EachNeighbor => comm.out_degree,
        };
        self.sum(record, blocks, count, datatype)
    }

    fn sum(self, record: &mut Record, blocks: u32, count: Place, datatype: Place) -> i64 {
        if self.counts == Counts::Equal {
            return record.bytes(record.count(count).saturating_mul(blocks.into()), datatype);
        }
        let goes_to_peers = self.blocks == Blocks::EachPeer
            || (self.blocks == Blocks::EachLocalRank && record.site.comm.remote_size.is_none());
        let is_listed = goes_to_peers && (self.givers == Givers::Root || blocks <= MOST_BLOCKS_LISTED);
        let block_bytes = |block| {
            let handle = match self.counts {
                Counts::VaryingTypes => record.abi().handle_at(record.frame.word(datatype), block as usize),
                _ => record.handle(datatype),
            };
            let bytes = record.thread.bytes(record.count_at(count, block), handle);
            if is_listed {
                record.put_listed(bytes as usize);
            }
            bytes
        };
        (0..blocks).map(block_bytes).fold(0, i64::saturating_add)
    }
}
