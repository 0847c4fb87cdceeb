//! What the traces say a point loses its time to, and which code scales worst.
//!
//! With `u` a rank's compute time, the rank-seconds of a run are exactly
//!
//! ```text
//! p T = sum(u) + p (max u - mean u) + p (T_ideal - max u) + p (T - T_ideal)
//!       work     imbalance            serialization         transfer
//! ```
//!
//! and the loss is what each term has grown by since the baseline.

use std::collections::BTreeMap;

use super::fit::mean;
use super::point::Baseline;
use super::profile::{Profile, StretchCost};
use super::{Factors, Growth, Loss, Place, SerialSite};
use crate::summary::Efficiency;
use crate::wording::units::percent;

/// A loss below this share of the run's cost is not worth explaining.
const NEGLIGIBLE: f64 = 0.01;
/// Code that adds less than this share of the run's cost is not listed.
const LISTED_SHARE: f64 = 0.001;
/// A place that accounts for less of a part of the loss would send the reader the wrong way.
const TELLING: f64 = 0.1;
const MOST_LISTED: usize = 10;

/// The mean of a point's median runs.
pub struct Account {
    p: f64,
    elapsed_s: f64,
    ideal_s: f64,
    max_compute_s: f64,
    total_compute_s: f64,
    stretches: BTreeMap<Place, StretchCost>,
    calls: BTreeMap<Place, f64>,
}

impl Account {
    pub fn new(runs: &[&Profile]) -> Self {
        let of = |figure: fn(&Profile) -> f64| mean(runs.iter().map(|run| figure(run)));
        let weight = (runs.len() as f64).recip();
        let (mut stretches, mut calls) = (BTreeMap::<_, StretchCost>::new(), BTreeMap::new());
        for run in runs {
            for (place, cost) in &run.stretches {
                let sum = stretches.entry(place.clone()).or_default();
                sum.time_s += weight * cost.time_s;
                sum.waiting_caused_s += weight * cost.waiting_caused_s;
                sum.unevenness_s += weight * cost.unevenness_s;
                sum.serial_loss_s += weight * cost.serial_loss_s;
            }
            for (place, time_s) in &run.calls {
                *calls.entry(place.clone()).or_default() += weight * time_s;
            }
        }
        Self {
            p: of(|run| f64::from(run.ranks)),
            elapsed_s: of(|run| run.elapsed_s),
            ideal_s: of(|run| run.efficiency.ideal_s),
            max_compute_s: of(|run| run.efficiency.max_compute_s),
            total_compute_s: of(|run| run.efficiency.total_compute_s),
            stretches,
            calls,
        }
    }

    fn cost_s(&self) -> f64 {
        self.p * self.elapsed_s
    }

    /// The rank-seconds by cause, in the order of [`Loss::PARTS`], the last being all the work.
    fn terms(&self) -> [f64; 5] {
        if self.p == 1.0 {
            // The one-rank time is the work to be done, whatever it is spent on.
            return [0.0, 0.0, 0.0, 0.0, self.elapsed_s];
        }
        let imbalance = self.p * self.max_compute_s - self.total_compute_s;
        let serialization = self.p * (self.ideal_s - self.max_compute_s);
        // Serial code shows as imbalance or, where the ranks take turns at it, as serialization.
        let serial: f64 = self.stretches.values().map(|cost| cost.serial_loss_s).sum();
        let as_imbalance = serial.min(imbalance.max(0.0));
        let as_serialization = (serial - as_imbalance).min(serialization.max(0.0));
        [
            as_imbalance + as_serialization,
            imbalance - as_imbalance,
            serialization - as_serialization,
            self.p * (self.elapsed_s - self.ideal_s),
            self.total_compute_s,
        ]
    }
}

/// A point beside its baseline.
pub struct Comparison<'a> {
    pub baseline: Baseline,
    pub before: &'a Account,
    pub after: &'a Account,
}

