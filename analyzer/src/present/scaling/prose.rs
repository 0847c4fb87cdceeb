//! The sentences that terminal, report and viewer share.

use crate::present::units::{number, percent};
use crate::scaling::{Isoefficiency, Scaling, Series, WarningKind, group_by};

pub fn kind(scaling: &Scaling) -> &'static str {
    if scaling.series.iter().all(|series| series.points.len() == 1 && !series.transfers.is_empty()) {
        return "Transfer times";
    }
    if scaling.weak { "Weak scaling" } else { "Strong scaling" }
}

/// What was timed, and what the figures are relative to.
pub fn basis(scaling: &Scaling) -> String {
    let baselines = group_by(&scaling.series, |series| series.baseline_ranks);
    let baseline = match &baselines[..] {
        [(ranks, series)] if series.len() == 1 => format!("The baseline is {}.", scaling.unit.count(*ranks)),
        [(ranks, _)] => format!("Each series has its own baseline, on {}.", scaling.unit.count(*ranks)),
        _ => "The baseline of each series is its smallest count.".into(),
    };
    let is_repeated = scaling.series.iter().flat_map(|series| &series.points).any(|point| point.repeats > 1);
    let median = if is_repeated { " A point is the median of its runs." } else { "" };
    let machine =
        scaling.machine.as_ref().map_or(String::new(), |machine| format!(" The largest run had {machine}."));
    format!("{}{median} {baseline}{machine}", scaling.timed)
}

/// What the fits say of a series. Nothing where it has one point.
pub fn conclusions(scaling: &Scaling, series: &Series) -> Vec<String> {
    if series.points.len() < 2 {
        return Vec::new();
    }
    let mut sentences = vec![if scaling.weak { &series.gustafson } else { &series.amdahl }.verdict.clone()];
    if !scaling.weak && series.amdahl.fits == Some(true) {
        sentences.push(series.gustafson.verdict.clone());
    }
    sentences.extend(series.overhead.as_ref().map(|model| model.verdict.clone()));
    sentences.extend((series.points.len() > 2).then(|| series.trend.reading.clone()));

    let count = |ranks| scaling.unit.count(ranks);
    let fastest = series
        .fastest_ranks
        .map_or(String::new(), |ranks| format!("The fastest run is on {}. ", count(ranks)));
    let target = percent(scaling.target_efficiency);
    let efficient = match series.efficient_ranks {
        ranks if ranks == series.baseline_ranks => {
            format!("No count beyond the baseline keeps {target} efficiency")
        }
        ranks => format!("The largest count that keeps {target} efficiency is {ranks}"),
    };
    let modelled =
        series.forecast.as_ref().and_then(|forecast| Some((forecast.model, forecast.efficient_ranks?)));
    let modelled = modelled
        .filter(|&(_, ranks)| ranks != series.efficient_ranks)
        .map_or(String::new(), |(model, ranks)| {
            format!(" of those measured; {} predicts {ranks}", model.name())
        });
    sentences.push(format!("{fastest}{efficient}{modelled}."));
    sentences
}

/// All warnings but those that the conclusions state, each once, with the series that it is about.
pub fn warnings(scaling: &Scaling) -> Vec<String> {
    let of_series =
        scaling.series.iter().flat_map(|series| series.warnings.iter().map(move |warning| (series, warning)));
    let shown = of_series.filter(|(_, warning)| warning.kind != WarningKind::LawDoesNotFit);
    let labelled = group_by(shown, |(_, warning)| &warning.message).into_iter().map(|(message, about)| {
        let labels: Vec<&str> = about.iter().map(|(series, _)| series.label.as_str()).collect();
        if about.len() == scaling.series.len() {
            message.clone()
        } else {
            format!("[{}] {message}", labels.join("; "))
        }
    });
    scaling.warnings.iter().map(|warning| warning.message.clone()).chain(labelled).collect()
}

pub fn isoefficiency(scaling: &Scaling, found: &Isoefficiency) -> String {
    let (name, target) = (&found.parameter, percent(scaling.target_efficiency));
    let with = if found.label.is_empty() { String::new() } else { format!(" with {}", found.label) };
    match found.exponent {
        Some(power) => {
            let power = (power * 1000.0).round() / 1000.0;
            format!("To keep {target} efficiency{with}, {name} must grow about as p^{}.", number(power))
        }
        None => format!("The {name} that keeps {target} efficiency{with}."),
    }
}

/// The heading of a series' predictions, if it has any.
pub fn predicted_by(series: &Series) -> Option<String> {
    let forecast = series.forecast.as_ref().filter(|forecast| !forecast.predictions.is_empty())?;
    Some(format!("Predicted by {}, not measured", forecast.model.name()))
}

/// The headings of the stretches and of the calls that scale worst.
pub fn worst_headings(scaling: &Scaling, series: &Series) -> [String; 2] {
    let up_to =
        series.explained_ranks.map_or(String::new(), |ranks| format!(" up to {}", scaling.unit.count(ranks)));
    ["Compute that scales", "Calls that scale"].map(|what| format!("{what} worst{up_to}"))
}
