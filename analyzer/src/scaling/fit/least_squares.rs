//! Fits a sum of terms in `p` to the points' medians by relative error, and says how well it holds.
//!
//! The noise behind the intervals is estimated from the residuals and the repeats together, so that
//! repeats narrow an interval. Where the residuals are larger than the repeats explain, they alone count.

use statrs::distribution::{ContinuousCDF, FisherSnedecor, StudentsT};

use super::Sample;
use crate::scaling::{GrowthLaw, Range};

/// A model holds up to this typical error, about what one job's time varies by on a shared cluster.
const CLOSE_ERROR: f64 = 0.05;
/// Up to this error it holds if the repeats scatter as much.
const NOISY_ERROR: f64 = 0.10;
/// Many good points must not hide one that is missed by this much.
const WORST_MISS: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Constant,
    Inverse,
    Growing(GrowthLaw),
}

impl Term {
    pub fn at(self, p: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Inverse => p.recip(),
            Self::Growing(GrowthLaw::Log) => p.log2(),
            Self::Growing(GrowthLaw::Sqrt) => p.sqrt(),
            Self::Growing(GrowthLaw::Linear) => p,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fit {
    terms: Vec<Term>,
    coefficients: Vec<f64>,
    /// The coefficients' covariance, but for the noise's variance.
    inverse: Vec<Vec<f64>>,
    /// None when there are no more points than terms.
    noise: Option<Noise>,
    /// The sum of the squared relative errors.
    squares: f64,
    /// The root mean square of the relative errors, per degree of freedom.
    pub error: f64,
    pub leave_one_out_error: f64,
    /// The largest relative error, and the count that has it.
    pub worst_miss: (f64, u32),
}

#[derive(Clone, Copy, Debug)]
struct Noise {
    variance: f64,
    freedom: f64,
    explained_by_repeats: bool,
}

impl Fit {
    /// None when the points do not determine the terms.
    pub fn new(terms: &[Term], samples: &[Sample]) -> Option<Self> {
        let spare = samples.len().checked_sub(terms.len())?;
        // Each row is divided by its measurement, so the value to reach is 1 throughout.
        let rows: Vec<Vec<f64>> = samples
            .iter()
            .map(|sample| terms.iter().map(|term| term.at(sample.p()) / sample.median()).collect())
            .collect();
        let columns = 0..terms.len();
        let product = |i: usize, j: usize| rows.iter().map(|row| row[i] * row[j]).sum();
        let inverse =
            invert(columns.clone().map(|i| columns.clone().map(|j| product(i, j)).collect()).collect())?;
        let sums: Vec<f64> = columns.map(|i| rows.iter().map(|row| row[i]).sum()).collect();
        let coefficients: Vec<f64> = inverse.iter().map(|row| dot(row, &sums)).collect();

        let misses: Vec<f64> = rows.iter().map(|row| dot(row, &coefficients) - 1.0).collect();
        let squares = dot(&misses, &misses);
        // Leaving a point out enlarges its residual by its leverage, so nothing needs refitting.
        let left_out =
            rows.iter().zip(&misses).map(|(row, miss)| (miss / (1.0 - form(&inverse, row))).powi(2));
        let by_count = misses.iter().zip(samples).map(|(miss, sample)| (miss.abs(), sample.ranks));
        Some(Self {
            noise: Noise::estimate(squares, spare, samples),
            error: (squares / spare.max(1) as f64).sqrt(),
            leave_one_out_error: super::mean(left_out).sqrt(),
            worst_miss: by_count.max_by(|one, other| one.0.total_cmp(&other.0))?,
            terms: terms.to_vec(),
            squares,
            coefficients,
            inverse,
        })
    }

    /// 0 for a term that the model does not have.
    pub fn coefficient(&self, wanted: Term) -> f64 {
        self.terms.iter().position(|&term| term == wanted).map_or(0.0, |index| self.coefficients[index])
    }

    pub fn is_nonnegative(&self) -> bool {
        self.coefficients.iter().all(|&coefficient| coefficient >= 0.0)
    }

    pub fn at(&self, p: f64) -> f64 {
        self.terms.iter().zip(&self.coefficients).map(|(term, coefficient)| coefficient * term.at(p)).sum()
    }

    /// The confidence interval of a quantity that changes by `slope(term)` with each coefficient.
    pub fn interval(&self, value: f64, confidence: f64, slope: impl Fn(Term) -> f64) -> Option<Range> {
        let noise = self.noise?;
        let slopes: Vec<f64> = self.terms.iter().map(|&term| slope(term)).collect();
        let margin = noise.margin(confidence)? * form(&self.inverse, &slopes).max(0.0).sqrt();
        Some(Range { low: value - margin, high: value + margin })
    }

    /// Whether a term's coefficient is above 0 with this confidence.
    pub fn needs(&self, wanted: Term, confidence: f64) -> bool {
        self.interval(self.coefficient(wanted), confidence, |term| f64::from(term == wanted))
            .is_some_and(|interval| interval.low > 0.0)
    }

    /// Whether a rival with as many terms fits worse than noise explains.
    pub fn rules_out(&self, rival: &Self) -> bool {
        let margin = self.noise.and_then(|noise| noise.margin(super::CONFIDENCE));
        margin.is_some_and(|margin| rival.squares - self.squares > margin.powi(2))
    }

    /// None where the points cannot tell: they are too few, or too noisy.
    pub fn holds(&self) -> Option<bool> {
        let noise = self.noise?;
        if noise.explained_by_repeats && noise.variance.sqrt() > NOISY_ERROR {
            // Medians this uncertain line up only by chance.
            None
        } else if self.error <= CLOSE_ERROR && self.worst_miss.0 <= WORST_MISS {
            Some(true)
        } else if noise.explained_by_repeats {
            (self.error <= NOISY_ERROR).then_some(true)
        } else {
            Some(false)
        }
    }
}

impl Noise {
    /// More degrees of freedom change no quantile by as much as 1%.
    const MOST_FREEDOM: f64 = 500.0;

    /// Half the width of the confidence interval of one point.
    fn margin(self, confidence: f64) -> Option<f64> {
        let t = StudentsT::new(0.0, 1.0, self.freedom).ok()?.inverse_cdf(0.5 + confidence / 2.0);
        Some(t * self.variance.sqrt())
    }

    fn estimate(residual_squares: f64, spare_points: usize, samples: &[Sample]) -> Option<Self> {
        if spare_points == 0 {
            return None;
        }
        let spare = spare_points as f64;
        let (mut repeat_squares, mut repeats) = (0.0, 0.0);
        for sample in samples {
            let freedom = (sample.repeats() - 1) as f64;
            repeat_squares += freedom * sample.relative_error().unwrap_or(0.0).powi(2);
            repeats += freedom;
        }
        let ratio = (residual_squares / spare) / (repeat_squares / repeats);
        let explained_by_repeats = ratio.is_finite()
            && FisherSnedecor::new(spare.min(Self::MOST_FREEDOM), repeats.min(Self::MOST_FREEDOM))
                .is_ok_and(|lack_of_fit| lack_of_fit.cdf(ratio) < 0.99);
        let (squares, freedom) = match explained_by_repeats {
            true => (residual_squares + repeat_squares, spare + repeats),
            false => (residual_squares, spare),
        };
        Some(Self {
            variance: squares / freedom,
            freedom: freedom.min(Self::MOST_FREEDOM),
            explained_by_repeats,
        })
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(x, y)| x * y).sum()
}

/// The quadratic form `v' M v`.
fn form(matrix: &[Vec<f64>], vector: &[f64]) -> f64 {
    matrix.iter().zip(vector).map(|(row, factor)| factor * dot(row, vector)).sum()
}

/// Gauss-Jordan in place, which needs no pivoting on a positive definite matrix.
fn invert(mut matrix: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let diagonal: Vec<f64> = (0..matrix.len()).map(|i| matrix[i][i]).collect();
    for (i, original) in diagonal.into_iter().enumerate() {
        let pivot = std::mem::replace(&mut matrix[i][i], 1.0);
        if !pivot.is_normal() || pivot < original * 1e-13 {
            return None;
        }
        matrix[i].iter_mut().for_each(|entry| *entry /= pivot);
        let pivot_row = matrix[i].clone();
        for (_, row) in matrix.iter_mut().enumerate().filter(|(j, _)| *j != i) {
            let factor = std::mem::take(&mut row[i]);
            row.iter_mut().zip(&pivot_row).for_each(|(entry, above)| *entry -= factor * above);
        }
    }
    Some(matrix)
}
