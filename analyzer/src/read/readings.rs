//! A counter's readings, thinned out evenly as they come.

use crate::model::Nanos;

#[derive(Default)]
pub struct Readings {
    kept: Vec<(Nanos, f64)>,
    last: Option<(Nanos, f64)>,
    seen: u64,
    halvings: u32,
}

impl Readings {
    const MOST: usize = 4096;

    pub fn push(&mut self, time: Nanos, value: f64) {
        if self.seen.trailing_zeros() >= self.halvings {
            self.kept.push((time, value));
        }
        if self.kept.len() > Self::MOST {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        (self.last, self.seen) = (Some((time, value)), self.seen + 1);
    }

    /// For a counter that gives what was added since its last reading.
    pub fn push_increase(&mut self, time: Nanos, increase: f64) {
        self.push(time, self.last.map_or(0.0, |(_, total)| total) + increase);
    }

    /// The first and the last are among them.
    pub fn kept(&self) -> Vec<(Nanos, f64)> {
        self.kept.iter().copied().chain(self.last.filter(|last| self.kept.last() != Some(last))).collect()
    }
}
