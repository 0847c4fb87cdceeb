//! Planted parameters under seeded noise.

use super::*;
use crate::scaling::GrowthLaw;

const COUNTS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];
const TRIALS: usize = 1000;

/// SplitMix64, and Box-Muller on top of it.
struct Noise(u64);

impl Noise {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    fn measure(
        &mut self,
        counts: &[u32],
        repeats: usize,
        noise: f64,
        time: impl Fn(f64) -> f64,
    ) -> Vec<Sample> {
        let mut runs = |p| (0..repeats).map(|_| time(f64::from(p)) * (1.0 + noise * self.normal())).collect();
        counts.iter().map(|&p| Sample::new(p, runs(p))).collect()
    }
}

fn exact(counts: &[u32], time: impl Fn(f64) -> f64) -> Vec<Sample> {
    Noise(0).measure(counts, 1, 0.0, time)
}

fn amdahl(f: f64) -> impl Fn(f64) -> f64 {
    move |p| 40.0 * (f + (1.0 - f) / p)
}

fn gustafson(s: f64) -> impl Fn(f64) -> f64 {
    move |p| 40.0 * p / (p - s * (p - 1.0))
}

fn share_of_trials(mut succeeds: impl FnMut() -> bool) -> f64 {
    (0..TRIALS).filter(|_| succeeds()).count() as f64 / TRIALS as f64
}

fn outcome(times: &[Sample]) -> Outcome {
    Fits::new(times, false).law.unwrap().outcome
}

#[test]
fn exact_times_give_back_their_fraction_from_any_baseline() {
    for counts in [&COUNTS[..], &COUNTS[2..]] {
        for planted in [0.0, 0.01, 0.3, 1.0] {
            for (times, weak) in
                [(exact(counts, amdahl(planted)), false), (exact(counts, gustafson(planted)), true)]
            {
                let fits = Fits::new(&times, weak);
                let law = fits.law.unwrap();
                assert!((law.fraction - planted).abs() < 1e-9, "{planted}: {law:?}");
                assert_eq!(law.outcome, Outcome::Holds);
                assert!(fits.overhead.is_none());
            }
        }
    }
}

#[test]
fn intervals_cover_the_planted_fraction_95_times_in_100() {
    let mut noise = Noise(1);
    for (counts, repeats) in
        [(&COUNTS[..], 1), (&COUNTS[..], 5), (&COUNTS[..3], 1), (&COUNTS[..3], 3), (&COUNTS[2..], 2)]
    {
        let strong = share_of_trials(|| {
            let law = LawFit::amdahl(&noise.measure(counts, repeats, 0.03, amdahl(0.08))).unwrap();
            law.interval.unwrap().contains(0.08)
        });
        let weak = share_of_trials(|| {
            let law = LawFit::gustafson(&noise.measure(counts, repeats, 0.03, gustafson(0.2))).unwrap();
            law.interval.unwrap().contains(0.2)
        });
        println!("{} counts, {repeats} repeats: Amdahl {strong}, Gustafson {weak}", counts.len());
        assert!((0.925..=0.975).contains(&strong) && (0.925..=0.975).contains(&weak));
    }
}

#[test]
fn the_fraction_is_recovered_without_bias() {
    let mut noise = Noise(2);
    let fractions =
        (0..TRIALS).map(|_| LawFit::amdahl(&noise.measure(&COUNTS, 3, 0.05, amdahl(0.08))).unwrap().fraction);
    assert!((mean(fractions) - 0.08).abs() < 0.0005);
}

#[test]
fn predictions_cover_the_planted_time() {
    let mut noise = Noise(3);
    let covered = share_of_trials(|| {
        let fits = Fits::new(&noise.measure(&COUNTS[..5], 3, 0.02, amdahl(0.08)), false);
        fits.best()
            .and_then(|model| model.interval(64.0))
            .is_some_and(|time| time.contains(amdahl(0.08)(64.0)))
    });
    assert!((0.92..=0.975).contains(&covered), "{covered}");
}

#[test]
fn predictions_allow_for_another_growth_of_the_overhead() {
    let mut noise = Noise(7);
    for (growth, c) in [(GrowthLaw::Log, 0.6), (GrowthLaw::Sqrt, 0.4), (GrowthLaw::Linear, 0.04)] {
        let time = |p: f64| 2.0 + 98.0 / p + c * Term::Growing(growth).at(p);
        let (mut predicted, mut covered) = (0.0, 0.0);
        for _ in 0..TRIALS / 2 {
            let fits = Fits::new(&noise.measure(&COUNTS, 3, 0.02, time), false);
            if let Some(interval) = fits.predictor(Model::Overhead).and_then(|model| model.interval(256.0)) {
                predicted += 1.0;
                covered += f64::from(interval.contains(time(256.0)));
            }
        }
        println!("{growth:?}: {covered} of {predicted} predictions covered");
        assert!(predicted > 400.0 && covered / predicted > 0.93);
    }
}

