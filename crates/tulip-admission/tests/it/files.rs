//! Policy files: loading, classification, limits and checks against tools.

use std::time::Duration;

use serde_json::{Value, json};
use tulip_admission::{
    Action, AdmissionError, CallError, ControlPolicy, Gate, LoadError, Verdict::*,
};
use tulip_core::ToolSpec;
use tulip_core::tool::ToolKind;

use crate::World;

const REFUNDS: &str = r#"default = "hold"

[groups]
finance = ["alice", "bob"]

[actions.refund]
labels = ["payment"]
once = "args.order"
secret = ["card"]

[actions."get_*"]
read_only = true

[[rule]]
name = "small"
labels = ["payment"]
when = """
args.amount > 0 &&
args.amount <= 100
"""
verdict = "allow"

[[rule]]
name = "large"
action = "refund"
when = "args.amount > 100"
verdict = "hold"
approvers = ["finance"]
quorum = 2
expires = "2d"

[[rule]]
name = "look-ups"
action = "get_*"
verdict = "allow"

[[limit]]
name = "daily"
action = "refund"
per = "args.customer"
sum = "args.amount"
max = 500
window = "24h"

[[test]]
name = "a negative refund is not waved through"
action = "refund"
args = { order = "o1", customer = "c1", amount = -5 }
expect = "hold"
"#;

fn gate(world: &World, text: &str) -> Gate {
    let gate = Gate::builder(text.parse().unwrap()).store(world.store.clone());
    gate.trail(world.trail.clone()).clock(world.clock.clone()).build()
}

fn refund(order: impl Into<Value>, amount: u32) -> Action {
    let args = json!({"order": order.into(), "customer": "c1", "amount": amount, "card": "4111"});
    Action::new("refund").args(&args).unwrap()
}

fn error_with(from: &str, to: &str) -> LoadError {
    assert!(REFUNDS.contains(from), "{from}");
    REFUNDS.replacen(from, to, 1).parse::<ControlPolicy>().unwrap_err()
}

#[test]
fn a_file_gives_groups_quorums_expiry_and_limits_to_the_gate() {
    let world = World::new();
    let gate = gate(&world, REFUNDS);
    let hold = world.held(&gate, refund("big", 300));
    let needs = &hold.requirements[0];
    assert_eq!(
        (needs.quorum, needs.approvers.clone()),
        (2, Some(["alice", "bob"].map(Into::into).into()))
    );
    assert_eq!(hold.expires.duration_since(hold.opened).as_hours(), 48);

    let admitted = (0..7).filter(|order| world.admit(&gate, refund(*order, 90)).is_ok());
    assert_eq!(admitted.count(), 5);
    world.clock.advance(Duration::from_hours(24));
    world.admit(&gate, refund(8, 90)).unwrap();
}

#[test]
fn the_gate_applies_a_files_labels_once_key_secrets_and_reads() {
    let world = World::new();
    let gate = gate(&world, REFUNDS);
    assert!(!world.admit(&gate, refund(7, 20)).unwrap().replayed);
    assert!(world.admit(&gate, refund(7, 20)).unwrap().replayed);
    assert!(matches!(world.admit(&gate, refund("7", 20)), Err(AdmissionError::OnceKeyReused)));
    let recorded = &world.recorded("decision")[0]["action"];
    assert_eq!(
        (&recorded["args"]["card"], &recorded["labels"]),
        (&json!("[redacted]"), &json!(["payment"]))
    );

    let read = gate.admit_sync(Action::new("get_order"), |_| Err::<(), _>(CallError::from("lost")));
    assert!(matches!(read, Err(AdmissionError::Failed(_))), "{read:?}");
}

#[test]
fn a_once_key_that_cannot_be_worked_out_denies() {
    let world = World::new();
    let gate = gate(&world, REFUNDS);
    let keyless = Action::new("refund").args(&json!({"customer": "c1", "amount": 5})).unwrap();
    for action in [keyless, refund(Value::Null, 5), refund(" ", 5), refund(json!({}), 5)] {
        assert_eq!(gate.policy().evaluate(&action).verdict, Deny);
        let error = world.admit(&gate, action).unwrap_err().to_string();
        assert!(error.starts_with("denied: Its `once` key cannot be worked out"), "{error}");
    }
    assert_eq!(world.effects(), 0);
}

