//! Pairs the post, start, complete and wait calls on a window.

use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use crate::model::{CommId, Op, Rank, Signal};

/// Who a window's current epochs are with, and how many there have been with each rank.
#[derive(Default)]
pub struct Epochs {
    targets: Vec<(Rank, u32)>,
    origins: Vec<(Rank, u32)>,
    serials: FxHashMap<(Rank, Signal), u32>,
}

impl Epochs {
    pub fn advance(
        &mut self,
        shape: Shape,
        window: CommId,
        group: impl Iterator<Item = Rank>,
        ops: &mut Vec<Op>,
    ) {
        let numbered = |signal| {
            group
                .map(|rank| (rank, *self.serials.entry((rank, signal)).and_modify(|n| *n += 1).or_default()))
                .collect()
        };
        let signal = |signal| move |&(to, _): &(Rank, u32)| Op::Signal { window, to, signal };
        let wait =
            |signal| move |&(from, serial): &(Rank, u32)| Op::AwaitSignal { window, from, signal, serial };
        match shape {
            Shape::Post => {
                self.origins = numbered(Signal::Complete);
                ops.extend(self.origins.iter().map(signal(Signal::Post)));
            }
            Shape::StartAccess => {
                self.targets = numbered(Signal::Post);
                ops.extend(self.targets.iter().map(wait(Signal::Post)));
            }
            Shape::CompleteAccess => {
                ops.extend(self.targets.iter().map(wait(Signal::Post)));
                ops.extend(self.targets.iter().map(signal(Signal::Complete)));
            }
            _ => ops.extend(self.origins.iter().map(wait(Signal::Complete))),
        }
    }
}
