//! Measures each host's clock against rank 0's, inside `MPI_Init` and `MPI_Finalize`.
//!
//! This is the tracer's only communication. A rank that is not traced would never answer, so the ranks
//! first agree through the trace folder that all of them take part.

use std::path::Path;
use std::sync::OnceLock;
use std::thread::{sleep, yield_now};
use std::time::{Duration, Instant};

use ptrace_format::folder::{CLOCK_FILE, recorded_ranks, settle, settled};
use ptrace_format::launcher;
use ptrace_format::notes::Note;

use super::{Abi, pmpi};
use crate::clock;
use crate::process::{guarded, storage};

struct Team {
    abi: Abi,
    comm: usize,
    rank: i32,
    /// The first rank of each host but rank 0's.
    leaders: Vec<i32>,
}

static TEAM: OnceLock<Team> = OnceLock::new();

/// Collective over all ranks that record into `folder`.
pub fn start(abi: &Abi, folder: &Path, rank: u32, size: u32, host: u64) -> Option<()> {
    if launcher::is_single_host(size) || !all_take_part(folder, rank, size) {
        return None;
    }
    let (mut comm, mut own, mut hosts) = (0usize, host, vec![0u64; size as usize]);
    pmpi!(Comm_dup(abi.world, &mut comm))?;
    pmpi!(Allgather(&mut own, 8, abi.byte, &mut hosts[..], 8, abi.byte, comm))?;
    let mut seen = rustc_hash::FxHashSet::default();
    let leaders = (0..size as i32).filter(|&rank| seen.insert(hosts[rank as usize])).skip(1).collect();
    TEAM.get_or_init(|| Team { abi: *abi, comm, rank: rank as i32, leaders }).measure();

    // Finalize deletes the attributes of MPI_COMM_SELF in reverse order, so this one goes last, when
    // the program's own callbacks have done their communication.
    extern "C" fn never_copy(_: usize, _: i32, _: usize, _: usize, _: usize, flag: *mut i32) -> i32 {
        unsafe { *flag = 0 };
        0
    }
    extern "C" fn at_finalize() -> i32 {
        guarded(|| {
            let team = TEAM.get()?;
            team.measure();
            pmpi!(Comm_free(&mut { team.comm }))
        });
        0
    }
    let mut key = 0i32;
    pmpi!(Comm_create_keyval(
        never_copy as *const () as usize,
        at_finalize as *const () as usize,
        &mut key,
        0
    ))?;
    pmpi!(Comm_set_attr(abi.comm_self, key, 0))?;
    pmpi!(Comm_free_keyval(&mut key))
}

/// Rank 0 says yes once it sees every rank's file, and any rank that tires of waiting says no. The
/// first answer holds for all.
fn all_take_part(folder: &Path, rank: u32, size: u32) -> bool {
    let path = folder.join(CLOCK_FILE);
    let patience = Duration::from_millis(if rank == 0 { 2000 } else { 4000 } + u64::from(size));
    let (start, mut nap) = (Instant::now(), Duration::from_micros(500));
    let all_are_there =
        || rank == 0 && recorded_ranks(folder).is_ok_and(|ranks| ranks.len() == size as usize);
    let answer = loop {
        match settled(&path) {
            Some(answer) => break Some(answer),
            None if start.elapsed() > patience => break settle(&path, "no").ok(),
            None if all_are_there() => break settle(&path, "yes").ok(),
            None => sleep(nap),
        }
        nap = (nap * 3 / 2).min(Duration::from_millis(100));
    };
    answer.as_deref() == Some("yes")
}

impl Team {
    fn measure(&self) -> Option<()> {
        if self.rank == 0 {
            self.leaders.iter().try_for_each(|&leader| self.answer(leader))?;
        } else if self.leaders.contains(&self.rank) {
            self.ask()?;
        }
        // Ranks that left earlier than others would wait for them in the program's first call.
        self.finish(|request| pmpi!(Ibarrier(self.comm, request)))
    }

    /// Tells the time until the leader has had enough.
    fn answer(&self, leader: i32) -> Option<()> {
        while self.receive(leader)? != 0 {
            self.send(leader, clock::real_now())?;
        }
        Some(())
    }

    /// The quickest round trip bounds the error best. On busy cores that takes more tries.
    fn ask(&self) -> Option<()> {
        let good = (50_000.0 * clock::ticks_per_nanosecond()) as u64;
        let mut best = (u64::MAX, 0, 0);
        for round in 0..100 {
            if round >= 10 && best.0 <= good {
                break;
            }
            let sent = clock::real_now();
            self.send(0, 1)?;
            let reference = self.receive(0)?;
            let round_trip = clock::real_now().saturating_sub(sent);
            best = best.min((round_trip, sent + round_trip / 2, reference));
        }
        storage::note(&Note::ClockOffset { round_trip: best.0, local: best.1, reference: best.2 });
        self.send(0, 0)
    }

    fn send(&self, to: i32, mut value: u64) -> Option<()> {
        self.finish(|request| pmpi!(Isend(&mut value, 8, self.abi.byte, to, 0, self.comm, request)))
    }

    fn receive(&self, from: i32) -> Option<u64> {
        let mut value = 0u64;
        self.finish(|request| pmpi!(Irecv(&mut value, 8, self.abi.byte, from, 0, self.comm, request)))?;
        Some(unsafe { (&raw const value).read_volatile() })
    }

    /// Yields while it waits, which the MPICH family does not.
    fn finish(&self, start: impl FnOnce(&mut usize) -> Option<()>) -> Option<()> {
        let (mut request, mut is_done) = (0usize, 0i32);
        start(&mut request)?;
        loop {
            pmpi!(Test(&mut request, &mut is_done, self.abi.status_ignore))?;
            if is_done != 0 {
                return Some(());
            }
            yield_now();
        }
    }
}
