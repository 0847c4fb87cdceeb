//! What a rank's requests turn out to be.
//!
//! OTF2 says which communicator a nonblocking receive is on, and which collective a request is for, only
//! when they complete; the event model says so at their start. The survey notes it for the streams.

use rustc_hash::FxHashMap;

const BLOCK: usize = 256;

/// Most programs repeat themselves, so a block of equal outcomes is stored once.
enum Block<T> {
    Empty,
    Same(Option<T>),
    Each(Box<[Option<T>; BLOCK]>),
}

/// Outcomes by the order of the requests' starts; None for a request that never completed.
pub struct Foresight<T> {
    blocks: Vec<Block<T>>,
    open: FxHashMap<u64, usize>,
    started: usize,
    /// The requests that were neither completed nor cancelled.
    pub lost: u64,
}

impl<T> Default for Foresight<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), open: FxHashMap::default(), started: 0, lost: 0 }
    }
}

impl<T: Copy + PartialEq> Foresight<T> {
    #[inline]
    pub fn start(&mut self, request: u64) {
        if self.started.is_multiple_of(BLOCK) {
            self.blocks.push(Block::Empty);
        }
        if let Some(earlier) = self.open.insert(request, self.started) {
            self.lost += 1;
            self.set(earlier, None);
        }
        self.started += 1;
    }

    #[inline]
    pub fn end(&mut self, request: u64, outcome: Option<T>) {
        if let Some(nth) = self.open.remove(&request) {
            self.set(nth, outcome);
        }
    }

    pub fn finish(&mut self) {
        for (_, nth) in std::mem::take(&mut self.open) {
            self.lost += 1;
            self.set(nth, None);
        }
    }

    #[inline]
    fn set(&mut self, nth: usize, outcome: Option<T>) {
        let block = &mut self.blocks[nth / BLOCK];
        match block {
            Block::Empty => *block = Block::Same(outcome),
            Block::Same(same) if *same == outcome => {}
            Block::Same(same) => {
                let mut each = Box::new([*same; BLOCK]);
                each[nth % BLOCK] = outcome;
                *block = Block::Each(each);
            }
            Block::Each(each) => each[nth % BLOCK] = outcome,
        }
    }

    #[inline]
    pub fn get(&self, nth: usize) -> Option<T> {
        match self.blocks.get(nth / BLOCK)? {
            Block::Empty => None,
            Block::Same(same) => *same,
            Block::Each(each) => each[nth % BLOCK],
        }
    }
}
