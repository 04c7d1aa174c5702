//! Limits on counts and sums.

use std::time::Duration;

use pollster::block_on;
use serde_json::json;
use tulip_admission::{Action, AdmissionError, CallError, Gate, Limit, Resolution, Rule};
use tulip_core::Store;

use crate::{World, only, refund};

const HOUR: Duration = Duration::from_hours(1);

fn sum(max: u32) -> Limit {
    Limit::sum("total", max, |action| action.arg("amount"))
}

fn limited(limit: Limit) -> (World, Gate) {
    let world = World::new();
    let gate = world.gate(only(Rule::allow("all")).limit(limit));
    (world, gate)
}

#[test]
fn p4_parallel_calls_cannot_overshoot() {
    let world = World::new();
    std::thread::scope(|scope| {
        for order in 0..5 {
            let gate = world.gate(only(Rule::allow("all")).limit(sum(100)));
            let world = &world;
            scope.spawn(move || world.admit(&gate, refund(90).asset(order.to_string())));
        }
    });
    assert_eq!(world.effects(), 1);
}

#[test]
fn p5_a_negative_or_non_numeric_amount_is_denied_and_changes_no_total() {
    let (world, gate) = limited(sum(100).hold());
    world.admit(&gate, refund(100)).unwrap();
    for amount in [json!(-50), json!(-0.01), json!("5"), json!(null), json!([1]), json!(1e300)] {
        let Err(AdmissionError::Denied(decision)) = world.admit(&gate, refund(amount)) else {
            panic!()
        };
        assert_eq!(decision.limits, ["total".into()]);
    }
    world.held(&gate, refund(1e-30));
}

#[test]
fn p6_ten_tenths_are_exactly_one() {
    let (world, gate) = limited(sum(1));
    let ran = (0..11).map(|_| world.admit(&gate, refund(0.1)).is_ok());
    assert_eq!(Vec::from_iter(ran), [[true; 10].as_slice(), &[false]].concat());
}

#[test]
fn each_key_has_its_own_total() {
    let (world, gate) = limited(Limit::count("each", 1).per(|action| action.arg("amount")));
    let keys = [json!(7), json!(8), json!("7"), json!(null), json!({})];
    let ran = keys.map(|key| world.admit(&gate, refund(key)).is_ok());
    assert_eq!(ran, [true, true, false, false, false]);
}

#[test]
fn a_window_rolls_and_keeps_nothing_that_has_left_it() {
    let (world, gate) = limited(sum(100).window(HOUR * 2));
    let ran = |amount| world.admit(&gate, refund(amount)).is_ok();
    assert!((0..60).all(|_| ran(1)));
    world.clock.advance(HOUR);
    assert_eq!([41, 40, 1].map(ran), [false, true, false]);
    world.clock.advance(HOUR);
    assert_eq!([61, 60, 1].map(ran), [false, true, false]);
    assert_eq!(block_on(world.store.scan("limit-use/", None, 999)).unwrap().len(), 2);
}

#[test]
fn a_share_is_given_back_only_when_nothing_happened() {
    let (world, gate) = limited(sum(100));
    gate.admit_sync::<()>(refund(90), |_| Err(CallError::not_done("declined"))).unwrap_err();
    let Err(AdmissionError::InDoubt(doubt)) =
        gate.admit_sync::<()>(refund(90), |_| Err("lost".into()))
    else {
        panic!()
    };
    assert!(matches!(world.admit(&gate, refund(80)), Err(AdmissionError::Denied(_))));
    block_on(world.person("ann").resolve(&doubt.id, Resolution::NotDone)).unwrap();
    world.admit(&gate, refund(80).once(1)).unwrap();
    assert!(world.admit(&gate, refund(80).once(1)).unwrap().replayed);
    world.admit(&gate, refund(20)).unwrap();
}

#[test]
fn a_person_can_let_one_call_past_a_limit_that_holds() {
    let (world, gate) = limited(Limit::count("rate", 1).hold().approvers(["ann"]));
    let read = || Action::new("export").read_only();
    world.admit(&gate, read()).unwrap();
    let hold = world.held(&gate, read());
    assert_eq!(hold.requirements[0].rule, "rate");
    block_on(world.person("ann").approve(&hold.id)).unwrap();
    world.admit(&gate, read()).unwrap();
    world.held(&gate, read());
    assert_eq!(world.effects(), 2);
}

#[test]
fn an_approval_does_not_pass_a_limit_that_denies() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all")).limit(sum(100)));
    for amount in [60, 70] {
        block_on(world.person("ann").approve(&world.held(&gate, refund(amount)).id)).unwrap();
    }
    world.admit(&gate, refund(60)).unwrap();
    assert!(matches!(world.admit(&gate, refund(70)), Err(AdmissionError::Denied(_))));
}
