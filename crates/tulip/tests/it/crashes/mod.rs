//! Crashes and races between real processes, on each back end.

mod site;

use std::future::pending;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{join, join_all};
use serde_json::json;
use site::{Site, refund};
use tulip::admission::{ApprovalError, HoldStatus};
use tulip::prelude::*;

use crate::desk::{BYE, block_on};

macro_rules! on_each_back_end {
    ($($case:ident)*) => {
        mod sqlite {
            $(#[test]
            fn $case() {
                super::$case(&super::Site::sqlite());
            })*
        }

        #[cfg(feature = "postgres")]
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL's server programs"]
            fn $case() {
                super::$case(&super::Site::postgres());
            })*
        }
    };
}

on_each_back_end! {
    c1_eight_processes_redeem_one_approval_or_claim_one_key_with_one_effect
    c2_approve_racing_reject_has_one_winner_and_no_hold_is_lost
    c3_a_kill_at_any_step_never_pays_twice_and_leaves_doubt_only_after_the_claim
    c4_a_lost_reply_is_in_doubt_until_it_is_resolved
    c5_an_effect_that_outlives_its_lease_is_not_restarted_and_settles_the_doubt
    c6_a_dropped_effect_is_in_doubt_and_on_the_trail
    c7_of_two_workers_that_resume_one_run_one_proceeds
    c8_while_the_database_is_away_the_gate_is_closed_and_then_it_recovers
    p4_processes_cannot_overshoot_a_limit
}

const HOUR: Duration = Duration::from_hours(1);

fn c1_eight_processes_redeem_one_approval_or_claim_one_key_with_one_effect(site: &Site) {
    for round in 0..3 {
        let Err(AdmissionError::Held(hold)) = site.pay(refund(500 + round)) else { panic!() };
        block_on(site.approvals().approver("ann").approve(&hold.id)).unwrap();
        site.race(&vec![format!("admit {}", 500 + round); 8]);
        site.race(&vec![format!("once {}", 20 + round); 8]);
    }
    assert_eq!(site.paid(), [500, 20, 501, 21, 502, 22]);
}

fn c2_approve_racing_reject_has_one_winner_and_no_hold_is_lost(site: &Site) {
    let (gate, rival) = (site.gate(), site.approvals().approver("bob"));
    let ann = gate.approvals().approver("ann");
    block_on(join_all((101..301).map(|amount| gate.admit(refund(amount), async |_| Ok(())))));
    let holds = block_on(site.approvals().pending()).unwrap();
    assert_eq!(holds.len(), 200);

    let races = holds.iter().map(|hold| join(ann.approve(&hold.id), rival.reject(&hold.id, "No.")));
    for (hold, race) in holds.iter().zip(block_on(join_all(races))) {
        let (Ok(won), Err(lost)) = (if race.0.is_ok() { race } else { (race.1, race.0) }) else {
            panic!("there must be one winner")
        };
        assert_ne!(won.status, HoldStatus::Pending);
        assert_eq!(lost, ApprovalError::Closed(won.status));
        assert_eq!(block_on(gate.approvals().hold(&hold.id)).unwrap(), Some(won));
    }
}

fn c3_a_kill_at_any_step_never_pays_twice_and_leaves_doubt_only_after_the_claim(site: &Site) {
    // Before each write of a run, and on both sides of the effect: whether it has paid by then, and
    // whether anyone can know.
    let points = [
        ("2", "before the reply is journalled", false, false),
        ("3", "before the call is issued", false, false),
        ("4", "before the claim", false, false),
        ("5", "before the decision is recorded", false, true),
        ("start", "as the effect starts", false, true),
        ("paid", "as the effect ends", true, true),
        ("6", "before the outcome is recorded", true, true),
        ("7", "before the claim is settled", true, true),
        ("8", "before the result is journalled", true, false),
        ("9", "before the answer is journalled", true, false),
    ];
    for ((point, when, is_paid, is_in_doubt), amount) in points.into_iter().zip(1..) {
        let run = amount.to_string();
        site.kill(&format!("run {run} {point}"));
        assert_eq!(site.paid().contains(&amount), is_paid, "{when}");
        site.clock.advance(HOUR);

        let mut result = block_on(site.agent().resume(&run)).unwrap();
        assert_eq!(result.pending().len(), usize::from(is_in_doubt), "{when}");
        if let [doubt] = result.pending() {
            let truth = if is_paid { Resolution::Done(None) } else { Resolution::NotDone };
            block_on(site.approvals().approver("ann").resolve(&doubt.id, truth)).unwrap();
            result = block_on(site.agent().resume(&run)).unwrap();
        }
        assert_eq!(
            (result.answer(), site.paid()),
            (Some(BYE), Vec::from_iter(1..=amount)),
            "{when}"
        );
    }
    site.state().trail().verify().unwrap();
}

