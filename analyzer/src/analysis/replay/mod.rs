//! Recomputes when calls end under changed conditions, keeping each stretch and every dependency.
//!
//! A call ends at the later of its own entry and its partners', plus the time that it took beyond that
//! when it was measured. The matching asks for each of these terms here, for `N` scenarios at once.

mod balance;
mod clocks;
mod network;

pub use clocks::Clocks;
pub use network::Volume;

use self::balance::Balancer;
use self::network::Network;
use super::scope::Scope;
use super::{Change, Moment, Scenario};
use crate::model::{Call, Nanos, Op, Rank, Role, Run, SiteId, ThreadId, Trace};
use crate::{Error, Result};

/// What a call did after its partners had come, as measured.
pub struct Exit {
    pub site: SiteId,
    /// Waiting for somebody who never came, which no scenario changes.
    pub unexplained: Nanos,
    pub own: Nanos,
    /// It depends on other ranks, or they on it.
    pub talks: bool,
    /// The size of its largest message.
    pub largest: Option<u64>,
}

/// What each scenario does to the calls at one site.
#[derive(Clone)]
struct SiteRules<const N: usize> {
    /// Factors on a call's own time: if it does not talk to other ranks, and if it does.
    own: [[f64; N]; 2],
    /// 0 where its collectives, or its sends, wait for nobody.
    collectives: [f64; N],
    sends: [f64; N],
}

struct Speedup {
    scenario: usize,
    sites: Option<Vec<bool>>,
    ranks: Option<Vec<bool>>,
    factor: f64,
}

pub struct Replay<'a, const N: usize> {
    run: &'a Run,
    sites: Vec<SiteRules<N>>,
    speedups: Vec<Speedup>,
    /// A size up to which messages are small, and the factors on their calls.
    small: Vec<(u64, [f64; N])>,
    networks: Vec<Network>,
    balancer: Option<Balancer<'a>>,
}

impl<'a, const N: usize> Replay<'a, N> {
    /// There are at most `N` scenarios, and what their networks leave open is free.
    pub fn new(trace: &'a dyn Trace, scope: &'a Scope, scenarios: &[Scenario]) -> Result<Self> {
        let run = trace.run();
        let unchanged = SiteRules { own: [[1.0; N]; 2], collectives: [1.0; N], sends: [1.0; N] };
        let sites = vec![unchanged; run.sites.len()];
        let mut replay =
            Self { run, sites, speedups: vec![], small: vec![], networks: vec![], balancer: None };
        let mut balanced = Vec::new();
        for (scenario, Scenario(changes)) in scenarios.iter().enumerate() {
            for change in changes {
                replay.add(scenario, change, &mut balanced)?;
            }
        }
        if !balanced.is_empty() {
            replay.balancer = Some(Balancer::new(trace, scope, balanced)?);
        }
        Ok(replay)
    }

    fn add(&mut self, scenario: usize, change: &Change, balanced: &mut Vec<balance::Rule>) -> Result<()> {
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
            Change::Balance => balanced.push(balance::Rule { scenario, sites: None }),
            Change::BalanceStretches(sites) => {
                balanced.push(balance::Rule { scenario, sites: Some(site_set(sites)?) })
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
                let mut factors = [1.0; N];
                factors[scenario] = at_least_zero("the factor on a call's time", factor)?;
                self.small.push((bytes, factors));
            }
        }
        Ok(())
    }

    fn change_sites(&mut self, chosen: &[bool], change: impl Fn(&mut SiteRules<N>)) {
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

    /// Moves a thread's clocks over the stretch that ends at `site`.
    #[inline]
    pub fn compute(&self, clocks: &mut Clocks<N>, lane: &Moment, site: Option<SiteId>, time: Nanos) {
        if self.speedups.is_empty() && self.balancer.is_none() {
            *clocks = clocks.after(time);
            return;
        }
        let mut factors = speed_factors(&self.speedups, lane.rank, site);
        if let Some(balancer) = self.balancer.as_ref().filter(|_| lane.thread == ThreadId(0)) {
            balancer.scale(lane.rank, site, &mut factors);
        }
        *clocks = clocks.after_scaled(time, &factors);
    }

    /// Adds the work that balancing moves to a rank before this call, or with None before its end.
    #[inline(always)]
    pub fn take_over_work(
        &mut self,
        clocks: &mut Clocks<N>,
        rank: Rank,
        call: Option<(&Call, &[Op])>,
    ) -> Result<()> {
        let Some(balancer) = &mut self.balancer else { return Ok(()) };
        let site = call.map(|(call, _)| call.site);
        let add = |scenario: usize, time: f64| {
            if time > 0.0 {
                clocks.0[scenario] += time * speed_factors::<N>(&self.speedups, rank, site)[scenario];
            }
        };
        match call {
            Some((call, ops)) => balancer.enter(rank, call, ops, add),
            None => balancer.end_phase(rank, add),
        }
    }

    /// Turns the start of a send into the earliest that its message is there.
    #[inline]
    pub fn transmit(&mut self, clocks: &mut Clocks<N>, from: Rank, to: Rank, bytes: u64) {
        for network in self.networks.iter_mut().filter(|_| from != to) {
            clocks.0[network.scenario] = network.transmit(clocks.0[network.scenario], from, bytes);
        }
    }

    /// A long message travels only once its receive is posted.
    #[inline]
    pub fn await_posting(&self, arrival: &mut Clocks<N>, posted: Clocks<N>, bytes: u64) {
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
        arrival: Clocks<N>,
        posted: Option<Clocks<N>>,
        bytes: u64,
    ) -> Option<Clocks<N>> {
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
        mut ready: Clocks<N>,
        volume: Volume,
        members: usize,
    ) -> Clocks<N> {
        for network in &self.networks {
            ready.0[network.scenario] += network.collective(sites[0], volume, members);
        }
        sites.iter().fold(ready, |ends, site| ends.masked(&self.sites[site.index()].collectives))
    }

    /// When a call ends that began at `entry` and whose partners let it end at `ready`.
    #[inline]
    pub fn leave(&self, entry: Clocks<N>, mut ready: Clocks<N>, exit: &Exit) -> Clocks<N> {
        let mut factors = self.sites[exit.site.index()].own[usize::from(exit.talks)];
        for &(bytes, small) in &self.small {
            if exit.largest.is_some_and(|largest| largest <= bytes) {
                factors = std::array::from_fn(|at| factors[at] * small[at]);
            }
        }
        for network in
            self.networks.iter().filter(|_| transfers(self.run.function_at(exit.site).role, exit.talks))
        {
            // A call still costs its caller something when the data is there already.
            let at = network.scenario;
            ready.0[at] = ready.0[at].max(entry.0[at] + network.latency.min(exit.own.0 as f64));
        }
        ready.after(exit.unexplained).after_scaled(exit.own, &factors)
    }
}

/// What each scenario multiplies a stretch's length by.
#[inline]
fn speed_factors<const N: usize>(speedups: &[Speedup], rank: Rank, site: Option<SiteId>) -> [f64; N] {
    let mut factors = [1.0; N];
    for rule in speedups {
        if has_site(&rule.sites, site) && rule.ranks.as_ref().is_none_or(|ranks| ranks[rank.index()]) {
            factors[rule.scenario] /= rule.factor;
        }
    }
    factors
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
fn has_site(sites: &Option<Vec<bool>>, site: Option<SiteId>) -> bool {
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
