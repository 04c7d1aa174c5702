//! `once` keys, failure and doubt.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Waker};
use std::time::Duration;

use pollster::block_on;
use serde_json::json;
use tulip_admission::{
    Action, AdmissionError, ApprovalError, CallError, Doubt, Gate, Permit, Resolution, Rule,
};

use crate::{World, only, refund};

fn allowing() -> (World, Gate) {
    let world = World::new();
    let gate = world.gate(only(Rule::allow("all")));
    (world, gate)
}

fn lose_reply(gate: &Gate, action: Action) -> Doubt {
    match gate.admit_sync::<usize>(action, |_| Err("connection reset".into())) {
        Err(AdmissionError::InDoubt(doubt)) => *doubt,
        other => panic!("expected a doubt, got {other:?}"),
    }
}

#[test]
fn a_once_key_replays_its_result_and_refuses_other_arguments() {
    let (world, gate) = allowing();
    let first = world.admit(&gate, refund(5).once("o1")).unwrap();
    let held = world.gate(only(Rule::hold("all")));
    let again = world.admit(&held, refund(5).once("o1").scope("another")).unwrap();
    assert_eq!(
        [(first.value, first.replayed), (again.value, again.replayed)],
        [(1, false), (1, true)]
    );
    assert!(matches!(world.admit(&gate, refund(6).once("o1")), Err(AdmissionError::OnceKeyReused)));

    for new in [refund(5).once("o2"), Action::new("ship").once("o1"), refund(5), refund(5)] {
        assert!(!world.admit(&gate, new).unwrap().replayed);
    }
    assert_eq!(world.effects(), 5);
}

#[test]
fn a_once_key_has_one_idempotency_key_in_its_store_and_another_in_any_other() {
    let key = |world: &World, action| {
        let attempt = |permit: Permit| Err(CallError::not_done(permit.idempotency_key()));
        world
            .gate(only(Rule::allow("all")))
            .admit_sync::<()>(action, attempt)
            .unwrap_err()
            .to_string()
    };
    let (shop, other_shop) = (World::new(), World::new());
    assert_eq!(key(&shop, refund(5).once("o1")), key(&shop, refund(5).once("o1")));
    assert_ne!(key(&shop, refund(5).once("o1")), key(&other_shop, refund(5).once("o1")));
    assert_ne!(key(&shop, refund(5).once("o1")), key(&shop, refund(5).once("o2")));
    assert_ne!(key(&shop, refund(5)), key(&shop, refund(5)));
}

#[test]
fn an_effect_that_says_nothing_happened_frees_its_key() {
    let (world, gate) = allowing();
    let failed = gate.admit_sync::<()>(refund(5).once(1), |_| Err(CallError::not_done("declined")));
    assert_eq!(failed.unwrap_err().to_string(), "failed: declined");
    assert_eq!(world.admit(&gate, refund(6).once(1)).unwrap().value, 1);
}

#[test]
fn g18_a_retry_is_refused_until_the_doubt_is_resolved() {
    let (world, gate) = allowing();
    let doubt = lose_reply(&gate, refund(5));
    assert_eq!(block_on(gate.approvals().doubts()).unwrap(), std::slice::from_ref(&doubt));
    world.clock.advance(Duration::from_hours(999));
    for retry in [refund(5), refund(5).scope("another").principal("other"), refund(5).once(1)] {
        assert!(
            matches!(world.admit(&gate, retry), Err(AdmissionError::InDoubt(it)) if *it == doubt)
        );
    }

    let resolve = |name| block_on(world.person(name).resolve(&doubt.id, Resolution::NotDone));
    assert_eq!(resolve("app"), Err(ApprovalError::Requester));
    assert_eq!(resolve("ann"), Ok(()));
    // An old id never settles a later attempt.
    let later = lose_reply(&gate, refund(5));
    assert_eq!(resolve("ann"), Err(ApprovalError::NotFound));
    block_on(world.person("ann").resolve(&later.id, Resolution::NotDone)).unwrap();
    assert_eq!(world.admit(&gate, refund(5)).unwrap().value, 1);
}

