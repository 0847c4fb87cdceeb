//! One moment in each of several replays.

use std::array;

use crate::model::Nanos;

/// How many scenarios are replayed at once.
pub const WIDTH: usize = 4;

/// One for each scenario.
pub type Factors = [f64; WIDTH];

/// Nanoseconds since the start of the scope. Whole numbers are exact, so an unchanged replay is too.
#[derive(Clone, Copy, Default)]
pub struct Clocks(pub [f64; WIDTH]);

impl Clocks {
    #[inline]
    pub fn max(self, other: Self) -> Self {
        // Unlike f64::max, this comparison is one vector instruction.
        Self(array::from_fn(|at| if self.0[at] > other.0[at] { self.0[at] } else { other.0[at] }))
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        Self(array::from_fn(|at| self.0[at] + other.0[at]))
    }

    #[inline]
    pub fn after(self, time: Nanos) -> Self {
        Self(self.0.map(|clock| clock + time.0 as f64))
    }

    #[inline]
    pub fn after_scaled(self, time: Nanos, factors: &Factors) -> Self {
        Self(array::from_fn(|at| self.0[at] + time.0 as f64 * factors[at]))
    }

    /// Zero, which holds nothing up, where `factors` is 0.
    #[inline]
    pub fn masked(self, factors: &Factors) -> Self {
        Self(array::from_fn(|at| self.0[at] * factors[at]))
    }
}
