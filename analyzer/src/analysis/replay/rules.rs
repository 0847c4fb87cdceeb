//! What the scenarios of one replay make of each stretch, transfer and call.

use super::clocks::{Clocks, Factors, WIDTH};
use super::network::{self, Network, Volume};
use crate::analysis::cues::Exit;
use crate::analysis::{Change, Scenario};
use crate::model::{Rank, Role, Run, SiteId};
use crate::{Error, Result};

/// The stretches whose work a scenario spreads; None for all.
pub struct Balanced {
    pub scenario: usize,
    pub sites: Option<Vec<bool>>,
}

/// What each scenario does to the calls at one site.
#[derive(Clone)]
struct SiteRules {
    /// Factors on a call's own time: if it does not talk to other ranks, and if it does.
    own: [Factors; 2],
    /// 0 where its collectives, or its sends, wait for nobody.
    collectives: Factors,
    sends: Factors,
}

struct Speedup {
    scenario: usize,
    sites: Option<Vec<bool>>,
    ranks: Option<Vec<bool>>,
    factor: f64,
}

pub struct Rules<'a> {
    run: &'a Run,
    sites: Vec<SiteRules>,
    speedups: Vec<Speedup>,
    /// A size up to which messages are small, and the factors on their calls.
    small: Vec<(u64, Factors)>,
    networks: Vec<Network>,
    pub balanced: Vec<Balanced>,
}

impl<'a> Rules<'a> {
    /// There are at most [`WIDTH`] scenarios.
    pub fn new(run: &'a Run, scenarios: &[Scenario]) -> Result<Self> {
        let unchanged = SiteRules { own: [[1.0; WIDTH]; 2], collectives: [1.0; WIDTH], sends: [1.0; WIDTH] };
        let sites = vec![unchanged; run.sites.len()];
        let mut rules =
            Self { run, sites, speedups: vec![], small: vec![], networks: vec![], balanced: vec![] };
        for (scenario, Scenario(changes)) in scenarios.iter().enumerate() {
            changes.iter().try_for_each(|change| rules.add(scenario, change))?;
        }
        Ok(rules)
    }

    fn add(&mut self, scenario: usize, change: &Change) -> Result<()> {
        let run = self.run;
        let site_set =
            |sites: &[SiteId]| set_of("site", run.sites.len(), sites.iter().map(|site| site.index()));
        match change {
            Change::IdealNetwork => self.free_transfers(scenario),
            &Change::Network { latency_s, bandwidth_bytes_per_s, shared_link } => {
                let latency_s = at_least_zero("the latency", latency_s.unwrap_or(0.0))?;
                let bandwidth = above_zero("the bandwidth", bandwidth_bytes_per_s.unwrap_or(f64::INFINITY))?;
                self.networks.push(Network::new(run, scenario, latency_s, bandwidth, shared_link));
                self.free_transfers(scenario);
            }
            Change::Balance => self.balanced.push(Balanced { scenario, sites: None }),
            Change::BalanceStretches(sites) => {
                self.balanced.push(Balanced { scenario, sites: Some(site_set(sites)?) })
            }
            Change::Faster { sites, ranks, factor } => {
                let rank_set =
                    |ranks: &[Rank]| set_of("rank", run.ranks.len(), ranks.iter().map(|rank| rank.index()));
                self.speedups.push(Speedup {
                    scenario,
                    sites: sites.as_deref().map(site_set).transpose()?,
                    ranks: ranks.as_deref().map(rank_set).transpose()?,
                    factor: above_zero("the factor by which a stretch gets faster", *factor)?,
                });
            }
            Change::RemoveBarriers(sites) => {
                self.change_sites(&site_set(sites)?, |rules| {
                    (rules.own[0][scenario], rules.own[1][scenario], rules.collectives[scenario]) =
                        (0.0, 0.0, 0.0);
                });
            }
            Change::NeverBlockSends(sites) => {
                self.change_sites(&site_set(sites)?, |rules| rules.sends[scenario] = 0.0)
            }
            Change::ScaleCalls { sites, factor } => {
                let factor = at_least_zero("the factor on a call's time", *factor)?;
                self.change_sites(&site_set(sites)?, |rules| {
                    rules.own.iter_mut().for_each(|own| own[scenario] *= factor)
                });
            }
            &Change::ScaleSmallMessages { bytes, factor } => {
                let mut factors = [1.0; WIDTH];
                factors[scenario] = at_least_zero("the factor on a call's time", factor)?;
                self.small.push((bytes, factors));
            }
        }
        Ok(())
    }

    fn change_sites(&mut self, chosen: &[bool], change: impl Fn(&mut SiteRules)) {
        self.sites.iter_mut().zip(chosen).filter(|(_, chosen)| **chosen).for_each(|(rules, _)| change(rules));
    }

    fn free_transfers(&mut self, scenario: usize) {
        for (rules, site) in self.sites.iter_mut().zip(&self.run.sites) {
            let role = self.run.functions[site.function.index()].role;
            for talks in [false, true] {
                if transfers(role, talks) {
                    rules.own[usize::from(talks)][scenario] = 0.0;
                }
            }
        }
    }

