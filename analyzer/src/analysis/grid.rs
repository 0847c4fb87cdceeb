//! A table with a row for each rank: an array while that is small, and sparse beyond.

use rustc_hash::FxHashMap;

use crate::model::Rank;

const MOST_DENSE_CELLS: usize = 1 << 18;

pub struct Grid<T> {
    columns: usize,
    dense: Vec<T>,
    sparse: FxHashMap<(u32, u32), T>,
}

impl<T: Clone + Default + PartialEq> Grid<T> {
    pub fn new(ranks: usize, columns: usize) -> Self {
        let cells = Some(ranks * columns).filter(|&cells| cells <= MOST_DENSE_CELLS);
        Self { columns, dense: vec![T::default(); cells.unwrap_or(0)], sparse: FxHashMap::default() }
    }

    #[inline]
    pub fn cell(&mut self, rank: Rank, column: u32) -> &mut T {
        match self.dense.get_mut(rank.index() * self.columns + column as usize) {
            Some(cell) => cell,
            None => self.sparse.entry((rank.0, column)).or_default(),
        }
    }

    /// The same, unless the cell is new and `most` are in use.
    #[inline]
    pub fn cell_within(&mut self, most: usize, rank: Rank, column: u32) -> Option<&mut T> {
        if self.sparse.len() < most {
            Some(self.cell(rank, column))
        } else {
            self.sparse.get_mut(&(rank.0, column))
        }
    }

    /// The cells that were changed, in no particular order.
    pub fn cells(&self) -> impl Iterator<Item = (Rank, u32, &T)> {
        let place = |at: usize| ((at / self.columns) as u32, (at % self.columns) as u32);
        let dense = self.dense.iter().enumerate().map(move |(at, cell)| (place(at), cell));
        let all = dense.chain(self.sparse.iter().map(|(&place, cell)| (place, cell)));
        all.filter(|(_, cell)| **cell != T::default())
            .map(|((rank, column), cell)| (Rank(rank), column, cell))
    }
}
