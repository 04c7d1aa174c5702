//! Holds inside a run, across restarts.

use std::time::Duration;

use serde_json::json;
use tulip::admission::{ApprovalError, HoldStatus};
use tulip::agent::{AgentErrorKind, PendingKind};
use tulip::prelude::*;

use crate::desk::{BYE, Desk, Refund, block_on, each_way, refund_policy, told};

#[test]
fn g1_an_allowed_call_and_a_held_one_each_run_once_with_their_own_result() {
    for amounts in [[20, 500], [500, 20]] {
        each_way(|desk| {
            let paused = desk.asks(&amounts).ends().go("Refund both.");
            assert_eq!((desk.paid(), paused.pending()[0].kind), (vec![20], PendingKind::Held));
            desk.approve(&paused, 0);
            let result = desk.resume(&paused);
            assert_eq!(told(&result), amounts.map(|amount| format!("refunded {amount}")));
            assert_eq!((desk.paid(), result.answer()), (vec![20, 500], Some(BYE)));
        });
    }
}

#[test]
fn g2_three_holds_are_all_listed_and_each_decision_touches_only_its_call() {
    each_way(|desk| {
        let paused = desk.asks(&[200, 300, 400]).ends().go("Refund all three.");
        let ids =
            |result: &RunResult| Vec::from_iter(result.pending().iter().map(|it| it.id.clone()));
        let [first, second, _] = ids(&paused).try_into().unwrap();
        assert_eq!(block_on(desk.gate().approvals().pending()).unwrap().len(), 3);

        desk.approve(&paused, 2);
        assert_eq!(
            (ids(&desk.resume(&paused)), desk.paid()),
            (vec![first.clone(), second], vec![400])
        );
        block_on(desk.person("bob").reject(&first, "No.")).unwrap();
        desk.approve(&paused, 1);
        let rejected = "This call was not run. It was rejected by bob: No.";
        assert_eq!(told(&desk.resume(&paused)), [rejected, "refunded 300", "refunded 400"]);
        assert_eq!(desk.paid(), [400, 300]);
    });
}

#[test]
fn g3_resuming_again_or_talking_on_repeats_nothing() {
    each_way(|desk| {
        let paused = desk.asks(&[500]).ends().ends().asks(&[500]).go("Refund it.");
        desk.approve(&paused, 0);
        let finished = desk.resume(&paused);
        assert_eq!(desk.resume(&paused), finished);
        assert_eq!(desk.go(Input::follow_up(&paused.run, "Thanks.")).answer(), Some(BYE));
        let asked_again = desk.go(Input::follow_up(&paused.run, "Once more."));
        assert_ne!(asked_again.pending()[0].id, paused.pending()[0].id);
        assert_eq!(desk.paid(), [500]);
    });
}

#[test]
fn g4_resuming_before_a_decision_changes_nothing() {
    each_way(|desk| {
        let paused = desk.asks(&[500]).ends().go("Refund it.");
        assert_eq!([desk.resume(&paused), desk.resume(&paused)], [paused.clone(), paused.clone()]);
        let follow_up = desk.try_go(Input::follow_up(&paused.run, "Hurry up."));
        assert!(matches!(follow_up.unwrap_err().kind, AgentErrorKind::Unfinished));
        assert_eq!((desk.model.requests(), desk.decisions()), (1, vec!["held".into()]));
        assert_eq!(block_on(desk.agent().unfinished()).unwrap()[0].pending, paused.pending());
    });
}

#[test]
fn g5_a_rejected_call_that_is_repeated_is_refused_and_nobody_is_asked_again() {
    each_way(|desk| {
        let paused = desk.asks(&[500]).asks(&[500]).ends().go("Refund it.");
        block_on(desk.person("ann").reject(&paused.pending()[0].id, "Not ours.")).unwrap();
        let refusal = "This call was not run. It was rejected by ann: Not ours.";
        assert_eq!(told(&desk.resume(&paused)), [refusal; 2]);
        assert_eq!(desk.decisions(), ["held", "rejected", "rejected"]);
        assert_eq!(block_on(desk.agent().unfinished()).unwrap(), []);
    });
}

#[test]
fn g6_another_run_gets_a_hold_of_its_own() {
    each_way(|desk| {
        let first = desk.asks(&[500]).go("Refund it.");
        desk.approve(&first, 0);
        let second = desk.asks(&[500]).go("Refund it.");
        assert_ne!(second.pending()[0].id, first.pending()[0].id);
        assert_eq!(desk.paid(), [0; 0]);
    });
}

#[test]
fn one_approval_runs_one_of_two_identical_calls() {
    each_way(|desk| {
        let paused = desk.asks(&[500, 500]).go("Refund it twice.");
        desk.approve(&paused, 1);
        assert_eq!((desk.resume(&paused).pending().len(), desk.paid()), (1, vec![500]));
    });
}

#[test]
fn g10_an_agent_cannot_approve_its_own_call() {
    each_way(|desk| {
        desk.policy = ControlPolicy::builder();
        let paused = desk.asks(&[5]).go("Refund it.");
        let own = block_on(desk.person("Agent").approve(&paused.pending()[0].id));
        assert_eq!(own, Err(ApprovalError::Requester));
        assert_eq!(desk.resume(&paused), paused);
    });
}

#[test]
fn g11_a_call_whose_approval_has_expired_is_refused() {
    each_way(|desk| {
        let paused = desk.asks(&[500, 600]).ends().go("Refund both.");
        desk.approve(&paused, 0);
        desk.clock.advance(Duration::from_hours(24));
        let refusal = "This call was not run. Its request for approval is expired.";
        assert_eq!(told(&desk.resume(&paused)), [refusal; 2]);
        assert_eq!(desk.paid(), [0; 0]);
    });
}

