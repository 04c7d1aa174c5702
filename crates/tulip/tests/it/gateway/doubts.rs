//! Calls that were sent, and whose outcome is not known.

use super::*;

impl Rig {
    /// Checks that paying bill 1 is in doubt, and that a retry stops at a new gateway.
    async fn assert_in_doubt(gate: &Gate) -> String {
        let mut retry = Self::start(gate, ERAS[0], "bank", pay()).await;
        retry.client.pay(1);
        let text = retry.client.error_text().await;
        assert!(retry.server.end.hears_nothing().await);
        let [doubt] = gate.approvals().doubts().await.unwrap().try_into().unwrap();
        assert!(text.contains(&doubt.id), "{text}");
        doubt.id
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_cancelled_at_the_server_and_left_in_doubt() {
    for eras in ERAS {
        let mut rig = Rig::start(&gate(Verdict::Allow), eras, "bank", pay()).await;
        let (id, call) = (rig.client.pay(1), rig.server.end.next().await);
        rig.client.cancel(id);
        let notice = rig.server.end.next().await;
        assert_eq!(notice["method"], "notifications/cancelled");
        assert_eq!(notice["params"]["requestId"], call["id"]);
        assert!(rig.client.end.hears_nothing().await);
        Rig::assert_in_doubt(&rig.gate).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_past_its_deadline_is_in_doubt_until_a_person_resolves_it() {
    let mut rig = Rig::new(Verdict::Allow).await;
    rig.client.pay(1);
    let call = rig.server.end.next().await;
    let text = rig.client.error_text().await;
    assert_eq!(rig.server.end.next().await["method"], "notifications/cancelled");
    let id = Rig::assert_in_doubt(&rig.gate).await;
    assert!(text.contains(&id) && text.contains("deadline"), "{text}");
    let doubt = rig.gate.approvals().doubt(&id).await.unwrap().unwrap();
    assert_eq!(call["params"]["_meta"]["tulip/idempotencyKey"], doubt.idempotency_key.as_str());

    rig.gate.approvals().approver("alice").resolve(&id, Resolution::NotDone).await.unwrap();
    rig.client.pay(1);
    rig.server.answer(paid()).await;
    assert_eq!(rig.client.result().await, paid());
}

#[tokio::test(start_paused = true)]
async fn a_server_that_dies_mid_call_leaves_a_doubt_and_ends_the_gateway() {
    let Rig { mut client, mut server, gate } = Rig::new(Verdict::Allow).await;
    client.pay(1);
    server.end.next().await;
    drop(server);
    assert!(client.error_text().await.contains(&Rig::assert_in_doubt(&gate).await));
    assert!(matches!(client.served.await.unwrap(), Err(McpError::Closed(_))));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_leaves_mid_call_leaves_a_doubt() {
    let Rig { mut client, mut server, gate } = Rig::new(Verdict::Allow).await;
    client.pay(1);
    server.end.next().await;
    drop(client.end);
    client.served.await.unwrap().unwrap();
    Rig::assert_in_doubt(&gate).await;
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_does_not_show_that_nothing_happened_leaves_a_doubt() {
    let failed = json!({"content": [{"type": "text", "text": "bank said no"}], "isError": true});
    for (gate, mut answer, cause) in [
        (gate_from(PAY_ONCE), json!({"result": failed}), "bank said no"),
        (gate(Verdict::Allow), json!({"error": {"code": -32603, "message": "crashed"}}), "crashed"),
        (gate(Verdict::Allow), json!({"result": {"content": 5}}), "not a tool's result"),
    ] {
        let mut rig = Rig::start(&gate, ERAS[0], "bank", pay()).await;
        rig.client.pay(1);
        answer["id"] = rig.server.end.next().await["id"].take();
        rig.server.end.send(answer);
        let (text, id) = (rig.client.error_text().await, Rig::assert_in_doubt(&gate).await);
        assert!(text.contains(cause) && text.contains(&id), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_the_policy_calls_read_only_is_never_in_doubt() {
    let gate = gate_from("default = 'allow'\n[actions.pay]\nread_only = true");
    let mut rig = Rig::start(&gate, ERAS[0], "bank", pay()).await;
    rig.client.pay(1);
    assert!(rig.client.error_text().await.contains("changed nothing"));
    assert_eq!(gate.approvals().doubts().await.unwrap(), []);
}
