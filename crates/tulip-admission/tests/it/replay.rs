//! A trail, judged again under another policy.

use std::time::Duration;

use serde_json::json;
use tulip_admission::Verdict::{self, *};
use tulip_admission::{
    Action, CallError, Classification, ControlPolicy, Limit, Missing, PolicyBuilder, Replay,
    Replayed, Rule,
};
use tulip_audit::AuditTrail;

use crate::{World, only, refund};

/// A world whose trail keeps the gate's time.
fn world() -> World {
    let world = World::new();
    World { trail: AuditTrail::builder().clock(world.clock.clone()).in_memory(), ..world }
}

fn replayed(world: &World, policy: PolicyBuilder) -> Vec<Replayed> {
    let policy = policy.version("next").build().unwrap();
    let mut replay = Replay::new(&policy);
    let records = world.trail.records().unwrap().map(Result::unwrap);
    records.filter_map(|it| replay.record(it.time, &it.event, &it.data).unwrap()).collect()
}

fn verdicts(world: &World, policy: PolicyBuilder) -> Vec<Option<Verdict>> {
    let all = replayed(world, policy);
    all.iter().map(|it| it.lacks.is_empty().then_some(it.now.verdict)).collect()
}

#[test]
fn limits_are_replayed_with_their_windows_failures_and_approvals() {
    let limited = |max: u32| {
        let limit = Limit::sum("daily", max, |action| action.arg("amount"));
        let large = Rule::hold("large").when(|action| Ok(action.arg::<u32>("amount")? == 70));
        only(Rule::allow("all")).rule(large).limit(limit.window(Duration::from_hours(24)))
    };
    let world = world();
    let gate = world.gate(limited(100));
    gate.admit_sync(refund(90), |_| Err::<(), _>(CallError::not_done("declined"))).unwrap_err();
    world.admit(&gate, refund(60)).unwrap();
    world.admit(&gate, refund(50)).unwrap_err();
    world.clock.advance(Duration::from_hours(24));
    let hold = world.held(&gate, refund(70));
    pollster::block_on(world.person("ann").approve(&hold.id)).unwrap();
    world.admit(&gate, refund(70)).unwrap();
    world.admit(&gate, refund(30)).unwrap();

    assert_eq!(verdicts(&world, limited(100)), [Allow, Allow, Deny, Hold, Hold, Allow].map(Some));
    assert_eq!(verdicts(&world, limited(110)), [Allow, Allow, Allow, Hold, Hold, Allow].map(Some));
    assert_eq!(verdicts(&world, limited(80)), [Deny, Allow, Deny, Hold, Hold, Deny].map(Some));
    let unheld = only(Rule::allow("all")).limit(Limit::sum("ever", 300, |it| it.arg("amount")));
    assert_eq!(verdicts(&world, unheld), [Some(Allow); 6]);
}

#[test]
fn labels_from_the_old_policy_are_dropped_and_the_applications_are_kept() {
    let world = world();
    let old = only(Rule::allow("all")).classify(Classification::of("refund").label("payment"));
    world.admit(&world.gate(old.clone()), refund(1)).unwrap();
    world.admit(&world.gate(old), refund(2).label("payment")).unwrap();
    assert_eq!(
        verdicts(&world, only(Rule::allow("paying").label("payment"))),
        [Some(Hold), Some(Allow)]
    );
}

#[test]
fn a_verdict_is_unknown_only_where_what_the_trail_lacks_could_change_it() {
    let world = world();
    let action = Action::new("pay").args(&json!({"password": "hunter2"})).unwrap();
    world.admit(&world.gate(only(Rule::allow("all"))), action).unwrap();
    let traced = |verdict| Rule::new("traced", verdict).when(|action| action.called("get_*"));
    let weak = Rule::deny("weak").when(|action| Ok(action.arg::<String>("password")?.len() < 8));

    let lacks = &replayed(&world, only(traced(Hold)).rule(weak).rule(Rule::allow("all")))[0].lacks;
    assert_eq!(
        *lacks,
        [("traced".into(), Missing::Conversation), ("weak".into(), Missing::Secret)]
    );
    assert_eq!(verdicts(&world, only(traced(Allow))), [None]);
    assert_eq!(verdicts(&world, only(traced(Hold))), [Some(Hold)]);
    assert_eq!(verdicts(&world, only(traced(Allow)).rule(Rule::allow("all"))), [Some(Allow)]);
    assert_eq!(verdicts(&world, only(traced(Deny)).rule(Rule::deny("none"))), [Some(Deny)]);
    let both = ControlPolicy::builder()
        .rule(traced(Hold))
        .rule(Rule::allow("other").when(|it| it.called("x")));
    assert_eq!(verdicts(&world, both), [None]);
}

#[test]
fn a_changed_closure_is_noticed_although_the_digest_is_the_same() {
    let up_to =
        |max: u32| only(Rule::allow("small").when(move |it| Ok(it.arg::<u32>("amount")? <= max)));
    let world = world();
    world.admit(&world.gate(up_to(100)), refund(50)).unwrap();
    let (policy, record) = (up_to(10).build().unwrap(), world.recorded("decision").remove(0));
    let replayed = Replay::new(&policy).record(Default::default(), "decision", &record);
    assert_eq!(replayed.unwrap().unwrap().now.verdict, Hold);
}
