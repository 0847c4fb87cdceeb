//! A tree of switches, and what a run asks of its links.
//!
//! Links are full duplex and switches do not block, so a link that must carry b bytes one way sets a
//! lower bound of b / bandwidth on the time. `file` reads the tree, `loads` puts traffic on its links, and
//! `exchanges` finds that traffic in a trace.

mod exchanges;
mod file;
mod hostlist;
mod loads;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use self::file::{Speed, Switch};
use crate::analysis::{self, Progress, Selection};
use crate::files::input;
use crate::model::{Run, Trace};
use crate::summary::LinkReport;
use crate::wording::text::shortened;
use crate::{Error, Result, limits};

const MOST_LEVELS: u32 = limits::TOPOLOGY_LEVELS.most as u32;

/// Indexes [`Topology::nodes`]. It also stands for the link between a node and its parent.
type NodeId = u32;

/// A host or a switch.
struct Node {
    name: String,
    parent: Option<NodeId>,
    depth: u32,
    /// Of the link to its parent: in bytes per second if the topology has bandwidths, or else relative.
    speed: f64,
}

pub struct Topology {
    path: PathBuf,
    nodes: Vec<Node>,
    /// By name in lower case.
    hosts: FxHashMap<String, NodeId>,
    has_bandwidths: bool,
}

impl Topology {
    /// `bandwidth` is that of the fastest links whose `LinkSpeed` has no unit, and of those without one.
    pub fn read(path: &Path, bandwidth: Option<f64>) -> Result<Self> {
        Self::parse(path, &input::read_text(path, limits::TOPOLOGY)?, bandwidth)
    }

    fn parse(path: &Path, text: &str, bandwidth: Option<f64>) -> Result<Self> {
        let mut topology =
            Self { path: path.into(), nodes: Vec::new(), hosts: Default::default(), has_bandwidths: false };
        let built = file::parse(text).and_then(|switches| topology.build(&switches, bandwidth));
        built.map_err(|problem| Error::bad_input(path, problem))?;
        Ok(topology)
    }

    fn build(&mut self, switches: &[Switch], bandwidth: Option<f64>) -> Result<(), String> {
        let mut by_name = FxHashMap::default();
        for switch in switches {
            if let Some(earlier) = by_name.insert(&switch.name, self.add_node(&switch.name)) {
                let first = switches[earlier as usize].line;
                return Err(format!(
                    "line {}: switch {} is already defined on line {first}",
                    switch.line, switch.name
                ));
            }
        }
        let speeds = self.speeds(switches, bandwidth)?;
        for ((parent, switch), speed) in (0..).zip(switches).zip(speeds) {
            let at_line = |problem| format!("line {}: {problem}", switch.line);
            for name in &switch.switches {
                let undefined = || {
                    at_line(format!("switch {name} has no line of its own; add SwitchName={name} Nodes=..."))
                };
                self.connect(*by_name.get(name).ok_or_else(undefined)?, parent, speed).map_err(at_line)?;
            }
            for name in &switch.hosts {
                let host =
                    self.hosts.get(&name.to_lowercase()).copied().unwrap_or_else(|| self.add_node(name));
                self.hosts.insert(name.to_lowercase(), host);
                self.connect(host, parent, speed).map_err(at_line)?;
            }
        }
        for node in 0..self.nodes.len() {
            let depth = self.upward(node as NodeId).take(MOST_LEVELS as usize + 1).count() as u32;
            if depth > MOST_LEVELS {
                return Err(format!(
                    "{} lies below more than {MOST_LEVELS} levels of switches",
                    self.nodes[node].name
                ));
            }
            self.nodes[node].depth = depth;
        }
        Ok(())
    }

    fn add_node(&mut self, name: &str) -> NodeId {
        self.nodes.push(Node { name: name.into(), parent: None, depth: 0, speed: 1.0 });
        self.nodes.len() as NodeId - 1
    }

