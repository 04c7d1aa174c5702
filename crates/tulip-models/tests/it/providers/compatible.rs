//! The ways in which Chat Completions servers differ.

use serde_json::{Value, json};
use tulip_core::model::{Finish, ModelErrorKind, Reply};
use tulip_models::Compatible;

use super::mock::{Answer, Chat, Say, Server, Vendor, calls};

const A: &str = r#"{"order":1}"#;
const B: &str = r#"{"order":2}"#;

fn streamed(deltas: impl IntoIterator<Item = Value>, reason: &str) -> Answer {
    let chunks =
        deltas.into_iter().map(|d| json!({"choices": [{"delta": d, "finish_reason": ""}]}));
    let mut answer =
        Answer::events(chunks.chain([json!({"choices": [{"finish_reason": reason}]})]));
    answer.body += "data: [DONE]\n\n";
    answer
}

/// The reply, and the request that follows it.
async fn exchange(answer: Answer) -> (Reply, super::mock::Received) {
    let (server, mut chat) = (Server::giving([answer]).await, Chat::new(true));
    let reply = chat.ask(&Vendor::Compatible.at(&server)).await.unwrap();
    chat.ask(&Vendor::Compatible.at(&server)).await.unwrap();
    (reply, server.last())
}

#[tokio::test]
async fn two_streamed_calls_stay_two_however_the_server_marks_them() {
    let delta = |index: Option<u8>, id: &str, name: &str, arguments: &str| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"tool_calls": [{"index": index, "id": id, "type": "", "function": function}]})
    };
    let (zero, one, r) = (Some(0), Some(1), "refund");
    #[rustfmt::skip]
    let cases: [(&str, &[_]); 9] = [
        ("one index", &[(zero, "a", r, A), (zero, "b", r, B)]),
        ("no index", &[(None, "a", r, ""), (None, "", "", A), (None, "b", r, ""), (None, "", "", B)]),
        ("no index or id", &[(None, "", r, A), (None, "", r, B)]),
        ("no index or id, in pieces", &[(None, "", r, ""), (None, "", "", A), (None, "", r, ""), (None, "", "", B)]),
        ("one index and one id", &[(zero, "a", r, A), (zero, "a", r, B)]),
        ("interleaved by index", &[(zero, "a", r, "{"), (one, "b", r, "{"), (zero, "", "", &A[1..]), (one, "", "", &B[1..])]),
        ("interleaved by id", &[(None, "a", r, "{"), (None, "b", r, "{"), (None, "a", "", &A[1..]), (None, "b", "", &B[1..])]),
        ("name in every delta", &[(zero, "a", r, "{"), (zero, "a", r, &A[1..]), (one, "b", r, B), (one, "b", r, "")]),
        ("id after the name", &[(zero, "", r, ""), (zero, "a", "", A), (one, "", r, ""), (one, "b", "", B)]),
    ];
    for (case, deltas) in cases {
        let deltas = deltas.iter().map(|&(index, id, name, more)| delta(index, id, name, more));
        let reply = Vendor::Compatible.reads(streamed(deltas, "stop")).await.unwrap();
        assert_eq!(
            (calls(&reply), &reply.finish),
            (vec![(r, A), (r, B)], &Finish::Complete),
            "{case}"
        );
        assert!(reply.message.calls.iter().all(|call| !call.id.is_empty()), "{case}");
    }
}

