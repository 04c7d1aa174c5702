//! Holds: who may decide, what an approval covers, and how long it lasts.

use std::time::Duration;

use pollster::block_on;
use serde_json::json;
use tulip_admission::{AdmissionError, ApprovalError, Approvals, Classification, HoldStatus, Rule};

use crate::{World, only, refund};

const HOUR: Duration = Duration::from_hours(1);

#[test]
fn asking_again_finds_the_same_hold_and_its_approval_is_spent_once() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all")));
    let hold = world.held(&gate, refund(500));
    assert_eq!(world.held(&gate, refund(500.0)), hold);
    assert_eq!(block_on(gate.approvals().pending()).unwrap(), std::slice::from_ref(&hold));

    block_on(world.person("ann").approve(&format!(" {}\n", hold.id.to_uppercase()))).unwrap();
    assert_eq!(block_on(gate.approvals().pending()).unwrap(), []);
    assert_eq!(world.admit(&gate, refund(500)).unwrap().value, 1);
    assert_ne!(world.held(&gate, refund(500)).id, hold.id);
    let again = block_on(world.person("bob").approve(&hold.id));
    assert_eq!(again, Err(ApprovalError::Closed(HoldStatus::Spent)));
    assert_eq!(world.effects(), 1);
}

#[test]
fn g6_an_approval_covers_one_action_by_one_principal_in_one_scope() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all")));
    let account = |id: u64| refund(id).scope("run-1");
    let approved = account(9_007_199_254_740_993);
    block_on(world.person("ann").approve(&world.held(&gate, approved.clone()).id)).unwrap();
    for other in [
        account(9_007_199_254_740_992),
        approved.clone().scope("run-2"),
        approved.clone().principal("other"),
        approved.clone().asset("another"),
        approved.clone().label("production"),
        approved.clone().blast_radius(2),
    ] {
        assert_eq!(world.held(&gate, other).approvals, []);
    }
    assert_eq!(world.admit(&gate, approved).unwrap().value, 1);
}

#[test]
fn g10_the_requester_a_stranger_and_a_second_vote_are_refused_and_recorded() {
    let world = World::new();
    let rule = Rule::hold("two").approvers(["finance", "bot"]).quorum(2);
    let gate = world.gate(only(rule).group("Finance", ["Ann", "bob"]));
    let id = world.held(&gate, refund(5).principal("Bot")).id;
    let vote = |name| block_on(world.person(name).approve(&id)).map(|hold| hold.status);

    assert_eq!(vote("bot "), Err(ApprovalError::Requester));
    assert_eq!(vote("eve"), Err(ApprovalError::NotAnApprover));
    assert_eq!(vote("finance"), Err(ApprovalError::NotAnApprover));
    assert_eq!(vote(" "), Err(ApprovalError::Unnamed));
    assert_eq!(vote("ann"), Ok(HoldStatus::Pending));
    assert_eq!(vote("ANN"), Err(ApprovalError::AlreadyApproved));
    assert_eq!(block_on(world.person("eve").reject(&id, "no")), Err(ApprovalError::NotAnApprover));
    world.held(&gate, refund(5).principal("Bot"));
    assert_eq!(vote("bob"), Ok(HoldStatus::Approved));

    let voters =
        |event| Vec::from_iter(world.recorded(event).iter().map(|vote| vote["by"].clone()));
    assert_eq!(voters("vote"), ["ann", "bob"]);
    assert_eq!(voters("vote.refused"), ["bot", "eve", "finance", "", "ann", "eve"]);
}

#[test]
fn each_matching_rule_needs_its_own_quorum() {
    let world = World::new();
    let rules = only(Rule::hold("money").approvers(["ann", "bob"]));
    let gate = world.gate(rules.rule(Rule::hold("risk").approvers(["cat"])));
    let id = world.held(&gate, refund(5)).id;
    let statuses =
        ["ann", "bob", "cat"].map(|name| block_on(world.person(name).approve(&id)).unwrap().status);
    assert_eq!(statuses, [HoldStatus::Pending, HoldStatus::Pending, HoldStatus::Approved]);
}

#[test]
fn g11_an_approval_is_neither_given_nor_redeemed_after_its_expiry() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all").expires(HOUR)));
    let (late, unspent) = (world.held(&gate, refund(1)), world.held(&gate, refund(2)));
    block_on(world.person("ann").approve(&unspent.id)).unwrap();
    world.clock.advance(HOUR);

    let expired = Err(ApprovalError::Closed(HoldStatus::Expired));
    assert_eq!(block_on(world.person("ann").approve(&late.id)), expired);
    let renewed = world.held(&gate, refund(2));
    assert!(renewed.id != unspent.id && renewed.approvals.is_empty());
    assert_eq!(block_on(gate.approvals().pending()).unwrap(), [renewed]);
    assert_eq!(block_on(world.person("ann").approve(&late.id)), expired);
    assert_eq!(world.effects(), 0);
}