    /// Each switch's. Where bandwidths are unknown, the fastest is 1.
    fn speeds(&mut self, switches: &[Switch], bandwidth: Option<f64>) -> Result<Vec<f64>, String> {
        let has_unit = |switch: &Switch| matches!(switch.speed, Speed::BytesPerSecond(_));
        self.has_bandwidths = bandwidth.is_some() || switches.iter().any(has_unit);
        let without = switches.iter().find(|switch| !has_unit(switch));
        if let Some(Switch { line, name, .. }) =
            without.filter(|_| self.has_bandwidths && bandwidth.is_none())
        {
            return Err(format!(
                "line {line}: switch {name} has no LinkSpeed with a unit, as others do; give it one, or pass --link-bandwidth"
            ));
        }
        let relative = |switch: &Switch| if let Speed::Relative(speed) = switch.speed { speed } else { 0.0 };
        let (fastest, bandwidth) =
            (switches.iter().map(relative).fold(0.0, f64::max), bandwidth.unwrap_or(1.0));
        let speed = |switch: &Switch| match switch.speed {
            Speed::Unstated => bandwidth,
            Speed::Relative(speed) => bandwidth * speed / fastest,
            Speed::BytesPerSecond(speed) => speed,
        };
        Ok(switches.iter().map(speed).collect())
    }

    fn connect(&mut self, child: NodeId, parent: NodeId, speed: f64) -> Result<(), String> {
        let above: Vec<NodeId> = self.upward(parent).take(MOST_LEVELS as usize).collect();
        if let Some(end) = above.iter().position(|&node| node == child) {
            let names: Vec<&str> =
                above[..=end].iter().rev().chain([&child]).map(|&node| self.name(node)).collect();
            return Err(format!(
                "the switches form a loop, {}; list each only below the one above it",
                names.join(" - ")
            ));
        }
        if let Some(other) = self.nodes[child as usize].parent.filter(|&other| other != parent) {
            return Err(format!(
                "{} hangs on both {} and {}, which makes a loop; keep one of parallel paths, with the LinkSpeed of all",
                self.name(child),
                self.name(other),
                self.name(parent)
            ));
        }
        let node = &mut self.nodes[child as usize];
        (node.parent, node.speed) = (Some(parent), speed);
        Ok(())
    }

    fn name(&self, node: NodeId) -> &str {
        &self.nodes[node as usize].name
    }

    /// A node and those above it.
    fn upward(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| self.nodes[node as usize].parent)
    }

    /// Each of the run's hosts in the tree. Either name may have a domain that the other lacks.
    fn locate(&self, run: &Run) -> Result<Vec<NodeId>> {
        let refuse = |problem: String| Error::bad_input(&self.path, problem);
        if run.hosts.is_empty() {
            return Err(refuse(
                "the trace does not say on which hosts its ranks ran, so no topology applies".into(),
            ));
        }
        let mut by_short_name: FxHashMap<&str, Option<NodeId>> = FxHashMap::default();
        for (name, &node) in &self.hosts {
            if let Some((short, _)) = name.split_once('.') {
                by_short_name.entry(short).and_modify(|ambiguous| *ambiguous = None).or_insert(Some(node));
            }
        }
        let find = |name: &str| {
            let name = name.to_lowercase();
            let other_form = match name.split_once('.') {
                Some((short, _)) => self.hosts.get(short).copied(),
                None => by_short_name.get(name.as_str()).copied().flatten(),
            };
            self.hosts.get(&name).copied().or(other_form)
        };
        let lacking: Vec<&str> =
            run.hosts.iter().map(|host| host.name.as_str()).filter(|name| find(name).is_none()).collect();
        if !lacking.is_empty() {
            let (noun, them) = if lacking.len() == 1 { ("host", "it") } else { ("hosts", "them") };
            let names = lacking.join(", ");
            return Err(refuse(format!(
                "it lacks the run's {noun} {}; add {them} to a switch's Nodes",
                shortened(&names, 300)
            )));
        }
        let nodes: Vec<NodeId> = run.hosts.iter().filter_map(|host| find(&host.name)).collect();
        match nodes.iter().find(|&&node| self.upward(node).last() != self.upward(nodes[0]).last()) {
            Some(&apart) => Err(refuse(format!(
                "no switch joins the hosts {} and {}; list their switches in the Switches of another",
                self.name(nodes[0]),
                self.name(apart)
            ))),
            None => Ok(nodes),
        }
    }

    /// The bytes on each link and each exchange against its bound. It takes a pass over the trace, and
    /// covers all ranks whatever `selection` says, since they share the links.
    pub fn measure(
        &self,
        trace: &dyn Trace,
        selection: &Selection,
        progress: &dyn Progress,
    ) -> Result<LinkReport> {
        let mut exchanges = exchanges::Exchanges::new(self, trace.run(), selection)?;
        analysis::resolve(trace, &Selection::default(), &mut exchanges, progress)?;
        Ok(exchanges.finish())
    }
}
