//! What the ranks of a generated run do.

use ptrace_format::items::{ANY, Field, Ticks};
use ptrace_format::stable_hash;

use super::recorder::Function::{Allreduce, Irecv, Isend, Recv, Send, Waitall};
use super::recorder::{Recorder, SECOND, START};

#[derive(Clone, Copy)]
pub enum Pattern {
    /// A ring with an allreduce each step, and a load that grows with the rank.
    Stencil,
    /// The same, killed while each rank waits for its neighbor.
    Deadlock,
    /// The same with a step of ten seconds, sampled.
    Slow,
    /// Rank 0 receives from any source, and answers with the next task.
    Master,
    /// Each rank exchanges a message with each other one.
    AllPairs,
}

const CALLS_PER_STEP: u64 = 4;

impl Pattern {
    pub const NAMED: [(&str, Self); 5] = [
        ("stencil", Self::Stencil),
        ("deadlock", Self::Deadlock),
        ("slow", Self::Slow),
        ("master", Self::Master),
        ("pairs", Self::AllPairs),
    ];

    pub(super) fn play(self, mut recorder: Recorder, calls: u64) {
        let (rank, ranks) = (u64::from(recorder.rank), u64::from(recorder.ranks));
        let steps = calls / ranks / CALLS_PER_STEP;
        let end = match self {
            Self::Stencil | Self::Deadlock => stencil(&mut recorder, steps, 1),
            Self::Slow => stencil(&mut recorder, steps, 10 * SECOND / STENCIL_STEP),
            Self::Master => master(&mut recorder, steps),
            Self::AllPairs => all_pairs(&mut recorder, calls / ranks / ranks / 2),
        };
        if let Self::Slow = self {
            recorder.sample(end);
        }
        if let Self::Deadlock = self {
            recorder.enter(Recv, end, &[(Field::Source, ((rank + 1) % ranks) as i64)]);
            return recorder.end(end + 100_000);
        }
        recorder.finalize(end);
    }
}

const STENCIL_STEP: Ticks = 4000;

/// Like those below, it gives the time at which it is done.
fn stencil(recorder: &mut Recorder, steps: u64, slowness: u64) -> Ticks {
    let (rank, ranks, length) = (recorder.rank, recorder.ranks, STENCIL_STEP * slowness);
    let (left, right) = ((rank + ranks - 1) % ranks, (rank + 1) % ranks);
    for step in 0..steps {
        let computed = |rank: u32| {
            let noise = stable_hash(step.to_le_bytes().into_iter().chain(rank.to_le_bytes())) >> 55;
            START + step * length + (2000 + 1000 * u64::from(rank) / u64::from(ranks) + noise) * slowness
        };
        let own = computed(rank);
        let received = (own + 60).max(computed(left) + 150);
        recorder.enter(Irecv, own, &[(Field::Source, left.into())]).requests([1]).leave(own + 15);
        let message = [(Field::Peer, right.into()), (Field::Bytes, 4096)];
        recorder.enter(Isend, own + 20, &message).requests([2]).leave(own + 45);
        recorder.enter(Waitall, own + 50, &[]).requests([1, 2]).leave(received);
        recorder
            .enter(Allreduce, received + 20, &[(Field::Bytes, 8)])
            .leave(START + (step + 1) * length - 200);
    }
    START + steps * length + 50
}

/// The workers take turns, and each waits for half a round.
fn master(recorder: &mut Recorder, rounds: u64) -> Ticks {
    const TURN: Ticks = 400;
    let (rank, workers) = (recorder.rank, u64::from(recorder.ranks) - 1);
    let to = |peer: u64| [(Field::Peer, peer as i64), (Field::Bytes, 2000)];
    let served = |round: u64, worker: u64| START + ((round + 1) * workers + worker) * TURN;
    for round in 0..rounds {
        if rank > 0 {
            let answered = served(round, rank.into());
            let asked = answered - workers * TURN / 2;
            recorder.enter(Send, asked, &to(0)).leave(asked + 30);
            recorder.enter(Recv, asked + 40, &[(Field::Source, 0)]).leave(answered + 390);
            continue;
        }
        for worker in 1..=workers {
            let now = served(round, worker);
            recorder.enter(Recv, now, &[(Field::Source, ANY)]).received_from(worker as u32).leave(now + 30);
            recorder.enter(Send, now + 330, &to(worker)).leave(now + 360);
        }
    }
    served(rounds, 1)
}

fn all_pairs(recorder: &mut Recorder, rounds: u64) -> Ticks {
    let (rank, ranks) = (u64::from(recorder.rank), u64::from(recorder.ranks));
    let length = 200 * ranks;
    for round in 0..rounds {
        let mut now = START + round * length + 50 * rank;
        for distance in 1..ranks {
            let (source, peer) = ((rank + ranks - distance) % ranks, (rank + distance) % ranks);
            recorder
                .enter(Irecv, now, &[(Field::Source, source as i64)])
                .requests([2 * distance])
                .leave(now + 20);
            let message = [(Field::Peer, peer as i64), (Field::Bytes, 1 << 14)];
            recorder.enter(Isend, now + 30, &message).requests([2 * distance + 1]).leave(now + 90);
            now += 100;
        }
        recorder.enter(Waitall, now, &[]).requests(2..2 * ranks).leave(START + (round + 1) * length - 100);
    }
    START + rounds * length
}
