use serde_json::{Value, json};
use tulip_causal::{CausalChain, CausalError, Event, Relation, Role, build_causal_chain};

use crate::chain;

#[test]
fn every_reference_vector_agrees() {
    let vectors: Vec<_> = include_str!("fixtures/vectors.jsonl").lines().collect();
    assert_eq!(vectors.len(), 40);
    for line in vectors {
        let vector: Value = serde_json::from_str(line).unwrap();
        let events: Vec<Event> = serde_json::from_value(vector["events"].clone()).unwrap();
        let summary = json!(build_causal_chain(events).unwrap().summary());
        for field in ["root_causes", "intermediates", "symptoms", "conflicts"] {
            assert_eq!(summary[field], vector[field], "{field} of {line}");
        }
    }
}

#[test]
fn a_cause_that_no_event_declares_is_the_root_and_is_listed() {
    let chain = chain(&[("bad deploy", "crash"), ("crash", "outage")]);
    let summary = chain.summary();
    assert_eq!((summary.root_causes, summary.undeclared), (vec!["bad deploy"], vec!["bad deploy"]));
}

#[test]
fn labels_that_differ_in_case_or_spacing_are_one_node_with_all_their_evidence() {
    let chain = build_causal_chain([
        Event::new("Outage").caused_by(" STRASSE\tclosed\r\n"),
        Event::new("Straße closed").evidence("a").confidence(0.9),
        Event::new("straße  closed").evidence("b").confidence(0.4),
    ])
    .unwrap();
    let node = chain.node("strasse closed").unwrap();
    assert_eq!(chain.nodes().len(), 2);
    assert_eq!(
        json!(node),
        json!({"label": "Straße closed", "declared": true, "evidence": ["a", "b"], "confidence": 0.4})
    );
}

#[test]
fn only_causal_links_classify_or_make_paths() {
    let mut chain = CausalChain::new();
    for relation in [Relation::Inhibits, Relation::Precedes, Relation::Correlates] {
        chain.link("a", relation, "b").unwrap();
    }
    assert_eq!(chain.summary().isolated, ["a", "b"]);
    assert_eq!(chain.path("a", "b"), Ok(None));
    chain.link("a", Relation::Causes, "b").unwrap();
    assert_eq!((chain.role("a"), chain.role("b")), (Ok(Role::RootCause), Ok(Role::Symptom)));
}

#[test]
fn a_symptom_has_only_its_own_roots_and_the_path_is_a_shortest_one() {
    let chain = chain(&[("a", "b"), ("b", "c"), ("c", "d"), ("b", "d"), ("x", "d"), ("y", "z")]);
    assert_eq!(chain.root_causes_of("D").unwrap(), ["a", "x"]);
    assert_eq!(chain.root_causes_of("a").unwrap(), [""; 0]);
    assert_eq!(chain.path("a", "d").unwrap().unwrap(), ["a", "b", "d"]);
    assert_eq!(chain.path("d", "a"), Ok(None));
    assert_eq!(chain.path("a", "q"), Err(CausalError::UnknownLabel("q".into())));
}

#[test]
fn a_bad_event_is_refused_and_changes_nothing() {
    let mut chain = chain(&[("a", "b")]);
    let before = chain.clone();
    assert_eq!(
        chain.add(Event::new("c").caused_by("a").caused_by(" ")),
        Err(CausalError::BlankLabel)
    );
    assert_eq!(chain.link("new", Relation::Causes, ""), Err(CausalError::BlankLabel));
    for confidence in [f64::NAN, -0.1, 1.5] {
        let error = chain.add(Event::new("c").confidence(confidence)).unwrap_err();
        assert!(error.to_string().starts_with("the confidence of \"c\""), "{error}");
    }
    assert_eq!(chain, before);
    let misspelt = serde_json::from_value::<Event>(json!({"label": "b", "cause": ["a"]}));
    assert!(misspelt.unwrap_err().to_string().contains("unknown field `cause`"));
}

#[test]
fn a_chain_a_million_events_deep_is_built_summarised_and_searched() {
    const DEPTH: usize = 1_000_000;
    let events = (1..DEPTH).map(|n| Event::new(n.to_string()).caused_by((n - 1).to_string()));
    let chain = build_causal_chain(events).unwrap();
    let summary = chain.summary();
    assert_eq!((summary.root_causes, summary.symptoms), (vec!["0"], vec!["999999"]));
    assert_eq!((summary.intermediates.len(), summary.conflicts), (DEPTH - 2, 0));
    assert_eq!(chain.root_causes_of("999999").unwrap(), ["0"]);
    assert_eq!(chain.path("0", "999999").unwrap().unwrap().len(), DEPTH);
}

#[test]
fn a_repeated_link_is_kept_once_and_a_conflict_is_found_however_many_causes_an_event_has() {
    let cause = |number| Event::new("hub").caused_by(format!("cause {}", number % 300));
    let mut chain = build_causal_chain((0..900).map(cause)).unwrap();
    assert_eq!(chain.links().len(), 300);
    for number in 0..300 {
        let conflicts = chain.link(&format!("Cause {number}"), Relation::Inhibits, "hub").unwrap();
        assert_eq!(conflicts.len(), 1);
    }
}
