//! One rank's part of a schedule, with the tokens that keep its phases apart.
//!
//! A message may start once the one before it on each of its links has arrived. Only the receiver of
//! that one knows when, so it sends a token. That is much less waiting than a barrier after each phase.

use std::collections::{BTreeSet, HashMap};

use crate::schedule::{Message, Phase};
use crate::tree::Tree;

/// What a rank does in one phase.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Whose tokens to take before sending; a rank is listed once for each token.
    pub awaits: Vec<usize>,
    pub send: Option<Message>,
    pub receive: Option<Message>,
    /// Who gets a token once the receive is complete.
    pub releases: BTreeSet<usize>,
}

pub fn steps(tree: &Tree, phases: &[Phase], rank: usize) -> Vec<Step> {
    let mut steps = vec![Step::default(); phases.len()];
    // The phase and the receiver of each link's latest message.
    let mut latest = HashMap::new();
    // By (from, to): the latest phase for which a token passes. Tokens arrive in the order of the
    // phases, so one for a later phase stands for all before it.
    let mut told: HashMap<(usize, usize), usize> = HashMap::new();
    for (number, phase) in phases.iter().enumerate() {
        for message in phase {
            let route = tree.route(message.from, message.to);
            let before: BTreeSet<_> =
                route.filter_map(|link| latest.insert(link, (number, message.to))).collect();
            for &(earlier, receiver) in before.iter().rev().filter(|(_, receiver)| *receiver != message.from)
            {
                let pair = (receiver, message.from);
                if ![receiver, message.from].contains(&rank) || told.get(&pair) >= Some(&earlier) {
                    continue;
                }
                told.insert(pair, earlier);
                if receiver == rank {
                    steps[earlier].releases.insert(message.from);
                } else {
                    steps[number].awaits.push(receiver);
                }
            }
            if message.from == rank {
                steps[number].send = Some(message.clone());
            } else if message.to == rank {
                steps[number].receive = Some(message.clone());
            }
        }
    }
    steps
}
