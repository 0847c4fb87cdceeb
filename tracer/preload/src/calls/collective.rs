//! Collective operations, among them those that make and free communicators and windows.

use ptrace_format::items::Field;

use super::{Body, Places};
use crate::mpi::communicators;
use crate::process::guarded;
use crate::record::{Call, Record};

pub fn body(family: &str, places: &Places) -> Body {
    match family {
        "win_free" => free::<true>,
        "win_fence" => super::one_sided::synchronize,
        "comm_create_group"
        | "comm_create_from_group"
        | "intercomm_create"
        | "intercomm_create_from_groups"
        | "comm_join" => create_among_members,
        _ if !places.created.exists() => collective,
        _ if family.starts_with("win_") || family.starts_with("comm_dup") => create::<true>,
        _ => create::<false>,
    }
}

fn collective(mut call: Call) -> i32 {
    let mut record = call.enter();
    let places = *record.places();
    record.set_comm(record.handle(places.comm));
    if places.peer.exists() {
        record.set_peer(Field::Peer, places.peer);
    }
    call.run::<true>(
        #[inline(always)]
        |record| {
            record.confirm_comm();
            let bytes = { record.site.recipe.payload }.bytes(record);
            record.set(Field::Bytes, bytes);
            record.put_handle_behind(places.request);
        },
    )
}

/// The new communicator or window; None on ranks that are left out of it.
fn created(record: &Record) -> Option<usize> {
    Some(record.handle_behind(record.places().created)).filter(|&handle| handle != record.abi().comm_null)
}

/// A constructor that is collective over its parent. A `COPY` has the parent's members.
fn create<const COPY: bool>(mut call: Call) -> i32 {
    let mut record = call.enter();
    let parent = record.handle(record.places().comm);
    record.set_comm(parent);
    call.run::<true>(|record| {
        record.confirm_comm();
        guarded(|| match COPY {
            true => communicators::define_copy(created(record)?, parent),
            false => communicators::define(record.abi(), created(record)?, Some(parent)),
        });
        record.put_handle_behind(record.places().request);
    })
}

/// A constructor that only the new members call, which makes it their first collective.
fn create_among_members(mut call: Call) -> i32 {
    call.enter().set_comm(0);
    call.run::<true>(|record| {
        if let Some(handle) = created(record) {
            guarded(|| communicators::define(record.abi(), handle, None));
            record.set_comm(handle);
        }
    })
}

/// The handle is forgotten afterwards, since callbacks inside the call may still use it.
pub fn free<const WINDOW: bool>(mut call: Call) -> i32 {
    let mut record = call.enter();
    let handle = record.handle_behind(record.places().comm);
    let facts = guarded(|| communicators::known(handle));
    if WINDOW {
        record.set_comm(handle);
    }
    call.run::<false>(|_| {
        guarded(|| facts.map(|facts| communicators::forget(handle, facts.number)));
    })
}
