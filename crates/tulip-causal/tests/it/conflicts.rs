use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tulip_causal::{CausalChain, Conflict, Relation};

use crate::chain;

fn cycle(labels: &[&str]) -> Conflict {
    Conflict::Cycle { labels: labels.iter().map(|label| (*label).to_owned()).collect() }
}

#[test]
fn each_strongly_connected_component_is_one_conflict() {
    let chain = chain(&[("b", "a"), ("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("e", "e")]);
    assert_eq!(chain.conflicts(), [cycle(&["a", "b", "c"]), cycle(&["e"])]);
    assert_eq!(chain.summary().conflicts, 2);
}

#[test]
fn a_link_reports_the_conflict_that_it_creates_once() {
    let mut chain = chain(&[("a", "b"), ("b", "c")]);
    assert_eq!(chain.link("c", Relation::Inhibits, "b").unwrap(), []);
    let opposed = Conflict::CausesAndInhibits { from: "a".into(), to: "b".into() };
    assert_eq!(chain.link("A", Relation::Inhibits, "b").unwrap(), [opposed]);
    assert_eq!(chain.link("c", Relation::Causes, "a").unwrap(), [cycle(&["b", "c", "a"])]);
    assert_eq!(chain.link("c", Relation::Causes, "a").unwrap(), []);
    assert_eq!(chain.conflicts().len(), 2);
}

#[test]
fn a_deep_chain_can_be_linked_from_either_end_and_closed_into_a_cycle() {
    let mut chain = CausalChain::new();
    for n in (25_000..50_000).chain((0..25_000).rev()) {
        let conflicts = chain.link(&n.to_string(), Relation::Causes, &(n + 1).to_string());
        assert_eq!(conflicts.unwrap(), []);
    }
    let conflicts = chain.link("50000", Relation::Causes, "0").unwrap();
    assert!(matches!(&conflicts[..], [Conflict::Cycle { labels }] if labels.len() == 50_001));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_link_reports_every_conflict_that_is_new_and_none_that_is_not_there(
        links in prop::collection::vec((0..7u8, prop::bool::weighted(0.8), 0..7u8), 0..16),
    ) {
        let mut chain = CausalChain::new();
        for (from, causes, to) in links {
            let relation = if causes { Relation::Causes } else { Relation::Inhibits };
            let before = chain.conflicts();
            let reported = chain.link(&from.to_string(), relation, &to.to_string()).unwrap();
            let after = chain.conflicts();
            prop_assert!(after.iter().all(|c| before.contains(c) || reported.contains(c)));
            prop_assert!(reported.iter().all(|c| after.contains(c) || from == to));
        }
    }
}
