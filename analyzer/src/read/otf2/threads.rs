//! Merges the calls of a rank's threads in the order of their entry.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::walk::{Observer, Walk};
use crate::model::Nanos;

pub struct Threads<'a, O> {
    pub walks: Vec<(Walk<'a>, O)>,
    /// The walks that have found a call, by its entry.
    order: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// The walks that have to read ahead first.
    due: std::ops::Range<usize>,
}

impl<'a, O: Observer> Threads<'a, O> {
    pub fn new(walks: Vec<(Walk<'a>, O)>) -> Self {
        Self { order: BinaryHeap::new(), due: 0..walks.len(), walks }
    }

    /// The place of the walk that holds the next call.
    #[inline(always)]
    pub fn next(&mut self) -> Option<usize> {
        while let Some(place) = self.due.next() {
            let (walk, observer) = &mut self.walks[place];
            if !walk.next(observer) {
                continue;
            }
            if self.due.is_empty() && self.order.is_empty() {
                self.due = place..place + 1;
                return Some(place);
            }
            self.order.push(Reverse((walk.call().enter, place)));
        }
        let Reverse((_, place)) = self.order.pop()?;
        self.due = place..place + 1;
        Some(place)
    }
}
