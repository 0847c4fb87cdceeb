//! Puts traffic on links: a message on each link of its route, and a collective as the least that any
//! algorithm must send.

use rustc_hash::FxHashMap;

use super::{NodeId, Topology};
use crate::network::gifts::Pattern;

/// One direction of the link between a node and its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    node: NodeId,
    is_upward: bool,
}

pub type Loads = FxHashMap<Link, u64>;

pub fn add(loads: &mut Loads, link: Link, bytes: u64) {
    let load = loads.entry(link).or_default();
    *load = load.saturating_add(bytes);
}

/// What lies below a node, of those who give and get one and the same set of data.
#[derive(Clone, Copy, Default)]
struct Side {
    givers: u64,
    bytes: u128,
    receivers: u64,
}

impl Topology {
    pub(super) fn ends(&self, link: Link) -> (String, String) {
        let (below, above) = (link.node, self.nodes[link.node as usize].parent.unwrap_or(link.node));
        let (from, to) = if link.is_upward { (below, above) } else { (above, below) };
        (self.name(from).into(), self.name(to).into())
    }

    pub(super) fn speed(&self, link: Link) -> f64 {
        self.nodes[link.node as usize].speed
    }

    /// In seconds if the topology has bandwidths.
    pub(super) fn cost(&self, link: Link, bytes: u64) -> f64 {
        bytes as f64 / self.speed(link)
    }

    /// The costliest first. Of equals, those nearest the top come first.
    pub(super) fn by_cost(
        &self,
        &(one, its): &(Link, u64),
        &(other, others): &(Link, u64),
    ) -> std::cmp::Ordering {
        let place = |link: Link| (self.nodes[link.node as usize].depth, link);
        self.cost(other, others).total_cmp(&self.cost(one, its)).then(place(one).cmp(&place(other)))
    }

    pub(super) fn load_route(&self, loads: &mut Loads, mut from: NodeId, mut to: NodeId, bytes: u64) {
        while from != to {
            let is_upward = self.nodes[from as usize].depth >= self.nodes[to as usize].depth;
            let end = if is_upward { &mut from } else { &mut to };
            add(loads, Link { node: *end, is_upward }, bytes);
            let Some(parent) = self.nodes[*end as usize].parent else { return };
            *end = parent;
        }
    }

    /// Each giver has its bytes for each receiver. Copies can be made beyond a link, and reductions before it.
    pub(super) fn load_gifts(
        &self,
        loads: &mut Loads,
        pattern: Pattern,
        givers: impl Iterator<Item = (NodeId, u64)>,
        receivers: impl Iterator<Item = NodeId>,
    ) {
        let (mut sides, mut all): (FxHashMap<NodeId, Side>, Side) = Default::default();
        let givers =
            givers.map(|(host, bytes)| (host, Side { givers: 1, bytes: bytes.into(), receivers: 0 }));
        for (host, own) in
            givers.chain(receivers.map(|host| (host, Side { receivers: 1, ..Side::default() })))
        {
            let join = |side: &mut Side| {
                (side.givers, side.bytes) = (side.givers + own.givers, side.bytes + own.bytes);
                side.receivers += own.receivers;
            };
            join(&mut all);
            self.upward(host).for_each(|node| join(sides.entry(node).or_default()));
        }
        for (node, below) in sides {
            let beyond = Side {
                givers: all.givers - below.givers,
                bytes: all.bytes - below.bytes,
                receivers: all.receivers - below.receivers,
            };
            for (from, to, is_upward) in [(below, beyond, true), (beyond, below, false)] {
                let each = if pattern.is_combined {
                    from.bytes / u128::from(from.givers.max(1))
                } else {
                    from.bytes
                };
                let bytes =
                    each * u128::from(if pattern.is_copied { to.receivers.min(1) } else { to.receivers });
                let bytes = bytes.try_into().unwrap_or(u64::MAX);
                // Another set of receivers may be served by the same copy.
                match pattern.is_copied {
                    _ if bytes == 0 => {}
                    true => {
                        _ = loads
                            .entry(Link { node, is_upward })
                            .and_modify(|load| *load = bytes.max(*load))
                            .or_insert(bytes)
                    }
                    false => add(loads, Link { node, is_upward }, bytes),
                }
            }
        }
    }
}