#[test]
fn a_true_law_is_seldom_rejected() {
    let mut noise = Noise(4);
    for (repeats, scatter) in [(1, 0.02), (3, 0.05)] {
        let strong = share_of_trials(|| {
            outcome(&noise.measure(&COUNTS, repeats, scatter, amdahl(0.05))) == Outcome::Holds
        });
        let weak = share_of_trials(|| {
            Fits::new(&noise.measure(&COUNTS, repeats, scatter, gustafson(0.2)), true).law.unwrap().holds()
        });
        assert!(strong > 0.96 && weak > 0.96, "{strong}, {weak}");
    }
}

#[test]
fn a_law_that_does_not_hold_is_said_not_to() {
    assert_eq!(outcome(&exact(&COUNTS, |p| 40.0 / p + 0.2 * p)), Outcome::Misses);
    assert_eq!(outcome(&exact(&COUNTS, |p| 1.0 + 40.0 / p + 0.005 * p)), Outcome::OverheadGrows);
    assert_eq!(outcome(&exact(&COUNTS[..3], amdahl(-0.05))), Outcome::Superlinear);
    assert_eq!(outcome(&exact(&COUNTS[..4], amdahl(1.3))), Outcome::SlowsDown);
    assert_eq!(outcome(&exact(&COUNTS[..2], amdahl(0.1))), Outcome::TooFewPoints);
    let level = [(1, [3.0, 3.5, 4.0]), (2, [3.6, 4.6, 5.5]), (3, [3.7, 4.1, 4.4]), (4, [3.9, 4.3, 4.7])];
    assert_eq!(outcome(&level.map(|(p, runs)| Sample::new(p, runs.to_vec()))), Outcome::TooNoisy);
    let lined_up = [(1, [20.0, 40.0, 60.0]), (2, [11.0, 22.0, 33.0]), (4, [6.0, 13.0, 20.0])];
    assert_eq!(outcome(&lined_up.map(|(p, runs)| Sample::new(p, runs.to_vec()))), Outcome::TooNoisy);
    let scattered = [(1, [20.0, 40.0, 60.0]), (2, [15.0, 32.0, 40.0]), (4, [5.0, 9.0, 20.0])];
    assert_eq!(outcome(&scattered.map(|(p, runs)| Sample::new(p, runs.to_vec()))), Outcome::TooNoisy);
}

#[test]
fn the_planted_overhead_is_told_from_the_others() {
    let mut noise = Noise(5);
    let counts = [1, 2, 4, 8, 16, 32, 64, 128, 256];
    for (growth, c) in [(GrowthLaw::Log, 0.5), (GrowthLaw::Sqrt, 0.3), (GrowthLaw::Linear, 0.02)] {
        let time = |p: f64| 1.0 + 100.0 / p + c * Term::Growing(growth).at(p);
        let found = share_of_trials(|| {
            let model = OverheadFit::new(&noise.measure(&counts, 3, 0.01, time), false).unwrap();
            model.growth == growth && (model.coefficient() / c - 1.0).abs() < 0.15
        });
        assert!(found > 0.9, "{growth:?}: {found}");

        let by_search = (1..5000).min_by(|&p, &q| time(f64::from(p)).total_cmp(&time(f64::from(q))));
        assert_eq!(OverheadFit::new(&exact(&counts, time), false).unwrap().fastest_ranks(), by_search);
    }
}

#[test]
fn leave_one_out_error_equals_refitting_without_each_point() {
    let terms = [Term::Constant, Term::Inverse, Term::Growing(GrowthLaw::Sqrt)];
    let times = Noise(6).measure(&COUNTS, 1, 0.05, amdahl(0.1));
    let squares = (0..times.len()).map(|left_out| {
        let mut rest = times.clone();
        let point = rest.remove(left_out);
        (Fit::new(&terms, &rest).unwrap().at(point.p()) / point.median() - 1.0).powi(2)
    });
    assert!((mean(squares).sqrt() - Fit::new(&terms, &times).unwrap().leave_one_out_error).abs() < 1e-9);
}
