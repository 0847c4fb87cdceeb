//! The numbers by which OTF2 names its records and enumerations, for the reader and the writer.

use crate::model::Collective;

pub const MAGIC: &str = "OTF2";
pub const UNDEFINED: u32 = u32::MAX;

/// What any file holds between its records.
pub mod mark {
    pub const END_OF_CHUNK: u8 = 0;
    pub const END_OF_BUFFER: u8 = 1;
    pub const END_OF_FILE: u8 = 2;
    /// Followed by the byte order and the numbers of the chunk's first and last event.
    pub const CHUNK: u8 = 3;
    pub const CHUNK_HEADER_BYTES: usize = 18;
    pub const LITTLE_ENDIAN: u8 = 0x42;
    pub const BIG_ENDIAN: u8 = 0x23;
}

pub mod event {
    pub const TIMESTAMP: u8 = 5;
    pub const ATTRIBUTES: u8 = 6;
    pub const BUFFER_FLUSH: u8 = 10;
    pub const MEASUREMENT: u8 = 11;
    pub const ENTER: u8 = 12;
    pub const LEAVE: u8 = 13;
    pub const SEND: u8 = 14;
    pub const ISEND: u8 = 15;
    pub const ISEND_COMPLETE: u8 = 16;
    pub const IRECV_REQUEST: u8 = 17;
    pub const RECV: u8 = 18;
    pub const IRECV: u8 = 19;
    pub const CANCELLED: u8 = 21;
    pub const COLLECTIVE_BEGIN: u8 = 22;
    pub const COLLECTIVE_END: u8 = 23;
    pub const METRIC: u8 = 31;
    pub const PARAMETER: u8 = 34;
    pub const RMA_COLLECTIVE_BEGIN: u8 = 37;
    pub const RMA_COLLECTIVE_END: u8 = 38;
    pub const RMA_GROUP_SYNC: u8 = 39;
    pub const RMA_REQUEST_LOCK: u8 = 40;
    pub const RMA_ACQUIRE_LOCK: u8 = 41;
    pub const RMA_RELEASE_LOCK: u8 = 43;
    pub const RMA_PUT: u8 = 46;
    pub const RMA_GET: u8 = 47;
    pub const RMA_ATOMIC: u8 = 48;
    pub const RMA_COMPLETE: u8 = 49;
    pub const CONTEXT_ENTER: u8 = 66;
    pub const CONTEXT_LEAVE: u8 = 67;
    pub const IO_BEGIN: u8 = 75;
    pub const PROGRAM_BEGIN: u8 = 83;
    pub const COLLECTIVE_REQUEST: u8 = 85;
    pub const COLLECTIVE_COMPLETE: u8 = 86;

    /// These records are one number, with no length before it.
    #[inline(always)]
    pub const fn is_bare(kind: u8) -> bool {
        matches!(kind, 12 | 13 | 16 | 17 | 20 | 21 | 24 | 28..=30)
    }
}

pub mod definition {
    pub const CLOCK: u8 = 5;
    pub const PARADIGM: u8 = 6;
    pub const STRING: u8 = 10;
    pub const ATTRIBUTE: u8 = 11;
    pub const NODE: u8 = 12;
    pub const PROCESS: u8 = 13;
    pub const LOCATION: u8 = 14;
    pub const REGION: u8 = 15;
    pub const GROUP: u8 = 18;
    pub const METRIC_MEMBER: u8 = 19;
    pub const METRIC_CLASS: u8 = 20;
    pub const METRIC_INSTANCE: u8 = 21;
    pub const COMM: u8 = 22;
    pub const PARAMETER: u8 = 23;
    pub const WINDOW: u8 = 24;
    pub const NODE_PROPERTY: u8 = 26;
    pub const NODE_DOMAIN: u8 = 27;
    pub const SOURCE_LINE: u8 = 33;
    pub const CONTEXT: u8 = 34;
    pub const INTERCOMM: u8 = 43;
    /// These two are found in a location's own definitions.
    pub const MAPPING: u8 = 5;
    pub const CLOCK_OFFSET: u8 = 6;
}

pub mod value {
    pub const UINT8: u8 = 1;
    pub const UINT16: u8 = 2;
    pub const UINT64: u8 = 4;
    pub const INT8: u8 = 5;
    pub const INT16: u8 = 6;
    pub const INT64: u8 = 8;
    pub const FLOAT: u8 = 9;
    pub const DOUBLE: u8 = 10;
    pub const STRING: u8 = 11;
    pub const SOURCE_LINE: u8 = 20;
}

pub mod group {
    pub const LOCATIONS: u8 = 4;
    pub const RANKS: u8 = 5;
    pub const SELF: u8 = 6;
    /// The ranks in the events of its communicators are world ranks.
    pub const GLOBAL_MEMBERS: u32 = 1;
}

pub mod location {
    pub const THREAD: u8 = 1;
    pub const ACCELERATOR: u8 = 2;
    pub const METRIC: u8 = 3;
}

pub mod metric {
    pub const TOTAL: u8 = 0x00;
    pub const INCREASE: u8 = 0x20;
    pub const LEVEL: u8 = 0x11;
}

pub const PARADIGM_MPI: u8 = 4;
pub const MEASUREMENT_ON: u8 = 1;
pub const MEASUREMENT_OFF: u8 = 2;
pub const LOCK_EXCLUSIVE: u8 = 0;
pub const LOCK_SHARED: u8 = 1;
/// On an intercommunicator, the root itself.
pub const ROOT_SELF: u32 = u32::MAX - 1;
/// On an intercommunicator, the others of the root's group.
pub const ROOT_THIS_GROUP: u32 = u32::MAX - 2;

/// By code. The last stands for the constructors of communicators.
pub const COLLECTIVES: [(&str, Collective); 18] = [
    ("barrier", Collective::Barrier),
    ("bcast", Collective::FromRoot),
    ("gather", Collective::ToRoot),
    ("gatherv", Collective::ToRoot),
    ("scatter", Collective::FromRoot),
    ("scatterv", Collective::FromRoot),
    ("allgather", Collective::AllToAll),
    ("allgatherv", Collective::AllToAll),
    ("alltoall", Collective::AllToAll),
    ("alltoallv", Collective::AllToAll),
    ("alltoallw", Collective::AllToAll),
    ("allreduce", Collective::AllToAll),
    ("reduce", Collective::ToRoot),
    ("reduce_scatter", Collective::AllToAll),
    ("scan", Collective::Scan),
    ("exscan", Collective::Scan),
    ("reduce_scatter_block", Collective::AllToAll),
    ("create_handle", Collective::AllToAll),
];
