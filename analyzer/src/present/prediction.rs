//! A replay's outcome in words.

use super::palette;
use super::story::Fact;
use super::units::{self, percent, time};
use crate::analysis::Change;
use crate::model::{Run, SiteId};
use crate::summary::Prediction;

/// A change as it follows "with".
pub fn change(change: &Change, run: &Run) -> String {
    let at = |sites: &[SiteId]| {
        let mut labels: Vec<_> = sites.iter().map(|site| run.site(*site).label.as_str()).collect();
        labels.dedup();
        labels.join(", ")
    };
    match change {
        Change::IdealNetwork => "an ideal network".into(),
        Change::Network { latency_s, bandwidth_bytes_per_s, shared_link } => format!(
            "{} and {} on {}",
            latency_s.map_or("the run's own latency".into(), |latency| format!("{} latency", time(latency))),
            bandwidth_bytes_per_s.map_or("the run's own bandwidth".into(), units::bandwidth),
            if *shared_link { "one shared link" } else { "each rank's link" }
        ),
        Change::Balance => "balanced load".into(),
        Change::Faster { sites: Some(sites), factor, .. } => {
            format!("the compute before {} running {} as fast", at(sites), units::ratio(*factor))
        }
        _ => "the remedy".into(),
    }
}

pub fn outcome(prediction: &Prediction) -> Fact {
    let Prediction { measured_s, predicted_s, gain_s } = *prediction;
    let times = format!("{} instead of {}", time(predicted_s), time(measured_s));
    let difference = format!("{} ({})", time(gain_s.abs()), percent(gain_s.abs() / measured_s));
    // Replay rounds each call to a nanosecond.
    let (value, color) = match gain_s {
        gain if gain.abs() <= 1e-6 * measured_s => {
            (format!("{}, as measured", time(predicted_s)), palette::TEXT)
        }
        0.0.. => (format!("{times}, which saves {difference}"), palette::GOOD),
        _ => (format!("{times}, which costs {difference} more"), palette::BAD),
    };
    Fact { name: "Predicted", value, color }
}