#[test]
fn g12_a_new_denial_beats_an_approval_and_a_rejection_beats_a_looser_policy() {
    each_way(|desk| {
        let paused = desk.asks(&[500, 600]).asks(&[600]).ends().go("Refund both.");
        desk.approve(&paused, 0);
        block_on(desk.person("ann").reject(&paused.pending()[1].id, "No.")).unwrap();
        let freeze = Rule::deny("freeze").when(|action| Ok(action.arg::<u32>("amount")? == 500));
        desk.policy = ControlPolicy::builder().rule(Rule::allow("all")).rule(freeze);
        assert_eq!(desk.resume(&paused).answer(), Some(BYE));
        assert_eq!(desk.decisions()[2..], ["denied", "rejected", "rejected"]);
        assert_eq!(desk.paid(), [0; 0]);
    });
}

#[test]
fn g13_only_the_edit_runs_with_its_secret_kept_and_the_model_is_told() {
    each_way(|desk| {
        let paused =
            desk.asks_with([json!({"amount": 900, "token": "t0p"})]).ends().go("Refund it.");
        let hold = block_on(desk.gate().approvals().pending()).unwrap().remove(0);
        assert_eq!(hold.prompt.as_deref(), Some("Refund it."));
        let mut edit = hold.action.args.as_value().clone();
        edit["amount"] = 500.into();
        block_on(desk.person("ann").approve_edited(&hold.id, edit)).unwrap();

        let expected = "An approver, ann, changed the arguments to \
            {\"amount\":500,\"currency\":\"USD\",\"token\":\"[redacted]\"}.\n\nrefunded 500";
        assert_eq!(told(&desk.resume(&paused)), [expected]);
        assert_eq!(desk.paid(), [500]);
        assert_eq!(desk.bank.lock().unwrap().paid[0].0.token.as_deref(), Some("t0p"));
    });
}

#[test]
fn g13_an_edit_that_is_denied_or_invalid_runs_nothing() {
    for (edit, cause) in
        [(json!({"amount": 5000}), "Too much."), (json!({"amount": 5, "amuont": 5}), "amuont")]
    {
        each_way(|desk| {
            let paused = desk.asks(&[900]).asks(&[900]).go("Refund it.");
            let id = &paused.pending()[0].id;
            block_on(desk.person("ann").approve_edited(id, edit.clone())).unwrap();
            let asked_again = desk.resume(&paused);
            assert!(told(&asked_again)[0].contains(cause), "{:?}", told(&asked_again));
            let status = block_on(desk.gate().approvals().hold(id)).unwrap().unwrap().status;
            assert_eq!((status, asked_again.pending().len()), (HoldStatus::Void, 1));
            assert_eq!(desk.paid(), [0; 0]);
        });
    }
}

#[test]
fn an_edit_is_classified_afresh_and_earlier_votes_lapse() {
    let mut desk = Desk::new();
    desk.policy = refund_policy().rule(Rule::hold("abroad").label("foreign").quorum(2));
    desk.dress = Box::new(|tool, gate, agent| {
        agent.tool(gate_tool(tool, gate).classify(async |refund: Refund, action: Action| {
            Ok(action.label(if refund.currency == "USD" { "domestic" } else { "foreign" }))
        }))
    });
    let paused = desk.asks(&[900]).ends().go("Refund it.");
    let first_id = &paused.pending()[0].id;
    let in_euros = |amount| json!({"amount": amount, "currency": "EUR"});
    let edited = block_on(desk.person("ann").approve_edited(first_id, in_euros(800))).unwrap();
    assert_eq!(desk.resume(&paused).pending()[0].id, edited.id);

    // Bob has seen only the first version.
    let stale = block_on(desk.person("bob").approve(first_id));
    assert_eq!(stale, Err(ApprovalError::Edited { current: edited.id.clone() }));
    let again = block_on(desk.person("bob").approve_edited(&edited.id, in_euros(700))).unwrap();
    assert_eq!((desk.resume(&paused).pending().len(), desk.paid()), (1, vec![]));
    block_on(desk.person("ann").approve(&again.id)).unwrap();
    assert_eq!((desk.resume(&paused).answer(), desk.paid()), (Some(BYE), vec![700]));
}

#[test]
fn a_worker_that_waits_goes_on_by_itself_once_someone_decides() {
    let desk = Desk::new();
    let paused = desk.asks(&[500]).ends().go("Refund it.");
    let (agent, ann) = (desk.agent(), desk.person("ann"));
    let (result, _) = block_on(futures_util::future::join(agent.wait(&paused.run), async {
        tokio::time::sleep(Duration::from_millis(80)).await;
        ann.approve(&paused.pending()[0].id).await.unwrap();
    }));
    assert_eq!((result.unwrap().answer(), desk.paid()), (Some(BYE), vec![500]));
}

#[test]
fn an_edit_that_leaves_out_a_required_argument_is_refused_and_can_be_corrected() {
    let desk = crate::desk::Desk::new();
    let paused = desk.asks(&[900]).go("Refund it.");
    let edit = |to| block_on(desk.person("ann").approve_edited(&paused.pending()[0].id, to));
    let refused = edit(json!({"currency": "EUR"})).unwrap_err().to_string();
    assert!(refused.contains(r#"lacks "amount""#), "{refused}");
    edit(json!({"amount": 500, "currency": "EUR"})).unwrap();

    let result = desk.asks(&[5000, 0]).ends().resume(&paused);
    let outcomes = Vec::from_iter(result.calls().map(|call| call.outcome));
    use tulip::agent::Outcome::{Done, Failed, Refused};
    assert!(matches!(&outcomes[..], [Done { note: Some(_), .. }, Refused { .. }, Failed { .. }]));
    assert_eq!(desk.paid(), [500]);
}
