//! `tulip audit`.

use serde_json::{Value, json};
use tulip::audit::SigningKey;
use tulip::prelude::*;

use crate::command::{Shell, column};

fn act(shell: &Shell, names: &[&str]) {
    let policy =
        ControlPolicy::builder().rule(Rule::allow("all")).rule(Rule::deny("no").action("drop"));
    let gate = shell.state().gate(policy.build().unwrap());
    names.iter().for_each(|name| drop(gate.admit_sync(Action::new(*name), |_| Ok(()))));
}

fn verdict(shell: &Shell, flags: &str, trail: &str) -> (i32, Value, Value) {
    let ran = shell.feed(&format!("audit verify - --json {flags}"), trail);
    let report: Value = ran.stdout.parse().unwrap();
    (ran.status, report["ok"].clone(), report["broken_at"].clone())
}

#[test]
fn verify_says_what_it_proved_and_names_the_first_bad_record() {
    let shell = Shell::new();
    act(&shell, &["pay"]);
    let trail = shell.run("audit export").fine();
    let bare = shell.run("audit verify state/audit.jsonl").fine();
    assert!(bare.starts_with(&format!("Verified {} records.", trail.lines().count())), "{bare}");
    assert!(
        bare.contains("Not proved: who wrote it")
            && bare.contains("Not proved: that nothing was cut")
    );

    shell
        .write("key.pub", shell.run("audit keygen").fine())
        .write("anchor", shell.run("audit anchor").fine());
    let full = shell.run("audit verify --key key.pub --anchor anchor").fine();
    assert!(
        full.contains("Proved: all of it is signed")
            && full.contains("Proved: it is unchanged up to")
    );

    let failed = |at: Value| (1, json!(false), at);
    assert_eq!(verdict(&shell, "", &trail.replace("\"pay\"", "\"buy\"")), failed(json!(3)));
    assert_eq!(verdict(&shell, "", ""), failed(Value::Null));
    let cut = String::from_iter(trail.split_inclusive('\n').take(2));
    assert_eq!(verdict(&shell, "", &cut), (0, json!(true), Value::Null));
    assert_eq!(verdict(&shell, "--anchor anchor", &cut), failed(json!(3)));
    let other = shell.run("audit keygen other.key").fine();
    assert_eq!(verdict(&shell, &format!("--key {other}"), &trail), failed(json!(1)));
    shell.run("audit verify missing.jsonl").fails(2, "missing.jsonl");
}

#[test]
fn a_secret_key_is_never_replaced_or_printed() {
    let shell = Shell::new();
    shell.run("audit keygen my.key").fine();
    let secret = std::fs::read_to_string(shell.0.path().join("my.key")).unwrap();
    shell.run("audit keygen my.key").fails(2, "my.key");
    for key in ["my.key", secret.trim()] {
        let ran = shell.run(&format!("audit verify --key {key}"));
        assert!(!ran.stderr.contains(secret.trim()));
        ran.fails(2, "never the signing key");
    }
}

#[test]
fn after_a_rotation_the_state_goes_on_and_either_key_verifies() {
    let shell = Shell::new();
    let first = shell.run("audit keygen").fine();
    act(&shell, &["pay"]);
    let second = shell.run("audit rotate").fine();
    act(&shell, &["pay"]);

    // A rotation that was interrupted after the handover.
    let third = SigningKey::generate();
    third.save(shell.0.path().join("state/audit.key.next")).unwrap();
    pollster::block_on(shell.state().trail().rotate_key(third.clone())).unwrap();
    assert_eq!(shell.run("audit rotate").fine().trim(), third.public().to_string());

    let fourth = shell.run("audit keygen given.key").fine();
    assert_eq!(shell.run("audit rotate --to given.key").fine(), fourth);
    act(&shell, &["pay"]);
    for key in [first, second, fourth] {
        let report = &shell.run(&format!("audit verify --json --key {key}")).rows()[0];
        assert_eq!(report["keys"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn show_filters_and_follows_a_decision_to_its_outcome() {
    let shell = Shell::new();
    act(&shell, &["pay", "drop", "ship"]);
    let events = |flags| column(&shell.run(&format!("audit show --json {flags}")).rows(), "event");
    assert_eq!(events("--action pay"), json!(["decision", "outcome"]));
    assert_eq!(events("--verdict deny"), json!(["decision"]));
    assert_eq!(events("--event outcome --principal app"), json!(["outcome", "outcome"]));
    assert_eq!(events("--last 3 --since 2020-01-01"), json!(["decision", "decision", "outcome"]));
    assert_eq!(events("--until 2020-01-01T00:00Z"), json!([]));
    let shown = shell.run("audit show --action drop").fine();
    assert!(shown.ends_with("drop {} -> deny (denied): The rule `no` forbids this.\n"), "{shown}");
}

#[test]
fn the_last_matches_are_found_however_far_back_and_what_comes_before_is_not_read() {
    let shell = Shell::new();
    act(&shell, &["pay"]);
    let gate = shell.state().gate("default = 'allow'".parse().unwrap());
    let slow = |_| {
        act(&shell, &["ship"; 40]);
        Ok(())
    };
    gate.admit_sync(Action::new("pay"), slow).unwrap();
    act(&shell, &["drop"]);
    let shown = |flags: &str| shell.run(&format!("audit show --json {flags}")).rows();
    for filter in ["", "--action pay", "--action ship", "--verdict allow", "--event trail.started"]
    {
        let all = shown(filter);
        for last in [0, 1, 3, 70, 1000] {
            let expected = &all[all.len().saturating_sub(last)..];
            assert_eq!(shown(&format!("{filter} --last {last}")), expected, "{filter} {last}");
        }
    }

    shell.write("edited", shell.run("audit export").fine().replacen("\"pay\"", "\"buy\"", 1));
    assert_eq!(shown("edited --last 2"), shown("--last 2"));
    shell.run("audit show edited --last 1000").fails(1, "broken at record 3");
}
