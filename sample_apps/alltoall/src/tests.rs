//! Plays schedules through on paper, and holds them to the properties that they claim.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use proptest::prelude::*;

use crate::plan;
use crate::schedule::{Block, Phase, combining, direct};
use crate::tree::Tree;

fn tree(text: &str) -> Tree {
    text.parse().unwrap()
}

fn pairs(tree: &Tree) -> impl Iterator<Item = (usize, usize)> {
    let hosts = 0..tree.host_count();
    hosts
        .clone()
        .flat_map(move |from| hosts.clone().map(move |to| (from, to)))
        .filter(|(from, to)| from != to)
}

/// A block is only ever sent by the host that holds it, never leaves its destination, and ends there.
fn assert_each_block_arrives_once(tree: &Tree, phases: &[Phase]) {
    let mut holders: HashMap<Block, usize> =
        pairs(tree).map(|(source, destination)| (Block { source, destination }, source)).collect();
    for phase in phases {
        let moves =
            || phase.iter().flat_map(|message| message.blocks.iter().map(move |block| (message, block)));
        for (message, block) in moves() {
            assert_eq!(holders.remove(block), Some(message.from), "{message:?}");
            assert_ne!(message.from, block.destination);
        }
        holders.extend(moves().map(|(message, block)| (*block, message.to)));
    }
    assert!(holders.iter().all(|(block, &holder)| holder == block.destination), "{holders:?}");
}

fn assert_no_link_is_shared(tree: &Tree, phases: &[Phase]) {
    for phase in phases {
        let mut busy = HashSet::new();
        let mut links = phase.iter().flat_map(|message| tree.route(message.from, message.to));
        assert!(links.all(|link| busy.insert(link)), "{phase:?}");
    }
}

/// Each rank's tokens are taken in the order given, and a sender has heard of the arrival of the message
/// before its own on each link.
fn assert_tokens_keep_phases_apart(tree: &Tree, phases: &[Phase]) {
    let plans: Vec<_> = (0..tree.host_count()).map(|rank| plan::steps(tree, phases, rank)).collect();
    let mut under_way: HashMap<(usize, usize), VecDeque<usize>> = HashMap::new();
    let (mut heard, mut latest) = (HashMap::new(), HashMap::new());
    for (number, phase) in phases.iter().enumerate() {
        for message in phase {
            for &from in &plans[message.from][number].awaits {
                let token = under_way.entry((from, message.from)).or_default().pop_front();
                heard.insert((from, message.from), token.expect("a token that nobody has sent"));
            }
            for link in tree.route(message.from, message.to) {
                if let Some((earlier, receiver)) = latest.insert(link, (number, message.to)) {
                    assert!(receiver == message.from || heard[&(receiver, message.from)] >= earlier);
                }
            }
        }
        for (rank, plan) in plans.iter().enumerate() {
            plan[number]
                .releases
                .iter()
                .for_each(|&to| under_way.entry((rank, to)).or_default().push_back(number));
        }
    }
    assert!(under_way.values().all(VecDeque::is_empty), "tokens are left over");
}

fn assert_sound(tree: &Tree, phases: &[Phase]) {
    assert_each_block_arrives_once(tree, phases);
    assert_no_link_is_shared(tree, phases);
    assert_tokens_keep_phases_apart(tree, phases);
}

/// The most pairs whose routes share a link.
fn counted_bound(tree: &Tree) -> usize {
    let mut loads = HashMap::new();
    pairs(tree)
        .flat_map(|(from, to)| tree.route(from, to))
        .for_each(|link| *loads.entry(link).or_insert(0) += 1);
    loads.into_values().max().unwrap_or(0)
}

fn any_tree() -> impl Strategy<Value = String> {
    let hosts = (1..5usize).prop_map(|count| count.to_string());
    let port = hosts.prop_recursive(4, 8, 3, |port| {
        prop::collection::vec(port, 1..4).prop_map(|ports| format!("({})", ports.join(",")))
    });
    prop::collection::vec(port, 1..4).prop_map(|ports| ports.join(","))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn direct_is_sound_and_meets_the_bound_on_any_tree(text in any_tree()) {
        let tree = tree(&text);
        let phases = direct(&tree);
        assert_sound(&tree, &phases);
        prop_assert_eq!((phases.len(), tree.bound()), (counted_bound(&tree), counted_bound(&tree)));
    }

    #[test]
    fn combining_is_sound_on_every_tree_that_it_accepts(text in any_tree(), each in 1..4u32) {
        let equal = tree(&text.replace(|letter: char| letter.is_ascii_digit(), &format!("({each})")));
        for tree in [tree(&text), equal] {
            tree.equal_switches().inspect(|switches| assert_sound(&tree, &combining(switches)));
        }
    }
}

#[test]
fn combining_takes_the_time_of_its_formula() {
    for (k, m) in (2..=6).flat_map(|k| (1..=7).map(move |m| (k, m))) {
        let tree = tree(&vec![format!("({m})"); k].join(","));
        let phases = combining(&tree.equal_switches().unwrap());
        assert_sound(&tree, &phases);
        let longest = |phase: &Phase| phase.iter().map(|message| message.blocks.len()).max().unwrap();
        let bound = m * m * (k - 1);
        let expected = if k == 2 { (2 * m - 1, bound + m - 1) } else { (bound / m, bound) };
        assert_eq!((phases.len(), phases.iter().map(longest).sum()), expected, "{k} switches of {m}");
    }
}

#[test]
fn routes_climb_only_as_far_as_they_must() {
    let chain = tree("2,(2,(2))");
    assert_eq!(
        [(0, 1), (0, 2), (5, 0), (4, 5)].map(|(from, to)| chain.route(from, to).count()),
        [2, 3, 4, 2]
    );
    let (there, back): (HashSet<_>, HashSet<_>) = (chain.route(0, 5).collect(), chain.route(5, 0).collect());
    assert!(there.is_disjoint(&back));
    assert_eq!((chain.bound(), tree("4,(4)").bound(), tree("5").bound()), (8, 16, 4));
    let sizes: BTreeSet<_> = tree("1,(1,(6))").balanced_branches().iter().map(Vec::len).collect();
    assert_eq!(sizes, [1, 2].into());
}

#[test]
fn malformed_and_huge_trees_are_refused() {
    for text in
        ["", "0", "(4", "4)", "4),(4", "()", "4,,4", "4(4)", "-1", "513", "500,(13)", "18446744073709551615"]
    {
        assert!(text.parse::<Tree>().is_err(), "{text}");
    }
    assert!(tree("2,(2,(2,(2)))").equal_switches().is_none() && tree("3,(2)").equal_switches().is_none());
}
