//! Errors, retries and limits, for every provider.

use std::time::Duration;

use serde_json::json;
use tulip_core::model::{Finish, ModelErrorKind as Kind};

use super::mock::{Answer, Chat, Ending, Say, Server, VENDORS, Vendor, build, every_way};
use crate::strings::assert_misconfigured;

const BRIEF: Duration = Duration::from_millis(50);

/// Errors as servers send them, each with its kind and whether it is worth another try.
#[rustfmt::skip]
const ERRORS: &[(u16, &str, Kind, bool)] = &[
    (400, r#"{"error":{"message":"WORDS","type":"invalid_request_error","code":null}}"#, Kind::InvalidRequest, false),
    (400, r#"[{"error":{"code":400,"message":"WORDS","status":"INVALID_ARGUMENT"}}]"#, Kind::InvalidRequest, false),
    (400, r#"{"error":{"message":"WORDS","code":"context_length_exceeded"}}"#, Kind::ContextOverflow, false),
    (400, r#"{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: WORDS"}}"#, Kind::ContextOverflow, false),
    (400, r#"{"object":"error","code":400,"message":"This model's maximum context length is WORDS"}"#, Kind::ContextOverflow, false),
    (400, r#"{"error":{"code":400,"message":"Provider error","metadata":{"raw":"WORDS exceed the context window"}}}"#, Kind::ContextOverflow, false),
    (401, r#"{"error":{"message":"WORDS","type":"invalid_request_error","code":"invalid_api_key"}}"#, Kind::Authentication, false),
    (402, r#"{"error":{"code":402,"message":"WORDS"}}"#, Kind::QuotaExhausted, false),
    (403, r#"{"type":"error","error":{"type":"permission_error","message":"WORDS"}}"#, Kind::Authentication, false),
    (404, r#"{"error":{"code":404,"message":"WORDS"}}"#, Kind::InvalidRequest, false),
    (408, r#"{"error":{"code":408,"message":"WORDS"}}"#, Kind::Timeout, true),
    (409, r#"{"error":"WORDS"}"#, Kind::Server, true),
    (429, r#"{"error":{"code":429,"message":"WORDS"}}"#, Kind::RateLimited, true),
    (429, r#"{"error":{"code":"rate_limit_exceeded","message":"WORDS for this context length"}}"#, Kind::RateLimited, true),
    (429, r#"{"error":{"type":"insufficient_quota","message":"WORDS"}}"#, Kind::QuotaExhausted, false),
    (429, r#"{"type":"error","error":{"type":"rate_limit_error","message":"WORDS","details":{"error_code":"enforced_spend_limit_reached"}}}"#, Kind::QuotaExhausted, false),
    (500, r#"{"type":"error","code":"server_error","message":"WORDS"}"#, Kind::Server, true),
    (502, r#"{"choices":[],"error":{"code":502,"message":"WORDS"}}"#, Kind::Server, true),
    (502, r#"{"choices":[{"delta":{},"finish_reason":"error"}],"error":{"code":502,"message":"WORDS"}}"#, Kind::Server, true),
    (502, r#"{"choices":[{"finish_reason":"stop","error":{"code":502,"message":"WORDS"}}]}"#, Kind::Server, true),
    (503, r#"{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"WORDS"}}}"#, Kind::Server, true),
    (529, r#"{"type":"error","error":{"type":"overloaded_error","message":"WORDS"}}"#, Kind::Server, true),
];

fn call() -> Say {
    Say::text("").call("a", "refund", r#"{"order":7}"#)
}

/// The first events of a stream, and then these bytes.
fn after(say: &Say, vendor: Vendor, until: &str, more: &str) -> Answer {
    let body = say.alone(vendor, true).body;
    let found = body.find(until).unwrap();
    Answer::stream(format!("{}{more}", &body[..found + body[found..].find("\n\n").unwrap() + 2]))
}

#[tokio::test]
async fn an_error_keeps_its_kind_status_words_and_id_even_under_http_200() {
    for vendor in VENDORS {
        let id_header = if vendor == Vendor::Anthropic { "request-id" } else { "x-request-id" };
        for &(status, body, kind, passing) in ERRORS {
            let in_stream = after(&call(), vendor, "own_a", &format!("data: {body}\n\n"));
            for answer in [Answer::json(status, body), Answer::json(200, body), in_stream] {
                let status = answer.status;
                let server = Server::giving([answer.header(id_header, "req_1")]).await;
                let error = Chat::new(true).ask(&vendor.at(&server)).await.unwrap_err();
                let found = (error.kind, error.status, error.request_id.as_deref());
                assert_eq!(found, (kind, Some(status), Some("req_1")), "{body}");
                assert!(error.message.contains("WORDS") && !error.message.contains('{'), "{error}");
                assert_eq!(server.received().len(), if passing { 3 } else { 1 }, "{body}");
            }
        }
    }
}

#[tokio::test]
async fn a_429_with_an_integer_code_is_retried_with_the_same_request() {
    for (vendor, stream) in every_way() {
        let limited = Answer::json(429, json!({"error": {"code": 429, "message": "Slow down"}}));
        let server = Server::giving([limited, call().alone(vendor, stream)]).await;
        let reply = Chat::new(stream).ask(&vendor.at(&server)).await.unwrap();
        assert_eq!((reply.finish, reply.message.calls.len()), (Finish::Complete, 1));
        let [first, second] = &server.received()[..] else { panic!("not two requests") };
        assert_eq!(first.text, second.text);
    }
}

#[tokio::test]
async fn the_server_and_the_settings_decide_how_often_to_try() {
    for vendor in VENDORS {
        for (status, header, value, retries, requests) in [
            (503, "x-should-retry", "false", 2, 1),
            (400, "x-should-retry", "true", 2, 3),
            (429, "retry-after-ms", "3600000", 2, 1),
            // Under the cap on hints, but past the total time allowed.
            (429, "retry-after-ms", "59000", 2, 1),
            (503, "retry-after-ms", "1", 0, 1),
            (503, "retry-after-ms", "1", 5, 6),
        ] {
            let answer = Answer::json(status, "<h1>Oops\x1b[2J\r\n</h1>").header(header, value);
            let server = Server::giving([answer]).await;
            let total = Duration::from_secs(50);
            let model = build!(vendor, server.url, .max_retries(retries).total_timeout(total));
            let error = Chat::new(false).ask(&model.unwrap()).await.unwrap_err();
            assert_eq!((error.status, &*error.message), (Some(status), "<h1>Oops [2J  </h1>"));
            assert_eq!(server.received().len(), requests, "{header}: {value}");
        }
    }
}

#[tokio::test]
async fn a_stream_with_no_ending_is_an_error_wherever_it_stops() {
    for vendor in VENDORS {
        let whole = call().alone(vendor, true).body;
        let marker = ["message_stop", "response.completed", "finish_reason"].map(|m| whole.find(m));
        let end = marker.into_iter().flatten().next().unwrap();
        for cut in (0..end).filter(|at| at % 97 == 0 || whole.as_bytes()[..*at].ends_with(b"\n\n"))
        {
            let body = &whole[..whole.floor_char_boundary(cut)];
            for (ending, kind) in
                [(Ending::Clean, Kind::InvalidResponse), (Ending::Broken, Kind::Connection)]
            {
                let error = vendor.reads(Answer::stream(body).ending(ending)).await.unwrap_err();
                assert_eq!(error.kind, kind, "{vendor:?} {body}");
            }
        }
        let done = after(&call(), vendor, "own_a", "data: [DONE]\n\n");
        assert_eq!(vendor.reads(done).await.unwrap_err().kind, Kind::InvalidResponse);
    }
}

#[tokio::test]
async fn a_body_that_is_no_reply_is_an_error() {
    let deep = format!(r#"{{"choices":[{{"message":{{"content":{}"#, "[".repeat(100_000));
    for vendor in VENDORS {
        for body in ["", "{}", "[]", "null", "<html>", r#"{"choices":[{"message":{"#, &deep] {
            let framed =
                Answer { pieces: vec![4096], ..Answer::stream(format!("data: {body}\n\n")) };
            for answer in [Answer::json(200, body), framed] {
                assert_eq!(vendor.reads(answer).await.unwrap_err().kind, Kind::InvalidResponse);
            }
        }
    }
}

#[tokio::test]
async fn a_broken_stream_is_retried_only_until_the_caller_has_seen_text() {
    let hello = Say::text("Hello there.");
    for (vendor, stream) in every_way() {
        let early = after(&call(), vendor, "own_a", "").ending(Ending::Broken);
        let late = after(&hello, vendor, "Hell", "").ending(Ending::Broken);
        let server = Server::giving([early, late, hello.alone(vendor, true)]).await;
        let mut chat = Chat::new(stream);
        let outcome = chat.ask(&vendor.at(&server)).await;
        let outcome = outcome.map(|r| (r.message.text, r.message.calls.len())).map_err(|e| e.kind);
        let expected = match stream {
            true => (Err(Kind::Connection), "Hell", 2),
            false => (Ok(("Hello there.".to_owned(), 0)), "", 3),
        };
        assert_eq!((outcome, &*chat.heard, server.received().len()), expected);
    }
}

#[tokio::test]
async fn a_connection_that_closes_with_no_response_is_retried() {
    let attempt = async |vendor| {
        let hangup = Answer::json(200, "").ending(Ending::Hangup);
        let server = Server::giving([hangup, call().alone(vendor, false)]).await;
        Chat::new(false).ask(&vendor.at(&server)).await.unwrap();
        assert_eq!(server.received().len(), 2);
    };
    tokio::join!(attempt(Vendor::OpenAi), attempt(Vendor::Anthropic), attempt(Vendor::Compatible));
}

#[tokio::test]
async fn a_silent_server_meets_the_connect_idle_and_total_time_outs() {
    for vendor in VENDORS {
        let stalled = after(&call(), vendor, "own_a", "").ending(Ending::Stalled);
        let stalled = Server::giving([stalled]).await.url;
        let silent = Server::giving([Answer::json(200, "").ending(Ending::Silent)]).await.url;
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let no_handshake = format!("https://{}", listener.local_addr().unwrap());
        for (model, stream, words) in [
            (
                build!(vendor, no_handshake, .max_retries(0).connect_timeout(BRIEF)),
                false,
                "Connect",
            ),
            (
                build!(vendor, silent, .max_retries(0).idle_timeout(BRIEF)),
                true,
                "no response within 50ms",
            ),
            (build!(vendor, stalled, .max_retries(0).idle_timeout(BRIEF)), true, "within 50ms"),
            (build!(vendor, stalled, .total_timeout(BRIEF)), true, "no whole reply within 50ms"),
            // A reply that is not streamed may take its time to start.
            (
                build!(vendor, silent, .idle_timeout(BRIEF).total_timeout(BRIEF * 2)),
                false,
                "within 100ms",
            ),
        ] {
            let error = Chat::new(stream).ask(&model.unwrap()).await.unwrap_err();
            assert!(error.kind == Kind::Timeout && error.message.contains(words), "{error}");
        }
    }
}

#[tokio::test]
async fn a_response_past_the_size_limit_is_refused_before_it_ends() {
    for (vendor, stream) in every_way() {
        let answer = call().alone(vendor, stream);
        let size = answer.body.len();
        let server = Server::giving([answer.clone(), answer.ending(Ending::Stalled)]).await;
        let model = |limit| build!(vendor, server.url, .max_response_bytes(limit)).unwrap();
        Chat::new(stream).ask(&model(size)).await.unwrap();
        let error = Chat::new(stream).ask(&model(size - 1)).await.unwrap_err();
        assert_eq!(error.message, format!("it is larger than {} bytes", size - 1));
        assert_eq!((error.kind, server.received().len()), (Kind::InvalidResponse, 2));
    }
}

#[tokio::test]
async fn one_document_and_an_errors_words_have_limits_of_their_own() {
    let (huge, whole) = ("0".repeat((16 << 20) + 1), vec![usize::MAX]);
    let event = Answer { pieces: whole, ..Answer::stream(format!("data: {huge}\n\n")) };
    for (answer, message) in [
        (Answer::json(200, &huge), "it is larger than 16777216 bytes".to_owned()),
        (event, "it is larger than 16777216 bytes".into()),
        (Answer::json(400, "x".repeat(1 << 20)), "x".repeat(2000)),
        (Answer::json(400, "x".repeat((1 << 20) + 1)), "400 Bad Request".into()),
    ] {
        let server = Server::giving([answer]).await;
        let error = Chat::new(false).ask(&Vendor::Compatible.at(&server)).await.unwrap_err();
        assert_eq!(error.message, message);
    }
}

#[tokio::test]
async fn after_an_overflow_the_same_history_can_be_asked_again() {
    for (vendor, stream) in every_way() {
        let (server, mut chat) =
            (vendor.strict([call(), Say::text("Done.")]).await, Chat::new(stream));
        chat.ask(&vendor.at(&server)).await.unwrap();
        let full = Server::giving([Answer::json(400, ERRORS[2].1)]).await;
        assert_eq!(chat.ask(&vendor.at(&full)).await.unwrap_err().kind, Kind::ContextOverflow);
        assert_eq!(chat.ask(&vendor.at(&server)).await.unwrap().message.text, "Done.");
    }
}

#[test]
fn asking_outside_a_tokio_runtime_is_an_error() {
    let model = build!(Vendor::Compatible, "http://127.0.0.1:1").unwrap();
    assert_misconfigured(pollster::block_on(Chat::new(false).ask(&model)), "Tokio runtime");
}