fn c4_a_lost_reply_is_in_doubt_until_it_is_resolved(site: &Site) {
    let lost = site.gate().admit_sync::<()>(refund(20).once(20), |_| {
        site.book(20);
        Err("connection reset".into())
    });
    let Err(AdmissionError::InDoubt(doubt)) = lost else { panic!() };
    site.race(&["once 20".into(), "admit 20".into()]);
    let done = Resolution::Done(Some(json!(null)));
    block_on(site.approvals().approver("ann").resolve(&doubt.id, done)).unwrap();
    assert!(site.pay(refund(20).once(20)).unwrap().replayed);
    assert_eq!(site.paid(), [20]);
}

fn c5_an_effect_that_outlives_its_lease_is_not_restarted_and_settles_the_doubt(site: &Site) {
    let action = || refund(20).once(20);
    let slow = site.gate().admit_sync(action(), |_| {
        let Err(AdmissionError::AlreadyRunning { id }) = site.pay(action()) else { panic!() };
        let early = block_on(site.approvals().approver("ann").resolve(&id, Resolution::NotDone));
        assert_eq!(early, Err(ApprovalError::StillRunning));
        site.clock.advance(HOUR);
        assert!(matches!(site.pay(action()), Err(AdmissionError::InDoubt(_))));
        site.book(20);
        Ok(())
    });
    assert_eq!(slow.unwrap().bookkeeping_error, None);
    assert_eq!(block_on(site.approvals().doubts()).unwrap(), []);
    assert!(site.pay(action()).unwrap().replayed);
    assert_eq!(site.paid(), [20]);
}

fn c6_a_dropped_effect_is_in_doubt_and_on_the_trail(site: &Site) {
    let state = site.state();
    let gate = state.gate(site.gate().policy().clone());
    let has_started = std::cell::Cell::new(false);
    let mut admitting = Box::pin(gate.admit::<(), _>(refund(20), |_| {
        has_started.set(true);
        pending()
    }));
    block_on(std::future::poll_fn(|cx| {
        assert!(admitting.as_mut().poll(cx).is_pending());
        if has_started.get() { Poll::Ready(()) } else { Poll::Pending }
    }));
    drop(admitting);

    let doubt = block_on(gate.approvals().doubts()).unwrap().remove(0);
    let records = state.trail().records().unwrap().map(Result::unwrap);
    let outcome = { records }.find(|record| record.event == "outcome").unwrap().data;
    assert_eq!([&outcome["id"], &outcome["outcome"]], [&doubt.id, "in_doubt"]);
}

fn c7_of_two_workers_that_resume_one_run_one_proceeds(site: &Site) {
    let paused = block_on(site.agent().run(Input::start("500", "500"))).unwrap();
    block_on(site.approvals().approver("ann").approve(&paused.pending()[0].id)).unwrap();
    let first = site.stop_at("resume 500 start");
    assert_eq!(site.race(&["resume 500 never".into()]), ["busy"]);
    assert_eq!((first.finish(), site.paid()), ("answered".into(), vec![500]));
}

fn c8_while_the_database_is_away_the_gate_is_closed_and_then_it_recovers(site: &Site) {
    let (gate, agent) = (site.gate(), site.agent());
    let pay = |amount| gate.admit_sync(refund(amount).once(amount), |_| Ok(site.book(amount)));
    let paused = block_on(agent.run(Input::start("500", "500"))).unwrap();
    block_on(gate.approvals().approver("ann").approve(&paused.pending()[0].id)).unwrap();

    let interrupted = gate.admit_sync(refund(1).once(1), |_| {
        site.take_database_away();
        Ok(site.book(1))
    });
    assert!(interrupted.unwrap().bookkeeping_error.is_some());
    assert!(matches!(pay(2), Err(AdmissionError::Unavailable(_))));
    assert!(block_on(agent.resume("500")).is_err());

    site.bring_database_back();
    assert!(matches!(pay(1), Err(AdmissionError::AlreadyRunning { .. })));
    pay(2).unwrap();
    assert_eq!(block_on(agent.resume("500")).unwrap().answer(), Some(BYE));
    assert_eq!(site.paid(), [1, 2, 500]);
    site.state().trail().verify().unwrap();
}

fn p4_processes_cannot_overshoot_a_limit(site: &Site) {
    site.race(&Vec::from_iter((90..95).map(|amount| format!("limited {amount}"))));
    assert_eq!(site.paid().len(), 1);
}

#[test]
fn on_sqlite_a_killed_process_shows_at_once_and_a_live_one_never_does() {
    let mut site = Site::sqlite();
    let doubts = |site: &Site| block_on(site.approvals().doubts()).unwrap().len();
    let worker = site.stop_at("run 20 start");
    assert_eq!((doubts(&site), block_on(site.agent().unfinished()).unwrap().len()), (0, 0));
    drop(worker);
    assert_eq!((doubts(&site), block_on(site.agent().unfinished()).unwrap().len()), (1, 1));

    // What it sent may still arrive, so a hook that finds nothing is believed only after the lease.
    site.finds = Some(Resolution::NotDone);
    assert_eq!(block_on(site.agent().resume("20")).unwrap().pending().len(), 1);
    site.clock.advance(HOUR);
    assert_eq!(block_on(site.agent().resume("20")).unwrap().answer(), Some(BYE));
    assert_eq!(site.paid(), [20]);
}
