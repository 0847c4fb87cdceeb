//! The bytes of a trace, shared by the library that writes them and the analyzer that reads them.
//!
//! A trace is a folder ([`folder`]) with files for each rank. A rank writes several byte streams:
//! stream 0 holds its [`notes`] (definitions, clock readings, resource use), and each thread has a
//! stream of [`items`], which describe its calls. A stream's newest bytes lie in a slot of the rank's
//! memory-mapped live file, and the older ones in chunks of its record file ([`storage`]), so a
//! stream can be read up to its last finished item whenever and however the rank stops.

pub mod folder;
pub mod functions;
pub mod inside;
pub mod items;
pub mod launcher;
pub mod notes;
pub mod shape;
pub mod storage;
pub mod transport;

/// Written at the start of each rank's record file.
pub const VERSION: u32 = 1;

/// The most ranks that a trace may have.
pub const MAX_RANKS: u32 = 1 << 20;

/// The most threads of one rank that may be inside MPI's reach at once.
pub const MAX_THREADS: u32 = 4096;

/// FNV-1a. Ranks that never talk to each other derive the same names from it, on any machine.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes
        .into_iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