#[tokio::test]
async fn braces_inside_a_string_start_no_call_though_every_delta_has_the_name() {
    let first = [r#"{"a":{},"b":"}\"}"#, "{}", r"{}\\", r#""}"#];
    let deltas = first.iter().chain([&B]).map(|piece| {
        json!({"tool_calls": [{"index": 0, "function": {"name": "refund", "arguments": piece}}]})
    });
    let reply = Vendor::Compatible.reads(streamed(deltas, "stop")).await.unwrap();
    assert_eq!(calls(&reply), [("refund", &*first.concat()), ("refund", B)]);
}

#[tokio::test]
async fn arguments_sent_as_an_object_are_kept_as_written() {
    let written = r#"{"order": 1, "order": 123456789012345678901234567890}"#;
    let call = format!(r#"{{"function":{{"name":"refund","arguments":{written}}}}}"#);
    let body = format!(
        r#"{{"choices":[{{"finish_reason":"stop","message":{{"tool_calls":[{call}]}}}}]}}"#
    );
    let reply = Vendor::Compatible.reads(Answer::json(200, body)).await.unwrap();
    assert_eq!(calls(&reply), [("refund", written)]);
}

#[tokio::test]
async fn any_finish_reason_but_a_clean_one_is_a_veto() {
    let call = json!({"tool_calls": [{"id": "a", "function": {"name": "refund", "arguments": A}}]});
    let other = |reason: &str| Ok(Finish::Other(reason.into()));
    for (reason, finish) in [
        ("tool_calls", Ok(Finish::Complete)),
        ("content_filter", Ok(Finish::Refused("content_filter".into()))),
        ("abort", other("abort")),
        ("repetition", other("repetition")),
        ("function_call", other("function_call")),
        ("error", Err(ModelErrorKind::Server)),
        ("", Err(ModelErrorKind::InvalidResponse)),
    ] {
        let reply = Vendor::Compatible.reads(streamed([call.clone()], reason)).await;
        assert_eq!(reply.map(|reply| reply.finish).map_err(|error| error.kind), finish);
    }
    let twice = ["length", "stop"].map(|reason| json!({"choices": [{"finish_reason": reason}]}));
    assert_eq!(
        Vendor::Compatible.reads(Answer::events(twice)).await.unwrap().finish,
        Finish::Truncated
    );
    let refusal = streamed([json!({"refusal": "I can"}), json!({"refusal": "not."})], "stop");
    assert_eq!(
        Vendor::Compatible.reads(refusal).await.unwrap().finish,
        Finish::Refused("I cannot.".into())
    );
}

#[tokio::test]
async fn usage_is_unknown_unless_both_totals_are_given() {
    let reasoning = json!({"reasoning_tokens": 3});
    for (usage, expected) in [
        (json!(null), None),
        (json!({"prompt_tokens": 9}), None),
        (
            json!({"prompt_tokens": 9, "completion_tokens": 4, "completion_tokens_details": reasoning}),
            Some((13, 3)),
        ),
    ] {
        let choice = json!({"finish_reason": "stop", "message": {"content": [{"type": "text", "text": "Hi"}]}});
        let body =
            json!({"choices": [choice], "usage": usage, "service_tier": "on_demand", "new": 1});
        let reply = Vendor::Compatible.reads(Answer::json(200, body)).await.unwrap();
        assert_eq!(
            reply.usage.map(|usage| (usage.total_tokens(), usage.reasoning_tokens)),
            expected
        );
        assert_eq!(reply.message.text, "Hi");
    }
}

#[tokio::test]
async fn a_signature_in_a_delta_of_its_own_goes_back_byte_for_byte() {
    let extra = r#"{"google": {"thought_signature": "Ab\/c\u003d"}}"#;
    let call = json!({"id": "a", "function": {"name": "refund", "arguments": A}});
    let deltas =
        [call, json!({"extra_content": "EXTRA"})].map(|call| json!({"tool_calls": [call]}));
    let mut answer = streamed(deltas, "stop");
    answer.body = answer.body.replace("\"EXTRA\"", extra);
    let (reply, next) = exchange(answer).await;
    assert_eq!(calls(&reply), [("refund", A)]);
    assert!(next.text.contains(extra), "{}", next.text);
}

#[tokio::test]
async fn reasoning_goes_back_whole_under_the_names_that_the_server_used() {
    let text = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "xyz"});
    let deltas = [
        json!({"reasoning": "Let me ", "reasoning_details": [text("Let me ", None)]}),
        json!({"reasoning": "see.", "reasoning_details": [text("see.", None), text("", Some("sig"))]}),
        json!({"content": "Yes.", "reasoning_details": [sealed, sealed]}),
    ];
    let (reply, next) = exchange(streamed(deltas, "stop")).await;
    assert_eq!(reply.message.text, "Yes.");
    assert_eq!(
        next.body["messages"][2],
        json!({
            "role": "assistant", "content": "Yes.", "reasoning": "Let me see.",
            "reasoning_details": [text("Let me see.", Some("sig")), sealed, sealed],
        })
    );
}

#[tokio::test]
async fn another_model_on_the_same_server_is_not_sent_the_reasoning() {
    let server = Server::giving([Say::text("Hi").alone(Vendor::Compatible, false)]).await;
    let mut chat = Chat::new(false);
    for (name, sent) in [("one", 0), ("two", 0), ("one", 1)] {
        let model = Compatible::ollama(name).base_url(&server.url).build().unwrap();
        chat.ask(&model).await.unwrap();
        assert_eq!(server.last().text.matches("reasoning_content").count(), sent);
    }
}

#[tokio::test]
async fn only_the_settings_that_were_made_are_sent() {
    let server = Server::giving([Say::text("Hi").alone(Vendor::Ollama, false)]).await;
    let ollama = || Compatible::ollama("m").base_url(&server.url);
    let usage = json!({"include_usage": true});
    for (builder, stream, expected) in [
        (ollama(), false, json!({})),
        (ollama(), true, json!({"stream": true, "stream_options": usage})),
        (
            ollama().max_output_tokens(9).temperature(0.2),
            false,
            json!({"max_tokens": 9, "temperature": 0.2}),
        ),
        (ollama().max_completion_tokens(9), false, json!({"max_completion_tokens": 9})),
        (
            ollama().reasoning_effort("none").field("seed", 1),
            false,
            json!({"reasoning_effort": "none", "seed": 1}),
        ),
    ] {
        let mut chat = Chat::new(stream);
        chat.ask(&builder.build().unwrap()).await.unwrap();
        assert_eq!(chat.heard, if stream { "Hi" } else { "" });
        let mut sent = server.last().body;
        sent.as_object_mut()
            .unwrap()
            .retain(|name, _| !["model", "messages", "tools"].contains(&&**name));
        assert_eq!(sent, expected);
    }
}
