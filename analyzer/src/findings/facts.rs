//! What the detectors know of a run, and the phrases that they share.

use super::sizes::Sizes;
use crate::analysis::Scenario;
use crate::model::{Rank, Role, Run, SiteId};
use crate::summary::{
    Finding, FindingKind, Instance, RankSummary, SiteSummary, Summary, WaitKind, written_functions,
};
use crate::wording::text;

/// A smaller gain is within the noise between two runs of a healthy program.
const LEAST_GAIN_SHARE: f64 = 0.05;
/// Ranks leave `MPI_Init` milliseconds apart, which is no fault of a very short program.
const LEAST_GAIN_S: f64 = 0.01;

pub struct Facts<'a> {
    pub run: &'a Run,
    pub summary: &'a Summary,
    /// The ranks that have a record.
    pub ranks: Vec<&'a RankSummary>,
    /// The least gain that is worth a finding.
    pub least_gain_s: f64,
    pub sizes: Sizes<'a>,
    known_gains: &'a [(Scenario, f64)],
}

impl<'a> Facts<'a> {
    pub fn new(
        run: &'a Run,
        summary: &'a Summary,
        known_gains: &'a [(Scenario, f64)],
        sizes: Sizes<'a>,
    ) -> Self {
        let ranks = summary.ranks.iter().filter(|rank| rank.compute_s.is_some()).collect();
        let least_gain_s = (LEAST_GAIN_SHARE * summary.elapsed_s).max(LEAST_GAIN_S);
        Self { run, summary, ranks, least_gain_s, sizes, known_gains }
    }

    /// The gain of a scenario that the first pass has replayed.
    pub fn known_gain(&self, scenario: &Scenario) -> Option<f64> {
        self.known_gains.iter().find(|(known, _)| known == scenario).map(|&(_, gain)| gain)
    }

    pub fn rank_count(&self) -> f64 {
        self.ranks.len() as f64
    }

    pub fn rank(&self, rank: Rank) -> Option<&'a RankSummary> {
        self.ranks.binary_search_by_key(&rank, |row| row.rank).ok().map(|index| self.ranks[index])
    }

    /// Whether the ranks' times can be held against each other. One whose record ends early would seem
    /// to have too little work.
    pub fn ranks_compare(&self) -> bool {
        self.ranks.len() > 1 && self.ending_early().next().is_none()
    }

    fn ending_early(&self) -> impl Iterator<Item = Rank> {
        let early = self.ranks.iter().filter(|rank| rank.unrecorded_s.unwrap_or(0.0) > self.least_gain_s);
        early.map(|rank| rank.rank)
    }

    /// What could not be looked for.
    pub fn caveat(&self) -> Option<String> {
        self.ending_early().next().map(|_| {
            format!(
                "Imbalance and other causes of waiting were not looked for, as the record of {} ends early. \
                 Use --to to analyze the time before that.",
                text::ranks(self.ending_early())
            )
        })
    }

    /// The sites that pass `wanted`, those with the most time of their own on the critical path first.
    pub fn sites(&self, wanted: impl Fn(&SiteSummary) -> bool) -> Vec<&'a SiteSummary> {
        let mut sites: Vec<_> = self.summary.sites.iter().filter(|site| wanted(site)).collect();
        sites.sort_by(|a, b| b.critical_s.total_cmp(&a.critical_s));
        sites
    }

    pub fn uses(&self, role: Role) -> bool {
        self.summary.functions.iter().any(|function| function.role == role)
    }

    pub fn waiting_of_kind(&self, kind: WaitKind) -> f64 {
        self.summary.waits.iter().filter(|wait| wait.kind == kind).map(|wait| wait.time_s).sum()
    }

    /// `MPI_Send at src/halo.c:31`; where the label does not say where that is, the caller is named too.
    pub fn place(&self, id: SiteId) -> String {
        let (site, written) = (self.run.site(id), written_functions(&self.summary.sites));
        let function = written.get(&id).copied().unwrap_or(&self.run.function_at(id).name);
        let caller = site.caller.as_deref().filter(|_| site.source.is_none());
        match caller.and_then(|caller| caller.split('(').next()).filter(|name| !site.label.contains(name)) {
            Some(name) => format!("{function} in {name} ({})", site.label),
            None => format!("{function} at {}", site.label),
        }
    }

    /// Starts a finding at `site`; its evidence and advice are the detector's to fill in.
    pub fn finding(&self, kind: FindingKind, title: &str, site: SiteId, worst: Option<Instance>) -> Finding {
        let site = Some(self.run.site(site).label.clone());
        Finding { kind, title: title.into(), site, worst, ..Finding::default() }
    }

    /// The longest wait that the compute before `site` caused.
    pub fn worst_wait_caused_at(&self, site: SiteId) -> Option<Instance> {
        let causes =
            self.summary.causes.iter().filter(|cause| cause.site_id == Some(site) && !cause.inside_call);
        causes.map(|cause| cause.worst).max_by(|a, b| (a.to_s - a.from_s).total_cmp(&(b.to_s - b.from_s)))
    }
}

/// The time inside a site's calls, waiting aside, over all ranks.
pub fn own_time(site: &SiteSummary) -> f64 {
    (site.time_s - site.wait_s).max(0.0)
}

pub fn critical_time(sites: &[&SiteSummary]) -> f64 {
    sites.iter().map(|site| site.critical_s).sum()
}

pub fn ids(sites: &[&SiteSummary]) -> Vec<SiteId> {
    sites.iter().map(|site| site.site_id).collect()
}

/// ` and 2 other places`, for a finding that covers `places` in all.
pub fn and_others(places: usize) -> String {
    match places {
        0 | 1 => String::new(),
        2 => " and 1 other place".into(),
        _ => format!(" and {} other places", places - 1),
    }
}