#[test]
fn g12_on_redemption_a_denial_wins_and_a_stricter_rule_must_be_met() {
    let world = World::new();
    let id = world.held(&world.gate(only(Rule::hold("all"))), refund(5)).id;
    block_on(world.person("ann").approve(&id)).unwrap();

    let denied = world.admit(&world.gate(only(Rule::deny("freeze"))), refund(5));
    assert!(matches!(denied, Err(AdmissionError::Denied(_))));
    let stricter = world.gate(only(Rule::hold("all").quorum(2)));
    assert_eq!(world.held(&stricter, refund(5)).id, id);
    // Going back to a looser policy does not take a requirement away.
    assert_eq!(world.held(&world.gate(only(Rule::allow("all"))), refund(5)).id, id);
    block_on(world.person("bob").approve(&id)).unwrap();

    world.clock.advance(HOUR);
    let shorter = world.gate(only(Rule::hold("all").expires(HOUR)));
    assert_ne!(world.held(&shorter, refund(5)).id, id);
    assert_eq!(world.effects(), 0);
}

#[test]
fn g12_a_rejection_stands_until_it_expires_whatever_the_policy_says() {
    let world = World::new();
    let id = world.held(&world.gate(only(Rule::hold("all").expires(HOUR))), refund(5)).id;
    block_on(world.person("ann").reject(&id, "Wrong customer.")).unwrap();
    let late = block_on(world.person("bob").approve(&id));
    assert_eq!(late, Err(ApprovalError::Closed(HoldStatus::Rejected)));

    let relaxed = world.gate(only(Rule::allow("all")));
    let refused = world.admit(&relaxed, refund(5)).unwrap_err();
    assert_eq!(refused.to_string(), "rejected by ann: Wrong customer.");
    world.clock.advance(HOUR);
    assert_eq!(world.admit(&relaxed, refund(5)).unwrap().value, 1);
}

#[test]
fn g12_relabelling_in_the_policy_shakes_off_no_rejection_doubt_or_once_key() {
    let world = World::new();
    let large = Rule::hold("large").label("payment").when(|it| Ok(it.arg::<u32>("amount")? > 100));
    let rules = only(Rule::allow("all")).rule(large);
    let labelled =
        world.gate(rules.clone().classify(Classification::of("refund").label("payment")));
    block_on(world.person("ann").reject(&world.held(&labelled, refund(500)).id, "No.")).unwrap();
    labelled.admit_sync::<()>(refund(1), |_| Err("reply lost".into())).unwrap_err();
    world.admit(&labelled, refund(2).once(2)).unwrap();

    let unlabelled = world.gate(rules);
    assert!(matches!(world.admit(&unlabelled, refund(500)), Err(AdmissionError::Rejected(_))));
    assert!(matches!(world.admit(&unlabelled, refund(1)), Err(AdmissionError::InDoubt(_))));
    assert!(world.admit(&unlabelled, refund(2).once(2)).unwrap().replayed);
}

#[test]
fn a_closure_cannot_be_edited_and_a_vote_cannot_skip_the_trail() {
    let world = World::new();
    let id = world.held(&world.gate(only(Rule::hold("all"))), refund(900)).id;
    let edit = block_on(world.person("ann").approve_edited(&id, json!({"amount": 500})));
    assert_eq!(edit, Err(ApprovalError::NotEditable));
    let unrecorded = Approvals::new(world.store.clone()).approver("ann");
    assert_eq!(block_on(unrecorded.approve(&id)), Err(ApprovalError::NoTrail));
    for unknown in ["", "h-", "h-é", &id[..id.len() - 1]] {
        assert_eq!(block_on(unrecorded.approve(unknown)), Err(ApprovalError::NotFound));
    }
}

#[test]
fn an_approval_can_be_revoked_by_an_approver_until_it_is_spent() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all").approvers(["ann", "bob"])));
    let [early, late] = [1, 2].map(|amount| world.held(&gate, refund(amount)).id);
    for id in [&early, &late] {
        block_on(world.person("ann").approve(id)).unwrap();
    }
    let revoke = |name, id| block_on(world.person(name).revoke(id, "Fraud.")).map(|it| it.status);
    assert_eq!(revoke("eve", &early), Err(ApprovalError::NotAnApprover));
    assert_eq!(revoke("bob", &early), Ok(HoldStatus::Rejected));
    assert_eq!(world.admit(&gate, refund(1)).unwrap_err().to_string(), "rejected by bob: Fraud.");
    world.admit(&gate, refund(2)).unwrap();
    assert_eq!(revoke("bob", &late), Err(ApprovalError::Closed(HoldStatus::Spent)));
    assert_eq!(world.recorded("vote")[2]["choice"], "revoke");
}

#[test]
fn a_hold_whose_once_key_another_call_has_used_stops_waiting_when_it_is_asked_for_again() {
    let world = World::new();
    let gate = world.gate(only(Rule::hold("all")));
    let ask = |amount, run| refund(amount).once("o1").scope(run);
    let holds = [ask(500, "a"), ask(500, "b"), ask(900, "c")].map(|it| world.held(&gate, it));
    block_on(world.person("ann").approve(&holds[0].id)).unwrap();
    world.admit(&gate, ask(500, "a")).unwrap();
    assert!(world.admit(&gate, ask(500, "b")).unwrap().replayed);
    assert!(matches!(world.admit(&gate, ask(900, "c")), Err(AdmissionError::OnceKeyReused)));
    assert_eq!(block_on(gate.approvals().pending()).unwrap(), []);
}
