//! Latency and bandwidth by message size, for studies that compare settings rather than counts.

use std::collections::BTreeMap;

use super::arrange::RawSeries;
use super::fit::{mean, middle};
use super::{Series, SizePoint};
use crate::summary::Summary;

/// Fewer sizes make no curve, and fewer messages of a size no median.
const FEWEST_SIZES: usize = 3;
const FEWEST_MESSAGES: u64 = 5;

/// What one run says of transfers.
#[derive(Clone, Debug, Default)]
pub struct Transfers {
    /// By the least size of each class.
    sizes: BTreeMap<u64, SizePoint>,
    transports: Vec<String>,
}

impl Transfers {
    pub fn of(summary: &Summary) -> Self {
        let classes = summary.messages.sizes.iter().filter(|class| class.timed >= FEWEST_MESSAGES);
        let sizes = classes.filter_map(|class| {
            let time_s = class.median_transfer_s.filter(|&time_s| time_s > 0.0)?;
            Some((class.min_bytes, SizePoint::new(class.timed_mean_bytes?, time_s, class.timed)))
        });
        let used = summary.network.choices.iter().filter(|choice| choice.used_pairs > 0);
        let mut transports: Vec<String> = Vec::new();
        for name in used.flat_map(|choice| &choice.names) {
            transports.extend((!transports.contains(name)).then(|| name.clone()));
        }
        Self { sizes: sizes.collect(), transports }
    }
}

impl SizePoint {
    fn new(bytes: f64, time_s: f64, messages: u64) -> Self {
        Self { bytes, messages, time_s, bandwidth_bytes_per_s: bytes / time_s }
    }
}

/// Gives each series the curve of its smallest count that has one, if the study has a single count or
/// varies a transport setting.
pub fn add(series: &mut [Series], raw: &[RawSeries]) {
    let settings = raw.iter().flat_map(|series| &series.settings);
    let varies_transport =
        { settings }.any(|setting| ptrace_format::transport::SETTINGS.contains(&&*setting.name));
    if !varies_transport && raw.iter().any(|series| series.points.len() > 1) {
        return;
    }
    for (series, raw) in series.iter_mut().zip(raw) {
        let curves = raw.points.iter().filter_map(|point| {
            let runs: Vec<&Transfers> =
                point.runs.iter().filter_map(|run| Some(&run.profile.as_ref()?.transfers)).collect();
            Some((medians(&runs), runs.first()?.transports.clone()))
        });
        (series.transfers, series.transports) =
            { curves }.find(|(sizes, _)| sizes.len() >= FEWEST_SIZES).unwrap_or_default();
    }
}

/// Each size's median over the repeats.
fn medians(runs: &[&Transfers]) -> Vec<SizePoint> {
    let mut classes: BTreeMap<u64, Vec<SizePoint>> = BTreeMap::new();
    runs.iter()
        .flat_map(|run| &run.sizes)
        .for_each(|(&class, &point)| classes.entry(class).or_default().push(point));
    let median = |mut points: Vec<SizePoint>| {
        points.sort_by(|one, other| one.time_s.total_cmp(&other.time_s));
        let of_middle = |value: fn(&SizePoint) -> f64| mean(middle(&points).iter().map(value));
        let messages = points.iter().map(|point| point.messages).sum();
        SizePoint::new(of_middle(|point| point.bytes), of_middle(|point| point.time_s), messages)
    };
    classes.into_values().map(median).collect()
}
