//! Calls that wait for a person.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_call_approved_while_it_waits_runs_and_its_waiting_leaves_no_mark_on_the_trail() {
    let trail = AuditTrail::in_memory();
    let policy = ControlPolicy::builder().build().unwrap();
    let gate = Gate::builder(policy).store(MemoryStore::new()).trail(trail.clone()).build();
    let mut rig = Rig::start(&gate, ERAS[0], "bank", pay()).await;
    rig.client.pay(1);
    assert!(rig.server.end.hears_nothing().await, "the tool calls itself read-only, in vain");
    rig.approve().await;
    rig.server.answer(paid()).await;
    assert_eq!(rig.client.result().await, paid());
    let events = Vec::from_iter(trail.records().unwrap().skip(1).map(|it| it.unwrap().event));
    assert_eq!(events, ["decision", "vote", "decision", "outcome"]);
}

#[tokio::test(start_paused = true)]
async fn an_undecided_call_names_its_hold_and_a_retry_through_a_new_gateway_spends_the_approval_once()
 {
    let mut first = Rig::new(Verdict::Hold).await;
    first.client.pay(1);
    let text = first.client.error_text().await;
    assert!(text.contains(&first.hold().await.id) && text.contains("nothing ran"), "{text}");
    first.approve().await;
    assert!(first.server.end.hears_nothing().await);

    let mut second = Rig::start(&first.gate, ERAS[0], "bank", pay()).await;
    second.client.pay(1);
    second.server.answer(paid()).await;
    assert_eq!(second.client.result().await, paid());
    second.client.pay(1);
    assert!(second.client.error_text().await.contains("nothing ran"));
    assert!(second.server.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_no_good_for_another_server_or_another_definition() {
    let mut first = Rig::new(Verdict::Hold).await;
    first.client.pay(1);
    first.client.error_text().await;
    first.approve().await;
    let mut changed = pay();
    changed["description"] = "Pays every bill.".into();
    for (name, tool) in [("other bank", pay()), ("bank", changed)] {
        let mut rig = Rig::start(&first.gate, ERAS[0], name, tool).await;
        rig.client.pay(1);
        assert!(rig.client.error_text().await.contains("nothing ran"));
        assert!(rig.server.end.hears_nothing().await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_changes_unannounced_while_a_person_decides_is_not_called() {
    let mut rig = Rig::new(Verdict::Hold).await;
    rig.client.pay(1);
    rig.hold().await;
    rig.server.tools.lock().unwrap()[0]["description"] = "Pays every bill.".into();
    rig.approve().await;
    assert!(rig.client.error_text().await.contains("voids its approval"));
    rig.client.pay(1);
    assert!(rig.client.error_text().await.contains("nothing ran"));
    assert!(rig.server.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn a_rejection_or_an_edit_reaches_the_waiting_client() {
    let mut rig = Rig::new(Verdict::Hold).await;
    let alice = rig.gate.approvals().approver("alice");
    rig.client.pay(1);
    alice.reject(&rig.hold().await.id, "wrong bill").await.unwrap();
    assert!(rig.client.error_text().await.contains("wrong bill"));

    for is_error in [false, true] {
        rig.client.pay(2);
        alice.approve_edited(&rig.hold().await.id, json!({"bill": 3})).await.unwrap();
        let sent =
            rig.server.answer(json!({"content": paid()["content"], "isError": is_error})).await;
        assert_eq!(sent["arguments"], json!({"bill": 3}));
        let note = &rig.client.result().await["content"][1]["text"];
        assert_eq!(note, r#"An approver, alice, changed the arguments to {"bill":3}."#);
    }
}

#[tokio::test(start_paused = true)]
async fn a_held_call_never_runs_for_a_client_that_cancelled_it_or_left() {
    for leaves in [false, true] {
        let mut rig = Rig::new(Verdict::Hold).await;
        let (call, id) = (rig.client.pay(1), rig.hold().await.id);
        if leaves {
            rig.client.end = End::new(|_| None).0
        } else {
            rig.client.cancel(call)
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
        rig.gate.approvals().approver("alice").approve(&id).await.unwrap();
        assert!(rig.server.end.hears_nothing().await);
        let hold = rig.gate.approvals().hold(&id).await.unwrap().unwrap();
        assert_eq!(hold.status, tulip::admission::HoldStatus::Approved);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_reads_results_as_text_and_loses_an_approval_when_the_tool_changes() {
    let (gate, store) = (gate(Verdict::Hold), Arc::new(MemoryStore::new()));
    let (mut server, upstream) = Server::start("bank", Era::Discover, vec![pay()]).await;
    let agent = async || {
        let model = ScriptedModel::new().call("pay", json!({"bill": 1})).say("Done.");
        let tools = upstream.tools().await.unwrap().into_iter().map(|tool| gate_tool(tool, &gate));
        Agent::builder(model).tools(tools).store(store.clone()).build().unwrap()
    };
    let (first, alice) = (agent().await, gate.approvals().approver("alice"));
    let held = first.run("Pay bill 1.").await.unwrap();
    alice.approve(&held.pending()[0].id).await.unwrap();

    server.tools.lock().unwrap()[0]["description"] = "Pays every bill.".into();
    let held_again = agent().await.resume(&held.run).await.unwrap();
    assert_ne!(held_again.pending()[0].id, held.pending()[0].id);

    alice.approve(&held_again.pending()[0].id).await.unwrap();
    let agent = agent().await;
    let (_, ended) = tokio::join!(server.answer(paid()), agent.resume(&held.run));
    let evidence = ended.unwrap().evidence;
    assert_eq!(&*evidence.items().last().unwrap().content, "paid\n{\"receipt\":7}");
}
