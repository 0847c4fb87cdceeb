//! Our trace, as its files lie on the disk. A live file is given slot by slot.
#![no_main]

use ptrace_format::items::Field;
use ptrace_format::storage::{SLOT_BYTES, SLOT_HEADER_BYTES, file_header};
use ptrace_fuzz::recording::{Recording, everything};
use ptrace_fuzz::{folder_of, parts, project_file, scratch, seed_trace, use_trace, uses};

const FILES: [&str; 5] = ["rank-0.trace", "rank-1.trace", "run.json", "names.json", "rank-1.live"];

fn seeds() {
    let recorded = |name| project_file(&format!("traces/study/runs/002-p2-block-r1/trace/{name}"));
    seed_trace(&[recorded(FILES[0]), recorded(FILES[1]), recorded(FILES[2])]);

    let folder = scratch("seed");
    everything(uses::HOSTILE).iter().for_each(|rank| rank.save(&folder));
    let mut files: Vec<_> = FILES[..4].iter().map(|name| std::fs::read(folder.join(name)).unwrap()).collect();
    seed_trace(&files);

    // Rank 1 is killed in a receive, with all that it has recorded still in its slots.
    let mut killed = Recording::new(1, 2, uses::HOSTILE);
    killed.call("MPI_Barrier", &[], &[]).enter("MPI_Recv", &[(Field::SourceTag, 1)], &[]);
    files[1] = file_header();
    files.extend(killed.streams[..2].iter().map(|stream| {
        let mut slot = [0, stream.len() as u64, killed.now].map(u64::to_le_bytes).concat();
        slot.resize(SLOT_HEADER_BYTES, 0);
        [&slot[..], stream].concat()
    }));
    seed_trace(&files);
}

libfuzzer_sys::fuzz_target!(init: seeds(), |input: &[u8]| {
    let mut live = Vec::new();
    for slot in parts(input).skip(FILES.len()).take(3).take_while(|slot| !slot.is_empty()) {
        live.extend(slot);
        live.resize(live.len().next_multiple_of(SLOT_BYTES), 0);
    }
    use_trace(&folder_of(&FILES, parts(input).skip(1).take(4).chain([&live[..]])), input);
});
