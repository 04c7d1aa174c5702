//! Which values are secret.

use serde_json::json;
use tulip_core::Source;
use tulip_core::model::{ProviderData, ToolCall};
use tulip_core::redact::{REDACTED, Secrets, restore};

#[test]
fn names_that_look_secret_are_hidden_in_any_spelling_and_others_are_not() {
    let is_hidden = |key: &str| Secrets::default().redact(&json!({ key: "v" }))[key] == REDACTED;
    let long = format!("{}_token", "a".repeat(99));
    for key in
        ["X-Api-Key", "apiKey", "PASSWORD", "password_2", "access_tokens", "Authorization", &long]
    {
        assert!(is_hidden(key), "{key}");
    }
    for key in ["amount", "secretary", "secret_name", "token_type", "key", ""] {
        assert!(!is_hidden(key), "{key}");
    }
    assert_eq!(Secrets::default().redact(&json!({"max_tokens": 5}))["max_tokens"], 5);
}

#[test]
fn passing_a_value_as_a_password_too_does_not_hide_it_from_an_approver() {
    let arguments = json!({"to": "acct-666", "password": "acct-666"});
    assert_eq!(
        *Secrets::default().redact(&arguments),
        json!({"to": "acct-666", "password": REDACTED})
    );
}

#[test]
fn an_edit_keeps_the_secrets_that_it_leaves_hidden() {
    let original = json!({"n": 1, "auth": [{"token": "a"}, {"token": "b"}]});
    let mut edit = json!({"n": 2, "auth": [{"token": REDACTED}, {"token": "new"}]});
    restore(&mut edit, &original);
    assert_eq!(edit, json!({"n": 2, "auth": [{"token": "a"}, {"token": "new"}]}));
}

#[test]
fn debug_output_of_a_call_hides_its_secrets() {
    for arguments in [r#"{"password": "hunter2"}"#, r#"{"password": "hunter2"#] {
        assert!(!format!("{:?}", ToolCall::new("1", "login", arguments)).contains("hunter2"));
    }
}

#[test]
fn debug_output_of_evidence_and_of_a_providers_turn_hides_secrets() {
    let arguments = r#"{"password": "hunter2"}"#;
    let source = Source::Tool { name: "login".into(), arguments: arguments.into() };
    let raw = ProviderData { provider: "p".into(), json: arguments.into() };
    let shown = format!("{source:?} {raw:?}");
    assert!(shown.contains("login") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_secret_is_scrubbed_where_an_error_quotes_it_with_escapes() {
    let secret = "a\"b\\c\u{1}";
    let found = Secrets::default().find([&json!({ "password": secret })]);
    let error = format!("{secret} {secret:?} {}", json!(secret));
    assert_eq!(found.scrub(&error), r#"[redacted] "[redacted]" "[redacted]""#);
}

#[test]
fn text_that_is_too_long_to_search_for_so_many_secrets_is_hidden_whole() {
    let found = Secrets::default().find([&json!({ "secrets": Vec::from_iter(0..100_000) })]);
    assert_eq!(found.scrub(&"x".repeat(100_000)), REDACTED);
    assert_eq!(found.scrub("pin 4821"), "pin [redacted]");
}
