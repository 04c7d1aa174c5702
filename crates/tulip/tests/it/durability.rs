//! What is synced when, and what happens when the store or the trail fails.

use serde_json::json;
use tulip::agent::AgentErrorKind;
use tulip::prelude::*;

use crate::desk::{BYE, Desk, Refund, block_on};
use crate::watch::{Watch, Watched};

fn refund(amount: u32) -> Action {
    Action::new("refund").args(&json!({ "amount": amount })).unwrap().once(amount)
}

const TWO_SYNCS_THEN_NONE: [&str; 3] = ["store sync", "trail sync", "effect"];

#[test]
fn admit_awaits_two_syncs_before_an_effect_and_none_after() {
    let (desk, watch) = (Desk::new(), Watch::default());
    let gate = watch.gate(&desk.state());
    let admit = |amount| {
        gate.admit_sync(refund(amount), |_| {
            watch.effect();
            Ok(())
        })
    };
    admit(20).unwrap();
    assert_eq!(watch.take(), TWO_SYNCS_THEN_NONE);

    let Err(AdmissionError::Held(hold)) = admit(500) else { panic!() };
    block_on(desk.person("ann").approve(&hold.id)).unwrap();
    watch.take();
    admit(500).unwrap();
    assert_eq!(watch.take(), TWO_SYNCS_THEN_NONE);
}

#[test]
fn a_whole_run_syncs_twice_before_a_gated_effect_and_its_journal_is_durable_before_any() {
    let (desk, other, watch) = (Desk::new(), Desk::new(), Watch::default());
    let steps = |gate: Option<Gate>| {
        let noted = watch.clone();
        let tool = effect_tool("refund", "", async move |_: Refund, _| {
            noted.effect();
            Ok(())
        });
        let agent = Agent::builder(desk.asks(&[20]).ends().model.clone());
        let agent = match gate {
            Some(gate) => agent.tool(gate_tool(tool, &gate)),
            None => agent.tool(tool.ungated()),
        };
        let agent = agent.store(Watched(watch.clone(), desk.state().store())).build().unwrap();
        assert_eq!(agent.run_sync("Refund it.").unwrap().answer(), Some(BYE));
        watch.take()
    };
    assert_eq!(steps(Some(watch.gate(&desk.state()))), TWO_SYNCS_THEN_NONE);
    assert_eq!(steps(None), ["store sync", "effect"]);
    // A gate with a store of its own cannot sync the journal for the agent.
    assert_eq!(steps(Some(other.gate())), ["store sync", "effect"]);
}

#[test]
fn g17_while_the_store_or_the_trail_fails_nothing_runs_and_the_approval_is_kept() {
    let (desk, watch) = (Desk::new(), Watch::default());
    let gate = watch.gate(&desk.state());
    let effects = std::cell::Cell::new(0);
    let admit = || gate.admit_sync(refund(500), |_| Ok(effects.replace(effects.get() + 1)));
    let Err(AdmissionError::Held(hold)) = admit() else { panic!() };

    let ann = gate.approvals().approver("ann");
    for write in [0, 1] {
        watch.fail(write, 1);
        assert!(block_on(ann.approve(&hold.id)).is_err());
        assert!(matches!(admit(), Err(AdmissionError::Held(_))));
    }
    block_on(ann.approve(&hold.id)).unwrap();
    for write in [0, 1] {
        watch.fail(write, 1);
        assert!(matches!(admit(), Err(AdmissionError::Unavailable(_))));
    }
    assert_eq!(effects.get(), 0);

    // Once it has run, a failure to note that is no refusal.
    watch.fail(2, 2);
    assert!(admit().unwrap().bookkeeping_error.is_some());
    assert!(matches!(admit(), Err(AdmissionError::AlreadyRunning { .. })));
    assert_eq!(effects.get(), 1);
}

#[test]
fn g17_a_run_survives_the_failure_of_any_one_write_and_pays_exactly_once() {
    let mut errors = Vec::new();
    for failing in 0..12 {
        let (desk, watch) = (Desk::new(), Watch::default());
        let paused = desk.asks(&[500]).ends().ends().go("Refund it.");
        desk.approve(&paused, 0);
        let agent = Agent::builder(desk.model.clone())
            .tool(gate_tool(desk.tool(), &watch.gate(&desk.state())))
            .store(Watched(watch.clone(), desk.state().store()));
        let agent = agent.build().unwrap();

        watch.fail(failing, 1);
        if let Err(error) = block_on(agent.resume(&paused.run)) {
            errors.push(matches!(error.kind, AgentErrorKind::Gate { .. }));
        }
        watch.fail(0, 0);
        let result = block_on(agent.resume(&paused.run)).unwrap();
        assert_eq!((result.answer(), desk.paid()), (Some(BYE), vec![500]), "write {failing}");
    }
    assert!(errors.contains(&true) && errors.contains(&false), "{errors:?}");
}

#[test]
fn an_effect_whose_lease_runs_out_while_it_is_being_recorded_does_not_start() {
    let (desk, watch) = (Desk::new(), Watch::default());
    let clock = desk.clock.clone();
    watch.before_write(move |_| clock.advance(std::time::Duration::from_mins(3)));
    let gate = watch.gate_builder(&desk.state()).clock(desk.clock.clone()).build();
    let stalled = gate.admit_sync::<()>(refund(20), |_| panic!("it started"));
    assert!(matches!(stalled, Err(AdmissionError::Unavailable(_))));
    assert!(!desk.gate().admit_sync(refund(20), |_| Ok(())).unwrap().replayed);
}
