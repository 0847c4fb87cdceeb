//! Our trace, as the streams of two ranks. Their chunks are made here, so that notes and items can grow.
#![no_main]

use ptrace_format::notes::Note;
use ptrace_fuzz::recording::{Recording, everything, record};
use ptrace_fuzz::{folder_of, parts, seed_trace, use_trace, uses};

/// For each rank, its last time and then its streams.
const PARTS: usize = 6;

fn seeds() {
    let hung = [0, 1].map(|rank| {
        let mut recording = Recording::new(rank, 2, "app");
        recording.call("MPI_Barrier", &[], &[]).enter(["MPI_Ssend", "MPI_Reduce"][rank as usize], &[], &[]);
        recording
    });
    for ranks in [everything(uses::HOSTILE), hung] {
        let of_rank = |mut rank: Recording| {
            rank.note(Note::Closed);
            [rank.now.to_le_bytes().to_vec()].into_iter().chain(rank.streams)
        };
        seed_trace(&ranks.into_iter().flat_map(of_rank).collect::<Vec<_>>());
    }
}

libfuzzer_sys::fuzz_target!(init: seeds(), |input: &[u8]| {
    let files = [0, 1].map(|rank| {
        let mut own = parts(input).skip(1 + rank * PARTS).take(PARTS);
        let time = own.next().and_then(<[u8]>::first_chunk).map_or(0, |time| u64::from_le_bytes(*time));
        record((0..).zip(own), time)
    });
    use_trace(&folder_of(&["rank-0.trace", "rank-1.trace"], files.iter().map(Vec::as_slice)), input);
});
