//! Effects that time out or are interrupted inside a run.

use serde_json::json;
use tulip::agent::{AgentErrorKind, PendingKind};
use tulip::prelude::*;

use crate::desk::{BYE, Desk, block_on, each_way, told};

fn hang_once(desk: &Desk, amounts: &[u32]) -> RunResult {
    desk.bank.lock().unwrap().hangs = 1;
    desk.asks(amounts).go("Refund it.")
}

#[test]
fn g18_a_time_out_pauses_the_run_and_every_retry_is_refused_until_it_is_resolved() {
    each_way(|desk| {
        let paused = hang_once(desk, &[20, 20]);
        let [doubt] = paused.pending() else { panic!("{paused:?}") };
        assert_eq!(doubt.kind, PendingKind::InDoubt);
        assert_eq!(desk.resume(&paused).pending()[0].id, doubt.id);
        let other_run = desk.asks(&[20]).ends().go("Try again.");
        assert!(told(&other_run)[0].contains("may already have taken effect"));

        let done = Resolution::Done(Some(json!("found in the ledger")));
        block_on(desk.person("ann").resolve(&doubt.id, done)).unwrap();
        // What has happened is reported, even though the policy would now deny it.
        desk.policy = ControlPolicy::builder().otherwise(Verdict::Deny);
        let result = desk.ends().resume(&paused);
        assert_eq!((told(&result)[0], desk.paid()), ("found in the ledger", vec![20]));
        assert!(told(&result)[1].starts_with("This call was not run"));
    });
}

#[test]
fn a_call_resolved_as_not_done_is_issued_again_under_the_same_key() {
    let desk = Desk::new();
    let paused = hang_once(&desk, &[20]);
    block_on(desk.person("ann").resolve(&paused.pending()[0].id, Resolution::NotDone)).unwrap();
    assert_eq!(told(&desk.ends().resume(&paused)), ["refunded 20"]);
    let paid = &desk.bank.lock().unwrap().paid;
    assert_eq!(paid[0].1, paid[1].1);
}

#[test]
fn an_interrupted_effect_with_no_gate_is_never_run_again_blindly() {
    each_way(|desk| {
        desk.dress = Box::new(|tool, _, agent| agent.tool(tool.ungated()));
        let paused = hang_once(desk, &[20, 20]);
        let [doubt] = paused.pending() else { panic!("{paused:?}") };
        assert_eq!((doubt.kind, &desk.resume(&paused)), (PendingKind::Interrupted, &paused));

        let resolve = |id| block_on(desk.agent().resolve(&paused.run, id, Resolution::Done(None)));
        assert!(matches!(resolve("call-0-1").unwrap_err().kind, AgentErrorKind::NotInterrupted));
        resolve(&doubt.id).unwrap();
        assert_eq!((desk.ends().resume(&paused).answer(), desk.paid()), (Some(BYE), vec![20]));
    });
}

#[test]
fn a_dropped_run_is_not_repeated_by_an_agent_whose_gate_or_tool_has_changed() {
    let mut desk = Desk::new();
    desk.bank.lock().unwrap().hangs = 1;
    desk.asks(&[20]);
    block_on(async {
        let agent = desk.agent();
        let paid = async {
            while desk.paid().is_empty() {
                tokio::task::yield_now().await;
            }
        };
        tokio::select! { _ = agent.run(Input::start("job", "Refund it.")) => panic!(), () = paid => {} }
        assert_eq!(agent.unfinished().await.unwrap()[0].run.as_str(), "job");
    });

    let kind = |desk: &Desk| desk.go(Input::resume("job")).pending()[0].kind;
    assert_eq!(kind(&desk), PendingKind::InDoubt);
    desk.dress = Box::new(|tool, gate, agent| {
        agent.tool(gate_tool(tool, &Gate::new(gate.policy().clone())))
    });
    assert_eq!(kind(&desk), PendingKind::Interrupted);
    desk.dress = Box::new(|_, _, agent| agent);
    assert_eq!((kind(&desk), desk.paid()), (PendingKind::Interrupted, vec![20]));
}

#[test]
fn a_reconcile_hook_ends_a_doubt_when_the_run_resumes() {
    for is_gated in [true, false] {
        let mut desk = Desk::new();
        let bank = desk.bank.clone();
        desk.dress = Box::new(move |tool, gate, agent| {
            let bank = bank.clone();
            let tool = tool.reconcile_with(async move |_, call: Call| {
                let is_paid =
                    bank.lock().unwrap().paid.iter().any(|it| it.1 == call.idempotency_key());
                Ok(if is_paid {
                    Resolution::Done(Some("paid".into()))
                } else {
                    Resolution::NotDone
                })
            });
            if is_gated { agent.tool(gate_tool(tool, gate)) } else { agent.tool(tool.ungated()) }
        });
        let paused = hang_once(&desk, &[20]);
        assert_eq!((told(&desk.ends().resume(&paused)), desk.paid()), (vec!["paid"], vec![20]));

        let paused = hang_once(&desk, &[30]);
        desk.bank.lock().unwrap().paid.clear();
        assert_eq!(
            (told(&desk.ends().resume(&paused)), desk.paid()),
            (vec!["refunded 30"], vec![30])
        );
    }
}

#[test]
fn a_retry_safe_tool_is_sent_its_approved_edit_again_under_the_same_key_unless_now_denied() {
    let mut desk = Desk::new();
    desk.dress = Box::new(|tool, gate, agent| agent.tool(gate_tool(tool.retry_safe(), gate)));
    let paused = hang_once(&desk, &[900]);
    let id = &paused.pending()[0].id;
    block_on(desk.person("ann").approve_edited(id, json!({"amount": 500}))).unwrap();
    assert_eq!(desk.resume(&paused).pending()[0].kind, PendingKind::InDoubt);

    let policy =
        std::mem::replace(&mut desk.policy, ControlPolicy::builder().otherwise(Verdict::Deny));
    assert_eq!(desk.resume(&paused).pending()[0].kind, PendingKind::InDoubt);
    desk.policy = policy;
    assert!(told(&desk.ends().resume(&paused))[0].starts_with("An approver, ann, changed"));
    assert_eq!(
        (desk.paid(), &desk.decisions()[1..]),
        (vec![500; 2], &["admitted".into(), "retried".into()][..])
    );
    let paid = &desk.bank.lock().unwrap().paid;
    assert_eq!(paid[0].1, paid[1].1);
}

#[test]
fn a_policy_cannot_make_a_read_of_a_tool_that_is_declared_to_have_an_effect() {
    let mut desk = Desk::new();
    desk.policy = desk.policy.classify(Classification::of("re*").read_only(true));
    assert_eq!(hang_once(&desk, &[20]).pending()[0].kind, PendingKind::InDoubt);
}
