//! The JSON API.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{World, eventually, refund};

#[test]
fn it_gives_what_the_command_gives_and_decides_as_the_tokens_owner() {
    let world = World::new();
    let (kept, refused) = (refund(500), refund(900));
    let [first, second] = [&kept, &refused].map(|args| world.waiting("issue_refund", args));
    let (alice, eve, server) = (world.token("alice"), world.token("eve"), world.serve());
    let listed = json!({"items": world.run(&["approvals", "list"]), "total": 2, "next": null});
    assert_eq!(server.api(&eve, "GET /api/holds", ""), (200, listed.clone()));
    assert_eq!(server.api(&eve, &format!("GET /api/holds/{first}"), "").1, listed["items"][0]);

    let approve = format!("POST /api/holds/{first}/approve");
    let (status, body) = server.api(&eve, &approve, "");
    assert_eq!((status, &body["error"]), (403, &json!("not_an_approver")));
    assert_eq!(server.api(&alice, &approve, "").1["status"], "approved");
    assert_eq!(server.api(&alice, &approve, "").1["error"], "closed");
    assert_eq!(world.ran("issue_refund", &kept), kept);
    let (vote, token) = (&world.recorded("vote")[0], &world.run(&["token", "list"])[0]["id"]);
    assert_eq!(vote["by"], "alice");
    assert_eq!(vote["via"], format!("inbox API, token {}", token.as_str().unwrap()));

    let reject = format!("POST /api/holds/{second}/reject");
    assert_eq!(server.api(&alice, &reject, r#"{"reason": "Too much."}"#).1["status"], "rejected");
    assert!(format!("{:?}", world.call("issue_refund", &refused)).contains("Too much."));
    assert_eq!(server.api(&alice, "GET /api/holds/h-0", "").0, 404);
}

#[test]
fn an_edit_keeps_secrets_and_large_integers_and_a_stale_id_is_refused() {
    let world = World::new();
    let asked = json!({"amount": 900, "account": u64::MAX, "password": "hunter2"});
    let id = world.waiting("wire", &asked);
    let (alice, bob, server) = (world.token("alice"), world.token("bob"), world.serve());
    let mut args = server.api(&alice, &format!("GET /api/holds/{id}"), "").1["args"].clone();
    assert_eq!(args, json!({"amount": 900, "account": u64::MAX, "password": "[redacted]"}));

    args["amount"] = 500.into();
    let approve = |token, id: &str, body: &str| {
        server.api(token, &format!("POST /api/holds/{id}/approve"), body)
    };
    let edited = approve(&alice, &id, &json!({ "args": args }).to_string()).1;
    let (status, stale) = approve(&bob, &id, "");
    assert_eq!(
        (status, &stale["error"], &stale["current"]),
        (409, &json!("edited"), &edited["id"])
    );
    assert_eq!(approve(&bob, edited["id"].as_str().unwrap(), "{}").1["status"], "approved");
    assert_eq!(
        world.ran("wire", &asked),
        json!({"amount": 500, "account": u64::MAX, "password": "hunter2"})
    );
}

#[test]
fn a_body_that_is_not_exactly_understood_decides_nothing() {
    let world = World::new();
    let hold = format!("holds/{}", world.waiting("issue_refund", &refund(500)));
    let doubt = format!("doubts/{}", world.waiting("send_mail", &json!({})));
    let (token, server) = (world.token("alice"), world.serve());
    for (item, how, body, cause) in [
        (&hold, "approve", r#"{"arguments": {"amount": 5}}"#, "unknown field `arguments`"),
        (&hold, "approve", r#"{"as": "bob"}"#, "unknown field `as`"),
        (&hold, "approve", r#"{"args": null}"#, "found null"),
        (&hold, "approve", r#"{"args": {"amount": 5, "amount": 6}}"#, "repeated"),
        (&hold, "approve", r#"{"args": {"amount": 18446744073709551616}}"#, "kept exactly"),
        (&hold, "approve", r#"{"args": {"amount": [9007199254740993.0]}}"#, "kept exactly"),
        (&hold, "approve", &"[".repeat(10_000), "JSON"),
        (&hold, "reject", r#"{"reason": " "}"#, "needs a reason"),
        (&hold, "reject", &json!({"reason": "x".repeat(4001)}).to_string(), "at most"),
        (&doubt, "resolve", r#"{"done": "no"}"#, "true or false"),
        (&doubt, "resolve", r#"{"done": false, "result": 1}"#, "no `result`"),
    ] {
        let (status, reply) = server.api(&token, &format!("POST /api/{item}/{how}"), body);
        assert_eq!(status, 400, "{reply}");
        assert!(reply["message"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_eq!([world.recorded("vote").len(), world.recorded("resolution").len()], [0, 0]);
}

#[test]
fn paging_a_long_list_misses_nothing_while_earlier_holds_are_decided() {
    let world = World::new();
    let all = BTreeSet::from_iter((0..530).map(|n| world.waiting("issue_refund", &refund(n))));
    let (token, server) = (world.token("alice"), world.serve());
    assert_eq!(server.api(&token, "GET /api/holds?q=AMOUNT%22:229", "").1["total"], 1);
    assert_eq!(server.api(&token, "GET /api/holds?after=7", "").0, 400);

    let (mut seen, mut after) = (Vec::new(), json!(""));
    while let Some(cursor) = after.as_str() {
        let page = server.api(&token, &format!("GET /api/holds?after={cursor}"), "").1;
        let ids = page["items"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
        seen.extend(ids.map(String::from));
        server.api(&token, &format!("POST /api/holds/{}/approve", seen.last().unwrap()), "");
        after = page["next"].clone();
    }
    assert_eq!((seen.len(), BTreeSet::from_iter(seen)), (530, all));
    assert_eq!(server.api(&token, "GET /api/holds", "").1["total"], 524);
}

#[test]
fn a_resolved_doubt_and_decisions_made_elsewhere_appear_in_the_activity() {
    let world = World::new();
    let hold = world.waiting("issue_refund", &refund(500));
    world.run(&["approvals", "reject", &hold, "--as", "bob", "--reason", "No."]);
    let doubt = world.waiting("send_mail", &json!({}));
    let (token, server) = (world.token("alice"), world.serve());
    assert_eq!(server.api(&token, "GET /api/doubts", "").1["items"][0]["status"], "in_doubt");
    let resolved =
        server.api(&token, &format!("POST /api/doubts/{doubt}/resolve"), r#"{"done": true}"#);
    assert_eq!(resolved, (200, json!({"id": doubt, "status": "done"})));
    assert_eq!(server.api(&token, "GET /api/doubts", "").1["total"], 0);

    let activity = eventually(|| {
        let activity = server.api(&token, "GET /api/activity", "").1;
        let is_whole =
            activity["decisions"][1].is_object() && activity["trail"]["verified"].is_object();
        is_whole.then_some(activity)
    });
    let brief = |it: &Value| json!([it["by"], it["choice"], it["action"]]);
    let decisions = Value::from_iter(activity["decisions"].as_array().unwrap().iter().map(brief));
    assert_eq!(
        decisions,
        json!([["alice", "done", "send_mail"], ["bob", "reject", "issue_refund"]])
    );
    assert_eq!(activity["trail"]["broken"], Value::Null);
}

#[test]
fn a_trail_that_was_changed_is_reported_as_broken() {
    let world = World::new();
    world.waiting("issue_refund", &refund(500));
    let (token, path) = (world.token("alice"), world.dir.path().join("audit.jsonl"));
    let changed =
        std::fs::read_to_string(&path).unwrap().replace(r#""amount":500"#, r#""amount":100"#);
    std::fs::write(&path, changed).unwrap();

    let server = world.serve();
    let broken = || {
        server.api(&token, "GET /api/activity", "").1["trail"]["broken"].as_str().map(String::from)
    };
    assert!(eventually(broken).contains("broken at record 3"));
    let page = server.sign_in(&token).get("/activity").body;
    assert!(page.contains("Trail broken") && !page.contains("Trail verified"));
}
