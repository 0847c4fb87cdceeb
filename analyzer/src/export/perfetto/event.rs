//! Encodes a `TracePacket` that holds a `TrackEvent`, field by field.
//!
//! There are two for each call. A derived encoder would measure each nested message before writing it;
//! this one fills in the lengths afterwards.

use super::messages::{PACKET, SEQUENCE};
use crate::model::Nanos;

#[derive(Clone, Copy)]
pub enum Kind {
    SliceBegin = 1,
    SliceEnd = 2,
    Counter = 4,
}

/// The fields of `TrackEvent` that hold a varint.
#[derive(Clone, Copy)]
pub enum Number {
    Type = 9,
    NameIid = 10,
    TrackUuid = 11,
    SourceLocationIid = 34,
}

/// Those that hold eight bytes.
#[derive(Clone, Copy)]
pub enum Word {
    DoubleCounterValue = 44,
    FlowIds = 47,
    TerminatingFlowIds = 48,
}

const TIMESTAMP: u32 = 8;
const SEQUENCE_ID: u32 = 10;
const TRACK_EVENT: u32 = 11;
const SEQUENCE_FLAGS: u32 = 13;
const NEEDS_INTERNED_DATA: u64 = 2;
const DEBUG_ANNOTATIONS: u32 = 4;
const ANNOTATION_NAME_IID: u32 = 1;
const ANNOTATION_INT_VALUE: u32 = 4;

pub struct Encoder<'a>(&'a mut Vec<u8>);

/// Appends an event, to which `details` adds fields.
#[inline(always)]
pub fn append(bytes: &mut Vec<u8>, kind: Kind, track: u64, time: Nanos, details: impl FnOnce(&mut Encoder)) {
    Encoder(bytes).message(PACKET, |packet| {
        packet.field(TIMESTAMP, time.0.max(0) as u64);
        packet.field(SEQUENCE_ID, SEQUENCE.into());
        packet.field(SEQUENCE_FLAGS, NEEDS_INTERNED_DATA);
        packet.message(TRACK_EVENT, |event| {
            event.number(Number::Type, kind as u64);
            event.number(Number::TrackUuid, track);
            details(event);
        });
    });
}

impl Encoder<'_> {
    #[inline(always)]
    pub fn number(&mut self, field: Number, value: u64) {
        self.field(field as u32, value);
    }

    #[inline(always)]
    pub fn word(&mut self, field: Word, bits: u64) {
        self.varint((field as u64) << 3 | 1);
        self.0.extend_from_slice(&bits.to_le_bytes());
    }

    #[inline(always)]
    pub fn annotation(&mut self, name_iid: u64, value: i64) {
        self.message(DEBUG_ANNOTATIONS, |annotation| {
            annotation.field(ANNOTATION_NAME_IID, name_iid);
            annotation.field(ANNOTATION_INT_VALUE, value as u64);
        });
    }

    #[inline(always)]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline(always)]
    fn field(&mut self, field: u32, value: u64) {
        self.varint(u64::from(field) << 3);
        self.varint(value);
    }

    #[inline(always)]
    fn message(&mut self, field: u32, fields: impl FnOnce(&mut Self)) {
        self.0.extend_from_slice(&[(field << 3 | 2) as u8, 0]);
        let start = self.0.len();
        fields(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => self.widen_length(start - 1, length),
        }
    }

    #[cold]
    fn widen_length(&mut self, at: usize, length: usize) {
        let mut encoded = Vec::new();
        Encoder(&mut encoded).varint(length as u64);
        self.0.splice(at..=at, encoded);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both a packet and an event keep their nested message in a field that this declares.
    #[derive(prost::Message)]
    struct Nested {
        #[prost(message, repeated, tag = "1")]
        packets: Vec<Nested>,
        #[prost(message, repeated, tag = "11")]
        events: Vec<Flows>,
    }

    #[derive(prost::Message)]
    struct Flows {
        #[prost(fixed64, repeated, tag = "47")]
        ids: Vec<u64>,
    }

    #[test]
    fn events_of_any_length_decode() {
        for count in [0, 11, 12, 13, 2000] {
            let mut bytes = Vec::new();
            append(&mut bytes, Kind::SliceBegin, 1, Nanos(300), |event| {
                (0..count).for_each(|id| event.word(Word::FlowIds, id))
            });
            let trace: Nested = prost::Message::decode(&bytes[..]).unwrap();
            assert_eq!(trace.packets[0].events[0].ids, Vec::from_iter(0..count));
        }
    }
}
