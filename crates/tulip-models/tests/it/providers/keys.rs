//! Where keys go, and where they do not.

use std::fmt::{Debug, Write};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tulip_models::{Anthropic, OpenAi, model, model_at};

use super::mock::{Answer, Chat, KEY, Say, Server, VENDORS, Vendor, build};
use crate::strings::assert_misconfigured;

/// Runs the calling test again in a process that has only these variables. True in that process.
fn in_environment(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("TULIP_TEST_CHILD").is_some() {
        return true;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .envs(variables.iter().copied().chain([("TULIP_TEST_CHILD", "1")]))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
    false
}

/// The `Authorization` header that each model string sends to a server of its own.
async fn bearers(specs: &[&str]) -> Vec<Option<String>> {
    let server = Server::giving([Answer::json(400, "no")]).await;
    for spec in specs {
        Chat::new(false).ask(&model_at(spec, &server.url).unwrap()).await.unwrap_err();
    }
    server.received().iter().map(|request| request.headers.get("authorization").cloned()).collect()
}

#[tokio::test]
async fn each_provider_is_sent_only_its_own_variable() {
    let keys = [("OPENAI_API_KEY", "o"), ("ANTHROPIC_API_KEY", "a\r\n"), ("TULIP_API_KEY", "t")];
    if in_environment(&keys) {
        let expected = [Some("Bearer o"), Some("Bearer a"), Some("Bearer t"), None];
        let sent = bearers(&["openai:m", "anthropic:m", "compatible:m", "ollama:m"]).await;
        assert_eq!(sent, expected.map(|key| key.map(str::to_owned)));
    }
}

#[tokio::test]
async fn a_compatible_server_gets_nothing_from_the_variables_of_openai() {
    let names = ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"];
    if in_environment(&names.map(|name| (name, KEY))) {
        let server = Server::giving([Answer::json(400, "no")]).await;
        Chat::new(false).ask(&model_at("compatible:m", &server.url).unwrap()).await.unwrap_err();
        assert!(!format!("{:?}", server.last()).contains(KEY));
    }
}

#[tokio::test]
async fn a_key_variable_goes_only_to_the_server_in_its_url_variable() {
    let home = "http://127.0.0.1:1";
    let keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "TULIP_API_KEY"].map(|name| (name, KEY));
    let urls = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "TULIP_BASE_URL"].map(|name| (name, home));
    if in_environment(&[keys, urls].concat()) {
        assert_eq!(bearers(&["compatible:m"]).await, [None]);
        assert_misconfigured(model_at("openai:m", "http://127.0.0.1:2"), "OPENAI_BASE_URL");
        assert_misconfigured(model_at("anthropic:m", "http://127.0.0.1:2"), "ANTHROPIC_BASE_URL");
        let built = [OpenAi::builder("m").build(), Anthropic::builder("m").build()];
        assert!(built.iter().all(|model| format!("{:?}", model.as_ref().unwrap()).contains(home)));
        assert_eq!(model("compatible:m").unwrap().name(), "m");
    }
}

#[test]
fn a_missing_key_or_url_is_an_error_that_names_its_variable() {
    if in_environment(&[("ANTHROPIC_API_KEY", " "), ("TULIP_API_KEY", KEY)]) {
        assert_misconfigured(model("openai:m"), "set OPENAI_API_KEY");
        assert_misconfigured(model("anthropic:m"), "set ANTHROPIC_API_KEY");
        assert_misconfigured(model("compatible:m"), "set TULIP_BASE_URL");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    for vendor in VENDORS {
        let elsewhere = Server::giving([Say::text("Hi").alone(vendor, false)]).await;
        for status in [301, 302, 307, 308] {
            let moved = Answer::json(status, "").header("location", &elsewhere.url);
            assert_misconfigured(vendor.reads(moved).await, "redirects");
        }
        assert_eq!(elsewhere.received().len(), 0);
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl Log {
    fn note(&self) -> impl FnMut(&Field, &dyn Debug) {
        |_: &Field, value: &dyn Debug| writeln!(self.0.lock(), "{value:?}").unwrap()
    }
}

impl Subscriber for Log {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut self.note());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut self.note());
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut self.note());
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn no_secret_reaches_debug_output_errors_or_logs_though_the_server_repeats_it() {
    if !in_environment(&[]) {
        return;
    }
    let log = Log::default();
    tracing::subscriber::set_global_default(log.clone()).unwrap();
    let echo = format!("Bad key {KEY} with gateway-token");
    let mut shown =
        format!("{:?}", OpenAi::builder("m").api_key(KEY).header("x-a", "gateway-token"));
    for vendor in VENDORS {
        for answer in [
            Answer::json(401, json!({"error": {"message": echo}})).header("x-request-id", KEY),
            Answer::json(500, &echo).header("x-request-id", KEY),
            Answer::json(200, &echo),
            Answer::json(200, json!({"usage": echo})),
            Answer::stream(format!("event: error\ndata: {echo}\n\n")),
        ] {
            let server = Server::giving([answer]).await;
            let model =
                build!(vendor, server.url, .header("x-gateway", "Token gateway-token")).unwrap();
            let error = Chat::new(true).ask(&model).await.unwrap_err();
            assert_eq!(server.last().headers["x-gateway"], "Token gateway-token");
            writeln!(shown, "{model:?} {error:?} {error}").unwrap();
        }
    }
    let logged = log.0.lock().clone();
    assert!(shown.contains("Bad key [redacted] with [redacted]"), "{shown}");
    assert!(logged.contains("retrying a request") && !logged.contains("Bad key"), "{logged}");
    for text in [shown, logged] {
        assert!(!text.contains(KEY) && !text.contains("gateway-token"), "{text}");
    }
}

#[test]
fn a_bad_setting_is_refused_by_name_and_never_quoted() {
    let url = "http://127.0.0.1:1";
    for vendor in VENDORS {
        for (built, cause) in [
            (build!(vendor, url, .api_key(format!("{KEY}\nx: y"))), "the key holds a line break"),
            (
                build!(vendor, url, .header("x-a", format!("{KEY}\r\nx: y"))),
                "\"x-a\" holds a line break",
            ),
            (build!(vendor, url, .header("x a", KEY)), "invalid name"),
            (build!(vendor, format!("http://me:{KEY}@127.0.0.1:1")), "password"),
            (build!(vendor, "localhost:1"), "must start with http://"),
            (build!(vendor, KEY), "is not an http://"),
            (build!(vendor, url, .field("store", true)), "sets the field \"store\" itself"),
            (build!(vendor, url, .field("top_p", f64::NAN)), "not a number"),
        ] {
            assert!(!format!("{built:?}").contains(KEY));
            assert_misconfigured(built, cause);
        }
    }
}

#[tokio::test]
async fn a_base_url_is_joined_to_the_path_once() {
    let server = Server::giving([Answer::json(400, "no")]).await;
    for (vendor, base, path) in [
        (Vendor::Compatible, "/v1/", "/v1/chat/completions"),
        (Vendor::Compatible, "/v1/chat/completions", "/v1/chat/completions"),
        (Vendor::Compatible, "/api/chat", "/api/chat/chat/completions"),
        (Vendor::Compatible, "/openai?api-version=1", "/openai/chat/completions?api-version=1"),
        (Vendor::Anthropic, "", "/v1/messages"),
        (Vendor::Anthropic, "/proxy/v1/", "/proxy/v1/messages"),
    ] {
        let model = build!(vendor, server.url, .base_url(format!("{}{base}", server.url)));
        Chat::new(false).ask(&model.unwrap()).await.unwrap_err();
        assert_eq!(server.last().path, path);
    }
}