#[test]
fn the_most_specific_key_wins_and_any_classification_can_make_a_read_an_effect() {
    let text = "[actions.'*']\nread_only = true\nonce = \"'wide'\"\nlabels = 'a'\n\
                [actions.get_and_delete]\nread_only = false\nonce = \"['x', 1]\"\nlabels = 'b'";
    let policy: ControlPolicy = text.parse().unwrap();
    let action = policy.classify(Action::new("get_and_delete"));
    assert_eq!((action.read_only, action.once.as_deref()), (false, Some(r#"["x","1"]"#)));
    assert_eq!(Vec::from_iter(action.labels.iter()), ["a", "b"]);
    assert_eq!(policy.classify(Action::new("other").once("own")).once.as_deref(), Some("own"));
}

#[test]
fn p2_a_misspelt_key_variable_or_function_is_a_load_error_with_its_line() {
    for (from, to, line, meant) in [
        ("default", "defualt", 1, "default"),
        ("[groups]", "[group]", 3, "groups"),
        ("once =", "onse =", 8, "once"),
        ("read_only", "readonly", 12, "read_only"),
        ("args.amount <=", "arg.amount <=", 19, "args"),
        ("args.amount <= 100", "form_user(args.amount)", 19, "from_user(value)"),
        ("args.amount <= 100", "args.order.startswith('o')", 19, "text.startsWith(part)"),
        ("\"allow\"", "\"alow\"", 21, "allow"),
        ("when = \"args", "whne = \"args", 26, "when"),
        ("[\"finance\"]", "[\"finanse\"]", 28, "finance"),
        ("args.customer\"", "Args.customer\"", 40, "args"),
        ("window", "windows", 43, "window"),
        ("expect", "expected", 49, "expect"),
    ] {
        let error = error_with(from, to);
        let found = error.problems.iter().map(|it| (it.line, it.suggestion.as_deref()));
        assert_eq!(Vec::from_iter(found), [(Some(line), Some(meant))], "{error}");
    }
}

#[test]
fn a_policy_that_cannot_work_is_a_load_error_with_its_line() {
    for (from, to, problem) in [
        ("default", "version = 2\ndefault", "1: this release reads only"),
        ("\"look-ups\"", "\"small\"", "33: the name `small` is used twice"),
        ("quorum = 2", "quorum = 3", "29: `large` has a quorum of 3, but 2 approvers"),
        ("verdict = \"allow\"", "", "15: the rule `small` needs a `verdict`"),
        ("quorum = 2", "max = 2", "29: the rule `large` has `max`, which belongs in a [[limit]]"),
        ("\"2d\"", "48", "30: a length of time is written like"),
        ("\"2d\"", "\"-2d\"", "30: a length of time is written like"),
        ("max = 500", "", "38: the limit `daily` needs a `max`"),
        ("max = 500", "max = -1", "38: `daily` has a bad maximum"),
        ("window = \"24h\"", "verdict = 'allow'", "43: past the limit `daily`"),
        ("action = \"get_*\"", "action = []", "33: `look-ups` names no action"),
        ("action = \"get_*\"", "action = 'a, b'", "34: several names are written as a list"),
        ("action = \"get_*\"", "action = 'get_a|get_b'", "33: in `get_a|get_b`, only `*` can"),
        ("default =", "default\u{a0}=", "1: this is not valid TOML"),
        ("[[limit]]", "[limit]", "37: a list is needed here"),
        ("args.amount <= 100", "args.amount <= $100", "19: in `when` of the rule `small`"),
    ] {
        let error = error_with(from, to);
        assert!(error.to_string().starts_with(&format!("policy:{problem}")), "{error}");
        assert!(!error.tests_failed);
    }
}

#[test]
fn a_failing_test_stops_the_load() {
    let error = error_with("args.amount > 0 &&", "");
    let said = "policy:46: the test `a negative refund is not waved through` expects hold, but the \
                policy says allow: The rule `small` allows this.";
    assert_eq!((&*error.to_string(), error.tests_failed), (said, true));
    assert!(error_with("expect =", "rules = ['large']\nexpect =").tests_failed);
}

#[test]
fn a_test_can_supply_a_conversation() {
    let text = |result| {
        format!(
            "[[rule]]\nname = 'known'\nverdict = 'allow'\n\
             when = \"from_user(args.id) && from_tool(args.card, 'get_*') && called('get_user')\"\n\
             [[test]]\nname = 't'\naction = 'pay'\nargs = {{ id = 'u1', card = 'c9' }}\n\
             expect = 'allow'\nconversation = [{{ user = 'I am u1.' }}, {{ tool = 'get_user', {result} }}]"
        )
    };
    let policy: ControlPolicy = text("result = { cards = ['c9'] }").parse().unwrap();
    assert_eq!(
        policy.uses_from_user().unwrap().to_string(),
        "policy:4: the rule `known` uses `from_user`"
    );
    assert_eq!(REFUNDS.parse::<ControlPolicy>().unwrap().uses_from_user(), None);
    for result in ["error = 'c9'", "args = { q = 'c9' }, result = 'c9'"] {
        assert!(text(result).parse::<ControlPolicy>().unwrap_err().tests_failed);
    }
}

#[test]
fn the_digest_follows_what_a_file_says_and_not_how_it_was_saved() {
    let digest = |text: &str| text.parse::<ControlPolicy>().unwrap().digest();
    let saved = format!("\u{feff}# Ours.\n\n{}", REFUNDS.replace("\"allow\"", "'Allow'"));
    assert_eq!(digest(&saved.replace('\n', "\r\n")), digest(REFUNDS));
    for (from, to) in [
        ("<= 100", "<= 99"),
        ("args.order", "args.customer"),
        ("[\"card\"]", "[]"),
        ("= true", "= false"),
        ("500", "501"),
    ] {
        assert_ne!(digest(&REFUNDS.replacen(from, to, 1)), digest(REFUNDS), "{from}");
    }
}

fn tools() -> [ToolSpec; 2] {
    let refund = json!({
        "type": "object",
        "properties": {
            "amount": {"type": ["number", "null"]}, "order": {"type": "string"},
            "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
            "extra": {"type": "object"}, "loop": {"$ref": "#/properties/loop"},
        },
        "$defs": {"Line": {"anyOf": [{"properties": {"sku": {"type": "string"}}}, {"type": "null"}]}},
    });
    let lookup = json!({"type": "object", "properties": {"id": {"type": "string"}}});
    [("refund", refund), ("get_order", lookup)]
        .map(|(name, schema)| ToolSpec::new(name, "", schema, ToolKind::Effect))
}

fn against_tools(action: &str, when: &str) -> Result<Vec<String>, String> {
    let text =
        format!("[[rule]]\nname = 'r'\naction = {action}\nwhen = \"{when}\"\nverdict = 'deny'");
    let checked = text.parse::<ControlPolicy>().unwrap().check_tools(&tools());
    checked.map(|all| all.iter().map(ToString::to_string).collect()).map_err(|it| it.to_string())
}

#[test]
fn a_rule_that_misreads_all_of_its_tools_is_an_error() {
    for (action, when, problem) in [
        (
            "'refund'",
            "args.ammount > 1",
            "`args.ammount`, which `refund` does not have; did you mean `amount`?",
        ),
        ("'*'", "has(args.total)", "`args.total`, which none of its tools has"),
        ("'*'", "args.order == 7", "`args.order` as a number, but in `refund` it is a string"),
        (
            "'refund'",
            "args.amount in ['a']",
            "`args.amount` as a string, but in `refund` it is a number",
        ),
        (
            "'refund'",
            "args.lines.all(l, l.sk == 'a')",
            "`args.lines[…].sk`, which `refund` does not have; did you mean `sku`?",
        ),
    ] {
        assert_eq!(
            against_tools(action, when),
            Err(format!("policy:4: the rule `r` reads {problem}"))
        );
    }
    for when in
        ["args.id == 'a'", "args.extra.any > 1", "args['loop'].a > 1", "args.lines[0].sku == ''"]
    {
        assert_eq!(against_tools("'*'", when), Ok(vec![]), "{when}");
    }
}

#[test]
fn a_misspelt_secret_is_an_error_because_its_argument_would_be_shown() {
    let check = |names| {
        let policy = format!("[actions.refund]\nsecret = {names}").parse::<ControlPolicy>();
        policy.unwrap().check_tools(&tools()).map_err(|error| error.to_string())
    };
    let said =
        "policy:1: [actions.refund] hides `ordr`, which is no argument; did you mean `order`?";
    assert_eq!(check("['ordr']"), Err(said.into()));
    assert_eq!(check("['Order', 'orders', 'sku', 'some_fact']"), Ok(vec![]));
}

#[test]
fn a_name_that_matches_no_tool_is_reported() {
    let warning = |name, meant| {
        Ok(vec![format!(
            "policy:2: `{name}` in the rule `r` matches no tool; did you mean `{meant}`?"
        )])
    };
    assert_eq!(against_tools("['refnud', 'get_*']", "true"), warning("refnud", "refund"));
    assert_eq!(against_tools("'refund'", "called('get_oder')"), warning("get_oder", "get_order"));
}
