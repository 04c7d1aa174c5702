use serde_json::json;
use tulip_causal::{CausalChain, Event, Relation};

use crate::chain;

#[test]
fn a_chain_round_trips_through_serde() {
    let mut chain = chain(&[("a", "b")]);
    chain.add(Event::new("c").inhibited_by("b").evidence("log").confidence(0.1)).unwrap();
    chain.link("c", Relation::Correlates, "a").unwrap();
    let read: CausalChain = serde_json::from_str(&serde_json::to_string(&chain).unwrap()).unwrap();
    assert_eq!(read, chain);
    assert_eq!(read.summary(), chain.summary());
}

#[test]
fn a_stored_chain_of_another_version_or_with_a_dangling_link_is_refused() {
    let error = |json| serde_json::from_value::<CausalChain>(json).unwrap_err().to_string();
    assert!(error(json!({"version": 2, "nodes": [], "links": []})).contains("version 2"));
    let link = json!({"from": "a", "relation": "causes", "to": "b"});
    assert!(error(json!({"version": 1, "nodes": [], "links": [link]})).contains("labelled \"a\""));
}

#[test]
fn a_label_stays_text_in_both_diagrams() {
    let chain = chain(&[("a\"]\nclick n0 <b>`#1;", "end\\\" -> x &lt;\u{1b}")]);
    assert_eq!(
        chain.to_mermaid(),
        r#"flowchart TD
    n0(["end#92;#34; -#62; x #38;lt#59; "])
    n1{{"a#34;#93; click n0 #60;b#62;#96;#35;1#59;"}}
    style n1 stroke-dasharray: 4
    n1 --> n0
"#
    );
    assert_eq!(
        chain.to_dot(),
        r#"digraph causal_chain {
    n0 [label="end\\\" -> x &amp;lt; ", shape=ellipse];
    n1 [label="a\"] click n0 <b>`#1;", shape=hexagon, style=dashed];
    n1 -> n0;
}
"#
    );
}
