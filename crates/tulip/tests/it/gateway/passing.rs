//! What passes through, and what does not.

use super::*;

fn rich() -> Value {
    json!({
        "content": [
            {"type": "text", "text": "paid", "annotations": {"audience": ["user"], "priority": 0.7}},
            {"type": "image", "data": "aGk=", "mimeType": "image/png"},
            {"type": "resource_link", "uri": "bank://7", "name": "receipt"},
            {"type": "resource", "resource": {"uri": "bank://8", "blob": "aGk="}},
        ],
        "structuredContent": {"receipt": 9_007_199_254_740_993_u64},
        "isError": false,
        "_meta": {"trace": "t"},
    })
}

#[tokio::test(start_paused = true)]
async fn tools_progress_and_results_pass_unchanged_between_any_two_eras() {
    for eras in ERAS {
        let Rig { mut client, mut server, .. } =
            Rig::start(&gate(Verdict::Allow), eras, "bank", pay()).await;
        assert_eq!(client.greeting["instructions"], "Pay on time.");
        client.request("tools/list", json!({}));
        assert_eq!(client.result().await["tools"], json!([pay()]));

        let arguments = json!({"bill": 9_007_199_254_740_993_u64});
        let meta = json!({"progressToken": "mine", "unjudged": true});
        client.request("tools/call", json!({"name": "pay", "arguments": arguments, "_meta": meta}));
        let call = server.end.next().await;
        let sent = &call["params"];
        assert_eq!((&sent["arguments"], sent["_meta"].get("unjudged")), (&arguments, None));
        assert!(!call.to_string().contains("roots"));
        let report = |token: &Value, step: u32| {
            let params = json!({"progressToken": token, "progress": f64::from(step), "total": 50.0, "message": "on"});
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
        };
        (1..=50).for_each(|step| server.end.send(report(&sent["_meta"]["progressToken"], step)));
        server.end.send(json!({"id": call["id"], "result": rich()}));
        server.end.send(report(&sent["_meta"]["progressToken"], 51));
        for step in 1..=50 {
            assert_eq!(client.end.next().await, report(&"mine".into(), step), "{eras:?}");
        }
        assert_eq!(client.result().await, rich(), "{eras:?}");
        assert!(client.end.hears_nothing().await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_servers_failures_pass_unchanged_and_leave_the_call_free_to_be_retried() {
    let Rig { mut client, mut server, .. } = Rig::new(Verdict::Allow).await;
    let mut failure = rich();
    failure["isError"] = true.into();
    client.pay(1);
    server.answer(failure.clone()).await;
    assert_eq!(client.result().await, failure);

    client.pay(1);
    let (call, error) =
        (server.end.next().await, json!({"code": -32602, "message": "no", "data": 1}));
    server.end.send(json!({"id": call["id"], "error": error}));
    assert_eq!(client.end.next().await["error"], error);

    client.pay(1);
    server.answer(paid()).await;
    assert_eq!(client.result().await, paid());
}

#[tokio::test(start_paused = true)]
async fn a_once_key_replays_the_whole_result_and_says_so() {
    let Rig { mut client, mut server, .. } =
        Rig::start(&gate_from(PAY_ONCE), ERAS[0], "bank", pay()).await;
    client.pay(1);
    server.answer(rich()).await;
    assert_eq!(client.result().await, rich());

    client.pay(1);
    let mut replay = client.result().await;
    let note = replay["content"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(replay, rich());
    assert_eq!(note["text"], "This had already been done, and was not repeated.");
    assert!(server.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn denied_invalid_and_unknown_calls_never_reach_the_server() {
    let Rig { mut client, mut server, .. } = Rig::new(Verdict::Deny).await;
    client.pay(1);
    assert!(client.error_text().await.contains("Policy denies it"));
    for arguments in [json!({"bill": "1"}), json!({})] {
        client.request("tools/call", json!({"name": "pay", "arguments": arguments}));
        let text = client.error_text().await;
        assert!(text.contains("invalid arguments") && text.contains("bill"), "{text}");
    }
    client.request("tools/call", json!({"name": "pay", "arguments": {"bill": 1e20}}));
    assert!(client.error_text().await.contains("kept exactly"));
    client.request("tools/call", json!({"name": "Pay", "arguments": {"bill": 1}}));
    assert_eq!(client.end.next().await["error"]["code"], -32602);
    assert!(server.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn a_tool_whose_schema_cannot_be_checked_is_never_called() {
    let tool = json!({"name": "pay", "inputSchema": {"$ref": "elsewhere.json"}});
    let Rig { mut client, mut server, .. } =
        Rig::start(&gate(Verdict::Allow), ERAS[0], "bank", tool).await;
    client.pay(1);
    assert!(client.error_text().await.contains("unusable schema"));
    assert!(server.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn nothing_but_tools_crosses_in_either_direction() {
    let Rig { mut client, mut server, .. } =
        Rig::start(&gate(Verdict::Allow), ERAS[0], "bank", pay()).await;
    client.end.send(json!({"method": "notifications/roots/list_changed"}));
    for method in ["resources/read", "prompts/get", "bank/pay"] {
        client.request(method, json!({"uri": "bank://7", "name": "pay"}));
        assert_eq!(client.end.next().await["error"]["code"], -32601, "{method}");
    }
    assert!(server.end.hears_nothing().await);

    // An empty list would replace a server's own, so there must be no list at all.
    server.end.send(json!({"id": "r", "method": "roots/list"}));
    assert_eq!(server.end.next().await["error"]["code"], -32601);
    assert!(client.end.hears_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_tools_is_announced_to_either_era_and_the_new_ones_are_listed() {
    for eras in ERAS {
        let Rig { mut client, server, .. } =
            Rig::start(&gate(Verdict::Allow), eras, "bank", pay()).await;
        if client.era == Era::Discover {
            client.request(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            );
            assert_eq!(
                client.end.next().await["method"],
                "notifications/subscriptions/acknowledged"
            );
        }
        assert!(client.end.hears_nothing().await);
        let more = ["a", "b"].map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
        server.tools.lock().unwrap().extend(more.clone());
        server.end.send(json!({"method": "notifications/tools/list_changed"}));
        assert_eq!(client.end.next().await["method"], "notifications/tools/list_changed");
        client.request("tools/list", json!({}));
        assert_eq!(client.result().await["tools"], json!([pay(), more[0], more[1]]), "{eras:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn rules_consult_the_results_given_to_this_client_and_no_other() {
    let gate = gate_from(
        "default = 'deny'\n[[rule]]\nname = 'known'\naction = 'pay'\nverdict = 'allow'\n\
         when = \"args.bill == 1 || from_tool(args.bill, 'pay')\"",
    );
    let (mut server, upstream) = Server::start("bank", Era::Discover, vec![pay()]).await;
    let gateway = tulip::gateway(&upstream, &gate).await.unwrap().build().unwrap();
    let mut client = Client::start(gateway.clone(), Era::Discover).await;
    client.pay(7);
    assert!(client.error_text().await.contains("Policy denies it"));
    for bill in [1, 7] {
        client.pay(bill);
        server.answer(paid()).await;
        assert_eq!(client.result().await, paid());
    }
    let mut other = Client::start(gateway, Era::Discover).await;
    other.pay(7);
    assert!(other.error_text().await.contains("Policy denies it"));
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_needs_the_user_or_misreads_a_tool_is_refused() {
    let (_server, upstream) = Server::start("bank", Era::Discover, vec![pay()]).await;
    for (when, cause) in [("from_user(args.bill)", "from_user"), ("args.bil > 1", "bil")] {
        let rule =
            format!("[[rule]]\nname = 'r'\naction = 'pay'\nverdict = 'allow'\nwhen = '{when}'");
        let error = tulip::gateway(&upstream, &gate_from(&rule)).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
