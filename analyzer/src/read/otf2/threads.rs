//! Merges the calls of a rank's threads in the order of their entry.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::walk::{Observer, RawCall, Walk};
use crate::model::Nanos;

pub struct Threads<'a, O> {
    pub walks: Vec<(Walk<'a>, O)>,
    /// The call that each walk has read ahead, and those walks by its entry.
    ahead: Vec<Option<RawCall>>,
    order: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// The walks that have to read ahead first.
    due: std::ops::Range<usize>,
}

impl<'a, O: Observer> Threads<'a, O> {
    pub fn new(walks: Vec<(Walk<'a>, O)>) -> Self {
        Self { ahead: vec![None; walks.len()], order: BinaryHeap::new(), due: 0..walks.len(), walks }
    }

    /// The next call and the place of its walk, which holds the call's records until the next one.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(usize, RawCall)> {
        match &mut self.walks[..] {
            [(walk, observer)] => Some((0, walk.next(observer)?)),
            _ => self.next_of_many(),
        }
    }

    #[inline(never)]
    fn next_of_many(&mut self) -> Option<(usize, RawCall)> {
        for place in &mut self.due {
            let (walk, observer) = &mut self.walks[place];
            self.ahead[place] = walk.next_elsewhere(observer);
            self.order.extend(self.ahead[place].map(|call| Reverse((call.enter, place))));
        }
        let Reverse((_, place)) = self.order.pop()?;
        self.due = place..place + 1;
        Some((place, self.ahead[place]?))
    }
}
