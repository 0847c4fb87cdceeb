//! Sends, receives and probes.

use std::mem::MaybeUninit;

use ptrace_format::items::{ANY, Field, Item};

use super::{Body, completion, simple};
use crate::frame::Place;
use crate::mpi::{self, Abi};
use crate::record::{Call, Record};

type Status = MaybeUninit<[usize; Abi::STATUS_WORDS]>;

/// Returns whether the size is still to be written, as the datatype is not known yet.
#[inline(always)]
fn describe_send(record: &mut Record) -> bool {
    let places = *record.places();
    record.set_peer(Field::Peer, places.peer);
    record.set(Field::Tag, record.frame.int(places.tag).into());
    let size = record.thread.known_type_size(record.handle(places.datatype));
    record.set(Field::Bytes, size.unwrap_or(0).saturating_mul(record.count(places.count)));
    size.is_none()
}

#[inline(always)]
fn describe_receive(record: &mut Record) {
    record.set_peer(Field::Source, record.places().source);
    record.set(Field::SourceTag, record.abi().tag(record.frame.int(record.places().source_tag)));
}

#[inline(always)]
fn has_wildcard(record: &Record) -> bool {
    let (abi, places) = (record.abi(), record.places());
    abi.peer(record.frame.int(places.source)) == ANY || abi.tag(record.frame.int(places.source_tag)) == ANY
}

/// Only the status says what a wildcard matched, so where the program wants none, MPI gets ours.
#[inline(always)]
fn ensure_status(record: &Record, spare: &mut Status) {
    let place = record.places().status;
    if place.exists() && record.frame.word(place) == record.abi().status_ignore {
        record.frame.replace(place, spare.as_mut_ptr() as usize);
    }
}

#[inline(always)]
fn receive_results(record: &mut Record, is_wildcard: bool) {
    let places = *record.places();
    if is_wildcard && places.status.exists() {
        record.put(Item::Status(record.abi().status(record.frame.word(places.status), 0)));
    } else if is_wildcard {
        completion::keep_status_of(record.handle_behind(places.request));
    }
    record.put_handle_behind(places.message);
}

/// Any send, receive, both at once, or a blocking probe, in any style.
pub fn transfer<const SENDS: bool, const RECEIVES: bool, const LONG: bool>(mut call: Call) -> i32 {
    let mut status = Status::uninit();
    let mut record = call.enter();
    record.set_comm(record.handle(record.places().comm));
    let lacks_size = SENDS && describe_send(&mut record);
    let is_wildcard = RECEIVES && has_wildcard(&record);
    if RECEIVES {
        describe_receive(&mut record);
    }
    if is_wildcard {
        ensure_status(&record, &mut status);
    }
    call.run_or_fail::<LONG>(
        #[inline(always)]
        |record, code| {
            let places = *record.places();
            if code != 0 && !(RECEIVES && places.status.exists() && mpi::is_truncation(record.abi(), code)) {
                return record.put(Item::Failed);
            }
            record.confirm_comm();
            if lacks_size && record.site.fields.get(Field::Peer) >= 0 {
                let bytes = record.bytes(record.count(places.count), places.datatype);
                record.set(Field::Bytes, bytes);
            }
            if RECEIVES {
                receive_results(record, is_wildcard);
            }
            record.put_handle_behind(places.request);
        },
    )
}

/// `MPI_Iprobe` and `MPI_Improbe`.
pub fn poll(mut call: Call) -> i32 {
    let mut status = Status::uninit();
    let is_wildcard = has_wildcard(&call.state());
    if is_wildcard {
        ensure_status(&call.state(), &mut status);
    }
    let describe = |record: &mut Record| {
        record.set_comm(record.handle(record.places().comm));
        record.confirm_comm();
        describe_receive(record);
    };
    simple::poll_with(call, describe, |record| receive_results(record, is_wildcard))
}

pub fn matched_receive(mut call: Call) -> i32 {
    let mut record = call.enter();
    record.put_handle_behind(record.places().message);
    call.run_or_fail::<false>(|record, code| match code == 0 || mpi::is_truncation(record.abi(), code) {
        true => record.put_handle_behind(record.places().request),
        false => record.put(Item::Failed),
    })
}

pub fn partitioned_send(mut call: Call) -> i32 {
    let mut record = call.enter();
    record.set_comm(record.handle(record.places().comm));
    call.run::<true>(|record| {
        let places = *record.places();
        // The count is an MPI_Count although this is no large-count variant.
        let (partitions, count) =
            (i64::from(record.frame.int(Place::at(1))), record.frame.word(places.count) as i64);
        record.confirm_comm();
        record.set_peer(Field::Peer, places.peer);
        record.set(Field::Tag, record.frame.int(places.tag).into());
        let bytes = record.bytes(partitions.saturating_mul(count), places.datatype);
        record.set(Field::Bytes, bytes);
        record.set(Field::Count, partitions);
        record.put_handle_behind(places.request);
    })
}

/// The `MPI_Pready` forms, which differ in how they count partitions.
pub fn ready(family: &str) -> Body {
    fn mark(mut call: Call, count: fn(i64, i64) -> i64) -> i32 {
        let mut record = call.enter();
        let argument = |position| i64::from(record.frame.int(Place::at(position)));
        record.set(Field::Count, count(argument(0), argument(1)));
        record.put(Item::Handle(record.handle(record.places().request) as u64));
        call.run::<false>(|_| {})
    }
    match family {
        "pready_list" => |call| mark(call, |length, _| length),
        "pready_range" => |call| mark(call, |low, high| high - low + 1),
        _ => |call| mark(call, |_, _| 1),
    }
}
