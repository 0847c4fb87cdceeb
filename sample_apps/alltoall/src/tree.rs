//! A tree of switches whose leaves are the hosts, and the lower bound that its links set.

use std::ops::Range;
use std::str::FromStr;

/// A schedule has about N² messages, and every rank works it out whole.
pub const MOST_HOSTS: usize = 512;
const MOST_DEPTH: usize = 64;

/// A host or a switch. Hosts are numbered in the order written, so those below a node are a range.
#[derive(Clone, Debug)]
struct Node {
    hosts: Range<usize>,
    parent: Option<usize>,
    is_host: bool,
}

#[derive(Clone, Debug)]
pub struct Tree {
    /// The root comes first.
    nodes: Vec<Node>,
    /// By host.
    leaves: Vec<usize>,
}

/// One direction of the cable between a node and its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Up(usize),
    Down(usize),
}

/// Lists what hangs on the top switch: a number is that many hosts, and parentheses hold a further
/// switch. `4,(4)` is two cascaded switches, and `(2),(2),(2)` three below a fourth.
impl FromStr for Tree {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut tree =
            Self { nodes: vec![Node { hosts: 0..0, parent: None, is_host: false }], leaves: Vec::new() };
        let mut open = vec![0];
        let malformed = || "expected counts of hosts and switches in parentheses, such as 4,(4)".to_owned();
        for item in text.replace(' ', "").split(',') {
            let inner = item.trim_start_matches('(');
            let count = inner.trim_end_matches(')');
            let (opened, closed) = (item.len() - inner.len(), inner.len() - count.len());
            let count: usize = count.parse().ok().filter(|&count| count > 0).ok_or_else(malformed)?;
            if count > MOST_HOSTS - tree.host_count() || open.len() + opened > MOST_DEPTH {
                return Err(format!("the limits are {MOST_HOSTS} hosts and {MOST_DEPTH} levels of switches"));
            }
            for _ in 0..opened {
                open.push(tree.attach(&open, false));
            }
            for _ in 0..count {
                let host = tree.attach(&open, true);
                tree.leaves.push(host);
            }
            open.iter().for_each(|&switch| tree.nodes[switch].hosts.end = tree.leaves.len());
            open.truncate(open.len().checked_sub(closed).filter(|&left| left > 0).ok_or_else(malformed)?);
        }
        if open.len() == 1 { Ok(tree) } else { Err(malformed()) }
    }
}

impl Tree {
    fn attach(&mut self, open_switches: &[usize], is_host: bool) -> usize {
        let first = self.host_count();
        self.nodes.push(Node { hosts: first..first + 1, parent: open_switches.last().copied(), is_host });
        self.nodes.len() - 1
    }

    pub fn host_count(&self) -> usize {
        self.leaves.len()
    }

    /// The blocks that the busiest link carries each way: s(N - s), if it parts s hosts from the rest.
    pub fn bound(&self) -> usize {
        let load = |node: &Node| node.hosts.len() * (self.host_count() - node.hosts.len());
        self.nodes.iter().map(load).max().unwrap_or(0)
    }

    /// The links that a message takes.
    pub fn route(&self, from: usize, to: usize) -> impl Iterator<Item = Link> {
        let climb = move |host: usize, other: usize| {
            std::iter::successors(Some(self.leaves[host]), |&node| self.nodes[node].parent)
                .take_while(move |&node| !self.nodes[node].hosts.contains(&other))
        };
        climb(from, to).map(Link::Up).chain(climb(to, from).map(Link::Down))
    }

    /// The hosts behind each port of a switch that has at most half of them behind any one; largest first.
    pub fn balanced_branches(&self) -> Vec<Vec<usize>> {
        let count = self.host_count();
        let is_heavy_switch = |node: &Node| !node.is_host && 2 * node.hosts.len() > count;
        // The heavy switches form a chain down from the root, and a child comes after its parent.
        let center = self.nodes.iter().rposition(is_heavy_switch).unwrap_or(0);
        let below = self.nodes.iter().filter(|node| node.parent == Some(center));
        let mut branches: Vec<Vec<usize>> = below.map(|node| node.hosts.clone().collect()).collect();
        branches.push((0..count).filter(|host| !self.nodes[center].hosts.contains(host)).collect());
        branches.retain(|branch| !branch.is_empty());
        branches.sort_by_key(|branch| std::cmp::Reverse(branch.len()));
        branches
    }

    /// The hosts of each switch, if there are two or more such switches, all with as many hosts, and
    /// they meet in one point.
    pub fn equal_switches(&self) -> Option<Vec<Vec<usize>>> {
        let hosts_on = |switch| {
            let is_on_it = |&host: &usize| self.nodes[self.leaves[host]].parent == Some(switch);
            (0..self.host_count()).filter(is_on_it).collect::<Vec<_>>()
        };
        let switches: Vec<_> =
            (0..self.nodes.len()).map(hosts_on).filter(|hosts| !hosts.is_empty()).collect();
        let (each, count) = (switches.first()?.len(), self.host_count());
        let parts_one_switch =
            |node: &Node| node.is_host || [each, count - each, count].contains(&node.hosts.len());
        let are_equal = switches.len() > 1 && switches.iter().all(|hosts| hosts.len() == each);
        (are_equal && self.nodes.iter().all(parts_one_switch)).then_some(switches)
    }
}
