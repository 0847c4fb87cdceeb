//! Schedules: phases of messages, in each of which no link carries two.
//!
//! Liu, Gu, Tao and Ren (J. Chinese Computer Systems 28(5), 2007) describe a direct and a
//! message-combining algorithm with this property. These schedules are not theirs: the direct one follows
//! the approach of Faraj and Yuan (IPDPS 2005).

use crate::tree::Tree;

/// What `source` has for `destination`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub source: usize,
    pub destination: usize,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub from: usize,
    pub to: usize,
    pub blocks: Vec<Block>,
}

pub type Phase = Vec<Message>;

/// Every block travels by itself, straight to its destination, in as many phases as the bound.
pub fn direct(tree: &Tree) -> Vec<Phase> {
    let branches = tree.balanced_branches();
    let sizes: Vec<usize> = branches.iter().map(Vec::len).collect();
    let (largest, length) = (sizes[0], sizes[0] * (tree.host_count() - sizes[0]));
    let mut phases = vec![Phase::new(); length];
    let mut send = |phase: usize, (i, sender): (usize, usize), (j, receiver): (usize, usize)| {
        let (from, to) = (branches[i][sender], branches[j][receiver]);
        phases[phase].push(Message { from, to, blocks: vec![Block { source: from, destination: to }] });
    };

    // The largest branch sends in every phase. Its senders shift by one whenever the pairs would repeat.
    let shifting = |&size: &usize| {
        let period = (1..=size).map(|times| times * largest).find(|span| span % size == 0).unwrap_or(1);
        (0..largest * size).map(move |step| (step + step / period) % largest)
    };
    let first_senders: Vec<usize> = sizes[1..].iter().flat_map(shifting).collect();
    let receiver = |branch: usize, phase: usize| match branch {
        0 => (first_senders[phase] + 1 + phase / largest) % largest,
        _ => phase % sizes[branch],
    };

    // A local message goes from its branch's receiver to its sender, whose other directions are idle.
    for (phase, &sender) in first_senders.iter().enumerate().take(largest * (largest - 1)) {
        send(phase, (0, receiver(0, phase)), (0, sender));
    }
    for (i, j) in
        (0..sizes.len()).flat_map(|i| (0..sizes.len()).filter(move |&j| j != i).map(move |j| (i, j)))
    {
        let start = match i < j {
            true => sizes[i] * sizes[i + 1..j].iter().sum::<usize>(),
            false => length - sizes[j] * sizes[j + 1..=i].iter().sum::<usize>(),
        };
        for (step, phase) in (start..start + sizes[i] * sizes[j]).enumerate() {
            let sender = if i == 0 { first_senders[phase] } else { step / sizes[j] };
            send(phase, (i, sender), (j, receiver(j, phase)));
            if j + 1 == i && step % sizes[j] < sizes[i] && receiver(i, phase) != sender {
                send(phase, (i, receiver(i, phase)), (i, sender));
            }
        }
    }
    phases
}

/// For k equal switches of m hosts: m blocks cross between switches in one message, which takes m times
/// fewer start-ups. Meanwhile the hosts of a switch collect the next round's blocks and hand out the last.
pub fn combining(switches: &[Vec<usize>]) -> Vec<Phase> {
    let (k, m) = (switches.len(), switches[0].len());
    let host = |switch: usize, place: usize| switches[switch % k][place];
    let block = |source, destination| Block { source, destination };
    // Pairs senders with receivers so that the differences are distinct, but for one that repeats.
    let partner = |place: usize| (2 * place + usize::from(m % 2 == 0 && place < m / 2)) % m;
    let spare_slot = if m % 2 == 0 { m / 2 } else { 0 };
    // What `place` received in the first round and holds for its neighbor `to`.
    let handed_on = |switch: usize, place: usize, to: usize| {
        let sender = (0..m).find(|&sender| partner(sender) == place).unwrap_or(0);
        block(host(switch + k - 1, sender), host(switch, to))
    };

    let mut phases = Vec::new();
    for (round, slot) in (1..k).flat_map(|round| (0..m).map(move |slot| (round, slot))) {
        let mut phase = Phase::new();
        for i in 0..k {
            let (from, to) = (host(i, slot), host(i + round, partner(slot)));
            let remote = |place| match round {
                1 => block(from, host(i + 1, place)),
                _ => block(host(i, place), to),
            };
            phase.push(Message { from, to, blocks: (0..m).map(remote).collect() });
            for x in (0..m).filter(|&x| x != slot) {
                let y = if slot == spare_slot { partner(x) } else { (x + partner(slot) + m - slot) % m };
                let (from, to) = (host(i, x), host(i, y));
                let own = (round == 1).then(|| block(from, to));
                let received = (round == 2).then(|| handed_on(i, x, y));
                let onward = (round < k - 1).then(|| block(from, host(i + round + 1, partner(y))));
                let blocks: Vec<_> = [own, received, onward].into_iter().flatten().collect();
                phase.extend((!blocks.is_empty() && x != y).then_some(Message { from, to, blocks }));
            }
        }
        phases.push(phase);
    }
    // Two switches have no second round in which to hand out what the first brought.
    for shift in (1..m).filter(|_| k == 2) {
        let message = |(i, x)| {
            let y = (x + shift) % m;
            Message { from: host(i, x), to: host(i, y), blocks: vec![handed_on(i, x, y)] }
        };
        phases.push((0..k).flat_map(|i| (0..m).map(move |x| (i, x))).map(message).collect());
    }
    phases
}
