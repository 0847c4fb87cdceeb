//! Access to windows, and its synchronization.

use ptrace_format::items::{ANY, Field};

use super::simple;
use crate::frame::Place;
use crate::mpi::world_ranks;
use crate::process::guarded;
use crate::record::{Call, Record};

fn describe(record: &mut Record) {
    let places = *record.places();
    record.set_comm(record.handle(places.comm));
    if places.peer.exists() {
        record.set_peer(Field::Peer, places.peer);
    } else {
        record.set(Field::Peer, ANY);
    }
}

/// Fence, complete, wait, lock and unlock.
pub fn synchronize(mut call: Call) -> i32 {
    let mut record = call.enter();
    describe(&mut record);
    // Only MPI_Win_lock has an argument before the rank: the kind of lock.
    let is_exclusive =
        record.places().peer == Place::at(1) && record.frame.int(Place::at(0)) == record.abi().lock_exclusive;
    record.set(Field::Count, is_exclusive.into());
    call.run::<false>(|_| {})
}

pub fn test(call: Call) -> i32 {
    simple::poll_with(call, describe, |_| {})
}

/// `MPI_Win_post` and `MPI_Win_start`.
pub fn open_epoch(mut call: Call) -> i32 {
    describe(&mut call.enter());
    call.run::<false>(|record| {
        let group = guarded(|| world_ranks(record.abi(), record.handle(Place::at(0)))).unwrap_or_default();
        for rank in group.ranks().filter_map(|rank| rank.try_into().ok()) {
            record.put_listed(rank);
        }
    })
}

/// The target's side gives the size, since `MPI_NO_OP` leaves the origin's arguments undefined.
pub fn access<const OUTGOING: bool>(mut call: Call) -> i32 {
    describe(&mut call.enter());
    call.run::<true>(|record| {
        let places = *record.places();
        let count = if places.count.exists() { record.count(places.count) } else { 1 };
        let bytes =
            if record.site.fields.get(Field::Peer) < 0 { 0 } else { record.bytes(count, places.datatype) };
        record.set(Field::Bytes, bytes);
        let only_reads = places.op.exists() && record.handle(places.op) == record.abi().no_op;
        record.set(Field::Count, (OUTGOING && !only_reads).into());
    })
}