impl Comparison<'_> {
    fn work(&self) -> f64 {
        self.baseline.work(self.after.p)
    }

    pub fn factors(&self) -> Factors {
        let Account { p, elapsed_s, ideal_s, max_compute_s, total_compute_s, .. } = *self.after;
        let Efficiency { parallel, load_balance, communication, serialization, transfer, .. } =
            Efficiency::new(total_compute_s, p as usize, max_compute_s, ideal_s, elapsed_s);
        let computation_scalability =
            (total_compute_s > 0.0).then(|| self.work() * self.before.total_compute_s / total_compute_s);
        let global =
            parallel.zip(computation_scalability).map(|(parallel, computation)| parallel * computation);
        Factors {
            global,
            parallel,
            load_balance,
            communication,
            serialization,
            transfer,
            computation_scalability,
        }
    }

    pub fn loss(&self) -> Loss {
        let (before, after) = (self.before.terms(), self.after.terms());
        let [serial_code_s, imbalance_s, serialization_s, transfer_s, extra_work_s] =
            std::array::from_fn(|part| after[part] - self.work() * before[part]);
        let mut loss = Loss {
            total_s: self.after.cost_s() - self.work() * self.before.cost_s(),
            cost_s: self.after.cost_s(),
            serial_code_s,
            imbalance_s,
            serialization_s,
            transfer_s,
            extra_work_s,
            serial_sites: self.serial_sites(serial_code_s),
            sentence: String::new(),
        };
        loss.sentence = self.sentence(&loss);
        loss
    }

    /// The stretches in which `figure` has grown, and by how much, most first.
    fn grown(&self, figure: fn(&StretchCost) -> f64) -> Vec<(&Place, f64)> {
        let before = |place| self.work() * self.before.stretches.get(place).map_or(0.0, figure);
        let growths = self.after.stretches.iter().map(|(place, cost)| (place, figure(cost) - before(place)));
        let mut grown: Vec<_> = growths.filter(|(_, growth)| *growth > 0.0).collect();
        grown.sort_by(|one, other| other.1.total_cmp(&one.1));
        grown
    }

    fn serial_sites(&self, serial_code_s: f64) -> Vec<SerialSite> {
        let grown = self.grown(|cost| cost.serial_loss_s);
        let whole: f64 = grown.iter().map(|(_, growth)| growth).sum();
        let site = |(place, growth): (&Place, f64)| SerialSite {
            place: place.clone(),
            lost_s: serial_code_s * growth / whole,
        };
        grown.into_iter().map(site).collect()
    }

    fn sentence(&self, loss: &Loss) -> String {
        let at = format!("At {}", self.baseline.unit.count(self.after.p as u32));
        if loss.total_s <= NEGLIGIBLE * loss.cost_s {
            return format!("{at}, next to nothing is lost against the baseline.");
        }
        // Shares are of all that is lost; what another part gains does not swell them beyond 100%.
        let parts = loss.parts_s();
        let lost: f64 = parts.iter().map(|part| part.max(0.0)).sum();
        let largest =
            (0..parts.len()).max_by(|&one, &other| parts[one].total_cmp(&parts[other])).unwrap_or(0);
        let (name, share) = (Loss::PARTS[largest], percent(parts[largest] / lost));
        let before = |figure| {
            let most = self
                .grown(figure)
                .into_iter()
                .next()
                .filter(|(_, growth)| *growth >= TELLING * parts[largest]);
            most.map(|(place, _)| format!("before {place}"))
        };
        let place = match (name, loss.serial_sites.first()) {
            ("serial code", Some(site)) if site.lost_s >= 0.75 * loss.serial_code_s => {
                return format!(
                    "{at}, {} of the loss is serial code before {}.",
                    percent(site.lost_s / lost),
                    site.place
                );
            }
            ("serial code", site) => site.map(|site| format!("before {}", site.place)),
            ("imbalance" | "serialization", _) => before(|cost| cost.waiting_caused_s - cost.serial_loss_s)
                .or_else(|| before(|cost| cost.unevenness_s - cost.serial_loss_s)),
            ("extra work", _) => self.most_extra_work(parts[largest]).map(|place| format!("before {place}")),
            _ => self.worst_calls().first().map(|call| format!("in {}", call.place)),
        };
        let place = place.map_or(String::new(), |place| format!(", most of all {place}"));
        format!("{at}, {share} of the loss is {name}{place}.")
    }

    fn most_extra_work(&self, whole_s: f64) -> Option<&Place> {
        let ideal_s = self.ideal_times();
        let extra = self.after.stretches.iter().map(|(place, cost)| (place, cost.time_s - ideal_s(place)));
        let (place, extra_s) = extra.max_by(|one, other| one.1.total_cmp(&other.1))?;
        (extra_s >= TELLING * whole_s).then_some(place)
    }

    pub fn worst_stretches(&self) -> Vec<Growth> {
        let ideal_s = self.ideal_times();
        self.worst(self.after.stretches.iter().map(|(place, cost)| {
            let before = self.before.stretches.get(place).copied().unwrap_or_default();
            let waiting = cost.waiting_caused_s - self.work() * before.waiting_caused_s;
            (place, ideal_s(place), cost.time_s, Some(waiting))
        }))
    }

    /// Each stretch's time under perfect scaling. The same work can end at other calls on more ranks, as in
    /// a branch for all but the root. So stretches that the baseline lacks take over what the others shed.
    fn ideal_times(&self) -> impl Fn(&Place) -> f64 {
        let now = |place: &Place| self.after.stretches.get(place).map_or(0.0, |cost| cost.time_s);
        let scaled = |place: &Place| self.before.stretches.get(place).map(|cost| self.work() * cost.time_s);
        let shed = move |place: &Place| scaled(place).map_or(0.0, |ideal_s| (ideal_s - now(place)).max(0.0));
        let all_shed: f64 = self.before.stretches.keys().map(shed).sum();
        let all_new: f64 = self.after.stretches.keys().filter(|place| scaled(place).is_none()).map(now).sum();
        let moved = all_shed.min(all_new);
        let part = move |time_s: f64, of_s: f64| if moved > 0.0 { moved * time_s / of_s } else { 0.0 };
        move |place| match scaled(place) {
            Some(ideal_s) => ideal_s - part(shed(place), all_shed),
            None => part(now(place), all_new),
        }
    }

    pub fn worst_calls(&self) -> Vec<Growth> {
        let before = |place| self.work() * self.before.calls.get(place).copied().unwrap_or(0.0);
        self.worst(self.after.calls.iter().map(|(place, &time_s)| (place, before(place), time_s, None)))
    }

    fn worst<'p>(&self, code: impl Iterator<Item = (&'p Place, f64, f64, Option<f64>)>) -> Vec<Growth> {
        let growths = code.filter_map(|(place, ideal_s, time_s, waiting_caused_s)| {
            let lost_s = time_s - ideal_s + waiting_caused_s.unwrap_or(0.0);
            (lost_s >= LISTED_SHARE * self.after.cost_s()).then(|| Growth {
                place: place.clone(),
                ideal_s,
                time_s,
                waiting_caused_s,
                lost_s,
            })
        });
        let mut worst: Vec<Growth> = growths.collect();
        worst.sort_by(|one, other| other.lost_s.total_cmp(&one.lost_s));
        worst.truncate(MOST_LISTED);
        worst
    }
}
