//! Reads the course of the Karp-Flatt fraction, or of Gustafson's in a weak study.
//!
//! At small counts a percent of noise in a time moves the fraction a long way. So each point gets a band
//! of the fractions that its noise allows, and only bands that do not overlap make a trend.

use super::fit::{Fits, Sample};
use super::point::Baseline;
use super::{Direction, Range, Trend};

/// The least noise that a ratio of two times is taken to have.
const LEAST_NOISE: f64 = 0.015;
/// Fractions this close to each other, relatively, are the same to a reader.
const SAME: f64 = 0.07;

pub fn read(baseline: Baseline, samples: &[Sample], fits: &Fits, is_oversubscribed: bool) -> Trend {
    // How the points scatter around a law that holds is noise too.
    let law = fits.law.as_ref().filter(|law| law.holds());
    let least_noise = law.map_or(0.0, |law| law.fit.error).max(LEAST_NOISE);
    let fraction = if baseline.weak { Baseline::gustafson_fraction } else { Baseline::karp_flatt };
    let baseline_noise = samples[0].relative_error().unwrap_or(0.0);
    let band = |sample: &Sample| {
        let noise = (1.5 * baseline_noise.hypot(sample.relative_error().unwrap_or(0.0))).max(least_noise);
        let at = |factor: f64| fraction(baseline, sample.p(), sample.median() * factor);
        let slack = SAME * at(1.0).abs();
        Range { low: at((1.0 + noise).recip()) - slack, high: at(1.0 + noise) + slack }
    };
    let has_overhead = fits.overhead.as_ref().is_some_and(|model| model.is_evident() && !baseline.weak);
    let direction = match direction(&samples[1..].iter().map(band).collect::<Vec<_>>()) {
        // All points together can show a rise that no two of them do.
        Direction::Flat if has_overhead => Direction::Rising,
        direction => direction,
    };
    let name = if baseline.weak { "The serial share" } else { "The Karp-Flatt fraction" };
    let reading = match direction {
        Direction::Unknown => "needs three counts to show a trend.",
        Direction::Negative => "is negative: the speedup is superlinear, and says nothing of serial code.",
        Direction::Flat if law.is_none() => "shows no trend beyond the noise.",
        Direction::Flat => "is flat within the noise: what is lost behaves like a fixed serial part.",
        Direction::Rising => {
            "rises: an overhead that grows with the count limits the speedup, not serial code alone."
        }
        Direction::Falling => {
            "falls: a cost that comes with going parallel at all weighs less at larger counts."
        }
        Direction::Erratic => {
            "goes up and down: look for work that divides unevenly, or for a change of placement."
        }
    };
    let caution = match samples.len() {
        ..=2 => "",
        _ if is_oversubscribed => " Oversubscribed points distort it.",
        3 => " That rests on two values only.",
        _ => "",
    };
    Trend { direction, reading: format!("{name} {reading}{caution}") }
}

fn direction(bands: &[Range]) -> Direction {
    if bands.len() < 2 {
        return Direction::Unknown;
    }
    if 2 * bands.iter().filter(|band| band.high < 0.0).count() > bands.len() {
        return Direction::Negative;
    }
    let (mut rises, mut falls) = (false, false);
    let (mut lowest_top, mut highest_bottom) = (f64::INFINITY, f64::NEG_INFINITY);
    for band in bands {
        rises |= band.low > lowest_top;
        falls |= band.high < highest_bottom;
        (lowest_top, highest_bottom) = (lowest_top.min(band.high), highest_bottom.max(band.low));
    }
    match (rises, falls) {
        (false, false) => Direction::Flat,
        (true, false) => Direction::Rising,
        (false, true) => Direction::Falling,
        (true, true) => Direction::Erratic,
    }
}
