//! The repeats of one point: their median, and how much they scatter.

use std::f64::consts::FRAC_PI_2;

use crate::scaling::Range;

/// Positive values measured at one count; never empty.
#[derive(Clone, Debug)]
pub struct Sample {
    pub ranks: u32,
    sorted: Vec<f64>,
}

impl Sample {
    pub fn new(ranks: u32, mut values: Vec<f64>) -> Self {
        assert!(!values.is_empty(), "a point has at least one run");
        values.sort_by(f64::total_cmp);
        Self { ranks, sorted: values }
    }

    pub fn p(&self) -> f64 {
        f64::from(self.ranks)
    }

    pub fn repeats(&self) -> usize {
        self.sorted.len()
    }

    pub fn median(&self) -> f64 {
        mean(middle(&self.sorted).iter().copied())
    }

    pub fn range(&self) -> Option<Range> {
        match self.sorted[..] {
            [low, .., high] => Some(Range { low, high }),
            _ => None,
        }
    }

    pub fn stdev(&self) -> Option<f64> {
        let center = mean(self.sorted.iter().copied());
        let squares: f64 = self.sorted.iter().map(|value| (value - center).powi(2)).sum();
        (self.repeats() > 1).then(|| (squares / (self.repeats() - 1) as f64).sqrt())
    }

    /// The standard error of the median, relative to the median.
    pub fn relative_error(&self) -> Option<f64> {
        // The variance of the median of n normal values, over that of their mean.
        let penalty = match self.repeats() {
            ..=2 => 1.0,
            3 => 1.346,
            4 => 1.193,
            5 => 1.434,
            6 => 1.288,
            _ => FRAC_PI_2,
        };
        Some(self.stdev()? / self.median() * (penalty / self.repeats() as f64).sqrt())
    }

    pub fn reciprocal(&self) -> Self {
        Self::new(self.ranks, self.sorted.iter().map(|value| value.recip()).collect())
    }
}

/// The one or two items whose mean is the median.
pub fn middle<T>(sorted: &[T]) -> &[T] {
    &sorted[sorted.len().saturating_sub(1) / 2..(sorted.len() / 2 + 1).min(sorted.len())]
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// None unless there are values and all are known.
pub fn mean_if_known(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.collect::<Option<Vec<f64>>>().filter(|all| !all.is_empty()).map(|all| mean(all.into_iter()))
}
