//! What goes on the trail, and what never does.

use std::io::read_to_string;

use pollster::block_on;
use serde_json::json;
use tulip_admission::{Action, Rule};
use tulip_core::Store;

use crate::{World, only, refund};

#[test]
fn the_decision_comes_before_the_effect_and_the_outcome_links_to_it() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("large").reason("Ask first.")));
    let action = refund(500).asset("o1").label("Payment").fact("status", "paid").scope("job-7");
    let hold = world.held(&gate, action.clone());
    block_on(world.person("ann").via("sso").approve(&hold.id)).unwrap();
    let seen = gate.admit_sync(action, |permit| {
        Ok((world.recorded("decision").remove(1), permit.idempotency_key().to_owned()))
    });

    let (decision, key) = seen.unwrap().value;
    let id = &decision["id"];
    let action = json!({
        "name": "refund", "args": {"amount": 500}, "asset": "o1", "labels": ["payment"],
        "blast_radius": 1, "facts": {"status": "paid"}, "principal": "app", "scope": "job-7",
    });
    let expected = json!({
        "action": action, "verdict": "hold", "rules": ["large"], "reason": "Ask first.",
        "policy": gate.policy().digest(), "result": "admitted", "id": id, "key": key,
        "hold": {"id": hold.id, "expires": hold.expires, "approved_by": ["ann"]},
    });
    assert_eq!(decision, expected);
    assert_eq!(
        world.recorded("vote"),
        [json!({"id": hold.id, "by": "ann", "via": "sso", "choice": "approve"})]
    );
    assert_eq!(world.recorded("outcome"), [json!({"id": id, "decision": 4, "outcome": "done"})]);
}

#[test]
fn a_secret_reaches_neither_the_trail_nor_the_store_nor_an_error() {
    let world = World::new();
    let rules = only(Rule::hold("all"))
        .rule(Rule::deny("typed").label("typed").when(|a| Ok(a.arg::<u32>("password")? > 0)));
    let gate = world.gate(rules);
    let args =
        json!({"card": "4111-SECRET", "password": "pw-SECRET", "to": {"apiKey": ["SECRET-3"]}});
    let action = Action::new("pay").args(&args).unwrap().secret("Card");
    let action = action.once("card 4111-SECRET").asset("4111-SECRET").fact("token", "SECRET-4");

    let hold = world.held(&gate, action.clone());
    block_on(world.person("ann").approve(&hold.id)).unwrap();
    let doubt = gate.admit_sync::<()>(action.clone(), |_| Err("4111-SECRET was refused".into()));
    let denial = world.admit(&gate, action.clone().label("typed"));

    let stored = block_on(world.store.scan("", None, 99)).unwrap();
    let stored = stored.iter().map(|record| String::from_utf8_lossy(&record.value));
    let trail = read_to_string(world.trail.export().unwrap()).unwrap();
    let all =
        format!("{hold:?} {doubt:?} {denial:?} {action:?} {trail} {}", String::from_iter(stored));
    assert!(!all.contains("SECRET") && all.contains("[redacted] was refused"), "{all}");
}

#[test]
fn no_id_on_the_trail_can_be_worked_out_from_the_arguments() {
    let id = || {
        let world = World::new();
        world.held(&world.gate(only(Rule::hold("all"))), refund(1234).secret("amount")).id
    };
    assert_ne!(id()[..12], id()[..12]);
}

#[test]
fn an_error_gives_away_no_secret_fact_and_no_secret_that_it_escapes() {
    let world = World::new();
    let rules = only(Rule::deny("fact").when(|a| Ok(a.known_fact::<u32>("token")? > 0)))
        .rule(Rule::deny("argument").when(|a| Ok(a.arg::<u32>("password")? > 0)));
    let action = Action::new("pay").args(&json!({"password": "SECRET\"1"})).unwrap();
    let denial = world.admit(&world.gate(rules), action.fact("token", "SECRET-2")).unwrap_err();
    let all = format!("{denial} {}", read_to_string(world.trail.export().unwrap()).unwrap());
    assert!(!all.contains("SECRET") && all.contains("unusable"), "{all}");
}

#[test]
fn a_denial_is_recorded_however_much_its_errors_quote() {
    let world = World::new();
    let reads = |name| Rule::allow(name).when(|a| Ok(a.arg::<u32>("amount")? > 0));
    let gate = world.gate(only(reads("one")).rule(reads("two")));
    let denial = world.admit(&gate, refund("9".repeat(6 << 20))).unwrap_err();
    assert!(denial.decision().unwrap().reason.len() < 10_000);
    assert_eq!(world.recorded("decision").len(), 1);
}