    /// What is left of the `lengths` of the stretch that ends at `site`.
    #[inline]
    pub fn speed_up(&self, mut lengths: Clocks, rank: Rank, site: Option<SiteId>) -> Clocks {
        for rule in &self.speedups {
            if has_site(&rule.sites, site) && rule.ranks.as_ref().is_none_or(|ranks| ranks[rank.index()]) {
                lengths.0[rule.scenario] /= rule.factor;
            }
        }
        lengths
    }

    /// Turns the start of a send into the earliest that its message is there.
    #[inline]
    pub fn transmit(&mut self, clocks: &mut Clocks, from: Rank, bytes: u64) {
        for network in &mut self.networks {
            clocks.0[network.scenario] = network.transmit(clocks.0[network.scenario], from, bytes);
        }
    }

    /// A long message travels only once its receive is posted.
    #[inline]
    pub fn await_posting(&self, arrival: &mut Clocks, posted: Clocks, bytes: u64) {
        for network in self.networks.iter().filter(|_| bytes > network::EAGER_BYTES) {
            let at = network.scenario;
            arrival.0[at] = arrival.0[at].max(posted.0[at] + network.transfer(bytes));
        }
    }

    /// When a send can end, if anything holds it. `sites` start and complete it, and `posted` is given
    /// if it blocked on the receiver.
    #[inline]
    pub fn send_ends(
        &self,
        sites: [SiteId; 2],
        arrival: Clocks,
        posted: Option<Clocks>,
        bytes: u64,
    ) -> Option<Clocks> {
        if posted.is_none() && self.networks.is_empty() {
            return None;
        }
        let mut ends = posted.unwrap_or_default();
        for network in self.networks.iter().filter(|_| bytes > network::EAGER_BYTES) {
            let at = network.scenario;
            ends.0[at] =
                arrival.0[at].max(posted.map_or(0.0, |posted| posted.0[at] + network.transfer(bytes)));
        }
        Some(sites.iter().fold(ends, |ends, site| ends.masked(&self.sites[site.index()].sends)))
    }

    /// When a collective can end whose members are there at `ready`.
    #[inline]
    pub fn collective_ends(
        &self,
        sites: [SiteId; 2],
        mut ready: Clocks,
        volume: Volume,
        members: usize,
    ) -> Clocks {
        for network in &self.networks {
            ready.0[network.scenario] += network.collective(sites[0], volume, members);
        }
        sites.iter().fold(ready, |ends, site| ends.masked(&self.sites[site.index()].collectives))
    }

    /// When a call ends that began at `entry` and whose partners let it end at `ready`.
    #[inline]
    pub fn leave(&self, site: SiteId, entry: Clocks, mut ready: Clocks, exit: &Exit) -> Clocks {
        let mut factors = self.sites[site.index()].own[usize::from(exit.talks)];
        for &(bytes, small) in &self.small {
            if exit.largest.is_some_and(|largest| u64::from(largest) <= bytes) {
                factors = std::array::from_fn(|at| factors[at] * small[at]);
            }
        }
        for network in self.networks.iter().filter(|_| transfers(self.run.function_at(site).role, exit.talks))
        {
            // A call still costs its caller something when the data is there already.
            let at = network.scenario;
            ready.0[at] = ready.0[at].max(entry.0[at] + network.latency.min(exit.own.0 as f64));
        }
        ready.after(exit.unexplained).after_scaled(exit.own, &factors)
    }
}

/// Whether a call's own time goes into moving data between ranks.
fn transfers(role: Role, talks: bool) -> bool {
    match role {
        Role::PointToPoint | Role::Completion | Role::Collective | Role::OneSided => true,
        Role::Management => talks,
        Role::Init | Role::Finalize | Role::Io | Role::Tracer => false,
    }
}

/// None stands for all stretches, also the one that no call ends.
#[inline]
pub fn has_site(sites: &Option<Vec<bool>>, site: Option<SiteId>) -> bool {
    sites.as_ref().is_none_or(|sites| site.is_some_and(|site| sites[site.index()]))
}

fn set_of(what: &str, count: usize, members: impl Iterator<Item = usize>) -> Result<Vec<bool>> {
    let mut set = vec![false; count];
    for member in members {
        *set.get_mut(member).ok_or_else(|| Error::BadRequest(format!("the run has no {what} {member}")))? =
            true;
    }
    Ok(set)
}

fn above_zero(what: &str, value: f64) -> Result<f64> {
    (value > 0.0)
        .then_some(value)
        .ok_or_else(|| Error::BadRequest(format!("{what} must be above 0, not {value}")))
}

fn at_least_zero(what: &str, value: f64) -> Result<f64> {
    let valid = value.is_finite() && value >= 0.0;
    valid.then_some(value).ok_or_else(|| Error::BadRequest(format!("{what} must be 0 or more, not {value}")))
}
