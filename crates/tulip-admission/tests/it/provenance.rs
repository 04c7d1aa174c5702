//! Where a value came from.

use serde_json::{Value, json};
use tulip_admission::{Action, AdmissionError, ControlPolicy, Rule};
use tulip_core::{Evidence, Source};

use crate::World;

fn after(source: Source, content: &str) -> Action {
    let mut evidence = Evidence::new();
    evidence.push(source, content);
    Action::new("pay").evidence(evidence)
}

fn lookup(arguments: &str) -> Source {
    Source::Tool { name: "get_user".into(), arguments: arguments.into() }
}

fn occurs(value: &Value, text: &str) -> bool {
    let found = after(Source::User, text).from_user(value).unwrap();
    assert_eq!(after(lookup("{}"), text).from_tool(value, "get_*").unwrap(), found);
    found
}

#[test]
fn a_value_is_found_wherever_it_stands_whole() {
    for (value, text) in [
        (json!("card_7334"), "Use card_73345, no, (card_7334)."),
        (json!("card_7334"), r#"{"cards": {"card_7334": {}}}"#),
        (json!("card_7334"), r#"{"note": "first\ncard_7334"}"#),
        (json!("Zoë Ng"), r#"{"body": "{\"name\": \"Zo\\u00eb Ng\"}"}"#),
        (json!("bob@example.com"), "Write to <bob@example.com>."),
        (json!("+1 555 0100"), "Call +1 555 0100 today"),
        (json!("/data/tmp"), "Clear /data/tmp/."),
        (json!("ZFA04Y"), "请取消ZFA04Y订单"),
        (json!("4821"), r#"{"orders":[1,4821,300]}"#),
        (json!(300), r#"{"orders":[1,300]}"#),
        (json!(1500), "Refund $1,500.00, please."),
        (json!(12.5), "It was 12.50."),
        (json!(500.0), "500"),
        (json!(-5), "Adjust by -5"),
    ] {
        assert!(occurs(&value, text), "{value} in {text}");
    }
}

#[test]
fn p7_a_part_of_a_longer_value_is_not_found() {
    for (value, text) in [
        (json!("card_7334"), r#"{"id": "card_73345"}"#),
        (json!("card_7334"), "gift_card_7334"),
        (json!("card_7334"), "CARD_7334"),
        (json!("ACC-12"), "ACC-12-9"),
        (json!("bob@example.com"), "bob@example.com.evil.org and jim.bob@example.com"),
        (json!("192.0.2.1"), "192.0.2.10"),
        (json!("/data"), "/data/tmp and /srv/data, or data"),
        (json!("Ann Lee"), r#"["Ann", "Lee", "Joann Lee"]"#),
        (json!("1.1"), "version 1.10"),
        (json!(500), "1,500 or 500.25 or -500 or 0500"),
        (json!(1), "1.000 euros"),
        (json!(""), "anything"),
        (json!(" "), "a b"),
    ] {
        assert!(!occurs(&value, text), "{value} in {text}");
    }
}

#[test]
fn p7_an_echo_an_error_or_another_source_is_no_evidence() {
    let (name, arguments) = (<_>::from("get_user"), <_>::from("{}"));
    let error = Source::ToolError { name, arguments };
    for source in [
        error.clone(),
        lookup(r#"{"query": "is card_9 there?"}"#),
        lookup(r#"{"query": "c\u0061rd_9"}"#),
        lookup(r#"{"query": ["CARD_9"]}"#),
        Source::Gate { name: "get_user".into(), arguments: "{}".into(), ran: true },
        Source::tool("fetch_page"),
        Source::User,
        Source::System,
    ] {
        let action = after(source.clone(), "There is no card_9.");
        assert!(!action.from_tool("card_9", "get_*").unwrap(), "{source:?}");
        assert_eq!(action.from_user("card_9").unwrap(), source == Source::User);
    }
    let called = |source| after(source, "").called("get_*").unwrap();
    assert_eq!([lookup("{}"), error, Source::tool("fetch")].map(called), [true, false, false]);
}

#[test]
fn a_conversation_that_grows_or_forks_is_seen_as_it_stands() {
    let has = |evidence: &Evidence, word| {
        Action::new("a").evidence(evidence.clone()).from_user(word).unwrap()
    };
    let mut trunk = Evidence::new();
    trunk.push(Source::User, "one");
    assert!(has(&trunk, "one") && !has(&trunk, "two"));
    let mut branch = trunk.clone();
    branch.push(Source::User, "two");
    trunk.push(Source::User, "three");
    assert_eq!(["one", "two", "three"].map(|word| has(&branch, word)), [true, true, false]);
    assert_eq!(["one", "two", "three"].map(|word| has(&trunk, word)), [true, false, true]);
}

#[test]
fn p8_conversations_on_one_gate_are_apart_and_a_call_with_none_is_denied() {
    let world = World::new();
    let named = Rule::allow("named").when(|action| action.from_user(action.arg::<Value>("to")?));
    let gate = world.gate(ControlPolicy::builder().rule(named));
    let pay =
        |action: Action, to: Value| world.admit(&gate, action.args(&json!({"to": to})).unwrap());
    let (ann, bob) = (after(Source::User, "Pay acct_1."), after(Source::User, "Pay acct_2."));
    pay(ann.clone(), json!("acct_1")).unwrap();
    assert!(matches!(pay(bob, json!("acct_1")), Err(AdmissionError::Held(_))));
    assert!(matches!(pay(ann, json!(["acct_1"])), Err(AdmissionError::Denied(_))));
    let error = pay(Action::new("pay"), json!("acct_1")).unwrap_err().to_string();
    let said =
        "denied: The rule `named` could not be evaluated: there is no conversation to consult.";
    assert_eq!((&*error, world.effects()), (said, 1));
}

#[test]
fn json_wrapped_in_json_without_end_does_not_overflow_the_stack() {
    let wrap = |inner: String, _| {
        let escaped = inner.replace('\\', r"\u005c").replace('"', r"\u0022");
        format!(r#"{}"{escaped}"{}"#, "[".repeat(120), "]".repeat(120))
    };
    let wrapped = |layers| (0..layers).fold(" card_7334 ".to_owned(), wrap);
    assert!(occurs(&json!("card_7334"), &wrapped(4)));
    assert!(!occurs(&json!("card_1"), &wrapped(150)));
}

#[test]
fn a_long_value_that_almost_matches_everywhere_is_not_found() {
    let path = |steps| "a/".repeat(steps) + "a";
    assert!(!occurs(&json!(path(50_000)), &path(100_000)));
}
