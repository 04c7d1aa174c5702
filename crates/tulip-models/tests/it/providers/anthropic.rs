//! What is particular to the Messages API.

use serde_json::{Value, json};
use tulip_core::Model;
use tulip_core::model::{Finish, ModelErrorKind, Request};
use tulip_models::{Anthropic, Thinking};

use super::mock::{Answer, Chat, KEY, Say, Server, Vendor, build, calls};

fn start(block: Value) -> Value {
    json!({"type": "content_block_start", "index": 0, "content_block": block})
}

fn ended(events: &[Value], reason: &str) -> Answer {
    let end = [
        json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        json!({"type": "message_stop"}),
    ];
    Answer::events(events.iter().cloned().chain(end))
}

/// The request that follows this answer.
async fn after(answer: Answer) -> super::mock::Received {
    let (server, mut chat) = (Server::giving([answer]).await, Chat::new(false));
    for _ in 0..2 {
        chat.ask(&Vendor::Anthropic.at(&server)).await.unwrap();
    }
    server.last()
}

#[tokio::test]
async fn blocks_go_back_byte_for_byte_and_a_paused_turn_goes_back_last() {
    let blocks = [
        r#"{"type": "thinking", "thinking": "", "signature": "Eq\/c\u003d"}"#,
        r#"{"type": "server_tool_use", "id": "s", "name": "search", "input": {"z": 1.10, "a": 1e2}}"#,
        r#"{"type": "redacted_thinking", "data": "\u0041"}"#,
    ]
    .join(",");
    let paused =
        Answer::json(200, format!(r#"{{"stop_reason": "pause_turn", "content": [{blocks}]}}"#));
    let reply = Vendor::Anthropic.reads(paused.clone()).await.unwrap();
    assert_eq!((reply.finish, reply.message.calls.len(), reply.usage), (Finish::Paused, 0, None));
    let sent = after(paused).await.text;
    assert!(sent.contains(&format!(r#""content":[{blocks}]}}]"#)), "{sent}");
}

#[tokio::test]
async fn each_stop_reason_has_its_meaning() {
    let other = |reason: &str| Finish::Other(reason.into());
    for (reason, finish, kept) in [
        ("tool_use", Finish::Complete, 1),
        ("stop_sequence", Finish::Complete, 1),
        ("max_tokens", Finish::Truncated, 1),
        ("model_context_window_exceeded", Finish::Truncated, 1),
        ("refusal", Finish::Refused("Unsafe.".into()), 1),
        ("schema_enforcement_failed", other("schema_enforcement_failed"), 0),
        ("novel", other("novel"), 1),
    ] {
        let content = json!([{"type": "tool_use", "id": "a", "name": "refund", "input": {}}]);
        let body = json!({"stop_reason": reason, "stop_details": {"explanation": "Unsafe."}, "content": content});
        let reply = Vendor::Anthropic.reads(Answer::json(200, body)).await.unwrap();
        assert_eq!((reply.finish, reply.message.calls.len()), (finish, kept));
    }
}

#[tokio::test]
async fn a_streamed_call_with_no_input_is_whole_only_once_its_block_has_stopped() {
    let call = start(json!({"type": "tool_use", "id": "a", "name": "refund", "input": {}}));
    let nothing = json!({"type": "input_json_delta", "partial_json": ""});
    let nothing = json!({"type": "content_block_delta", "index": 0, "delta": nothing});
    let events = [call.clone(), nothing.clone(), json!({"type": "content_block_stop", "index": 0})];
    for (sent, finish) in [(3, Finish::Complete), (2, Finish::Truncated)] {
        let reply = Vendor::Anthropic.reads(ended(&events[..sent], "tool_use")).await.unwrap();
        assert_eq!((&reply.finish, calls(&reply)), (&finish, vec![("refund", "{}")]));
    }
    for muddled in [vec![nothing], vec![call.clone(), call]] {
        let error = Vendor::Anthropic.reads(ended(&muddled, "tool_use")).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::InvalidResponse);
    }
}

#[tokio::test]
async fn streamed_citations_go_back_with_their_text() {
    let deltas = [
        json!({"type": "citations_delta", "citation": {"n": 1}}),
        json!({"type": "text_delta", "text": "Yes."}),
    ];
    let [cited, text] =
        deltas.map(|d| json!({"type": "content_block_delta", "index": 0, "delta": d}));
    let sent =
        after(ended(&[start(json!({"type": "text", "text": ""})), cited, text], "end_turn")).await;
    let block = json!({"type": "text", "text": "Yes.", "citations": [{"n": 1}]});
    assert_eq!(sent.body["messages"][1]["content"], json!([block]));
}

#[tokio::test]
async fn the_conversation_and_what_precedes_it_are_marked_for_caching() {
    let server = Server::giving([Say::text("Hi").alone(Vendor::Anthropic, false)]).await;
    let (model, mut chat) = (Vendor::Anthropic.at(&server), Chat::new(false));
    let no_system = Request { messages: &chat.messages, tools: &chat.tools, ..Request::default() };
    model.complete(no_system).await.unwrap();
    chat.ask(&model).await.unwrap();
    for (sent, block) in server.received().iter().zip(["/tools/1", "/system/0"]) {
        let marks = ["", block].map(|at| &sent.body.pointer(at).unwrap()["cache_control"]);
        assert_eq!(marks, [&json!({"type": "ephemeral"}); 2]);
    }
}

#[tokio::test]
async fn a_reply_that_may_be_long_is_streamed_though_it_is_wanted_whole() {
    for (tokens, stream) in [(21_333, Value::Null), (21_334, json!(true))] {
        let server = Vendor::Anthropic.strict([Say::text("Hi")]).await;
        let model = build!(Vendor::Anthropic, server.url, .max_output_tokens(tokens)).unwrap();
        assert_eq!(Chat::new(false).ask(&model).await.unwrap().message.text, "Hi");
        assert_eq!(server.last().body["stream"], stream);
    }
}

#[tokio::test]
async fn settings_reach_the_request_and_the_bodys_request_id_reaches_the_error() {
    let refusal = json!({"type": "error", "error": {"message": "No."}, "request_id": "req_9"});
    let server = Server::giving([Answer::json(400, refusal)]).await;
    let builder = Anthropic::builder("m").base_url(&server.url).api_key(KEY).x_api_key_header();
    let builder =
        builder.api_version("2023-06-01").prompt_caching(false).thinking(Thinking::Budget(1024));
    let model = builder.field("output_config", json!({"effort": "low"})).build().unwrap();
    let mut chat = Chat::new(false);
    chat.schema = Some(chat.tools[0].parameters.clone());
    assert_eq!(chat.ask(&model).await.unwrap_err().request_id.as_deref(), Some("req_9"));

    let sent = server.last();
    let headers = ["x-api-key", "anthropic-version", "authorization"]
        .map(|h| sent.headers.get(h).map(|v| &**v));
    assert_eq!(headers, [Some(KEY), Some("2023-06-01"), None]);
    assert_eq!(sent.body["thinking"], json!({"type": "enabled", "budget_tokens": 1024}));
    let config = &sent.body["output_config"];
    assert_eq!(
        (&config["effort"], &config["format"]["type"]),
        (&json!("low"), &json!("json_schema"))
    );
    assert!(!sent.text.contains("cache_control"));
}