#[test]
fn a_gate_with_no_store_still_refuses_a_blind_retry() {
    let gate = Gate::new(only(Rule::allow("all")).build().unwrap());
    let doubt = lose_reply(&gate, refund(5));
    assert!(matches!(gate.admit_sync(refund(5), |_| Ok(())), Err(AdmissionError::InDoubt(_))));
    block_on(gate.approvals().approver("ann").resolve(&doubt.id, Resolution::NotDone)).unwrap();
    gate.admit_sync(refund(5), |_| Ok(())).unwrap();
}

#[test]
fn a_doubt_resolved_as_done_is_never_run_again() {
    let (world, gate) = allowing();
    for (key, result) in [(1, Some(json!(77))), (2, None)] {
        let doubt = lose_reply(&gate, refund(5).once(key));
        block_on(world.person("ann").resolve(&doubt.id, Resolution::Done(result))).unwrap();
    }
    assert_eq!(world.admit(&gate, refund(5).once(1)).unwrap().value, 77);
    assert!(matches!(world.admit(&gate, refund(5).once(2)), Err(AdmissionError::AlreadyDone)));
    assert_eq!(world.effects(), 0);
}

#[test]
fn c6_a_dropped_or_panicking_effect_is_in_doubt_and_on_the_trail() {
    let (world, gate) = allowing();
    let mut admitting = Box::pin(gate.admit::<(), _>(refund(1), |_| pending()));
    assert!(admitting.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert!(matches!(world.admit(&gate, refund(1)), Err(AdmissionError::AlreadyRunning { .. })));
    drop(admitting);
    world.clock.advance(Duration::from_secs(1));
    catch_unwind(AssertUnwindSafe(|| gate.admit_sync::<()>(refund(2), |_| panic!()))).unwrap_err();

    let doubts = block_on(gate.approvals().doubts()).unwrap();
    assert_eq!(
        world.recorded("outcome"),
        [
            json!({"id": doubts[0].id, "decision": 2, "outcome": "in_doubt", "reason": "its caller stopped waiting for it"}),
            json!({"id": doubts[1].id, "decision": 5, "outcome": "in_doubt", "reason": "it panicked"}),
        ]
    );
}

#[test]
fn an_effect_that_finishes_after_being_resolved_as_not_done_is_not_repeated() {
    let (world, gate) = allowing();
    let slow = gate.admit_sync(refund(5).once(1), |_| {
        world.clock.advance(Duration::from_hours(1));
        let doubt = block_on(gate.approvals().doubts()).unwrap().remove(0);
        block_on(world.person("ann").resolve(&doubt.id, Resolution::NotDone)).unwrap();
        Ok(77_usize)
    });
    assert!(slow.unwrap().bookkeeping_error.is_some());
    assert_eq!(world.admit(&gate, refund(5).once(1)).unwrap().value, 77);
}

#[test]
fn a_read_is_recorded_but_never_claimed_or_in_doubt() {
    let (world, gate) = allowing();
    let read = || Action::new("balance").read_only();
    let outer = gate.admit_sync::<()>(read(), |_| {
        world.admit(&gate, read()).unwrap();
        Err("timed out".into())
    });
    assert!(matches!(outer, Err(AdmissionError::Failed(_))));
    assert_eq!(block_on(gate.approvals().doubts()).unwrap(), []);
    assert_eq!((world.recorded("decision").len(), world.recorded("outcome").len()), (2, 2));
}

#[test]
fn a_model_is_told_that_nothing_happened_only_when_that_is_known() {
    let (world, gate) = allowing();
    let told = |gate: &Gate, action| world.admit(gate, action).unwrap_err().for_model();
    lose_reply(&gate, refund(1));
    let doubt = told(&gate, refund(1)).unwrap();
    assert!(doubt.contains("may already have taken effect") && !doubt.contains("not run"));
    for rule in [Rule::hold("all"), Rule::deny("all")] {
        assert!(
            told(&world.gate(only(rule)), refund(2)).unwrap().starts_with("This call was not run.")
        );
    }
    assert_eq!(told(&Gate::new(gate.policy().clone()), refund(3).once(3)), None);
}

#[test]
fn a_result_too_large_to_store_is_not_replayed_and_its_effect_is_not_repeated() {
    let (_, gate) = allowing();
    let export = || gate.admit_sync(Action::new("export").once(1), |_| Ok("x".repeat(16 << 20)));
    assert_eq!(export().unwrap().value.len(), 16 << 20);
    assert!(matches!(export(), Err(AdmissionError::AlreadyDone)));
}
