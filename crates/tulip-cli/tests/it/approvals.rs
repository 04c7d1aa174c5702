//! `tulip approvals`, against a program in another process.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};
use tulip::prelude::*;

use crate::command::{Shell, column};

const POLICY: &str = r#"
[actions.refund]
secret = ["card"]

[[rule]]
name = "refunds"
action = "refund"
verdict = "hold"
reason = "Refunds need finance."
approvers = ["ann", "bob"]

[[rule]]
name = "pings"
action = "ping"
verdict = "allow"
"#;

fn hold(shell: &Shell, args: Value) -> String {
    let action = Action::new("refund").args(&args).unwrap();
    match shell.state().gate(POLICY.parse().unwrap()).admit_sync(action, |_| Ok(())) {
        Err(AdmissionError::Held(hold)) => hold.id,
        other => panic!("expected a hold, got {other:?}"),
    }
}

#[test]
fn a_running_programs_hold_is_listed_shown_and_approved_and_the_program_resumes() {
    let (shell, paid) = (Shell::new(), Arc::new(Mutex::new(Vec::new())));
    let (state, bank) = (shell.state(), paid.clone());
    let refund =
        effect_tool("refund", "Refunds.", async move |args: Map<String, Value>, _: Call| {
            bank.lock().unwrap().push(Value::from(args));
            Ok("refunded")
        });
    let model =
        ScriptedModel::new().call("refund", json!({"amount": 900, "card": "4111-x"})).say("Done.");
    let tool = gate_tool(refund, &state.gate(POLICY.parse().unwrap()));
    let agent = Agent::builder(model).tool(tool).store(state.store()).build().unwrap();
    let paused = agent.run_sync("Refund me.").unwrap();
    let id = &paused.pending()[0].id;

    let listed = &shell.run("approvals list --json").rows()[0];
    let args = json!({"amount": 900, "card": "[redacted]"});
    assert_eq!(
        json!(["id", "status", "action", "args", "reason"].map(|field| &listed[field])),
        json!([id, "pending", "refund", args, "Refunds need finance."])
    );
    let shown = shell.run(&format!("approvals show {id}")).fine();
    for line in ["\"amount\": 900", "Refund me.", "1 of ann, bob (for refunds)"] {
        assert!(shown.contains(line), "{shown}");
    }

    shell.run(&format!("approvals approve {id} --as eve")).fails(1, "do not name this approver");
    shell.run(&format!("approvals approve {id} --as ann --args [1]")).fails(2, "--args");
    let edit = r#"--args {"amount":500,"card":"[redacted]"}"#;
    let decided = shell.run(&format!("approvals approve {id} --as Ann --json {edit}")).rows();
    assert_eq!(decided[0]["status"], "approved");
    assert_eq!(shell.run("approvals list").fine(), "Nothing is waiting.\n");

    assert_eq!(agent.run_sync(Input::resume(&paused.run)).unwrap().answer(), Some("Done."));
    assert_eq!(*paid.lock().unwrap(), [json!({"amount": 500, "card": "4111-x"})]);
    let vote = &shell.run("audit show --event vote --json").rows()[0]["data"];
    let via = format!("tulip, as the OS user {}", whoami::username().unwrap());
    assert_eq!((&vote["by"], &vote["via"]), (&json!("ann"), &json!(via)));
    assert!(!shell.run("audit export").fine().contains("4111-x"));
}

#[test]
fn a_rejection_stands_and_an_unknown_id_or_state_is_bad_input() {
    let shell = Shell::new();
    let id = hold(&shell, json!({}));
    shell.run(&format!("approvals reject {id} --as bob")).fails(2, "--reason");
    shell.run(&format!("approvals reject {id} --as bob --reason Fraud.")).fine();
    shell.run(&format!("approvals approve {id} --as ann")).fails(1, "it is rejected");
    assert!(shell.run(&format!("approvals show {id}")).fine().contains("by bob: Fraud."));
    shell.run("approvals show h-nothing").fails(2, "nothing waits under that id");
    for wrong in ["sttae", "."] {
        shell.run(&format!("approvals list --state {wrong}")).fails(2, "there is no state in");
    }
}

#[test]
fn a_doubt_is_listed_and_resolved() {
    let shell = Shell::new();
    let gate = shell.state().gate(POLICY.parse().unwrap());
    let ping =
        |result: Result<u32, &str>| gate.admit_sync(Action::new("ping").once(1), |_| Ok(result?));
    for finding in ["--not-done", "--done --result 7"] {
        assert!(matches!(ping(Err("timed out")), Err(AdmissionError::InDoubt(_))));
        let rows = shell.run("approvals list --json").rows();
        assert_eq!(column(&rows, "status"), json!(["in_doubt"]));
        let id = rows[0]["id"].as_str().unwrap();
        shell.run(&format!("approvals resolve {id}")).fails(2, "--done");
        shell.run(&format!("approvals resolve {id} {finding}")).fine();
    }
    assert_eq!(ping(Ok(8)).unwrap().value, 7);
}

#[test]
fn control_bidirectional_and_invisible_characters_are_shown_escaped() {
    let shell = Shell::new();
    let to = "a\u{1b}[2K\r\n\u{7f}\u{9b}\u{202e}\u{2066}\u{200b}\u{2028}\u{e0041}";
    let args = json!({"to": to, "\u{202e}key": "Zoë 王"});
    let id = hold(&shell, args.clone());
    let escaped = r"a\u001b[2K\r\n\u007f\u009b\u202e\u2066\u200b\u2028\udb40\udc41";
    for words in
        ["approvals list", &format!("approvals show {id}"), "audit show", "approvals list --json"]
    {
        let shown = shell.run(words).fine();
        assert!(
            shown.contains(escaped) && shown.contains(r"\u202ekey") && shown.contains("Zoë 王"),
            "{shown}"
        );
    }
    assert_eq!(shell.run("approvals list --json").rows()[0]["args"], args);
}

#[test]
#[cfg(unix)]
fn the_default_state_is_private_and_outside_the_working_directory() {
    use std::os::unix::fs::PermissionsExt;

    let (shell, home) = (Shell::new(), tempfile::tempdir().unwrap());
    let mut command = shell.command("approvals list");
    assert!(
        command
            .env("HOME", home.path())
            .env_remove("XDG_STATE_HOME")
            .output()
            .unwrap()
            .status
            .success()
    );
    let state = home.path().join(".local/state/tulip");
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(
        state.join("audit.key").exists() && shell.0.path().read_dir().unwrap().next().is_none()
    );
}

#[test]
fn a_state_urls_password_is_never_printed() {
    let shell = Shell::new();
    for words in
        ["approvals list", "audit verify", "audit keygen", "--help", "approvals list --help"]
    {
        for url in ["unknown://ann:hunter2@/db", "postgres:/ann:hunter2@/db"] {
            let output = shell.command(words).env("TULIP_STATE", url).output().unwrap();
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(!said.is_empty() && !said.contains("hunter2"), "{said}");
        }
    }
}
